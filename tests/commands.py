"""Running graphgauge as a user does, and a small study to run."""

import os
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import graphgauge
from graphgauge.results import Results

ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(graphgauge.__file__).parents[1]), *sys.path])}
COMMAND = [sys.executable, "-m", "graphgauge"]
_REPORT_IMPORTS = "atexit.register(lambda: print('torch imported:', 'torch' in sys.modules))\n"

# Three steps an epoch, with dropout, and a checkpoint after each epoch.
PLANTED = {"model.local": "planted:Local", "model.layers": 1, "model.dropout": 0.2, "train.epochs": 4}
PLANTED |= {"data.limit": 48, "train.batch_size": 16}


def cli(folder, *arguments, expect=0, environment=ENVIRONMENT):
    """The command's output. Its own process must never import torch."""
    command = [sys.executable, "-c", "import graphgauge.cli, sys, atexit\n" + _REPORT_IMPORTS + "graphgauge.cli.main()"]
    done = subprocess.run([*command, *arguments], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == expect, done.stderr
    assert "Traceback" not in done.stderr and "\x1b" not in done.stderr, done.stderr
    assert done.stdout.endswith("torch imported: False\n")
    return done.stdout + done.stderr


@contextmanager
def started(folder, *arguments, environment=ENVIRONMENT):
    """The command, in the background. It is killed if it outlasts the block."""
    # A shell ignores SIGINT in what it starts in the background, and children inherit that.
    with subprocess.Popen(
        [*COMMAND, *arguments], cwd=folder, env=environment, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
        text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:  # fmt: skip
        try:
            yield process
        finally:
            process.kill()


def planted_run(settings=()):
    """The arguments of a study named `s`."""
    given = PLANTED | dict(settings)
    return ["run", "--task=chembl-activity", "--name=s", *(f"--set={key}={value}" for key, value in given.items())]


def numbers_of(outcome):
    """All that a run computes, as opposed to times."""
    curve = [(epoch.epoch, epoch.train_loss, epoch.val_loss, epoch.val_score) for epoch in outcome.epochs]
    return outcome.status, outcome.train_score, outcome.val_score, outcome.test_score, outcome.test_predictions, curve


def numbers(results_folder):
    return [(r.label.variant, r.seed, numbers_of(r.outcome)) for r in Results(results_folder).current()]


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.05)
    return found
