"""The figures of one board, as PNG images."""

import math
from collections.abc import Iterator, Mapping

import numpy as np
from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from graphgauge.analysis.grouping import VariantRuns
from graphgauge.report.boards import Board, Row
from graphgauge.report.curves import Curve, seed_curve, settled_range
from graphgauge.report.formats import direction, metric_name
from graphgauge.report.sheet import LINE_HEIGHT, Plot, Sheet, house_style, line_count, text_width, wrapped
from graphgauge.report.styles import COLOURS, Style

_LOG_FROM_RATIO = 20
_MARKERS_PER_CURVE = 6
_GREY = "#555555"
_INTERVAL_KEY = (
    ("95% over seeds", "effect_low", Style(_GREY, "", "-")),
    ("95% over test examples", "test_set_low", Style(_GREY, "", ":")),
)


def draw(board: Board, runs: Mapping[str, VariantRuns], styles: Mapping[str, Style]) -> list[Plot]:
    """Only the plots that have something to show. `runs` and `styles` are by variant name."""
    with house_style():
        return [*_effects(board, styles), *_factorial(board), *_learning(board, runs, styles), *_costs(board, styles)]


def _effects(board: Board, styles: Mapping[str, Style]) -> Iterator[Plot]:
    if board.compared:
        rows = [
            (row["variant"], styles[row["variant"]], row, board.cells(row)["verdict"])
            for row in board.rows
            if not row["is_base"]
        ]
        title = f"{board.heading}: effect against {board.compared[0]['base']}"
        yield _forest(board, title, rows).plot("effects", "effects")


def _factorial(board: Board) -> Iterator[Plot]:
    if any(term["effect"] is not None for term in board.terms):
        # A term is no variant, so it takes no variant's colour.
        rows = [
            (
                term["term"].replace(" x ", "\nx "),
                Style(_GREY, "o" if term["factors"] == 1 else "s", "-"),
                term,
                "unpaired",
            )
            for term in board.terms
        ]
        yield _forest(board, f"{board.heading}: main effects and interactions", rows).plot("factorial", "factorial")


def _forest(board: Board, title: str, rows: list[tuple[str, Style, Row, str]]) -> Sheet:
    """A line for each name, style and effect, or else the word that says why there is no effect."""
    names = ["\n".join(wrapped(line, 32) for line in name.split("\n")) for name, *_ in rows]
    heights = np.array([LINE_HEIGHT * line_count(name) + (0.2 if len(rows) < 8 else 0.06) for name in names])
    places = heights.cumsum() - heights / 2  # in inches from the top
    key = {
        name: style for name, column, style in _INTERVAL_KEY if any(row[column] is not None for _, _, row, _ in rows)
    }
    sheet = Sheet(title, key, left=min(max(map(text_width, names)) + 0.25, 3.2), height=heights.sum())
    axes = sheet.axes
    axes.axvline(0, color="#222222", linewidth=1)
    if board.margin:
        axes.axvspan(-board.margin, board.margin, color="#ececec", linewidth=0, zorder=0)
    for place, (_, style, row, standing) in zip(places, rows, strict=True):
        if row["effect"] is None:
            axes.text(0.02, place, standing, va="center", backgroundcolor="white", transform=axes.get_yaxis_transform())
            continue
        if row["effect_low"] is not None:
            axes.plot([row["effect_low"], row["effect_high"]], [place] * 2, color=style.colour, linewidth=2)
        if row["test_set_low"] is not None:
            ends = [row["test_set_low"], row["test_set_high"]]
            axes.plot(ends, [place + 0.075] * 2, color=_GREY, linewidth=1.1, linestyle=":")
        face = "white" if row["verdict"] == "unresolved" else style.colour
        axes.plot(row["effect"], place, marker=style.marker, color=style.colour, markerfacecolor=face)
    axes.set_yticks(places, names, fontsize=10)
    axes.set_ylim(heights.sum(), 0)
    axes.tick_params(axis="y", length=0)
    axes.grid(visible=False, axis="y")
    axes.spines["left"].set_visible(False)
    _linear_ticks(axes.xaxis, at_most=4)
    sheet.label_x(f"change in {board.score_name} ({'right' if board.higher_is_better else 'left'} is better)")
    return sheet


