"""The tables of a scaling study."""

from collections.abc import Sequence

import pandas as pd
from rich.console import Console
from rich.table import Table
from rich.text import Text

from graphgauge.analysis.scaling import Curve, size_of
from graphgauge.records import Record
from graphgauge.report.formats import amount
from graphgauge.report.tables import runs_table

_TIMING = {
    "nodes": "Int64",
    "edges": "Int64",
    "step_s": float,
    "step_s_low": float,
    "step_s_high": float,
    "steps": "Int64",
}
_FIRST = ("variant", "nodes", "edges", "status", "step_s", "nodes_per_s", "peak_memory_mb", "mode", "axis", "size")


def scaling_table(records: Sequence[Record]) -> pd.DataFrame:
    """A row for each point."""
    runs = runs_table(records)
    table = pd.DataFrame([record.label.point.model_dump() for record in records if record.label.point])
    for name, kind in _TIMING.items():
        table[name] = runs.pop(f"details.{name}").astype(kind) if f"details.{name}" in runs else None
    # A point that did not run still has the size that was asked for.
    table["nodes"] = table["nodes"].where(table["nodes"].notna() | (table["axis"] != "data.nodes"), table["size"])
    kept = [name for name in runs if name in _FIRST or (runs[name].notna().any() and name not in ("metric", "recipe"))]
    table = pd.concat([table, runs[kept]], axis=1)
    return table[[*_FIRST, *(name for name in table if name not in _FIRST)]]


def curves_table(curves: Sequence[Curve]) -> pd.DataFrame:
    """A row for each variant and mode."""
    rows = [
        {
            "variant": curve.variant,
            "mode": curve.mode,
            "time_exponent": curve.exponent("step_s"),
            "memory_exponent": curve.exponent("peak_memory_mb"),
            "largest_size": curve.sizes[-1] if curve.points else None,
            "step_s": curve.values("step_s")[-1] if curve.points else None,
            "peak_memory_mb": curve.values("peak_memory_mb")[-1] if curve.points else None,
            "stopped_by": curve.stop.outcome.status if curve.stop else None,
            "stopped_at": size_of(curve.stop) if curve.stop else None,
            "task": curve.task,
            "axis": curve.axis,
        }
        for curve in curves
    ]
    return pd.DataFrame(rows).astype({"largest_size": "Int64", "stopped_at": "Int64"})


HEADINGS = ("variant", "largest", "step (s)", "peak MB", "time slope", "memory slope", "stops")


def shown_rows(summary: pd.DataFrame) -> dict[str, list[list[str]]]:
    """The curves table as text under HEADINGS, by mode, and by task and axis unless it is one sweep over nodes."""
    is_plain = summary["task"].nunique() == 1 and (summary["axis"] == "data.nodes").all()
    by_mode: dict[str, list[list[str]]] = {}
    for row in summary.astype(object).where(summary.notna(), None).to_dict("records"):
        slopes = ["" if row[name] is None else f"{row[name]:.2f}" for name in ("time_exponent", "memory_exponent")]
        stop = f"{row['stopped_by']} at {row['stopped_at']:,}" if row["stopped_by"] else ""
        amounts = [amount(row[name]) for name in ("largest_size", "step_s", "peak_memory_mb")]
        mode = row["mode"] if is_plain else f"{row['task']}: {row['mode']} against {row['axis']}"
        by_mode.setdefault(mode, []).append([row["variant"], *amounts, *slopes, stop])
    return by_mode


def print_curves(summary: pd.DataFrame, console: Console) -> None:
    for mode, rows in shown_rows(summary).items():
        table = Table(box=None, pad_edge=False)
        for heading in HEADINGS:
            is_text = heading in ("variant", "stops")
            table.add_column(heading.replace(" ", "\n"), justify="left" if is_text else "right", overflow="fold")
        for row in rows:
            table.add_row(*map(Text, row))
        console.print(Text(f"\n{mode}"), table)
