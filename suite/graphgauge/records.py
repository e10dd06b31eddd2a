"""What a study leaves on disk: one self-contained record a run, and an index of the current grid."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from graphgauge.config.sweep import Mode
from graphgauge.errors import InputError
from graphgauge.files import write_text

FORMAT_VERSION = 1

Status = Literal["ok", "oom", "timeout", "diverged", "error", "skipped"]
Recipe = Literal["paper", "paper-modified", "tuned", "default"]


class _Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class Epoch(_Stored):
    epoch: int  # from 1
    lr: float
    train_loss: float | None  # mean over the epoch's steps, with dropout on
    val_loss: float | None
    val_score: float | None
    train_s: float
    eval_s: float


class Point(_Stored):
    """Where on a scaling curve a run lies. Such a run is timed, not trained to a score."""

    mode: Mode
    axis: str  # the config key that the curve runs along
    size: int


class Label(_Stored):
    """How a study names one configuration of one task."""

    task: str
    model: str
    variant: str
    is_base: bool  # the variant that the task's other variants are compared with
    varied: dict[str, Any]  # this variant's value of each key that the study varies; None if it does not apply
    recipe: Recipe
    # Hash of task, effective config, data, code, device and threads. Runs that share it differ in seed alone.
    version_id: str
    point: Point | None = None


class Outcome(_Stored):
    """What a run measured. None means not measured."""

    status: Status
    error: str | None = None
    train_score: float | None = None  # all three scores: evaluation mode, weights of the best validation epoch
    val_score: float | None = None
    test_score: float | None = None
    constant_score: float | None = None  # test score of always predicting the training mean or commonest class
    targets_scored: int | None = None  # target columns behind test_score: a column with one class is skipped
    best_epoch: int | None = None
    params: int | None = None
    graphs_per_s: float | None = None
    nodes_per_s: float | None = None
    peak_memory_mb: float | None = None
    process_peak_mb: float | None = None
    nvml_peak_mb: float | None = None
    warmup_s: float | None = None
    train_s: float | None = None
    eval_s: float | None = None
    ops: dict[str, str] = {}  # the back end that each op really ran on: fused or reference
    details: dict[str, float | int | str] = {}  # facts of one model or task, such as a spectral gap
    epochs: list[Epoch] = []


class Record(_Stored):
    format: int = FORMAT_VERSION
    run_id: str
    cell_id: str  # task, effective config, split and seed: stable across code versions
    study: str
    label: Label
    seed: int
    split: int
    config: dict[str, Any]  # the effective config, as dotted keys
    data_hash: str
    code_hash: str
    metric: str
    higher_is_better: bool
    device: str
    threads: int
    jobs: int  # runs that shared the machine
    preprocess_s: float | None  # what packing and encoding took, once, for all runs that share them
    finished: str  # ISO 8601, UTC
    environment: dict[str, str]  # library versions and hardware
    outcome: Outcome


class Index(_Stored):
    """The grid that the latest command asked for. Records outside it are superseded: kept, but not shown."""

    format: int = FORMAT_VERSION
    study: str
    description: str = ""
    threads: int
    seeds: list[int]
    labels: list[Label]


class DamagedFile(InputError):
    """A record or index that cannot be parsed."""


_StoredFile = TypeVar("_StoredFile", Record, Index)


def _read(path: Path, kind: type[_StoredFile]) -> _StoredFile:
    try:
        content = json.loads(path.read_bytes())
        if content["format"] > FORMAT_VERSION:
            raise InputError(
                f"{path} has format {content['format']}, from a newer graphgauge; "
                f"this one reads up to format {FORMAT_VERSION}. Upgrade graphgauge."
            )
        return kind.model_validate(content)
    except (json.JSONDecodeError, UnicodeDecodeError, ValidationError, KeyError, TypeError) as error:
        raise DamagedFile(f"{path} is damaged. Delete it, and run the study's command again.") from error


@dataclass(frozen=True)
class Results:
    """The folder `results/NAME`."""

    folder: Path

    @property
    def index_path(self) -> Path:
        return self.folder / "index.json"

    def record_path(self, run_id: str) -> Path:
        return self.folder / "records" / f"{run_id}.json"

    def checkpoint_path(self, run_id: str) -> Path:
        return self.folder / "checkpoints" / f"{run_id}.pt"

    def log_path(self, run_id: str) -> Path:
        return self.folder / "logs" / f"{run_id}.log"

    def write_record(self, record: Record) -> None:
        write_text(self.record_path(record.run_id), record.model_dump_json() + "\n")

    def tidy_up(self, record: Record) -> None:
        """Removes an empty log, and the checkpoint unless a retry could go on from it."""
        if record.outcome.status in ("ok", "diverged"):
            self.checkpoint_path(record.run_id).unlink(missing_ok=True)
        log = self.log_path(record.run_id)
        if log.exists() and not log.stat().st_size:
            log.unlink(missing_ok=True)

    def write_grid(self, description: str, threads: int, seeds: Sequence[int], labels: list[Label]) -> None:
        name = self.folder.name
        self.write_index(Index(study=name, description=description, threads=threads, seeds=list(seeds), labels=labels))

    def write_index(self, index: Index) -> None:
        write_text(self.index_path, index.model_dump_json(indent=1) + "\n")

    def record(self, run_id: str) -> Record | None:
        """A run's record, or None if it has to be run (again)."""
        try:
            return _read(self.record_path(run_id), Record)
        except (FileNotFoundError, DamagedFile):
            return None

    def index(self) -> Index | None:
        """None if it is missing or damaged: the records can stand without it."""
        try:
            return _read(self.index_path, Index)
        except (FileNotFoundError, DamagedFile):
            return None

    def current(self) -> list[Record]:
        """One version of each task and variant, with all its seeds, in the study's order."""
        records = [_read(path, Record) for path in sorted((self.folder / "records").glob("*.json"))]
        index = self.index()
        labels = index.labels if index else _newest_labels(records)
        place = {label.version_id: position for position, label in enumerate(labels)}
        shown = [record for record in records if record.label.version_id in place]
        shown.sort(key=lambda record: (place[record.label.version_id], record.seed))
        return [record.model_copy(update={"label": labels[place[record.label.version_id]]}) for record in shown]


def _newest_labels(records: list[Record]) -> list[Label]:
    by_age = sorted(records, key=lambda record: record.finished)
    newest = {(record.label.task, record.label.variant, record.label.point): record.label for record in by_age}
    return sorted(newest.values(), key=lambda label: (label.task, not label.is_base, label.variant))
