"""The page of a scaling study: log-log plots with their slopes, crossings and stops."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from graphgauge.analysis.scaling import FITTED_POINTS, Crossing, Curve, crossings, size_of
from graphgauge.records import Index, Record
from graphgauge.report.formats import amount, listed
from graphgauge.report.page import environment_of, publish, template
from graphgauge.report.plots import Plot, log_ticks
from graphgauge.report.scaling import HEADINGS, shown_rows
from graphgauge.report.sheet import Sheet, house_style
from graphgauge.report.styles import Style, variant_styles

_QUANTITIES = {
    "time": ("step_s", "step time (s)"),
    "throughput": ("nodes_per_s", "throughput (nodes/s)"),
    "memory": ("peak_memory_mb", "peak memory (MB)"),
}


@dataclass(frozen=True)
class _Section:
    mode: str
    rows: list[list[str]]
    findings: list[str]
    plots: list[Plot]

    def file_name(self, plot: Plot) -> str:
        return f"{self.mode}-{plot.kind}.png"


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


def write_scaling_page(
    records: Sequence[Record], curves: Sequence[Curve], summary: pd.DataFrame, index: Index | None, folder: Path
) -> Path:
    assert records[0].label.point is not None
    key = records[0].label.point.axis
    axis = "nodes" if key == "data.nodes" else key
    styles, sections = variant_styles(record.label for record in records), []
    for mode, rows in shown_rows(summary).items():
        of_mode = [curve for curve in curves if curve.mode == mode]
        measured, met = [curve for curve in of_mode if curve.points], list(crossings(of_mode))
        with house_style():
            plots = [_plot(kind, measured, met, axis, styles) for kind in _QUANTITIES if measured]
        sections.append(_Section(mode, rows, list(_findings(of_mode, met, axis)), plots))
    html = template("scaling.html.jinja").render(
        study=index.study if index else records[0].study,
        description=index.description if index else "",
        sections=sections,
        headings=HEADINGS,
        fitted_points=FITTED_POINTS,
        missing=len(index.labels) - len(records) if index else 0,
        first=records[0],
        environment=environment_of(records),
    )
    return publish(html, {section.file_name(plot): plot.png for section in sections for plot in section.plots}, folder)
