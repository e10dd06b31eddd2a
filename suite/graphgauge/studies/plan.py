"""A grid, tied to real data, code and hardware: the runs that it stands for, and their ids."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

from graphgauge import plugins
from graphgauge.config import Config
from graphgauge.config.train import higher_is_better
from graphgauge.data.datasets import Dataset
from graphgauge.errors import InputError
from graphgauge.identity import NUMERIC_SOURCE, digest, source_digest
from graphgauge.records import Label, Outcome, Point, Record
from graphgauge.results import run_id
from graphgauge.studies.grid import Variant


@dataclass(frozen=True)
class Rehearsal:
    """What preparing a variant found out."""

    config: Config  # with the width fitted to the budget
    preprocess_s: float
    unread_keys: set[str]
    order_exemption: str | None
    params: int


def code_hash(import_paths: Iterable[str]) -> str:
    """Of the source that affects numbers, with these parts of the user's."""
    return digest(source_digest(*NUMERIC_SOURCE), [plugins.code_digest(path) for path in import_paths])


@dataclass(frozen=True)
class Version:
    """A variant on one state of the data and the code. Its runs differ in their seed alone."""

    variant: Variant
    dataset: Dataset
    device: str
    threads: int
    code_hash: str
    point: Point | None

    @classmethod
    def of(cls, variant: Variant, dataset: Dataset, device: str, threads: int, point: Point | None = None) -> "Version":
        return cls(variant, dataset, device, threads, code_hash(variant.config.model.plugins()), point)

    def is_edited(self) -> bool:
        """Each worker imports the user's parts anew, so it would run other code than its id stands for."""
        try:
            return code_hash(self.variant.config.model.plugins()) != self.code_hash
        except InputError:  # gone, or saved half way through an edit
            return True

    @cached_property
    def label(self) -> Label:
        variant, device_type = self.variant, self.device.partition(":")[0]
        content = self.dataset.content_hash, self.code_hash, device_type, self.threads, self.point and self.point.mode
        return Label(
            task=variant.task,
            model=variant.model,
            variant=variant.name,
            is_base=variant.is_base,
            varied=variant.varied,
            recipe=variant.recipe,
            point=self.point,
            levels=variant.levels,
            margin=variant.margin,
            version_id=digest(variant.task, variant.config.effective(), content),
        )


def run_title(label: Label, seed: int) -> str:
    if label.point:
        return f"{label.variant} / {label.point.title}"
    return f"{label.task} / {label.variant} / seed {seed}"


@dataclass(frozen=True)
class Run:
    version: Version
    seed: int
    id: str

    @classmethod
    def all_of(cls, version: Version, seeds: tuple[int, ...]) -> list["Run"]:
        return [cls(version, seed, run_id(version.label.version_id, seed)) for seed in seeds]

    @property
    def title(self) -> str:
        return run_title(self.version.label, self.seed)

    def record(
        self, study: str, outcome: Outcome, jobs: int, preprocess_s: float | None, environment: dict[str, str]
    ) -> Record:
        version, config = self.version, self.version.variant.config
        split = self.seed % version.dataset.info.splits
        return Record(
            run_id=self.id,
            cell_id=digest(version.variant.task, config.effective(), split, self.seed),
            study=study,
            label=version.label,
            seed=self.seed,
            split=split,
            config=config.effective(),
            data_hash=version.dataset.content_hash,
            code_hash=version.code_hash,
            metric=config.train.metric,
            higher_is_better=higher_is_better(config.train.metric),
            device=version.device,
            threads=version.threads,
            jobs=jobs,
            preprocess_s=preprocess_s,
            finished=datetime.now(UTC).isoformat(timespec="milliseconds"),
            environment=environment,
            outcome=outcome,
            margin_when_run=version.variant.margin,
        )
