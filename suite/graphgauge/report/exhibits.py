"""The tables that a paper would print: effects, factorial terms, costs and the leaderboard."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import pandas as pd

from graphgauge.report.boards import Board, Row
from graphgauge.report.formats import direction, in_sentence, metric_name, slug
from graphgauge.report.markup import Cell, Table

_EFFECT_HEADINGS = {
    "effect": "effect",
    "interval": "95% over seeds",
    "test_set": "95% over test examples",
    "verdict": "verdict",
    "needed": "seeds needed",
}
_EFFECT_DATA = [
    "pairs", "effect", "effect_low", "effect_high", "test_set_low", "test_set_high", "test_examples", "verdict",
    "seeds_needed", "comparisons", "margin",
]  # fmt: skip
_COUNTS = ["runs_ok", "runs_failed", "runs_skipped"]


def _table(
    name: str, caption: str, headings: dict[str, str], cells: list[dict[str, str]], data: pd.DataFrame, notes: list[str]
) -> Table:
    """Without the columns that are empty."""
    keys = [key for key in headings if any(row[key] for row in cells)]
    rows = [[Cell(row[key], row.get(f"{key}_look", "")) for key in keys] for row in cells]
    return Table(name, caption, [headings[key] for key in keys], rows, data, notes)


def _data(rows: list[Row], columns: list[str]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=["task", "data", "metric", *columns], dtype=object)


def _pairs_lost(row: Row) -> bool:
    return row["pairs"] is not None and row["pairs"] < row["runs_ok"]


def effects_exhibit(board: Board) -> Table:
    pairs = {"pairs": "pairs"} if any(map(_pairs_lost, board.rows)) else {}
    headings = {"variant": "variant", "runs": "ok", "score_and_std": board.score_name} | pairs | _EFFECT_HEADINGS
    cells = []
    for row in board.rows:
        texts = board.cells(row)
        looks = dict.fromkeys(["effect_look", "verdict_look"], texts["verdict"])
        cells.append(texts | looks | {"runs_look": "failed" if row["runs_failed"] else ""})
    notes = ["Mean ± sample standard deviation over the runs that finished (ok)."]
    if board.compared:
        notes += [
            f"An effect is the variant minus {in_sentence(board.compared[0]['base'])}, paired on seed and split.",
            board.correction_note(board.rows),
        ]
    if constant := board.constant_text():
        notes.append(f"A constant prediction scores {constant}.")
    data = _data(
        board.rows, ["variant", *_COUNTS, "test_mean", "test_std", "base", *_EFFECT_DATA, "time_ratio", "memory_ratio"]
    )
    headings |= {"time_ratio": "time", "memory_ratio": "memory"}
    return _table(
        f"{slug(board.heading)}-effects", f"{board.heading}: {board.score_caption}", headings, cells, data, notes
    )


def factorial_exhibit(board: Board) -> Table | None:
    if not board.terms:
        return None
    cells = [
        board.effect_cells(term) | {"term": term["term"], "verdict_look": term["verdict"] or ""} for term in board.terms
    ]
    notes = [
        "A main effect is averaged over the other factors. An interaction (x) is what changing the factors together "
        "adds to their separate effects.",
        board.correction_note(board.terms),
    ]
    return _table(
        f"{slug(board.heading)}-factorial",
        f"{board.heading}: main effects and interactions on {board.score_caption}",
        {"term": "term", "pairs": "seeds"} | _EFFECT_HEADINGS,
        cells,
        _data(board.terms, ["term", "factors", *_EFFECT_DATA]),
        notes,
    )


def costs_exhibit(board: Board) -> Table | None:
    if not board.scored:
        return None
    headings = {"variant": "variant", "runs": "ok", "score_and_std": board.score_name, "params": "parameters"}
    for key, heading in (("throughput", "graphs/s"), ("time", "training (s)"), ("memory", "peak MB")):
        headings |= {key: heading, f"{key}_ratio": f"{key} ratio"}
    costs = ["params", "graphs_per_s", "throughput_ratio", "train_s", "time_ratio", "peak_memory_mb", "memory_ratio"]
    notes = [
        "Ratios are to the base. Throughput covers the whole training step.",
        "Memory is the peak above the level before the model is built.",
    ]
    if (jobs := max(row["jobs"] for row in board.scored)) > 1:
        notes.append(f"Timed with up to {jobs} jobs sharing the machine.")
    data = _data(board.rows, ["variant", *_COUNTS, "test_mean", "test_std", *costs, "jobs"])
    cells = [board.cells(row) for row in board.rows]
    return _table(f"{slug(board.heading)}-costs", f"{board.heading}: score and cost", headings, cells, data, notes)


def leaderboard(boards: Sequence[Board]) -> Table:
    """A column for each board. Nothing is averaged across them."""
    entries: dict[str, dict[int, Row]] = {}
    for column, board in enumerate(boards):
        for row in board.rows:
            name = _name_apart_from_data(row, board)
            entries.setdefault(row["variant"] if column in entries.get(name, {}) else name, {})[column] = row
    if len(boards) == 1:
        entries = dict(sorted(entries.items(), key=lambda entry: _badness(entry[1][0])))
    best = [min(map(_badness, board.scored)) if len(board.scored) > 1 else None for board in boards]

    headings = {"variant": "variant", "model": "model"}
    headings |= {str(column): f"{board.heading}, {metric_name(board.metric)}" for column, board in enumerate(boards)}
    cells: list[dict[str, str]] = []
    data: list[Row] = []
    for name, rows in entries.items():
        cells.append({"variant": name, "model": ", ".join(dict.fromkeys(row["model"] for row in rows.values()))})
        data.append(dict(cells[-1]))
        for column, board in enumerate(boards):
            cells[-1] |= dict(_entry(board, rows.get(column), str(column), best[column]))
            parts = ("test_mean", "test_std", "runs_ok", "runs_failed")
            data[-1] |= {f"{headings[str(column)]}: {part}": rows.get(column, {}).get(part) for part in parts}
    if all(row["variant"] == row["model"] for row in cells):
        del headings["model"]

    directions = {f"{metric_name(board.metric)}: {direction(board.higher_is_better)}." for board in boards}
    notes = [
        "Test mean ± sample standard deviation.",
        *sorted(directions),
        "Bold is the best mean, which need not be a real lead.",
    ]
    if any(row["runs_failed"] for board in boards for row in board.scored):
        notes.append("Where runs failed, brackets say how many finished.")
    table = _table("leaderboard", "Leaderboard", headings, cells, pd.DataFrame(data, dtype=object), notes)
    return replace(table, columns_a_float=6)


def _name_apart_from_data(row: Row, board: Board) -> str:
    """`dense, nodes=16` and `dense, nodes=64` are one row, in two columns."""
    shared = {*board.data.split(", "), f"metric={board.metric}"}
    return ", ".join(part for part in row["variant"].split(", ") if part not in shared) or row["model"]


def _badness(row: Row) -> float:
    if row["test_mean"] is None:
        return float("inf")
    return -row["test_mean"] if row["higher_is_better"] else row["test_mean"]


def _entry(board: Board, row: Row | None, key: str, best: float | None) -> Iterator[tuple[str, str]]:
    if row is None:
        yield key, ""
        return
    texts = board.cells(row)
    if row["test_mean"] is None:
        yield from ((key, texts["verdict"]), (f"{key}_look", "failed"))
    else:
        yield key, f"{texts['score_and_std']} ({texts['runs']})" if row["runs_failed"] else texts["score_and_std"]
        yield f"{key}_look", "best" if _badness(row) == best else ""
