"""From a user's target values to a kind of task."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from graphgauge.config.data import Kind
from graphgauge.data.codebook import Codebook
from graphgauge.errors import InputError

_TWO_CLASS_CODES = ({0, 1}, {-1, 1}, {1, 2})
_NAMES_SHOWN = 12


@dataclass(frozen=True)
class Target:
    name: str
    values: np.ndarray  # [items], with NaN for a missing label
    is_classes: bool = False  # the file's format says so
    words: Sequence[str] = ()  # what the values 0, 1, ... stand for, in a column of text

    @property
    def distinct(self) -> np.ndarray:
        return np.unique(self.values[~np.isnan(self.values)])

    def evident_kind(self) -> Kind | None:
        """None for whole numbers, which may be classes or amounts."""
        distinct = self.distinct
        if self.is_classes:
            return "binary" if len(distinct) <= 2 else "multiclass"
        if any(set(distinct[:3]) <= codes for codes in _TWO_CLASS_CODES):
            return "binary"
        return "regression" if (distinct % 1).any() else None


@dataclass(frozen=True)
class Labels:
    y: np.ndarray  # [items, targets]
    kind: Kind
    notes: Sequence[str] = ()
    codebook: Codebook = field(default_factory=Codebook)

    def classes(self) -> np.ndarray | None:
        """What a split can be stratified by."""
        return None if self.kind == "regression" or self.y.shape[1] > 1 else np.nan_to_num(self.y[:, 0], nan=-1)


def read_labels(targets: Sequence[Target], kind: Kind | None, place: str) -> Labels:
    for target in targets:
        if np.isnan(target.values).all():
            raise InputError(f"{place}: the target '{target.name}' has no values.")
    if all(len(target.distinct) == 1 for target in targets):
        raise InputError(f"{place}: the target '{targets[0].name}' has the same value throughout.")
    kind = kind or _evident_kind(targets, place)
    if kind == "multiclass" and len(targets) > 1:
        raise InputError(f"{place}: a multiclass task has one target, not {len(targets)}. Name it as data.targets.")
    y = np.column_stack([_column(target, kind, place) for target in targets])
    notes = [f"Targets: {first_of([target.name for target in targets])}."]
    if kind != "regression" and len(targets) == 1:
        notes.append(_class_note(targets[0], kind))
    if missing := int(np.isnan(y).sum()):
        notes.append(f"{missing:,} of {y.size:,} labels are missing, and count in neither loss nor score.")
    first = targets[0]
    values = first.distinct.astype(int).tolist() if kind == "multiclass" else []
    classes = [first.words[value] for value in values] if first.words else values
    return Labels(y, kind, notes, Codebook(targets=[target.name for target in targets], classes=classes))


def _evident_kind(targets: Sequence[Target], place: str) -> Kind:
    kinds = {target.evident_kind(): target for target in targets}
    if kinds.keys() == {"regression", None}:
        return "regression"
    if None in kinds:
        target, distinct = kinds[None], kinds[None].distinct
        classes = "binary" if len(distinct) == 2 else "multiclass"
        raise InputError(
            f"{place}: '{target.name}' holds {len(distinct):,} different whole numbers, from {distinct[0]:g} to "
            f"{distinct[-1]:g}, which may be classes or amounts. Set data.kind={classes} or data.kind=regression."
        )
    if len(kinds) > 1:
        unlike = " and ".join(f"'{target.name}' is {kind}" for kind, target in kinds.items())
        raise InputError(f"{place}: {unlike}. Give data.targets of one kind, or set data.kind=regression.")
    return next(kind for kind in kinds if kind)


def _column(target: Target, kind: Kind, place: str) -> np.ndarray:
    distinct = target.distinct
    if kind == "regression" and not target.words:
        return target.values
    if kind in ("regression", "ranking") or (distinct % 1).any() or (kind == "binary" and len(distinct) > 2):
        held = "words" if target.words else f"{len(distinct):,} values from {distinct[0]:g} to {distinct[-1]:g}"
        raise InputError(f"{place}: '{target.name}' holds {held}, which does not suit data.kind={kind}.")
    if kind == "binary" and set(distinct) <= {0, 1}:  # also where only one of the two occurs
        return target.values
    return np.where(np.isnan(target.values), np.nan, np.searchsorted(distinct, target.values))


def _class_note(target: Target, kind: Kind) -> str:
    values, counts = np.unique(target.values[~np.isnan(target.values)], return_counts=True)
    names = [target.words[int(value)] if target.words else f"{value:g}" for value in values]
    positive = f"; the positive one is {names[-1]}" if kind == "binary" else ""
    return f"Classes: {first_of([f'{name} ({count:,})' for name, count in zip(names, counts, strict=True)])}{positive}."


def first_of(names: Sequence[str]) -> str:
    more = f" and {len(names) - _NAMES_SHOWN:,} more" if len(names) > _NAMES_SHOWN else ""
    return ", ".join(names[:_NAMES_SHOWN]) + more
