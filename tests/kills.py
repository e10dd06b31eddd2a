"""Kills a study again and again, restarts it each time, and compares the end with an unbroken study's.

PYTHONPATH=tests python -m kills FOLDER KILLS
"""

import contextlib
import csv
import random
import sys
import time
from collections import Counter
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


def _kill_once(folder, arguments, kind, chance, patience_s):
    """Whether the study was still going. A killed worker's command lives on for a while, to deal with it."""
    with started(folder, *arguments) as process:
        command = psutil.Process(process.pid)
        # Most of a short command is start-up, where a kill shows least.
        awaited = "Training on" if chance.random() < 0.75 else "Preparing"
        if not any(line.startswith(awaited) for line in process.stdout):
            return False
        time.sleep(chance.uniform(0, patience_s))
        wait_until(lambda: process.poll() is not None or _victims(command, kind))
        for victim in (victims := _victims(command, kind)):
            with contextlib.suppress(psutil.NoSuchProcess):
                victim.kill()
        time.sleep(chance.uniform(0, patience_s / 2) if kind == "worker" else 0)
        return bool(victims) and process.poll() != 0


def killed_study(folder, arguments, kills, patience_s, seed=0):
    """Returns the number of kills of each kind that hit a study under way."""
    chance, done, written = random.Random(seed), Counter(), {}
    for number in range(kills):
        kind = VICTIMS[number % len(VICTIMS)]
        done[kind] += _kill_once(folder, arguments, kind, chance, patience_s)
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
    return done


def main(folder, kills):
    arguments = [*planted_run({"train.epochs": 5 * kills}), "--vary=model.attention=dense,expander,performer"]
    arguments += ["--seeds=4", "--jobs=2"]
    for name in ("broken", "unbroken"):
        (folder / name).mkdir(parents=True)
    print("Kills:", dict(killed_study(folder / "broken", arguments, kills, patience_s=1.5)), flush=True)
    cli(folder / "unbroken", *arguments)
    broken, unbroken = (numbers(folder / name / "results/s") for name in ("broken", "unbroken"))
    resumed = sum(log.read_text().count("Going on") for log in folder.glob("broken/results/s/logs/*"))
    print(f"{len(broken)} runs, resumed {resumed} times. Equal to the unbroken study: {broken == unbroken}")
    return broken != unbroken


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), int(sys.argv[2])))
