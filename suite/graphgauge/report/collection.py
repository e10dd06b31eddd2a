"""The runs that a report shows: those of one results folder, or of several merged."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from graphgauge.errors import InputError, unknown
from graphgauge.identity import digest
from graphgauge.records import Label, Record
from graphgauge.report.formats import counted
from graphgauge.results import Results
from graphgauge.studies.tuning import stored


@dataclass(frozen=True)
class Collection:
    title: str
    description: str
    folders: list[Path]
    labels: list[Label]  # in the studies' order, also of variants that have no record yet
    records: list[Record]  # no run twice, and one version under each name
    missing: list[tuple[Label, list[int]]]  # the seeds that a study asked for and that have no record
    notes: list[str]  # what a reader should know about how it was put together

    def judged_by(self, base: str | None, margin: float | Mapping[str, float] | None) -> "Collection":
        """With another base or margin than the studies stated, on the tasks that these apply to."""
        tasks, names = {label.task for label in self.labels}, {label.variant for label in self.labels}
        if base is not None and base not in names:
            raise unknown("base variant", base, names)
        margins = margin if isinstance(margin, Mapping) else dict.fromkeys(tasks, margin) if margin else {}
        for task in margins.keys() - tasks:
            raise unknown("task in margin", task, tasks)
        rebased = {label.task for label in self.labels if label.variant == base}
        labels = {}
        for label in self.labels:
            is_base = label.variant == base if label.task in rebased else label.is_base
            changes = {"is_base": is_base, "margin": margins.get(label.task, label.margin)}
            labels[label.version_id] = label.model_copy(update=changes)
        return dataclasses.replace(self, labels=list(labels.values()), records=_relabelled(self.records, labels))


def _relabelled(records: Sequence[Record], labels: Mapping[str, Label]) -> list[Record]:
    return [record.model_copy(update={"label": labels[record.label.version_id]}) for record in records]


def collect(folders: Sequence[Results]) -> Collection:
    """Where folders disagree on a name, a base or a margin, the earlier one wins."""
    merger = _Merger()
    for results, title in zip(folders, _titles([results.folder for results in folders]), strict=True):
        merger.add(results, title)
    return merger.collection()


def _titles(folders: list[Path]) -> list[str]:
    names = [folder.name for folder in folders]
    if len(set(names)) == len(names):
        return names
    common = os.path.commonpath(folders)
    return [str(folder.relative_to(common)) for folder in folders]


def _axis(label: Label) -> str | None:
    return label.point.axis if label.point else None


def _version(label: Label, record: Record | None) -> str:
    """What two folders must share for their runs to go in one mean, or their points on one curve."""
    if label.point is None or record is None:
        return label.version_id
    axis = label.point.axis
    data = None if axis.startswith("data.") else record.data_hash
    return digest(record.config | {axis: None}, data, record.code_hash, record.hardware)


class _Merger:
    def __init__(self) -> None:
        self.folders: list[Path] = []
        self.studies: list[str] = []
        self.descriptions: list[str] = []
        self.labels: dict[str, Label] = {}  # by version id
        self.owners: dict[tuple[str, str, str | None], str] = {}  # the version that bears a name on a task and axis
        self.based: set[tuple[str, str | None]] = set()
        self.runs: dict[tuple[str, int], Record] = {}  # by version id and seed
        self.designs: dict[str, dict[str, dict[str, str]]] = {}  # by task: each version's levels
        self.asked: dict[str, set[int]] = {}
        self.notes: list[str] = []

    def add(self, results: Results, title: str) -> None:
        records, index = results.current(), results.index()
        if not records and not stored.index_path(results.folder).exists():  # a search can be shown before it ends
            raise InputError(f"{results.folder} holds no runs to report. Expected a folder such as results/NAME.")
        self.folders.append(results.folder)
        self.studies.append(index.study if index else records[0].study if records else title)
        self.descriptions.append(index.description if index else "")
        if index is None and records:
            self.notes.append(
                f"In {title}, index.json is missing or damaged, so this shows the newest version of each variant."
            )
        examples = {record.label.version_id: record for record in records}
        labels = index.labels if index else [record.label for record in examples.values()]
        for label in labels:
            self._name(label, examples.get(label.version_id), title)
            self.asked.setdefault(label.version_id, set()).update(index.seeds if index else ())
        self.based |= {(label.task, _axis(label)) for label in labels if label.is_base}
        self._choose_designs(labels)
        self._keep(records, title)

    def _name(self, label: Label, example: Record | None, title: str) -> None:
        if known := self.labels.get(label.version_id):
            if known.variant != label.variant:
                self.notes.append(f"{label.variant} of {title} is shown as {known.variant}, which is the same thing.")
            return
        name, axis, version = label.variant, _axis(label), _version(label, example)
        is_unmeasured_point = axis is not None and example is None
        while not is_unmeasured_point and self.owners.setdefault((label.task, name, axis), version) != version:
            name = f"{name} [{title}]"
        if name != label.variant:
            self.notes.append(
                f"{name} differs from the earlier {label.variant} in settings, code, data, device or threads, "
                "so the two are kept apart."
            )
        changes: dict[str, Any] = {"variant": name, "is_base": label.is_base and (label.task, axis) not in self.based}
        self.labels[label.version_id] = label.model_copy(update=changes)

    def _choose_designs(self, labels: list[Label]) -> None:
        """A task's factorial is one study's, the largest: another's cells may differ in more than their levels."""
        designs: dict[str, dict[str, dict[str, str]]] = {}
        for label in labels:
            if len(label.levels) > 1:
                designs.setdefault(label.task, {})[label.version_id] = label.levels
        self.designs |= {task: cells for task, cells in designs.items() if len(cells) > len(self.designs.get(task, ()))}

    def _keep(self, records: list[Record], title: str) -> None:
        repeated = unequal = 0
        for record in records:
            kept = self.runs.setdefault(key := (record.label.version_id, record.seed), record)
            repeated += kept is not record
            unequal += (kept.outcome.status, kept.outcome.test_score) != (
                record.outcome.status,
                record.outcome.test_score,
            )
            if kept.outcome.status != "ok" and record.outcome.status == "ok":
                self.runs[key] = record
        if repeated:
            note = f"{title} repeats {counted(repeated, 'run')} of an earlier folder. Each counts once."
            self.notes.append(
                f"{note} {unequal} ended differently; the first that finished is used." if unequal else note
            )

    def collection(self) -> Collection:
        labels = {
            version: label.model_copy(update={"levels": self.designs.get(label.task, {}).get(version, {})})
            for version, label in self.labels.items()
        }
        place = {version: position for position, version in enumerate(labels)}
        ordered = [self.runs[key] for key in sorted(self.runs, key=lambda key: (place[key[0]], key[1]))]
        absent = [
            (labels[version], sorted(seed for seed in seeds if (version, seed) not in self.runs))
            for version, seeds in self.asked.items()
        ]
        return Collection(
            title=" + ".join(dict.fromkeys(self.studies)),
            description=" / ".join(dict.fromkeys(filter(None, self.descriptions))),
            folders=self.folders,
            labels=list(labels.values()),
            records=_relabelled(ordered, labels),
            missing=[(label, seeds) for label, seeds in absent if seeds],
            notes=list(dict.fromkeys(self.notes)),
        )
