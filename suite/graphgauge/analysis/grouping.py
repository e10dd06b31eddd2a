"""Records grouped by task and variant. Nothing is ever pooled across either."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from graphgauge.records import Label, Record


def measured(record: Record, field: str) -> float | None:
    """A number from the run's outcome, or None if it is absent or not finite."""
    value = getattr(record.outcome, field)
    return value if value is not None and math.isfinite(value) else None


@dataclass(frozen=True, eq=False)
class VariantRuns:
    """The runs of one variant on one task. They differ in seed and split alone."""

    records: list[Record]

    @property
    def label(self) -> Label:
        return self.records[0].label

    @property
    def name(self) -> str:
        return self.label.variant

    @property
    def metric(self) -> str:
        return self.records[0].metric

    @property
    def higher_is_better(self) -> bool:
        return self.records[0].higher_is_better

    @property
    def config(self) -> dict[str, object]:
        return self.records[0].config

    @property
    def ok(self) -> list[Record]:
        return [record for record in self.records if record.outcome.status == "ok"]

    def values(self, field: str) -> list[float]:
        """An outcome field over the ok runs: what a failed run measured on its way enters no mean."""
        return [value for record in self.ok if (value := measured(record, field)) is not None]

    def ops(self, backend: str) -> set[str]:
        """The ops that ran on `backend` in any ok run."""
        return {op for record in self.ok for op, ran_on in record.outcome.ops.items() if ran_on == backend}


@dataclass(frozen=True, eq=False)
class TaskRuns:
    name: str
    variants: list[VariantRuns]

    @property
    def base(self) -> VariantRuns | None:
        """None while the base variant has no record."""
        return next((variant for variant in self.variants if variant.label.is_base), None)


def group_by_task(records: Iterable[Record]) -> list[TaskRuns]:
    """Tasks and their variants, in the order of their first records."""
    grouped: dict[str, dict[str, list[Record]]] = {}
    for record in records:
        runs = grouped.setdefault(record.label.task, {}).setdefault(record.label.variant, [])
        if runs and runs[0].label.version_id != record.label.version_id:
            raise ValueError(f"Records of two versions of '{record.label.variant}' cannot be pooled.")
        runs.append(record)
    return [TaskRuns(task, [VariantRuns(runs) for runs in variants.values()]) for task, variants in grouped.items()]
