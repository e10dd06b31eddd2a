"""A split that a table spells out: one column of part names, or a yes/no column for each part."""

import numpy as np

from graphgauge.data.graphs import PARTS, Split
from graphgauge.data.own.cells import Column
from graphgauge.data.own.draft import refuse_any
from graphgauge.data.own.tables import Table, plain

MADE = ("scaffold", "random", "folds")
SPELLINGS = {"train": ("train", "training"), "val": ("val", "valid", "validation", "dev"), "test": ("test", "testing")}
_NAMES = ("split", "splits", "set", "subset", "partition")
_YES, _NO = {"1", "1.0", "true", "yes"}, {"0", "0.0", "false", "no"}


def split_columns(table: Table, setting: str | None) -> list[Column]:
    """Those that hold a split, even if another is used: they are never features or targets."""
    if setting is not None and setting.lower() not in MADE:
        return [table.column(setting, f"data.split (or one of {', '.join(MADE)})")]
    masks = [
        table.usual([form.format(word) for word in SPELLINGS[part] for form in ("{}mask", "is{}", "{}")])
        for part in PARTS
    ]
    if masks[0] and masks[-1]:
        return [mask for mask in masks if mask]
    named = table.usual(_NAMES)
    if named and (plain(named.name).startswith("split") or "train" in named.words()[1]):
        return [named]
    return [column for column in table.columns if column.is_text() and {"train", "test"} <= set(column.words()[1])][:1]


def part_of_rows(table: Table, columns: list[Column]) -> np.ndarray:
    """[rows]: 0, 1 or 2 for training, validation or testing, and -1 for none."""
    if len(columns) == 1:
        codes, words = columns[0].words()
        number = {word: position for position, part in enumerate(PARTS) for word in SPELLINGS[part]}
        parts = np.array([*(number.get(word, -1) for word in words), -1])[codes]
        columns[0].refuse((parts < 0) & (codes >= 0), "is none of train, val and test")
        return parts
    flags = np.column_stack([_flags(column) for column in columns])
    refuse_any(flags.sum(1) > 1, table.locate, lambda _: "the splits overlap: it is marked for more than one")
    return np.where(flags.any(1), np.array([0, 1, 2] if len(columns) == 3 else [0, 2])[flags.argmax(1)], -1)


def as_split(parts: np.ndarray) -> Split:
    return Split(*(np.flatnonzero(parts == number) for number in range(len(PARTS))))


def _flags(column: Column) -> np.ndarray:
    codes, words = column.words()
    column.refuse(np.array([*(word not in _YES | _NO for word in words), False])[codes], "is neither true nor false")
    return np.array([*(word in _YES for word in words), False])[codes]
