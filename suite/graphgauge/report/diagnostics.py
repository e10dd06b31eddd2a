"""The figure of each diagnostic. Which one a task gets follows from its records, whatever the study is called."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.ticker import FuncFormatter, NullLocator
from matplotlib.transforms import ScaledTranslation

from graphgauge.analysis.grouping import TaskRuns, VariantRuns
from graphgauge.config.base import setting_text
from graphgauge.records import Record
from graphgauge.report import published
from graphgauge.report.formats import metric_name
from graphgauge.report.sheet import Plot, Sheet, house_style, wrapped
from graphgauge.report.styles import COLOURS, MARKERS, Style

_LOOKALIKE_SOURCES = ("csl", "csl-files", "ring-pair", "sr25", "brec")
_CHANCE = Style("#999999", "", ":")
_ENERGY_FLOOR = 1e-8  # a log scale has no zero

Measure = Callable[[Record], float | int | str | None]


@dataclass(frozen=True)
class Point:
    """One variant: a value for each of its ok runs."""

    x: float
    values: np.ndarray
    variant: VariantRuns

    @property
    def is_converged(self) -> bool:
        return all(record.outcome.details.get("converged", 1) for record in self.variant.ok)


Series = dict[str, list[Point]]


def series(task: TaskRuns, key: str, measure: Measure, place: Callable[[object], float] | None = None) -> Series:
    """A line for each set of variants whose names differ in `key` alone."""
    lines: Series = {}
    prefix = f"{key.partition('.')[2]}="
    for variant in task.variants:
        values = [value for record in variant.ok if (value := measure(record)) is not None]
        if values and key in variant.config:
            name = ", ".join(part for part in variant.name.split(", ") if not part.startswith(prefix))
            x = place(variant.config[key]) if place else float(str(variant.config[key]))
            lines.setdefault(name or variant.label.model, []).append(Point(x, np.array(values, float), variant))
    return {name: sorted(points, key=lambda point: point.x) for name, points in lines.items()}


def draw_diagnostics(task: TaskRuns) -> list[Plot]:
    if len({variant.metric for variant in task.variants}) > 1:
        return []
    source = task.variants[0].config.get("data.source")
    with house_style():
        plots = [*_over_smoothing(task)]
        if len({variant.config.get("data.nodes") for variant in task.variants}) > 1:
            plots += _score_plot(task, "score-by-size", series(task, "data.nodes", _test_score), "nodes in a graph")
        elif source == "neighbors-match":
            plots += _over_squashing(task)
        elif source == "distant-label":
            plots += _under_reach(task)
        elif source in _LOOKALIKE_SOURCES:
            plots += _expressiveness(task)
    return plots


def _test_score(record: Record) -> float | None:
    return record.outcome.test_score


def _styles(lines: Series) -> dict[str, Style]:
    return {
        name: Style(COLOURS[number % len(COLOURS)], MARKERS[number % len(MARKERS)], "-")
        for number, name in enumerate(lines)
    }


def _lines_sheet(title: str, lines: Series, more_keys: dict[str, Style], *, joined: bool = True) -> Sheet:
    """Means, with a bar over the seeds' range. Lines are set a little apart, since several often lie at 1."""
    styles = _styles(lines)
    sheet = Sheet(title, styles | more_keys)
    for number, (name, points) in enumerate(lines.items()):
        style = styles[name]
        inches = 0.055 * (number - (len(lines) - 1) / 2)
        apart = sheet.axes.transData + ScaledTranslation(inches, 0, sheet.axes.figure.dpi_scale_trans)
        look: dict[str, Any] = {"color": style.colour, "transform": apart}
        if joined:
            sheet.axes.plot([point.x for point in points], [point.values.mean() for point in points], **look)
        for point in points:
            sheet.axes.plot([point.x] * 2, [point.values.min(), point.values.max()], linewidth=1, **look)
            face = style.colour if point.is_converged else "white"
            sheet.axes.plot(point.x, point.values.mean(), marker=style.marker, markerfacecolor=face, zorder=3, **look)
    return sheet


def _places(lines: Series) -> list[float]:
    return sorted({point.x for points in lines.values() for point in points})


