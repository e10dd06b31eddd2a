"""The page's part on a scaling study: log-log plots with their slopes, crossings and stops."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from graphgauge.analysis.scaling import Crossing, Curve, crossings, size_of
from graphgauge.records import Record
from graphgauge.report.formats import amount, listed, slug
from graphgauge.report.markup import Cell, Table
from graphgauge.report.plots import log_ticks
from graphgauge.report.scaling import HEADINGS, curves_table, shown_rows
from graphgauge.report.sheet import Plot, Sheet, house_style
from graphgauge.report.styles import Style

_QUANTITIES = {
    "time": ("step_s", "step time (s)"),
    "throughput": ("nodes_per_s", "throughput (nodes/s)"),
    "memory": ("peak_memory_mb", "peak memory (MB)"),
}


@dataclass(frozen=True)
class ScalingSection:
    heading: str
    table: Table
    findings: list[str]
    plots: list[Plot]
    first: Record


def _plot(kind: str, curves: Sequence[Curve], met: Sequence[Crossing], axis: str, styles: Mapping[str, Style]) -> Plot:
    quantity, label = _QUANTITIES[kind]

    def key_name(curve: Curve) -> str:
        slope = curve.exponent(quantity) if kind != "throughput" else None
        notes = [f"slope {slope:.2f}"] if slope is not None else []
        notes += [f"then {curve.stop.outcome.status}"] if curve.stop else []
        return f"{curve.variant} ({', '.join(notes)})" if notes else curve.variant

    title = f"{curves[0].mode.capitalize()}: {kind} against {axis}"
    sheet = Sheet(title, {key_name(curve): styles[curve.variant] for curve in curves}, left=1.0, height=3.2)
    axes = sheet.axes
    axes.set(xscale="log", yscale="log")
    for curve in curves:
        style, values = styles[curve.variant], curve.values(quantity)
        axes.plot(curve.sizes, values, color=style.colour, marker=style.marker, linestyle=style.dashes, markersize=4)
        if kind == "time":
            axes.vlines(curve.sizes, curve.values("step_s_low"), curve.values("step_s_high"), color=style.colour)
        if curve.stop is not None:
            axes.plot(curve.sizes[-1], values[-1], color=style.colour, marker="x", markersize=12, markeredgewidth=2)
    for crossing in met if kind == "time" else ():
        axes.plot(crossing.size, crossing.step_s, marker="o", markersize=10, color="#555555", markerfacecolor="none")
    log_ticks(axes.xaxis, *axes.get_xlim())
    log_ticks(axes.yaxis, *axes.get_ylim())
    sheet.label_x(axis)
    sheet.label_y(label)
    return sheet.plot(kind, "scaling")


def _findings(curves: Sequence[Curve], met: Sequence[Crossing], axis: str) -> Iterator[str]:
    for crossing in sorted(met, key=lambda crossing: crossing.size):
        size = amount(float(f"{crossing.size:.2g}"))
        yield f"{crossing.faster} overtakes {crossing.slower} at about {size}{' nodes' if axis == 'nodes' else ''}."
    for curve in curves:
        if curve.stop is not None:
            yield f"{curve.variant} stops at {size_of(curve.stop):,}. {curve.stop.outcome.error}"
    ops = {curve.variant: curve.points[-1].outcome.ops for curve in curves if curve.points}
    if any("fused" in used.values() for used in ops.values()):
        everywhere = set.intersection(*({op for op in used if used[op] == "reference"} for used in ops.values()))
        for variant, used in ops.items():
            if plain := [op for op in used if used[op] == "reference" and op not in everywhere]:
                yield f"{variant} runs {listed(plain)} in plain torch, and is set against fused kernels."


def _leaders(curves: Sequence[Curve], axis: str) -> Iterator[str]:
    """At the largest size that any reached."""
    largest = max((curve.sizes[-1] for curve in curves), default=None)
    if there := [curve for curve in curves if curve.sizes[-1] == largest]:
        fastest = min(there, key=lambda curve: curve.values("step_s")[-1])
        step_s, memory = (amount(fastest.values(quantity)[-1]) for quantity in ("step_s", "peak_memory_mb"))
        lead = " has the shortest step, and" if len(there) > 1 else ""
        yield f"At {axis} = {largest:,}, {fastest.variant}{lead} takes {step_s} s a step and {memory} MB."


def scaling_sections(curves: Sequence[Curve], styles: Mapping[str, Style]) -> list[ScalingSection]:
    grouped: dict[tuple[str, str, str], list[Curve]] = {}
    for curve in curves:
        grouped.setdefault((curve.task, curve.axis, curve.mode), []).append(curve)
    is_one_sweep, sections = len({key[:2] for key in grouped}) == 1, []
    for (task, key, mode), of_mode in grouped.items():
        axis = "nodes" if key == "data.nodes" else key
        name = mode if is_one_sweep else slug(f"{task} {axis} {mode}")
        measured, met = [curve for curve in of_mode if curve.points], list(crossings(of_mode))
        with house_style():
            plots = [_plot(kind, measured, met, axis, styles) for kind in _QUANTITIES if measured]
        heading, summary = f"{task}: {mode} against {axis}", curves_table(of_mode)
        rows = [list(map(Cell, row)) for shown in shown_rows(summary).values() for row in shown]
        first = of_mode[0].points[0] if of_mode[0].points else of_mode[0].stop
        assert first is not None
        sections.append(
            ScalingSection(
                heading,
                Table(f"{name}-scaling", heading, list(HEADINGS), rows, summary),
                [*_leaders(measured, axis), *_findings(of_mode, met, axis)],
                [replace(plot, kind=f"{name}-{plot.kind}") for plot in plots],
                first,
            )
        )
    return sections
