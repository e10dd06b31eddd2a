"""The summary cut into boards: the rows that may stand in one table or plot, and their cells as text."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from graphgauge.report.formats import ScoreFormat, amount, direction, metric_name, ratio

Row = dict[str, Any]  # a row of the summary table, with None for an empty cell


@dataclass(frozen=True)
class Board:
    """The variants of one task that share a metric. A task has one board unless its metric is varied."""

    task: str
    metric: str
    rows: list[Row]

    @property
    def higher_is_better(self) -> bool:
        return self.rows[0]["higher_is_better"]

    @property
    def score_name(self) -> str:
        return f"test {metric_name(self.metric)}"

    @property
    def score_caption(self) -> str:
        return f"{self.score_name}, {direction(self.higher_is_better)}"

    @property
    def base(self) -> Row | None:
        return next((row for row in self.rows if row["is_base"]), None)

    @property
    def scored(self) -> list[Row]:
        return [row for row in self.rows if row["test_mean"] is not None]

    @property
    def compared(self) -> list[Row]:
        return [row for row in self.rows if row["effect"] is not None]

    @cached_property
    def format(self) -> ScoreFormat:
        return ScoreFormat.fitting(row["test_mean"] for row in self.rows)

    def constant_text(self) -> str:
        """A range where variants ran on different splits or data."""
        scores = sorted(row["constant_score"] for row in self.rows if row["constant_score"] is not None)
        return " to ".join(dict.fromkeys(map(self.format.plain, scores[:1] + scores[-1:])))

    def cells(self, row: Row) -> dict[str, str]:
        return {
            "variant": row["variant"],
            "runs": f"{row['runs_ok']}/{row['runs_ok'] + row['runs_failed'] + row['runs_skipped']}",
            "score": self.format.plain(row["test_mean"]),
            "std": self.format.plain(row["test_std"]),
            "effect": self.format.signed(row["effect"]),
            "interval": self.format.interval(row["effect_low"], row["effect_high"]),
            "pairs": amount(row["pairs"] or None),
            "verdict": _standing(row),
            "params": amount(row["params"]),
            "throughput": amount(row["graphs_per_s"]),
            "throughput_ratio": ratio(row["throughput_ratio"]),
            "memory": amount(row["peak_memory_mb"]),
            "memory_ratio": ratio(row["memory_ratio"]),
        }


def boards(summary: pd.DataFrame) -> list[Board]:
    grouped: dict[tuple[str, str], list[Row]] = {}
    for cells in summary.to_dict("records"):
        row: Row = {name: None if pd.isna(value) else value for name, value in cells.items()}
        grouped.setdefault((row["task"], row["metric"]), []).append(row)
    return [Board(task, metric, rows) for (task, metric), rows in grouped.items()]


def _standing(row: Row) -> str:
    if not row["runs_ok"]:
        return "failed" if row["runs_failed"] else "skipped"
    return "base" if row["is_base"] else row["verdict"] or "unpaired"
