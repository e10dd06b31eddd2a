"""A search space as people write it: for each key, a list of values or a range."""

import math
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import BeforeValidator

from graphgauge.config.base import Section, setting_text


class Range(Section):
    """Both ends are included. It holds whole numbers if its ends are of type int."""

    low: int | float
    high: int | float
    log: bool = False
    step: int | float | None = None

    def _problems(self) -> Iterator[str]:
        if self.low >= self.high:
            yield f"low ({self.low}) must be less than high ({self.high})"
        if self.log and self.low <= 0:
            yield "a log range needs a low above 0"
        if self.log and self.step is not None:
            yield "a range takes log or step, not both"
        if self.step is not None and (self.step <= 0 or not self._is_on_a_step(self.high)):
            yield f"step ({self.step}) must lead from low ({self.low}) to high ({self.high})"

    def _is_on_a_step(self, value: float) -> bool:
        steps = 0 if self.step is None else (value - self.low) / self.step
        return math.isclose(steps, round(steps), abs_tol=1e-9)

    def __contains__(self, value: Any) -> bool:
        return isinstance(value, int | float) and self.low <= value <= self.high and self._is_on_a_step(value)


Dimension = Range | list[Any]


def dimension_text(dimension: Dimension) -> str:
    if not isinstance(dimension, Range):
        return ", ".join(map(setting_text, dimension))
    spacing = ", log scale" if dimension.log else f", step {dimension.step:g}" if dimension.step else ""
    return f"{dimension.low:g} to {dimension.high:g}{spacing}"


def dotted_key(key: str) -> str:
    # Options go to a user's own code, where letter case matters.
    return key if "options." in key else key.strip().lower()


def _dimensions(content: Mapping[Any, Any], prefix: str = "") -> Iterator[tuple[str, Dimension]]:
    for name, value in content.items():
        key = dotted_key(f"{prefix}{name}")
        if isinstance(value, Range) or (isinstance(value, list) and value):
            yield key, value
        elif not isinstance(value, Mapping) or not value:
            raise ValueError(
                f"to search {key}, give a list of values or a range such as {{low: 1e-4, high: 1e-2, log: true}}, "
                f"not {value!r}"
            )
        elif {dotted_key(str(inner)) for inner in value} & {"low", "high"}:
            yield key, Range.parse({dotted_key(str(inner)): end for inner, end in value.items()}, f"{key}: ")
        else:
            yield from _dimensions(value, f"{key}.")


def _space(content: Any) -> dict[str, Dimension]:
    if not isinstance(content, Mapping):
        raise ValueError("a search space has lines of `key: [a, b]` or `key: {low: a, high: b}`")
    space = {}
    for key, dimension in _dimensions(content):
        if key in space:
            raise ValueError(f"the search space gives {key} twice")
        space[key] = dimension
    return space


# Dotted keys, nested maps, or a mix of the two.
Space = Annotated[dict[str, Dimension], BeforeValidator(_space)]