def _finish(kind: str, sheet: Sheet, lines: Series, x_label: str, y_label: str, names: list[str] | None = None) -> Plot:
    places = _places(lines)
    if names is None and places[-1] > 8 * places[0]:
        sheet.axes.set_xscale("log")
        sheet.axes.xaxis.set_minor_locator(NullLocator())
        sheet.axes.set_xlim(places[0] / 1.25, places[-1] * 1.25)
    else:
        sheet.axes.set_xlim(places[0] - 0.4, places[-1] + 0.4)
    sheet.axes.set_xticks(places, [names[int(x)] if names else f"{x:g}" for x in places])
    sheet.label_x(x_label)
    sheet.label_y(y_label)
    return sheet.plot(kind, "diagnostics")


def _score_plot(
    task: TaskRuns, kind: str, lines: Series, x_label: str, names: list[str] | None = None
) -> Iterator[Plot]:
    if not lines:
        return
    title, metric = f"{task.name}: {kind}", task.variants[0]
    constants = [value for variant in task.variants for value in variant.values("constant_score")]
    sheet = _lines_sheet(title, lines, {"constant guess": _CHANCE} if constants else {}, joined=names is None)
    if constants:
        sheet.axes.axhline(float(np.mean(constants)), color=_CHANCE.colour, linestyle=_CHANCE.dashes)
    everything = [value for points in lines.values() for point in points for value in point.values]
    top = 1 if metric.higher_is_better else max(*everything, *constants)
    sheet.axes.set_ylim(0, 1.05 * top)
    yield _finish(kind, sheet, lines, x_label, f"test {metric_name(metric.metric)}", names)


def _under_reach(task: TaskRuns) -> Iterator[Plot]:
    yield from _score_plot(task, "under-reach", series(task, "model.layers", _test_score), "layers")


def _expressiveness(task: TaskRuns) -> Iterator[Plot]:
    names = list(dict.fromkeys(setting_text(variant.config["model.encodings"]) for variant in task.variants))
    lines = series(task, "model.encodings", _test_score, lambda value: names.index(setting_text(value)))
    yield from _score_plot(task, "expressiveness", lines, "encoding", [wrapped(name, 10) for name in names])


def _over_smoothing(task: TaskRuns) -> Iterator[Plot]:
    def energy(record: Record) -> float | None:
        value = record.outcome.details.get("dirichlet_energy")
        return None if value is None else max(float(value), _ENERGY_FLOOR)

    if not (lines := series(task, "model.layers", energy)):
        return
    title = f"{task.name}: Dirichlet energy of the last layer"
    sheet = _lines_sheet(title, lines, {})
    energies = np.concatenate([point.values for points in lines.values() for point in points])
    sheet.axes.set_yscale("log")
    sheet.axes.set_ylim(10 ** np.floor(np.log10(energies.min() / 1.2)), 2)
    sheet.axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    sheet.axes.yaxis.set_minor_locator(NullLocator())
    yield _finish("dirichlet-energy", sheet, lines, "layers", "energy / squared norm")
    yield from _score_plot(task, "over-smoothing", series(task, "model.layers", _test_score), "layers")


def _over_squashing(task: TaskRuns) -> Iterator[Plot]:
    if not (lines := series(task, "data.depth", lambda record: record.outcome.details.get("last_train_score"))):
        return
    steps = [int(r.outcome.details["steps"]) for points in lines.values() for point in points for r in point.variant.ok]
    budget = f"{steps[0]:,}" if len(set(steps)) == 1 else f"{min(steps):,} to {max(steps):,}"
    title, depths = f"{task.name}: over-squashing after {budget} steps", _places(lines)
    reported = {
        name: curve
        for name, points in lines.items()
        if task.variants[0].metric == "accuracy"
        and (curve := published.NEIGHBORS_MATCH.get(points[0].variant.label.model))
    }
    styles = _styles(lines)
    keys = {f"{name}, {published.NEIGHBORS_MATCH_SOURCE}": Style(styles[name].colour, "", "--") for name in reported}
    sheet = _lines_sheet(title, lines, keys | {"chance": _CHANCE})
    for name, curve in reported.items():
        known = [depth for depth in curve if depths[0] <= depth <= depths[-1]]
        sheet.axes.plot(known, [curve[depth] for depth in known], "--", color=styles[name].colour, marker="_", lw=1)
    sheet.axes.plot(depths, [0.5**depth for depth in depths], color=_CHANCE.colour, linestyle=_CHANCE.dashes)
    sheet.axes.set_ylim(0, 1.05)
    x_label, y_label = "tree depth (hollow: not converged)", f"training {metric_name(task.variants[0].metric)}"
    yield _finish("over-squashing", sheet, lines, x_label, y_label)
