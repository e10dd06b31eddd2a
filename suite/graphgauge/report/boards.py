"""The summary cut into boards: the rows that may stand in one table or plot, and their cells as text."""

from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pandas as pd

from graphgauge.analysis.intervals import MOST_SEEDS
from graphgauge.report.formats import ScoreFormat, amount, direction, metric_name, ratio

Row = dict[str, Any]  # a row of the summary table, with None for an empty cell


@dataclass(frozen=True)
class Board:
    """The variants of one task that share a metric and data. A task has one board unless those are varied."""

    task: str
    metric: str
    data: str  # what sets its data apart from that of the task's other boards
    heading: str
    rows: list[Row]
    terms: list[Row]  # of the factorial table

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

    @property
    def margin(self) -> float | None:
        return self.rows[0]["margin"]

    @cached_property
    def format(self) -> ScoreFormat:
        return ScoreFormat.fitting(row["test_mean"] for row in self.rows)

    def constant_text(self) -> str:
        """A range where variants ran on different splits."""
        scores = sorted(row["constant_score"] for row in self.rows if row["constant_score"] is not None)
        return " to ".join(dict.fromkeys(map(self.format.plain, scores[:1] + scores[-1:])))

    def correction_note(self, rows: list[Row]) -> str:
        count = max(row["comparisons"] or 1 for row in rows)
        margin = f"Equivalent is within {self.margin:g} either way." if self.margin else "No margin is stated."
        return f"Intervals are corrected for {count} comparisons. {margin}" if count > 1 else margin

    def effect_cells(self, row: Row) -> dict[str, str]:
        """Of a variant or of a factorial term."""
        return {
            "effect": self.format.signed(row["effect"]),
            "interval": self.format.interval(row["effect_low"], row["effect_high"]),
            "test_set": self.format.interval(row["test_set_low"], row["test_set_high"]),
            "pairs": amount(row["pairs"] or None),
            "verdict": row["verdict"] or "unpaired",
            "needed": _seeds_needed(row),
        }

    def cells(self, row: Row) -> dict[str, str]:
        score, std = self.format.plain(row["test_mean"]), self.format.plain(row["test_std"])
        return self.effect_cells(row) | {
            "variant": row["variant"],
            "runs": f"{row['runs_ok']}/{row['runs_ok'] + row['runs_failed'] + row['runs_skipped']}",
            "score": score,
            "std": std,
            "score_and_std": f"{score} ± {std}" if std else score,
            "verdict": _standing(row),
            "params": amount(row["params"]),
            "throughput": amount(row["graphs_per_s"]),
            "time": amount(row["train_s"]),
            "memory": amount(row["peak_memory_mb"]),
            **{name: ratio(row[name]) for name in ("throughput_ratio", "time_ratio", "memory_ratio")},
        }


def boards(summary: pd.DataFrame, factorial: pd.DataFrame | None = None) -> list[Board]:
    variants, terms = _by_board(summary), {} if factorial is None else _by_board(factorial)
    metrics = Counter(task for task, _ in {key[:2] for key in variants})
    found = []
    for (task, metric, data), rows in variants.items():
        apart = ", ".join(filter(None, [data, metric if metrics[task] > 1 else ""]))
        heading = f"{task} ({apart})" if apart else task
        found.append(Board(task, metric, data, heading, rows, terms.get((task, metric, data), [])))
    return found


def _by_board(table: pd.DataFrame) -> dict[tuple[str, str, str], list[Row]]:
    grouped: dict[tuple[str, str, str], list[Row]] = {}
    for cells in table.to_dict("records"):
        row: Row = {name: None if pd.isna(value) else value for name, value in cells.items()}
        grouped.setdefault((row["task"], row["metric"], row["data"] or ""), []).append(row)
    return grouped


def _standing(row: Row) -> str:
    if not row["runs_ok"]:
        return "failed" if row["runs_failed"] else "skipped"
    return "base" if row["is_base"] else row["verdict"] or "unpaired"


def _seeds_needed(row: Row) -> str:
    if row["verdict"] != "unresolved" or row["effect_low"] == row["effect_high"]:  # no interval, or no spread
        return ""
    return amount(row["seeds_needed"]) or f">{MOST_SEEDS:,}"
