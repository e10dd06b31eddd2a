"""Checking a model."""

from collections.abc import Mapping
from typing import Any

from graphgauge.api.composing import by_name, dotted_settings
from graphgauge.findings import Finding
from graphgauge.studies.check import check_model


def check(model: Any, *, set: Mapping[str, Any] | None = None, level: str | None = None) -> list[Finding]:
    """Tests a model for leakage between graphs, dependence on node order, dead parameters and odd graphs."""
    return check_model(by_name(model), dotted_settings(set), level)