def _learning(board: Board, runs: Mapping[str, VariantRuns], styles: Mapping[str, Style]) -> Iterator[Plot]:
    names = [row["variant"] for row in board.scored]
    base = [row["variant"] for row in board.scored if row["is_base"]]
    others = [name for name in names if name not in base]
    # More curves than colours cannot be told apart, so they go on further sheets, each with the base.
    groups = [base + others[start : start + len(COLOURS)] for start in range(0, len(others) or 1, len(COLOURS))]
    quantities = {
        "val_score": ("validation", f"validation {metric_name(board.metric)}"),
        "train_loss": ("loss", "training loss"),
    }
    curves = {
        field: {name: curve for name in names if (curve := seed_curve(runs[name], field))} for field in quantities
    }
    for number, group in enumerate(groups, start=1):
        for field, (kind, quantity) in quantities.items():
            if not (shown := {name: curves[field][name] for name in group if name in curves[field]}):
                continue
            title = f"{board.heading}: {quantity}"
            if len(groups) > 1:
                kind, title = f"{kind}-{number}", f"{title} ({number} of {len(groups)})"
            yield _curves_sheet(title, quantity, shown, styles).plot(kind, "curves")


def _curves_sheet(title: str, quantity: str, curves: Mapping[str, Curve], styles: Mapping[str, Style]) -> Sheet:
    sheet = Sheet(title, {name: styles[name] for name in curves})
    axes = sheet.axes
    for position, (name, curve) in enumerate(curves.items()):
        style = styles[name]
        step = math.ceil(len(curve.epochs) / _MARKERS_PER_CURVE)
        axes.fill_between(curve.epochs, curve.low, curve.high, color=style.colour, alpha=0.13, linewidth=0)
        axes.plot(
            curve.epochs,
            curve.mean,
            color=style.colour,
            linestyle=style.dashes,
            linewidth=1.5 if len(curve.epochs) <= 200 else 0.7,
            marker=style.marker,
            markersize=4.5,
            markevery=(position * step // len(curves), step),  # staggered, so that they do not pile up
        )
    low, high = settled_range(list(curves.values()))
    if _spans_decades(low, high):
        axes.set_yscale("log")
        log_ticks(axes.yaxis, low, high)
        axes.set_ylim(low / 1.15, high * 1.15)
    else:
        margin = 0.05 * (high - low or abs(high) or 1)
        _linear_ticks(axes.yaxis, at_most=6)
        axes.set_ylim(low - margin, high + margin)
    axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1, steps=[1, 2, 5, 10]))
    sheet.label_x("epoch")
    sheet.label_y(quantity)
    return sheet


def _costs(board: Board, styles: Mapping[str, Style]) -> Iterator[Plot]:
    if board.data and len(board.rows) == 1:  # a study of the data alone would get two plots of one point for each
        return
    for kind, column, quantity in (
        ("throughput", "graphs_per_s", "training throughput (graphs/s)"),
        ("memory", "peak_memory_mb", "peak memory (MB)"),
    ):
        if not (rows := [row for row in board.scored if row[column] is not None]):
            continue
        title = f"{board.heading}: score against {kind}"
        sheet = Sheet(title, {row["variant"]: styles[row["variant"]] for row in rows})
        axes = sheet.axes
        for row in rows:
            style, cost, score, std = styles[row["variant"]], row[column], row["test_mean"], row["test_std"]
            if std is not None:
                axes.plot([cost, cost], [score - std, score + std], color=style.colour, linewidth=1.2)
            axes.plot(cost, score, marker=style.marker, color=style.colour, zorder=4 if row["is_base"] else 3)
        low, high = min(row[column] for row in rows), max(row[column] for row in rows)
        if _spans_decades(low, high):
            axes.set_xscale("log")
            log_ticks(axes.xaxis, low, high)
        else:
            # From zero, so that a difference of a few percent looks as small as it is.
            axes.set_xlim(0, 1.08 * high or 1)
            _linear_ticks(axes.xaxis, at_most=5)
        axes.margins(y=0.1)
        _linear_ticks(axes.yaxis, at_most=6)
        sheet.label_x(quantity)
        sheet.label_y(f"{board.score_name} ({direction(board.higher_is_better)})")
        yield sheet.plot(kind, "costs")


def _spans_decades(low: float, high: float) -> bool:
    return low > 0 and high / low > _LOG_FROM_RATIO


def _linear_ticks(axis: Axis, at_most: int) -> None:
    axis.set_major_locator(MaxNLocator(at_most, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(_tick_text))


def log_ticks(axis: Axis, low: float, high: float) -> None:
    axis.set_major_locator(LogLocator(subs=(1, 3) if high / low < 1000 else (1,)))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(_tick_text))


def _tick_text(value: float, _position: int) -> str:
    # Rounding first, or a tick at zero can read 1e-17.
    return f"{round(value, 14) + 0:,g}"
