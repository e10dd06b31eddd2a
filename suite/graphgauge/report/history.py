"""The history plot: a row for each task, a column for each measure, a line for each variant."""

import io
import statistics
from collections.abc import Mapping, Sequence

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from graphgauge.analysis.changes import Measure
from graphgauge.analysis.history import History, Stop
from graphgauge.analysis.intervals import sample_std
from graphgauge.report.formats import direction, metric_name
from graphgauge.report.sheet import LINE_HEIGHT, WIDTH, house_style, wrapped
from graphgauge.report.styles import Style, variant_styles

_CAPTION = "Mean and standard deviation over seeds. A line breaks where the data or the machine changes."
_FAILED = " A cross marks runs that failed, which no mean holds."
_ROW_HEIGHT = 3.3


def history_plot(history: History, measures: Sequence[Measure], file_format: str) -> bytes:
    latest = {name: stops[-1].records[0] for variants in history.stops.values() for name, stops in variants.items()}
    styles = variant_styles(record.label.model_copy(update={"variant": name}) for name, record in latest.items())
    stops = [stop for variants in history.stops.values() for stops in variants.values() for stop in stops]
    columns = min(len(styles), 2 * len(measures))
    key_height = LINE_HEIGHT * (3 + 1.2 * len(styles) / columns)
    with house_style():
        size = WIDTH * max(1.2, 0.85 * len(measures)), _ROW_HEIGHT * len(history.stops) + key_height
        figure = Figure(figsize=size, layout="constrained")
        grid = figure.subplots(len(history.stops), len(measures), squeeze=False)
        for row, task in zip(grid, history.stops, strict=True):
            for axes, measure in zip(row, measures, strict=True):
                _panel(axes, history, task, measure, styles)
        samples = [Line2D([], [], color=s.colour, marker=s.marker, linestyle=s.dashes) for s in styles.values()]
        caption = _CAPTION + _FAILED * any(stop.has_failures for stop in stops)
        # The leading space keeps a name that starts with `_` in the legend.
        names = [f" {wrapped(name, 28)}" for name in styles]
        title = wrapped(caption, round(11 * size[0]))
        figure.legend(samples, names, loc="outside lower center", ncols=columns, frameon=False, title=title)
        stream = io.BytesIO()
        figure.savefig(stream, format=file_format)
    return stream.getvalue()


def _panel(axes: Axes, history: History, task: str, measure: Measure, styles: Mapping[str, Style]) -> None:
    variants = history.stops[task]
    for number, variant in enumerate(variants):
        aside = 0.3 * ((number + 0.5) / len(variants) - 0.5)  # so that bars do not cover each other
        for stretch in history.stretches(task, variant, measure):
            _line(axes, stretch, measure, styles[variant], aside)
        failed = [stop.position + aside for stop in variants[variant] if stop.has_failures]
        across = axes.get_xaxis_transform()
        axes.plot(failed, [0.04] * len(failed), "x", color=styles[variant].colour, markeredgewidth=2, transform=across)
    record = next(iter(variants.values()))[-1].records[0]
    score = f"test {metric_name(record.metric)}, {direction(record.higher_is_better)}"
    axes.set_ylabel({"score": score, "throughput": "graphs/s", "memory": "peak MB"}[measure])
    axes.set_title(wrapped(f"{task}: {measure}", 40), loc="left", weight="bold", fontsize=10)
    axes.set_xticks(range(len(history.commits)), history.commits, rotation=90, family="monospace", fontsize=8)
    axes.set_xlim(-0.5, len(history.commits) - 0.5)
    if measure != "score":
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])


def _line(axes: Axes, stops: list[Stop], measure: Measure, style: Style, aside: float) -> None:
    x = [stop.position + aside for stop in stops]
    y = [statistics.fmean(stop.values(measure)) for stop in stops]
    spreads = [sample_std(stop.values(measure)) or 0 for stop in stops]
    axes.errorbar(x, y, spreads, color=style.colour, linestyle=style.dashes, marker=style.marker, ms=5, elinewidth=1)
