"""A figure with one plot, laid out by measuring its text.

matplotlib's layout engines draw a figure twice, and its legend drops names that start with `_`.
"""

import io
import math
import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib.style
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.lines import Line2D
from matplotlib.textpath import text_to_path

from graphgauge.report.styles import Style

# Lengths are in inches.
WIDTH = 5.4
LINE_HEIGHT = 0.19
_MARGIN = 0.12
_RIGHT = 0.3
_AXIS_LABELS = 0.55
_KEY_WIDTH = 0.42
_FONT_SIZE = 10

_LOOK: dict[Any, Any] = {
    "text.parse_math": False,  # names may hold `$`
    "font.size": _FONT_SIZE,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#777777",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.formatter.useoffset": False,
    "grid.color": "#e8e8e8",
    "xtick.labelsize": 9,
    "ytick.labelsize": 9,
    "lines.markersize": 6,
    "figure.dpi": 150,
    "pdf.fonttype": 42,  # many publishers refuse the default, Type 3
}


@contextmanager
def house_style() -> Iterator[None]:
    """Ignores the user's matplotlib settings, and leaves them as they were."""
    with matplotlib.style.context(["default", _LOOK]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def wrapped(text: str, characters: int) -> str:
    """Breaks between words, and within a word that is too long after a comma, `=` or `/` where it can."""
    lines = [""]
    fitting = f"{{1,{characters - 1}}}"
    for piece in re.findall(rf"(?<!\S)\S{fitting}(?: |$)|[^ ,=/]{fitting}[ ,=/]?|.", text):
        if len(lines[-1]) + len(piece) > characters:
            lines.append("")
        lines[-1] += piece
    return "\n".join(line.strip() for line in lines)


def text_width(text: str) -> float:
    font = FontProperties(size=_FONT_SIZE)
    lines = text.split("\n")
    return max(text_to_path.get_text_width_height_descent(line, font, ismath=False)[0] for line in lines) / 72


def line_count(text: str) -> int:
    return text.count("\n") + 1


def _key_places(names: list[str]) -> list[tuple[int, float]]:
    """Each entry's row and offset. Columns fit most names, and an unusually long one takes several."""
    widths = [_KEY_WIDTH + text_width(name) + _MARGIN for name in names]
    column = sorted(widths)[len(widths) * 3 // 4] if widths else WIDTH
    places, row, used = [], 0, 0
    for width in widths:
        if used and used * column + max(width, column) > WIDTH - 2 * _MARGIN:
            row, used = row + 1, 0
        places.append((row, used * column))
        used += math.ceil(width / column)
    return places


@dataclass(frozen=True)
class Plot:
    kind: str  # unique within its part of the page, and part of the files' names
    section: str
    title: str
    png: bytes
    pdf: Callable[[], bytes]  # takes several times as long as the PNG, so it is made only when needed


class Sheet:
    """From the top: the title, the axes, the key."""

    def __init__(self, title: str, key: Mapping[str, Style], *, left: float = 0.85, height: float = 2.6) -> None:
        self._title, title = title, wrapped(title, 54)
        names = [wrapped(name, 54) for name in key]
        places = _key_places(names)
        row_height = LINE_HEIGHT * max(map(line_count, names), default=1)
        key_top = _MARGIN + row_height * (places[-1][0] + 1 if places else 0)
        bottom = key_top + _AXIS_LABELS
        total = bottom + height + LINE_HEIGHT * (line_count(title) + 1) + _MARGIN

        self._figure = Figure(figsize=(WIDTH, total))
        self._inches = self._figure.dpi_scale_trans
        self.axes = self._figure.add_axes((left / WIDTH, bottom / total, 1 - (left + _RIGHT) / WIDTH, height / total))
        self._figure.text(_MARGIN, total - _MARGIN, title, va="top", weight="bold", transform=self._inches)
        for name, style, (row, x) in zip(names, key.values(), places, strict=True):
            self._key_entry(name, style, _MARGIN + x, key_top - (row + 0.5) * row_height)

    def label_x(self, text: str) -> None:
        """Centred on the sheet, which has room for it even when long names squeeze the axes."""
        below_axes = self.axes.get_position().y0 * self._figure.get_figheight() - 0.27
        self._figure.text(WIDTH / 2, below_axes, text, ha="center", va="top", transform=self._inches)

    def label_y(self, text: str) -> None:
        middle = self.axes.get_position().intervaly.mean() * self._figure.get_figheight()
        self._figure.text(_MARGIN / 2, middle, text, rotation=90, va="center", transform=self._inches)

    def png(self) -> bytes:
        canvas = FigureCanvasAgg(self._figure)
        stream = io.BytesIO()
        canvas.print_png(stream, pil_kwargs={"compress_level": 3})
        return stream.getvalue()

    def pdf(self) -> bytes:
        stream = io.BytesIO()
        with house_style():
            self._figure.savefig(stream, format="pdf", metadata={"CreationDate": None})
        return stream.getvalue()

    def plot(self, kind: str, section: str) -> Plot:
        """Call it within `house_style`."""
        return Plot(kind, section, self._title, self.png(), self.pdf)

    def _key_entry(self, name: str, style: Style, x: float, y: float) -> None:
        sample = Line2D(
            [x, x + 0.17, x + 0.34],
            [y] * 3,
            color=style.colour,
            linestyle=style.dashes,
            marker=style.marker,
            markevery=[1],
            transform=self._inches,
        )
        self._figure.add_artist(sample)
        self._figure.text(x + _KEY_WIDTH, y, name, va="center", transform=self._inches)
