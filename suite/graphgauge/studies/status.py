"""Where each run of a results folder stands. Looking writes nothing, and needs neither the data nor the study."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from graphgauge import locks
from graphgauge.errors import InputError
from graphgauge.records import Label
from graphgauge.results import Results, run_id
from graphgauge.studies.plan import run_title
from graphgauge.studies.progress import result_of
from graphgauge.studies.slurm import Cluster

State = Literal["done", "running", "failed", "pending"]
STATES: tuple[State, ...] = get_args(State)


@dataclass(frozen=True)
class Standing:
    run_id: str
    label: Label
    seed: int
    state: State
    detail: str  # the score, who is running it, the cause of its failure, or what it waits for
    log: Path | None
    model: Path | None

    @property
    def title(self) -> str:
        return run_title(self.label, self.seed)


class _Survey:
    def __init__(self, results: Results) -> None:
        self.results, self.cluster = results, Cluster(results.folder)
        self.jobs = self.cluster.assignments()
        self.queue = self.cluster.queue() if self.jobs else {}

    def standing(self, label: Label, seed: int) -> Standing:
        results, name = self.results, run_id(label.version_id, seed)
        state, detail = self._state(name)
        logs = [results.log_path(name), *([self.cluster.log_path(self.jobs[name])] if name in self.jobs else [])]
        log = next((path for path in logs if _holds_something(path)), None)
        model = results.model_path(name)
        return Standing(name, label, seed, state, detail, log, model if model.exists() else None)

    def _state(self, name: str) -> tuple[State, str]:
        results, job = self.results, self.jobs.get(name)
        # The lock first: it is let go only once the record is there.
        if (holder := locks.holder(results.lock_path(name))) is not None:
            return "running", holder + (f", Slurm job {job}" if self.queue and job in self.queue else "")
        record = results.record(name)
        if record and record.outcome.status in ("ok", "skipped"):
            return "done", result_of(record)
        if job and self.queue and job in self.queue:
            return "pending", f"Slurm job {job} is {self.queue[job]}"
        if record:
            # On a scaling curve, not fitting is a finding.
            is_finding = record.label.point and record.outcome.status in ("oom", "timeout")
            return "done" if is_finding and not record.outcome.is_transient else "failed", result_of(record)
        if results.record_path(name).exists():
            return "failed", f"{results.record_path(name)} is damaged"
        if job and self.queue is None:
            return "pending", f"given to Slurm job {job}; `squeue` does not answer here"
        if job:
            return "failed", self.cluster.last_words(job)
        return "pending", "it goes on from its checkpoint" if results.checkpoint_path(name).exists() else ""


def _holds_something(path: Path) -> bool:
    try:
        return path.stat().st_size > 0
    except FileNotFoundError:
        return False


def standings(results: Results) -> list[Standing]:
    """Of the grid that the latest command asked for; without an index, of the records."""
    if index := results.index():
        runs = [(label, seed) for label in index.labels for seed in index.seeds]
    elif not (runs := [(record.label, record.seed) for record in results.current()]):
        raise InputError(f"{results.folder} holds no study. Expected a folder such as results/NAME.")
    survey = _Survey(results)
    return [survey.standing(label, seed) for label, seed in runs]
