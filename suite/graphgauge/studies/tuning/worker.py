"""A tuning worker: it runs trials until the searches want no more. Any number of them can share a results folder."""

import contextlib
import platform
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from graphgauge import locks
from graphgauge.data.datasets import Dataset
from graphgauge.errors import InputError, WorkerError
from graphgauge.studies.options import Options
from graphgauge.studies.plan import code_hash
from graphgauge.studies.preparation import Preparation, outcome_of
from graphgauge.studies.tuning.journal import Claim, Journal
from graphgauge.studies.tuning.stored import Search, Trial
from graphgauge.studies.workers import Ending, Job, Workers

_TRIAL_MODULE = "graphgauge.studies.tuning.trial"


@dataclass(frozen=True)
class Assignment:
    search: Search
    dataset: Dataset
    retry: frozenset[int] = frozenset()  # failed trials to run again, by number


def _line(search: Search, trial: Trial) -> str:
    place = f"[{trial.slot + 1}/{search.trials}]" if search.trials else f"[{trial.slot + 1}]"
    start = f"{place} {search.title} / trial {trial.number}{' (the recipe)' if trial.is_recipe else ''}"
    if trial.val_score is None:
        return f"{start}: {trial.status}: {trial.error}"
    cost = f", {search.cost_field} {getattr(trial, search.cost_field):,.0f}" if search.cost_field else ""
    pruned = f", pruned after epoch {trial.epochs}" if trial.status == "pruned" else ""
    return f"{start}: validation {search.metric} {trial.val_score:.4g}{cost}{pruned}"


class Worker:
    def __init__(
        self, assignments: list[Assignment], folder: Path, preparation: Preparation, at_once: int, per_search: int
    ) -> None:
        self.folder, self.preparation, self.at_once, self.per_search = folder, preparation, at_once, per_search
        self.open = {Journal(assignment.search, folder): assignment for assignment in assignments}
        self.running: dict[int, tuple[Journal, Claim, str]] = {}  # by the job's position; the last is its device
        self.crowded_out: list[Journal] = []  # each has a trial that ran out of memory beside others
        self.is_alone = at_once == 1  # whether the running trial has this worker to itself
        self.bars: dict[int, TaskID] = {}
        console, title = preparation.console, TextColumn("{task.description}", markup=False)
        self.progress = Progress(
            title,
            BarColumn(),
            TaskProgressColumn(),
            console=console,
            transient=True,
            disable=not console.is_interactive,
        )

    def run(self) -> None:
        with contextlib.ExitStack() as cleanup:
            if any(journal.search.against == "throughput" for journal in self.open):
                alone = locks.try_lock(self.folder / "tuning" / "locks" / f"timing-{platform.node()}.lock")
                if alone is None:  # another worker is timing trials on this machine, and will do the rest
                    return
                cleanup.enter_context(alone)
            cleanup.callback(self._let_go)
            self._run_trials()

    def _run_trials(self) -> None:
        environment, workers = self.preparation.environment, self.preparation.workers
        workers.preload_module(_TRIAL_MODULE)
        if any(journal.search.plugins for journal in self.open):  # or each trial would spend seconds importing PyG
            workers.preload_module("graphgauge.models.pyg_model")
        hardware = " with ".join(environment[part] for part in ("cpu", "gpu") if part in environment)
        self.progress.start()
        for position, ending in workers.run(self._jobs(hardware), self.at_once, self._advance):
            self.progress.remove_task(self.bars.pop(position))
            journal, claim, _ = self.running.pop(position)
            with claim.lock:
                self._settle(journal, claim.trial, ending)

    def _settle(self, journal: Journal, trial: Trial, ending: Ending) -> None:
        """A trial that is not finished here counts as interrupted, and is run again."""
        if ending.is_transient and ending.how != "oom":
            raise WorkerError(f"{ending.value} The same command goes on from here.")
        if ending.how == "oom" and not self.is_alone:
            self.crowded_out.append(journal)
            self.preparation.say(
                f"{journal.search.title} / trial {trial.number} ran out of memory, and is tried alone."
            )
        else:
            self.preparation.say(_line(journal.search, journal.finish(trial, outcome_of(ending))))

    def _jobs(self, hardware: str) -> Iterator[Job | None]:
        """Each is drawn only when it can start, from all that is known by then. None: not before another ends."""
        position = 0
        while True:
            if (claimed := self._claim(hardware)) is None:
                yield None
                continue
            journal, claim = claimed
            busy = Counter(device for *_, device in self.running.values())
            device = min(self.preparation.devices, key=busy.__getitem__)
            self.running[position] = journal, claim, device
            self.bars[position] = self.progress.add_task(
                f"{journal.search.title} / trial {claim.trial.number}", total=1
            )
            position += 1
            yield Job(
                "run_trial",
                (journal.search, claim.trial, self.open[journal].dataset, self.folder, device),
                threads=journal.search.threads,
                log=journal.log_path(claim.trial),
                reports_progress=True,
                module=_TRIAL_MODULE,
            )

    def _claim(self, hardware: str) -> tuple[Journal, Claim] | None:
        if self.running and (self.crowded_out or self.is_alone):
            return None
        self.is_alone = self.at_once == 1 or bool(self.crowded_out)
        own = Counter(journal for journal, *_ in self.running.values())
        free = [journal for journal in self.open if own[journal] < self.per_search]
        # Workers spread evenly, or a budget of time would buy one variant more trials than another.
        for journal in [self.crowded_out.pop()] if self.crowded_out else sorted(free, key=Journal.running_count):
            # A queued job may start on newer code, and each trial imports the user's own parts anew.
            if code_hash(journal.search.plugins) != journal.search.code_hash:
                raise InputError(
                    f"The code has changed during the search of {journal.search.title}. Undo the change to go on, "
                    "or run the same command to start a new search."
                )
            if claim := journal.claim(hardware, self.open[journal].retry):
                return journal, claim
            if not own[journal] and journal not in self.crowded_out:
                del self.open[journal]
        return None

    def _advance(self, position: int, done: float) -> None:
        self.progress.update(self.bars[position], completed=done)

    def _let_go(self) -> None:
        self.progress.live.stop()
        for _, claim, _ in self.running.values():
            claim.lock.release()


def work(assignments: list[Assignment], folder: Path, options: Options) -> None:
    """For any process on any machine. Started again after a kill, it goes on by itself."""
    at_once = options.jobs or 1
    with Workers() as workers:
        Worker(assignments, folder, Preparation(options, workers, Console(stderr=True)), at_once, at_once).run()
