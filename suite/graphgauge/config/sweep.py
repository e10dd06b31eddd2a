"""What a scaling study sweeps, and the limits that each of its points runs under."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from graphgauge.config.base import Count, Positive, Section, as_list

Mode = Literal["training", "inference"]


def megabytes(value: Any) -> Any:
    if not (found := re.fullmatch(r"([\d.]+) ?([mgt])i?b?", str(value).strip().lower())):
        raise ValueError(f"give a number with a unit, such as 8G or 500M, not {value!r}")
    return float(found[1]) * 1024 ** "mgt".index(found[2])


class Sweep(Section):
    axis: str = "data.nodes"  # any key that takes a whole number
    sizes: Annotated[
        tuple[Count, ...], BeforeValidator(as_list), Field(min_length=1), AfterValidator(lambda s: tuple(sorted({*s})))
    ] = (256, 1024, 4096, 16384)
    modes: Annotated[
        tuple[Mode, ...],
        BeforeValidator(as_list),
        Field(min_length=1),
        AfterValidator(lambda m: tuple(dict.fromkeys(m))),
    ] = ("training", "inference")
    memory_limit: Annotated[Positive, BeforeValidator(megabytes)] | None = None  # None: most of the machine's
    time_limit: Positive = 120.0  # seconds for a point, its warm-up included
