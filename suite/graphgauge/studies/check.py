"""Checking a model in a worker process, just as a study would load it."""

from typing import Any

from graphgauge import plugins
from graphgauge.config import Config
from graphgauge.config.base import choose, is_import_path
from graphgauge.findings import Finding
from graphgauge.registry import Task
from graphgauge.studies.grid import resolve
from graphgauge.studies.machine import usable_cores
from graphgauge.studies.workers import Job, Workers

_LEVELS = ("graph", "node")


def check_configs(model: str, settings: dict[str, Any], level: str | None = None) -> list[Config]:
    """The model as it would be set up for each kind of task. A user's own model serves graph-level ones by default."""
    levels = [choose("level", level, _LEVELS)] if level else ["graph"] if is_import_path(model) else _LEVELS
    tasks = [Task(set={"data.source": "probes", "data.level": name}) for name in levels]
    return [resolve(task, model, settings) for task in tasks]


def check_model(model: str, settings: dict[str, Any], level: str | None) -> list[Finding]:
    configs = check_configs(model, settings, level)
    for path in configs[0].model.plugins():
        plugins.source_file(path)  # a wrong path is reported at once
    with Workers() as workers:
        results = workers.results([Job("check", (config,)) for config in configs], usable_cores())
    return [finding for findings in results for finding in findings]
