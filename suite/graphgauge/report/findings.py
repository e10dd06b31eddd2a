"""What a board shows, in plain sentences."""

import math
from collections.abc import Iterator

from graphgauge.analysis.effects import verdict_of
from graphgauge.analysis.intervals import Interval
from graphgauge.report.boards import Board, Row
from graphgauge.report.formats import counted, in_sentence, listed, ratio

_SPELLED_OUT = 3  # variants of each verdict that get a sentence of their own


def findings(board: Board) -> list[str]:
    if not board.scored:
        return ["No run finished with a score."]
    return [
        _reference_sentence(board),
        *_resolved(board, "better"),
        *_resolved(board, "worse"),
        *_equivalent(board),
        *_factorial(board),
        *_unresolved(board),
        *_no_better_than_constant(board),
        *_partly_failed(board),
        *_without_result(board),
    ]


def _reference_sentence(board: Board) -> str:
    if board.base in board.scored:
        row = board.base
        subject = f"The base, {_name(row)}," if len(board.rows) > 1 else _name(row)
    else:
        row = (max if board.higher_is_better else min)(board.scored, key=lambda row: row["test_mean"])
        subject = f"There is no base score in this metric to compare with. {_name(row)}"
    score = board.cells(row)["score_and_std"]
    sentence = f"{subject} has a {board.score_name} of {score} over {counted(row['runs_ok'], 'seed')}"
    if row["constant_score"] is not None:
        sentence += f"; a constant prediction scores {board.format.plain(row['constant_score'])}"
    return f"{sentence}."


def _with_verdict(rows: list[Row], *verdicts: str) -> list[Row]:
    """The largest effect first."""
    return sorted((row for row in rows if row["verdict"] in verdicts), key=lambda row: -abs(row["effect"]))


def _resolved(board: Board, verdict: str) -> Iterator[str]:
    rows = _with_verdict(board.rows, verdict)
    for row in rows[:_SPELLED_OUT]:
        yield f"{_name(row)} is {verdict} than the base: {_change(board, row)}{_costs(row)}.{_doubt(board, row)}"
    if rest := rows[_SPELLED_OUT:]:
        yield f"Also {verdict}, by less: {_names(rest)}.{_doubts(board, rest)}"


def _equivalent(board: Board) -> Iterator[str]:
    rows = _with_verdict(board.rows, "equivalent")
    if len(rows) > _SPELLED_OUT:
        yield f"Equivalent to the base, within ±{board.margin:g}: {_names(rows)}.{_doubts(board, rows)}"
        return
    for row in rows:
        yield (
            f"{_name(row)} is equivalent to the base, within ±{board.margin:g}: "
            f"{_change(board, row)}{_costs(row)}.{_doubt(board, row)}"
        )


def _unresolved(board: Board) -> Iterator[str]:
    rows = _with_verdict(board.rows, "unresolved")
    with_interval = [row for row in rows if row["effect_low"] is not None]
    if len(with_interval) > _SPELLED_OUT:
        nearest = min(with_interval, key=lambda row: row["seeds_needed"] or math.inf)
        more = (
            f" The nearest to a verdict needs about {nearest['seeds_needed']} in all."
            if nearest["seeds_needed"]
            else ""
        )
        yield f"These seeds do not separate {_names(with_interval)} from the base.{more}"
    else:
        for row in with_interval:
            more = f" About {row['seeds_needed']} seeds would likely settle it." if row["seeds_needed"] else ""
            measured = _change(board, row) + _costs(row)
            yield f"These seeds do not separate {_name(row)} from the base: {measured}.{more}"
    if single := [row for row in rows if row["effect_low"] is None]:
        yield f"One paired seed gives no interval, and so no winner, for {_names(single)}."


def _factorial(board: Board) -> Iterator[str]:
    shown = _with_verdict(board.terms, "better", "worse")
    for term in [term for term in shown if term["factors"] == 1][:_SPELLED_OUT]:
        yield (
            f"Averaged over the other factors, {term['levels']} is {term['verdict']} than {term['base_levels']}: "
            f"{_change(board, term)}.{_doubt(board, term)}"
        )
    interactions = [term for term in shown if term["factors"] > 1]
    for term in interactions[:_SPELLED_OUT]:
        yield (
            f"Together, {term['levels']} do {term['verdict']} than their separate effects predict: "
            f"{_change(board, term)} beyond them.{_doubt(board, term)}"
        )
    verdicts = {term["verdict"] for term in board.terms if term["factors"] > 1}
    if verdicts == {"equivalent"}:
        yield "The factors' effects add up: every interaction is within the margin."
    elif "unresolved" in verdicts and not interactions:
        yield "These seeds neither show an interaction between the factors nor rule one out."


def _depends_on_test_set(board: Board, row: Row) -> bool:
    if row["test_set_low"] is None:
        return False
    interval = Interval(row["test_set_low"], row["test_set_high"])
    margin = board.margin if row["verdict"] == "equivalent" else None
    return verdict_of(interval, board.higher_is_better, margin) != row["verdict"]


def _doubt(board: Board, row: Row) -> str:
    if not _depends_on_test_set(board, row):
        return ""
    low, high = board.format.signed(row["test_set_low"]), board.format.signed(row["test_set_high"])
    return f" It may not hold beyond these {row['test_examples']:,} test examples: resampling gives {low} to {high}."


def _doubts(board: Board, rows: list[Row]) -> str:
    count = sum(_depends_on_test_set(board, row) for row in rows)
    return f" For {count} of them, it may not hold beyond these test examples." if count else ""


def _partly_failed(board: Board) -> Iterator[str]:
    if rows := [row for row in board.scored if row["runs_failed"]]:
        counts = listed([f"{row['runs_failed']} for {_name(row)}" for row in rows])
        yield f"Some runs failed, and are in no mean or effect above: {counts}."


def _no_better_than_constant(board: Board) -> Iterator[str]:
    sign = 1 if board.higher_is_better else -1
    known = [row for row in board.scored if row["constant_score"] is not None]
    if rows := [row for row in known if sign * row["test_mean"] <= sign * row["constant_score"]]:
        yield f"No better on average than a constant prediction: {_names(rows)}."


def _without_result(board: Board) -> Iterator[str]:
    if rows := [row for row in board.rows if row["test_mean"] is None]:
        yield f"No run finished with a score for {_names(rows)}."
    if board.base in board.scored and (rows := [row for row in board.scored if row["pairs"] == 0]):
        yield f"The base shares no finished seed with {_names(rows)}, so there is no effect to report."


def _change(board: Board, row: Row) -> str:
    low, high = board.format.signed(row["effect_low"]), board.format.signed(row["effect_high"])
    return (
        f"{board.score_name} changes by {board.format.signed(row['effect'])} "
        f"(95% interval {low} to {high}, {counted(row['pairs'], 'pair')})"
    )


def _costs(row: Row) -> str:
    ratios = {"training time": row["time_ratio"], "memory": row["memory_ratio"]}
    parts = [f"{ratio(value)} the {name}" for name, value in ratios.items() if value is not None]
    return f", at {listed(parts)}" if parts else ""


def _name(row: Row) -> str:
    return in_sentence(row["variant"])


def _names(rows: list[Row]) -> str:
    return listed([_name(row) for row in rows])
