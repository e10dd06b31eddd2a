"""How each variant is drawn: the same in every plot and table of a report."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from graphgauge.records import Label

# Okabe and Ito's palette for colour-blind readers. Its yellow is too faint on white, so Tol's wine stands in.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#882255")
# No palette has thirty such colours, so each further round of it takes another marker and dash pattern.
MARKERS = ("o", "s", "^", "v", "P", "X", "<", ">", "*")
Dashes = Literal["-", "--", "-.", ":", ""]
_DASHES: tuple[Dashes, ...] = ("-", "--", "-.", ":")


@dataclass(frozen=True)
class Style:
    colour: str
    marker: str
    dashes: Dashes

    @property
    def symbol(self) -> str:
        """The marker, as a character for the page."""
        return dict(zip(MARKERS, "●■▲▼✚✖◀▶★", strict=True)).get(self.marker, "◆")


_BASE = Style("#222222", "D", "-")


def variant_styles(labels: Iterable[Label]) -> dict[str, Style]:
    """By variant name, so that a variant looks the same on every task."""
    in_order = list(labels)
    base = next((label.variant for label in in_order if label.is_base), None)
    styles = {} if base is None else {base: _BASE}
    for position, name in enumerate(dict.fromkeys(label.variant for label in in_order if label.variant != base)):
        turn, colour = divmod(position, len(COLOURS))
        styles[name] = Style(COLOURS[colour], MARKERS[turn % len(MARKERS)], _DASHES[turn % len(_DASHES)])
    return styles
