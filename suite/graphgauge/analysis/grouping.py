"""Records grouped by task, by what they were tested on, and by variant. Nothing is ever pooled across these."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from graphgauge.config.base import setting_text
from graphgauge.records import Label, Record

Draw = tuple[int, int]  # a seed and a split: what runs are paired on

# These change what a model is shown, but not the test examples or their labels, so they can be ablated.
_INPUT_KEYS = {f"data.{key}" for key in ("standardize_features", "features", "categories", "directed", "edges")}


def measured(record: Record, field: str) -> float | None:
    """A number from the run's outcome, or None if it is absent or not finite."""
    value = getattr(record.outcome, field)
    return value if value is not None and math.isfinite(value) else None


def differing_keys(one: Mapping[str, Any], other: Mapping[str, Any]) -> list[str]:
    return [key for key in {**one, **other} if one.get(key, ...) != other.get(key, ...)]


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
    def config(self) -> dict[str, Any]:
        return self.records[0].config

    @cached_property
    def data_settings(self) -> dict[str, Any]:
        return {key: value for key, value in self.config.items() if key.startswith("data.")}

    @cached_property
    def ok(self) -> list[Record]:
        return [record for record in self.records if record.outcome.status == "ok"]

    @cached_property
    def scored(self) -> dict[Draw, Record]:
        """The ok runs that have a test score."""
        return {(run.seed, run.split): run for run in self.ok if measured(run, "test_score") is not None}

    def values(self, field: str) -> list[float]:
        """An outcome field over the ok runs: what a failed run measured on its way enters no mean."""
        return [value for record in self.ok if (value := measured(record, field)) is not None]

    def ops(self, backend: str) -> set[str]:
        """The ops that ran on `backend` in any ok run."""
        return {op for record in self.ok for op, ran_on in record.outcome.ops.items() if ran_on == backend}

    def sits_the_test_of(self, other: "VariantRuns") -> bool:
        """Whether both are scored by the same metric on the same examples and labels."""
        if self.metric != other.metric:
            return False
        if self.records[0].data_hash == other.records[0].data_hash:
            return True
        changed = set(differing_keys(self.data_settings, other.data_settings))
        return bool(changed) and changed <= _INPUT_KEYS  # with no setting changed, the files have


@dataclass(frozen=True, eq=False)
class Peers:
    """The variants of a task that can be compared: those with one metric, test set and labels."""

    variants: list[VariantRuns]
    base: VariantRuns | None  # None while the study's base has no record
    data: str  # what sets their data apart from that of the task's other variants, if anything does

    @property
    def margin(self) -> float | None:
        return next((variant.label.margin for variant in self.variants if variant.label.margin), None)


@dataclass(frozen=True, eq=False)
class TaskRuns:
    name: str
    variants: list[VariantRuns]

    @property
    def base(self) -> VariantRuns | None:
        """None while the base variant has no record."""
        return next((variant for variant in self.variants if variant.label.is_base), None)

    @cached_property
    def peers(self) -> list[Peers]:
        groups: list[list[VariantRuns]] = []
        for variant in self.variants:
            group = next((group for group in groups if _belongs(variant, group)), None)
            if group is None:
                groups.append(group := [])
            group.append(variant)
        names = _data_names([group[0] for group in groups])
        return [Peers(group, self._counterpart(group), name) for group, name in zip(groups, names, strict=True)]

    def _counterpart(self, group: list[VariantRuns]) -> VariantRuns | None:
        """The base itself, or on other data the variant whose settings are nearest to the base's."""
        if (base := self.base) is None or base in group:
            return base
        return min(group, key=lambda variant: len(differing_keys(variant.config, base.config)))


def _belongs(variant: VariantRuns, group: list[VariantRuns]) -> bool:
    twin = next((member for member in group if member.data_settings == variant.data_settings), group[0])
    return variant.sits_the_test_of(twin)


def _data_names(variants: list[VariantRuns]) -> list[str]:
    changed = (key for variant in variants for key in differing_keys(variant.data_settings, variants[0].data_settings))
    keys = list(dict.fromkeys(changed))
    names = [
        ", ".join(f"{key.removeprefix('data.')}={setting_text(one.config[key])}" for key in keys if key in one.config)
        for one in variants
    ]
    titles = [(name, variant.metric) for name, variant in zip(names, variants, strict=True)]
    return [
        name if titles.count(title) == 1 else f"{name}, data {variant.records[0].data_hash[:6]}".removeprefix(", ")
        for name, title, variant in zip(names, titles, variants, strict=True)
    ]


def group_by_task(records: Iterable[Record]) -> list[TaskRuns]:
    """Tasks and their variants, in the order of their first records."""
    grouped: dict[str, dict[str, list[Record]]] = {}
    for record in records:
        runs = grouped.setdefault(record.label.task, {}).setdefault(record.label.variant, [])
        if runs and runs[0].label.version_id != record.label.version_id:
            raise ValueError(f"Records of two versions of '{record.label.variant}' cannot be pooled.")
        runs.append(record)
    return [TaskRuns(task, [VariantRuns(runs) for runs in variants.values()]) for task, variants in grouped.items()]
