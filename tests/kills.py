"""Kills a study again and again, restarts it each time, and compares the end with an unbroken study's.

PYTHONPATH=tests python -m kills FOLDER KILLS
"""

import contextlib
import csv
import random
import sys
import time
from pathlib import Path

import psutil

from commands import cli, numbers, planted_run, started, wait_until

VICTIMS = ("command", "worker", "server", "all")


def _victims(command, kind):
    """Nobody, if no such process exists just now."""
    with contextlib.suppress(psutil.NoSuchProcess):
        servers = command.children()
        workers = [worker for server in servers for worker in server.children()]
        return {"command": [command], "server": servers, "worker": workers[-1:]}.get(
            kind, [*workers, *servers, command]
        )
    return []


def _kill_once(folder, arguments, kind, steps, chance):
    """After that many training steps in all, or else during start-up. Progress, unlike time, suits any machine."""
    with started(folder, *arguments) as process:
        command, ledger = psutil.Process(process.pid), folder / "steps"
        if steps is None:
            assert any(line.startswith("Preparing") for line in process.stdout)
            time.sleep(chance.uniform(0, 1))
        else:
            before = ledger.stat().st_size
            wait_until(lambda: ledger.stat().st_size > max(steps, before) or process.poll() is not None)
            time.sleep(chance.uniform(0, 0.02))
        victims = wait_until(lambda: process.poll() is not None or _victims(command, kind))
        assert process.poll() is None, process.stdout.read()
        for victim in victims:
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()
        if kind != "command":  # it lives on for a while, to deal with the loss
            time.sleep(chance.uniform(0, 0.3))


def killed_study(folder, arguments, kills, steps, seed=0):
    """The kills fall within the study's first `steps` training steps, and every fifth in a start-up."""
    chance, written = random.Random(seed), {}
    arguments = [*arguments, "--set=model.options.folder=."]
    (folder / "steps").touch()
    for number, moment in enumerate(sorted(chance.randrange(steps) for _ in range(kills))):
        _kill_once(folder, arguments, VICTIMS[number % len(VICTIMS)], None if number % 5 == 2 else moment, chance)
        for path in folder.glob("results/s/records/*.json"):
            if '"status":"ok"' in (text := path.read_text()):
                assert written.setdefault(path, text) == text, "a finished run was done again"
    cli(folder, *arguments)
    assert all(path.read_text() == text for path, text in written.items())
    results = folder / "results/s"
    assert not [*results.glob("checkpoints/*.pt"), *results.glob("locks/*")]
    assert not [path for path in results.rglob("*.partial") if path.stat().st_size]
    with (results / "runs.csv").open() as table:
        assert sorted(row["run_id"] for row in csv.DictReader(table)) == sorted(
            path.stem for path in results.glob("records/*.json")
        )


def main(folder, kills):
    arguments = [*planted_run({"train.epochs": kills}), "--vary=model.attention=dense,expander,performer"]
    arguments += ["--seeds=4", "--jobs=2"]
    for name in ("broken", "unbroken"):
        (folder / name).mkdir(parents=True)
    killed_study(folder / "broken", arguments, kills, steps=11 * 3 * kills)  # of twelve runs, one is to spare
    cli(folder / "unbroken", *arguments)
    broken, unbroken = (numbers(folder / name / "results/s") for name in ("broken", "unbroken"))
    resumed = sum(log.read_text().count("Going on") for log in folder.glob("broken/results/s/logs/*"))
    print(f"{kills} kills, {len(broken)} runs, resumed {resumed} times. As if unbroken: {broken == unbroken}")
    return broken != unbroken


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))
