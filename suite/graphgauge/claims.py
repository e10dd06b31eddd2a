"""The papers' claims, each with the shipped study and the comparisons that would show it."""

from typing import Literal, NamedTuple

from graphgauge import registry
from graphgauge.config.base import Count, Positive
from graphgauge.registry import Document
from graphgauge.yaml_files import parse_yaml

Standing = Literal["better", "worse", "no-worse"]  # the last needs the study's margin


class Check(NamedTuple):
    task: str
    variant: str
    standing: Standing
    against: str


class Timing(Document):
    """A ratio of training step times in a scaling study."""

    variant: str
    against: str
    size: Count
    between: tuple[Positive, Positive]


class Claim(Document):
    says: str
    source: str
    study: str | None = None  # None: it cannot be tested with this suite
    published: dict[str, tuple[str, ...]] = {}
    checks: tuple[Check, ...] = ()
    timings: tuple[Timing, ...] = ()
    caveat: str = ""  # how ours differs from the paper's at any budget, which rules out `reproduced`

    @property
    def reduced_study(self) -> str | None:
        """A study that is small as it stands is its own reduced one."""
        return name if (name := f"{self.study}-reduced") in registry.names("studies") else self.study


class _Claims(Document):
    claims: tuple[Claim, ...]


def shipped() -> tuple[Claim, ...]:
    return _Claims.parse(parse_yaml(registry.CATALOG / "claims.yaml", is_shipped=True)).claims
