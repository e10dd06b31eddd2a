"""The summary as text. Names wrap to fit the console; numbers are never cut."""

from collections.abc import Iterator

import pandas as pd
from rich.cells import cell_len
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from graphgauge.report.boards import Board, boards
from graphgauge.report.formats import counted, listed

_GAP = 2
_NARROWEST_NAME = 12
_VERDICT_STYLES = {"better": "green", "worse": "red", "equivalent": "cyan", "failed": "bold red", "base": "dim"}

_EFFECT_HEADINGS = {"effect": "effect", "interval": "95% interval", "verdict": "verdict"}
_SCORE_HEADINGS = {"runs": "ok", "score": "mean", "std": "std", **_EFFECT_HEADINGS}
_DOUBT_HEADINGS = {"needed": "seeds needed", "test_set": "test-set interval"}
_COST_HEADINGS = {
    "params": "params",
    "throughput": "graphs/s",
    "throughput_ratio": "vs base",
    "time_ratio": "time vs base",
    "memory": "peak MB",
    "memory_ratio": "vs base",
}


def print_summary(summary: pd.DataFrame, console: Console, factorial: pd.DataFrame | None = None) -> None:
    for board in boards(summary, factorial):
        console.print()
        console.print(Text.assemble((board.heading, "bold"), f": {board.score_caption}"))
        for table in _tables(board, console.width):
            console.print(table, crop=False)
            console.print()
        for note in _notes(board):
            console.print(Text(note))


def _tables(board: Board, width: int) -> Iterator[Table]:
    variants = [board.cells(row) for row in board.rows]
    yield from _stacked("variant", [_SCORE_HEADINGS, _DOUBT_HEADINGS, _COST_HEADINGS], variants, width)
    terms = [board.effect_cells(term) | {"term": term["term"]} for term in board.terms]
    yield from _stacked("term", [_EFFECT_HEADINGS, _DOUBT_HEADINGS], terms, width)


def _stacked(name: str, groups: list[dict[str, str]], rows: list[dict[str, str]], width: int) -> list[Table]:
    """Groups of columns side by side as far as they fit, and the rest in tables below."""
    parts: list[dict[str, str]] = []
    for group in (filled for group in groups if (filled := _filled(group, rows))):
        if parts and _width({name: name} | parts[-1] | group, rows) - _GAP <= width:
            parts[-1] |= group
        else:
            parts.append(group)
    return [_table(name, part, rows, width) for part in parts]


def _filled(headings: dict[str, str], rows: list[dict[str, str]]) -> dict[str, str]:
    return {key: heading for key, heading in headings.items() if any(row[key] for row in rows)}


def _width(headings: dict[str, str], rows: list[dict[str, str]]) -> int:
    """Of these columns, each with its gap."""
    return sum(
        _GAP + max(cell_len(text) for text in [heading, *(row[key] for row in rows)])
        for key, heading in headings.items()
    )


def _table(name: str, headings: dict[str, str], rows: list[dict[str, str]], console_width: int) -> Table:
    numbers_width = _width(headings, rows)
    full_name_width = _width({name: name}, rows) - _GAP
    name_width = min(full_name_width, max(console_width - numbers_width, _NARROWEST_NAME))
    table = Table(
        Column(name, overflow="fold"),
        *(
            Column(heading, justify="left" if key == "verdict" else "right", no_wrap=True)
            for key, heading in headings.items()
        ),
        box=None,
        pad_edge=False,
        width=name_width + numbers_width,  # stated, or rich would shorten numbers on a narrow console
    )
    for row in rows:
        if not any(row[key] for key in headings):
            continue
        styles = {"verdict": _VERDICT_STYLES.get(row["verdict"], "")}
        table.add_row(*(Text(row[key], styles.get(key, "")) for key in [name, *headings]))
    return table


def _notes(board: Board) -> Iterator[str]:
    if constant := board.constant_text():
        yield f"A constant prediction scores {constant}."
    if board.compared:
        most = max(row["pairs"] for row in board.compared)
        fewer = [f"{row['pairs']} for {row['variant']}" for row in board.compared if row["pairs"] < most]
        note = f"Effect: variant minus {board.compared[0]['base']}, paired on {counted(most, 'seed')}"
        note += f" ({', '.join(fewer)})." if fewer else "."
        yield note if most > 1 else f"{note} An interval needs at least 2."
        if most > 1:
            yield board.correction_note(board.rows)
    if failed := [row for row in board.rows if row["runs_failed"]]:
        count = counted(sum(row["runs_failed"] for row in failed), "run")
        names = listed([row["variant"] for row in failed])
        yield f"{count} failed ({names}). Means cover the ok runs only."
    jobs = max(row["jobs"] or 1 for row in board.rows)
    if jobs > 1:
        yield f"Timed with up to {jobs} jobs sharing the machine."
    unfused = [row["variant"] for row in board.rows if row["reference_ops"]]
    if unfused:
        yield f"Some ops ran unfused in {listed(unfused)}, which affects speed and memory."
