"""What a study leaves on disk: one self-contained record a run, and an index of the current grid."""

import json
from pathlib import Path
from typing import Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from graphgauge.config.sweep import Mode
from graphgauge.errors import InputError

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

    @property
    def title(self) -> str:
        return f"{self.mode} / {self.axis}={self.size}"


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
    # Its place in a factorial design: for each factor (a varied key, or `variant` for the named ones), its level
    levels: dict[str, str] = {}
    margin: float | None = None  # the largest change in the task's score that the study calls no change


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
    waited_share: float | None = None  # of the run's wall time, spent ready to run while other work held the cores
    probe_ms: float | None = None  # CPU time of a fixed loop beside the run: how fast the machine was just then
    details: dict[str, float | int | str] = {}  # facts of one model or task, such as a spectral gap
    # It failed for a cause outside the run, such as a kill or a full disk, so the next command tries it again.
    is_transient: bool = False
    epochs: list[Epoch] = []
    test_predictions: str | None = None  # see `predictions.Predictions`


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
    margin_when_run: float | None = None  # shows whether the label's margin was stated before the result was known

    @property
    def hardware(self) -> tuple[object, ...]:
        """What runs of a study must share for their times and memory to be set against each other."""
        processors = (self.environment.get(name) for name in ("cpu", "cpu_model", "gpu"))
        return self.device.partition(":")[0], self.threads, *processors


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


_StoredFile = TypeVar("_StoredFile", bound=BaseModel)


def require_known_format(path: Path, found: int, newest: int) -> None:
    if found > newest:
        raise InputError(
            f"{path} has format {found}, from a newer graphgauge; "
            f"this one reads up to format {newest}. Upgrade graphgauge."
        )


def read(path: Path, kind: type[_StoredFile]) -> _StoredFile:
    try:
        content = json.loads(path.read_bytes())
        require_known_format(path, content["format"], FORMAT_VERSION)
        return kind.model_validate(content)
    except (json.JSONDecodeError, UnicodeDecodeError, ValidationError, KeyError, TypeError) as error:
        raise DamagedFile(f"{path} is damaged. Delete it, and run the study's command again.") from error
