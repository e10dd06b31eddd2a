"""Checking a model."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from graphgauge.api.composing import by_name
from graphgauge.findings import Finding
from graphgauge.registry import Study

if TYPE_CHECKING:
    pass


def check(model: Any, *, set: Mapping[str, Any] | None = None, level: str | None = None) -> list[Finding]:
    """Tests a model for leakage between graphs, dependence on node order, dead parameters and odd graphs."""
    from graphgauge.studies.check import check_model

    return check_model(by_name(model), Study.parse({"set": by_name(set or {})}).set, level)
