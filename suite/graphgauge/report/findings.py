"""What a board shows, in plain sentences."""

from collections.abc import Iterator

from graphgauge.report.boards import Board, Row
from graphgauge.report.formats import counted, listed, ratio

_SPELLED_OUT = 3  # variants of each verdict that get a sentence of their own


def findings(board: Board) -> list[str]:
    if not board.scored:
        return ["No run finished with a score."]
    return [
        _reference_sentence(board),
        *_resolved(board, "better"),
        *_resolved(board, "worse"),
        *_unresolved(board),
        *_no_better_than_constant(board),
        *_without_result(board),
    ]


def _reference_sentence(board: Board) -> str:
    if board.base in board.scored:
        row = board.base
        subject = f"The base, {row['variant']}," if len(board.rows) > 1 else row["variant"]
    else:
        row = (max if board.higher_is_better else min)(board.scored, key=lambda row: row["test_mean"])
        subject = f"There is no base score in this metric to compare with. {row['variant']}"
    cells = board.cells(row)
    score = f"{cells['score']} ± {cells['std']}" if cells["std"] else cells["score"]
    sentence = f"{subject} has a {board.score_name} of {score} over {counted(row['runs_ok'], 'seed')}"
    if row["constant_score"] is not None:
        sentence += f"; a constant prediction scores {board.format.plain(row['constant_score'])}"
    return f"{sentence}."


def _resolved(board: Board, verdict: str) -> Iterator[str]:
    rows = [row for row in board.compared if row["verdict"] == verdict]
    rows.sort(key=lambda row: -abs(row["effect"]))
    for row in rows[:_SPELLED_OUT]:
        yield f"{row['variant']} is {verdict} than the base: {_change(board, row)}{_costs(row)}."
    if rest := rows[_SPELLED_OUT:]:
        yield f"Also {verdict}, by less: {_names(rest)}."


def _unresolved(board: Board) -> Iterator[str]:
    rows = [row for row in board.compared if row["verdict"] == "unresolved"]
    with_interval = [row for row in rows if row["effect_low"] is not None]
    if len(with_interval) > _SPELLED_OUT:
        yield f"These seeds do not separate {_names(with_interval)} from the base."
    else:
        for row in with_interval:
            yield (f"These seeds do not separate {row['variant']} from the base: {_change(board, row)}{_costs(row)}.")
    if single := [row for row in rows if row["effect_low"] is None]:
        yield f"One paired seed gives no interval, and so no winner, for {_names(single)}."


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
    ratios = {"throughput": row["throughput_ratio"], "memory": row["memory_ratio"]}
    parts = [f"{ratio(value)} the {name}" for name, value in ratios.items() if value is not None]
    return f", at {listed(parts)}" if parts else ""


def _names(rows: list[Row]) -> str:
    return listed([row["variant"] for row in rows])
