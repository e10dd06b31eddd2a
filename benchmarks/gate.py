"""How often `graphgauge compare` raises a false alarm, and how often it catches a planted fault.

    python -m benchmarks.gate FOLDER

It copies graphgauge into a git repository in FOLDER, with a commit for each fault, and compares each with the clean
commit on the `ci` study, with the shipped thresholds. A fault touches only the variant `gps`. Every comparison
starts its own processes and measures both sides anew. The same command again goes on where it stopped.
"""

import argparse
import json
import os
import random
import shutil
import statistics
import subprocess
import time
from collections import Counter
from contextlib import chdir
from dataclasses import asdict
from pathlib import Path

import graphgauge
from graphgauge.api.comparing import compare

ROOT = Path(__file__).parents[1]
COUNTS = {"identical": 20, "slowdown": 10, "memory": 10, "broken": 10}
SHOWS_IN = {"slowdown": "throughput", "memory": "memory", "broken": "score"}
STORED_APART = 5  # comparisons between the two sittings that a stored comparison takes its sides from

# Appended to the training loop's module.
_PLANTED = """

_Sound = Trainer


class Trainer(_Sound):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.is_faulty = self.config.model.attention == "dense"
"""
FAULTS = {
    # Each step, with its batching, takes this many times the CPU time.
    "slowdown": """
    def _train_epoch(self, *arguments):
        self.since = time.thread_time()
        return super()._train_epoch(*arguments)

    def step(self, step):
        loss = super().step(step)
        until = self.since + {slowdown} * (time.thread_time() - self.since)
        while self.is_faulty and time.thread_time() < until:
            pass
        self.since = time.thread_time()
        return loss
""",
    # A tensor of a quarter of the clean peak is kept.
    "memory": """
        self.kept = torch.ones(int({peak_mb} * 2**20 / 4) * self.is_faulty, dtype=torch.uint8)
""",
    # Atoms get the features of other atoms in the batch. It still trains, and raises no error.
    "broken": """
        if self.is_faulty:
            from dataclasses import replace

            def mix_up(model, given):
                return replace(given[0], node_categories=given[0].node_categories.flip(0))

            self.model.register_forward_pre_hook(mix_up)
""",
}


def build_repository(folder: Path, slowdown: float) -> None:
    def git(*arguments: str) -> None:
        identity = ["-c", "user.name=benchmark", "-c", "user.email=benchmark@example.invalid"]
        subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True)

    runs = graphgauge.run("ci", out=folder.with_name("calibration"), jobs=1, quiet=True)
    peak_mb = runs[runs["variant"] == "gps"]["peak_memory_mb"].mean()
    for name in ("suite", "tasks"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    git("init", "--initial-branch=clean")
    git("add", "--all")
    git("commit", "--message=clean")
    for kind in COUNTS:
        git("switch", "--create", kind, "clean")
        if kind in FAULTS:
            with (folder / "suite/graphgauge/training/loop.py").open("a") as source:
                source.write(_PLANTED + FAULTS[kind].format(peak_mb=peak_mb, slowdown=slowdown))
        git("commit", "--all", "--allow-empty", f"--message={kind}")


def alternate(folder: Path, number: int, kind: str) -> dict:
    out, started, loads = folder / str(number), time.monotonic(), [os.getloadavg()[0]]
    if not (summary := out / "alternating.json").exists():
        shutil.rmtree(out, ignore_errors=True)
        with chdir(folder / "repository"):
            comparison = compare("clean", kind, git=True, jobs=1, out=out, quiet=True)
        seconds, load = time.monotonic() - started, statistics.fmean([*loads, os.getloadavg()[0]])
        if failed := [check for check in comparison.having("regression") if check.measure == "runs"]:
            raise SystemExit(f"The planted '{kind}' no longer fits the training loop: {failed[0].reason}")
        checks = [asdict(check) for check in comparison.checks]
        summary.write_text(json.dumps({"kind": kind, "checks": checks, "seconds": seconds, "load": load}))
        print(
            f"{number}: {kind}, {'passed' if comparison else 'failed'} in {seconds:.0f} s at load {load:.1f}",
            flush=True,
        )
    return json.loads(summary.read_text())


def stored(folder: Path, number: int, kind: str, count: int) -> dict:
    """The new side's training runs against the old side's of another comparison. Each folder is used once."""
    [old] = (folder / str((number - STORED_APART) % count)).glob("results/*-old")
    [new] = (folder / str(number)).glob("results/*-new")
    return {"kind": kind, "checks": [asdict(check) for check in compare(old, new).checks]}


def tally(mode: str, trials: list[dict]) -> None:
    """A fault is caught only by the right measure on the right variant. Any other regression is a false alarm."""
    print(f"\n{mode}\n{'':10} comparisons  caught  cannot tell  called ok  false alarms  median change")
    for kind in dict.fromkeys(kind for kind in COUNTS for trial in trials if trial["kind"] == kind):
        own, found, changes = [trial for trial in trials if trial["kind"] == kind], Counter(), []
        for trial in own:
            planted = [c for c in trial["checks"] if (c["variant"], c["measure"]) == ("gps", SHOWS_IN.get(kind))]
            changes += [check["new"] / check["old"] - 1 for check in planted]
            found["false"] += any(c["verdict"] == "regression" for c in trial["checks"] if c not in planted)
            verdicts = {check["verdict"] for check in planted or trial["checks"]}
            found[next((v for v in ("regression", "cannot tell") if v in verdicts), "ok")] += 1
        caught, change = (found["regression"], f"{statistics.median(changes):+.1%}") if changes else ("-", "-")
        counts = f"{found['cannot tell']:12} {found['ok']:10} {found['false']:13}"
        print(f"{kind:10} {len(own):11} {caught:>7} {counts} {change:>14}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", choices=COUNTS, help="one kind of comparison")
    parser.add_argument("--slowdown", type=float, default=1.25, help="the planted factor on a step's CPU time")
    arguments = parser.parse_args()
    folder = arguments.folder.resolve()
    if not (folder / "repository").exists():
        build_repository(folder / "repository", arguments.slowdown)
    kinds = [kind for kind, count in COUNTS.items() for _ in range(count) if arguments.only in (None, kind)]
    random.Random(0).shuffle(kinds)
    trials = [alternate(folder, number, kind) for number, kind in enumerate(kinds)]
    tally("In alternation", trials)
    tally("From stored results", [stored(folder, number, kind, len(kinds)) for number, kind in enumerate(kinds)])
    rounds = [check["pairs"] for trial in trials for check in trial["checks"] if check["measure"] == "throughput"]
    seconds, loads = ([trial[key] for trial in trials] for key in ("seconds", "load"))
    for name, values in (("Rounds", rounds), ("Seconds", seconds), ("Load", loads)):
        print(f"{name}: median {statistics.median(values):.1f}, from {min(values):.1f} to {max(values):.1f}")


if __name__ == "__main__":
    main()
