"""The figures of one board, as PNG images."""

import math
from collections.abc import Iterator, Mapping

from matplotlib.axis import Axis
from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

from graphgauge.analysis.grouping import VariantRuns
from graphgauge.report.boards import Board
from graphgauge.report.curves import Curve, seed_curve, settled_range
from graphgauge.report.formats import direction, metric_name
from graphgauge.report.sheet import LINE_HEIGHT, Plot, Sheet, house_style, line_count, text_width, wrapped
from graphgauge.report.styles import COLOURS, Style

_LOG_FROM_RATIO = 20
_MARKERS_PER_CURVE = 6


def draw(board: Board, runs: Mapping[str, VariantRuns], styles: Mapping[str, Style]) -> list[Plot]:
    """Only the plots that have something to show. `runs` and `styles` are by variant name."""
    with house_style():
        return [*_effects(board, styles), *_learning(board, runs, styles), *_costs(board, styles)]


def _effects(board: Board, styles: Mapping[str, Style]) -> Iterator[Plot]:
    if not board.compared:
        return
    rows = [row for row in board.rows if not row["is_base"]]
    names = [wrapped(row["variant"], 28) for row in rows]
    row_height = LINE_HEIGHT * max(map(line_count, names)) + (0.2 if len(rows) < 8 else 0.04)
    title = f"{board.task}: effect against {board.compared[0]['base']}"
    left = min(max(map(text_width, names)) + 0.25, 3.2)
    sheet = Sheet(title, {}, left=left, height=row_height * len(rows))
    axes = sheet.axes
    axes.axvline(0, color="#222222", linewidth=1)
    for position, row in enumerate(rows):
        if row["effect"] is None:
            standing = board.cells(row)["verdict"]
            across = axes.get_yaxis_transform()
            axes.text(0.02, position, standing, va="center", backgroundcolor="white", transform=across)
            continue
        style = styles[row["variant"]]
        if row["effect_low"] is not None:
            axes.plot([row["effect_low"], row["effect_high"]], [position] * 2, color=style.colour, linewidth=2)
        face = "white" if row["verdict"] == "unresolved" else style.colour
        axes.plot(row["effect"], position, marker=style.marker, color=style.colour, markerfacecolor=face)
    axes.set_yticks(range(len(rows)), names, fontsize=10)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.tick_params(axis="y", length=0)
    axes.grid(visible=False, axis="y")
    axes.spines["left"].set_visible(False)
    _linear_ticks(axes.xaxis, at_most=4)
    shown = ", 95% interval" if any(row["effect_low"] is not None for row in rows) else ""
    better_side = "right" if board.higher_is_better else "left"
    sheet.label_x(f"change in {board.score_name}{shown} ({better_side} is better)")
    yield sheet.plot("effects", "effects")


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
            title = f"{board.task}: {quantity}"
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
    for kind, column, quantity in (
        ("throughput", "graphs_per_s", "training throughput (graphs/s)"),
        ("memory", "peak_memory_mb", "peak memory (MB)"),
    ):
        if not (rows := [row for row in board.scored if row[column] is not None]):
            continue
        title = f"{board.task}: score against {kind}"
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
