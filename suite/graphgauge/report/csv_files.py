"""CSV files that a spreadsheet opens without running any of their text as a formula."""

from pathlib import Path
from typing import Any

import pandas as pd

from graphgauge.files import write_text

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: pd.DataFrame, path: Path) -> None:
    write_text(path, csv_text(table))


def csv_text(table: pd.DataFrame) -> str:
    safe = table.copy()
    for name in table.columns:
        if not pd.api.types.is_numeric_dtype(table[name]):
            # Not Series.map, which would turn the integers of a mixed column into floats.
            safe[name] = pd.Series([_as_text(cell) for cell in table[name]], table.index, dtype=object)
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\n")


def _as_text(cell: Any) -> Any:
    if not isinstance(cell, str):
        return cell
    # A bare carriage return, as progress bars leave in error messages, would end the row for some readers.
    text = cell.replace("\r\n", "\n").replace("\r", "\n")
    return f"'{text}" if cell.startswith(_FORMULA_STARTS) else text
