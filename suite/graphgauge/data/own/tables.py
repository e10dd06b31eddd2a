"""A delimited text file as a header and columns of text, with the row number of every cell."""

import csv
import gzip
import itertools
import re
import statistics
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.data.own.cells import Column
from graphgauge.errors import InputError

TEXT = np.dtypes.StringDType()
_DELIMITERS = "\t;|,"  # a tie goes to the first, as a comma may also be a decimal mark
_HEAD_LINES = 60
_ROWS_AT_ONCE = 4096
_COMMENT = ("#", "%")


def plain(name: str) -> str:
    """What stays of a column's name whatever its letter case, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())


@dataclass(frozen=True)
class Table:
    path: Path
    columns: list[Column]
    rows: np.ndarray  # [rows]: their numbers in the file
    has_header: bool
    notes: list[str]

    def __len__(self) -> int:
        return len(self.rows)

    def locate(self, row: int) -> str:
        return f"{self.path}, row {self.rows[row]}"

    def column(self, name: str, key: str) -> Column:
        """The column that the setting `key` names."""
        for form in (str, _folded, plain):
            if found := self._one([column for column in self.columns if form(column.name) == form(name)]):
                return found
        raise InputError(f"{key}: {self.path} has no column '{name}'. {self.listing()}")

    def usual(self, names: Sequence[str]) -> Column | None:
        """The column with the first of these plain names that the table has."""
        matches = ([column for column in self.columns if plain(column.name) == name] for name in names)
        return self._one(next(filter(None, matches), []))

    def listing(self) -> str:
        return f"Its columns: {', '.join(repr(column.name) for column in self.columns)}."

    def _one(self, matches: list[Column]) -> Column | None:
        if len(matches) > 1:
            raise InputError(f"{self.path} has {len(matches)} columns named '{matches[0].name}'. Rename or remove one.")
        return matches[0] if matches else None


def read_table(path: Path, is_key: Callable[[str], bool], decimal: str | None) -> Table:
    """The header is the first row with a cell whose plain form `is_key`; what stands above it is a title."""
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rt", encoding="utf-8-sig") as stream:
            head = list(itertools.islice(stream, _HEAD_LINES))
            delimiter = _delimiter(head)
            return _table(path, _rows(path, itertools.chain(head, stream), delimiter), is_key, delimiter, decimal)
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None


def _cells(lines: Iterable[str], delimiter: str, strict: bool) -> Any:
    if delimiter == " ":
        lines = (line.replace("\t", " ").strip() for line in lines)
    return csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict)


def _rows(path: Path, lines: Iterable[str], delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Those that hold anything, numbered as a spreadsheet would."""
    number = 0
    try:
        # Strict, or an unclosed quote would swallow the rest of the file.
        for number, cells in enumerate(_cells(lines, delimiter, strict=True), 1):
            if "".join(cells).strip():
                yield number, cells
    except csv.Error as error:
        raise InputError(f"{path}, row {number + 1}: a quotation mark is out of place ({error}).") from None


def _delimiter(head: list[str]) -> str:
    """The one that gives the most rows one width. Spaces delimit only where nothing else does."""
    lines = [line for line in head if line.strip() and not line.startswith(_COMMENT)]

    def agreement(delimiter: str) -> int:
        widths = Counter(len(cells) for cells in _cells(lines, delimiter, strict=False) if len(cells) > 1)
        return max(widths.values(), default=0)

    best = max(_DELIMITERS, key=agreement)
    return " " if agreement(" ") > 2 * agreement(best) else best


def _width(cells: Sequence[str]) -> int:
    return max(number for number, cell in enumerate(cells, 1) if cell.strip())


def _table(
    path: Path,
    rows: Iterator[tuple[int, list[str]]],
    is_key: Callable[[str], bool],
    delimiter: str,
    decimal: str | None,
) -> Table:
    head = list(itertools.islice(rows, _HEAD_LINES))
    if not head:
        raise InputError(f"{path} is empty.")
    start, has_header = _first_row([cells for _, cells in head], is_key)
    first_number, first = head[start]
    names = [cell.strip() for cell in first] if has_header else [""] * len(first)
    body = itertools.chain(head[start + has_header :], rows)
    blocks = []
    while block := list(itertools.islice(body, _ROWS_AT_ONCE)):
        # Files that were joined end to end repeat their header.
        if block := [row for row in block if not (has_header and row[1] == first)]:
            cells = [row[1] if len(row[1]) == len(names) else _fitted(path, *row, first) for row in block]
            blocks.append((np.array([row[0] for row in block]), np.strings.strip(np.array(cells, TEXT))))
    if not blocks:
        raise InputError(f"{path} has no rows under its header, row {first_number}.")
    numbers = np.concatenate([block_numbers for block_numbers, _ in blocks])
    columns = []
    for position, name in enumerate(names):
        texts = np.concatenate([block_cells[:, position] for _, block_cells in blocks])
        if name or (texts != "").any():
            shown = name or f"column {position + 1}"
            columns.append(Column(path, shown, texts, numbers, bool(name), decimal, delimiter))
    notes = [f"{path.name} is read from row {first_number}; what stands above is taken as a title."] if start else []
    return Table(path, columns, numbers, has_header, notes)


def _first_row(head: list[list[str]], is_key: Callable[[str], bool]) -> tuple[int, bool]:
    """Where the table starts, and whether it does so with a header."""
    filled = [[cell.strip() for cell in cells if cell.strip()] for cells in head]
    for position, cells in enumerate(filled):
        # A title may hold a key too, as in `Source: somewhere`, but it has not the table's shape.
        usual = statistics.median_high(map(len, filled[position:]))
        is_comment = cells[0].startswith(_COMMENT) and len(head[position]) != len(head[-1])
        is_title = len(cells) <= usual / 2 or cells[0].endswith(":") or is_comment
        if not is_title and any(is_key(plain(cell)) for cell in cells):
            return position, True
    return next((position for position, cells in enumerate(filled) if not cells[0].startswith(_COMMENT)), 0), False


def _fitted(path: Path, number: int, cells: list[str], first: list[str]) -> list[str]:
    """A row may differ from the first by empty cells at the end alone."""
    if _width(cells) > len(first) or len(cells) < _width(first):
        raise InputError(
            f"{path}, row {number}: {len(cells)} cells, where the table has {len(first)} columns. The row may be cut "
            "short, be a note, or hold the delimiter without quotes."
        )
    return (cells + [""] * len(first))[: len(first)]
