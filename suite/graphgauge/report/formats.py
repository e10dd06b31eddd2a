"""How numbers and lists are written for people. An unmeasured value is an empty string."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from graphgauge.identity import digest

_ACRONYMS = {"mae", "rmse", "roc", "auc", "ap", "f1", "mrr"}


@dataclass(frozen=True)
class ScoreFormat:
    """One number of decimals for all the scores of a table, so that they line up."""

    decimals: int

    @classmethod
    def fitting(cls, scores: Iterable[float | None]) -> Self:
        """Four significant digits of the smallest score, and at most six decimals."""
        smallest = min((abs(score) for score in scores if score), default=0.5)
        return cls(min(max(3 - math.floor(math.log10(smallest)), 0), 6))

    def plain(self, value: float | None) -> str:
        return self._text(value, sign="")

    def signed(self, value: float | None) -> str:
        return self._text(value, sign="+")

    def interval(self, low: float | None, high: float | None) -> str:
        return "" if low is None else f"[{self.signed(low)}, {self.signed(high)}]"

    def _text(self, value: float | None, sign: str) -> str:
        if value is None:
            return ""
        # A bound printed as 0.0000 would hide which side of zero it is on.
        if abs(value) >= 1e6 or (value and not round(value, self.decimals)):
            return f"{value:{sign}.2e}"
        return f"{value:{sign}.{self.decimals}f}"


def amount(value: float | None) -> str:
    """A count, rate or size: whole from 100 up, three significant digits below."""
    if value is None:
        return ""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def ratio(value: float | None) -> str:
    if value is None:
        return ""
    return f"{value:.2f}x" if 0.1 <= value < 10 else f"{amount(value)}x"


def metric_name(metric: str) -> str:
    return "-".join(word.upper() if word in _ACRONYMS else word for word in metric.split("-"))


def direction(higher_is_better: bool) -> str:
    return "higher is better" if higher_is_better else "lower is better"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def in_sentence(name: str) -> str:
    """In quotes if it could be read as several names."""
    return f'"{name}"' if "," in name or " and " in name else name


def listed(names: Sequence[str], at_most: int = 6) -> str:
    """`a, b and c`, or `a, b and 7 more`."""
    if len(names) > at_most:
        names = [*names[: at_most - 1], f"{len(names) - at_most + 1} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def slug(name: str) -> str:
    """A file name that no other name gets, even where the file system ignores case."""
    plain = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    return plain if plain == name else f"{plain or 'task'}-{digest(name)[:6]}"
