"""The result of one check of a model."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    level: str  # of the task that it was checked on
    check: str
    verdict: Literal["passed", "failed", "exempt"]
    detail: str
