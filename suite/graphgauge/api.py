"""The public Python functions. The command line is a thin layer over them."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from graphgauge import plugins, registry
from graphgauge.config.base import as_list
from graphgauge.config.sweep import Sweep
from graphgauge.errors import InputError
from graphgauge.files import data_folder
from graphgauge.findings import Finding
from graphgauge.records import Results
from graphgauge.registry import Study, short_name
from graphgauge.studies.execute import execute
from graphgauge.studies.grid import DEFAULT_MODEL, MODEL_KEY, Grid, expand
from graphgauge.studies.preparation import Options
from graphgauge.studies.sweep import Curves, sweep

if TYPE_CHECKING:
    import pandas as pd

    from graphgauge.report import Report


def _by_name(value: Any) -> Any:
    """Paths as text and classes as import paths, at any depth: a study holds only what a YAML file could."""
    if isinstance(value, Mapping):
        return {key: _by_name(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_by_name(item) for item in value]
    if callable(value) and hasattr(value, "__qualname__"):
        return plugins.import_path_of(value)
    return str(value) if isinstance(value, Path) else value


def _task_references(task: Any) -> Any:
    """Data in memory becomes a file, since runs happen in other processes."""
    if task is None or isinstance(task, str | Path):
        return task
    # A list of PyG's graphs is one task; any other list is several.
    if isinstance(task, list | tuple) and not any(hasattr(item, "node_stores") for item in task):
        return [_task_references(item) for item in task]
    from graphgauge.data.own.objects import as_file

    return as_file(task)


def _changed_study(
    study: str | Path | None = None,
    *,
    task: Any = None,
    model: Any = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    set: Mapping[str, Any] | None = None,
    seeds: int | Sequence[int] | None = None,
) -> tuple[str, Study]:
    """A study with these changes, and the name that it gets by default."""
    base = Study() if study is None else registry.study(str(study))
    models = _by_name(as_list(model) or [])
    given = {"tasks": _task_references(task), "seeds": seeds, "set": set, "vary": vary}
    changes = Study.parse(_by_name({key: value for key, value in given.items() if value is not None}))
    tasks = changes.tasks or base.tasks
    names = [short_name(reference) for reference in tasks]
    composed = base.model_copy(
        update={
            "tasks": tasks,
            "model": models[0] if len(models) == 1 else base.model,
            "seeds": base.seeds if seeds is None else changes.seeds,
            "set": base.set | changes.set,
            "vary": base.vary | ({MODEL_KEY: models} if len(models) > 1 else {}) | changes.vary,
            # What the caller sets wins over the study's settings for one task too.
            "per_task": {
                name: {key: value for key, value in settings.items() if key not in changes.set}
                for name, settings in base.per_task.items()
                if name in names or not changes.tasks
            },
        }
    )
    varied = [key.rpartition(".")[2] for key in changes.vary]
    words = [short_name(str(study))] if study else [*names, *map(short_name, models or [DEFAULT_MODEL]), *varied]
    return re.sub(r"[^\w.+-]+", "-", "-".join(words))[:100], composed


def compose(study: str | Path | None = None, **changes: Any) -> tuple[str, Grid]:
    name, composed = _changed_study(study, **changes)
    if composed.sweep is not None:
        raise InputError(f"{study} is a scaling study. Run it with `graphgauge scale {study}`.")
    return name, expand(composed)


def compose_sweep(study: str | Path | None, sweep: Mapping[str, Any], **changes: Any) -> tuple[str, Curves]:
    name, composed = _changed_study(study, **changes)
    if study is not None and composed.sweep is None:
        raise InputError(f"{study} has no `sweep`, so it is no scaling study. Run it with `graphgauge run {study}`.")
    given = Sweep.parse(_by_name({key: value for key, value in sweep.items() if value is not None}))
    merged = (composed.sweep or Sweep()).model_copy(update=given.model_dump(exclude_unset=True))
    return name if study else f"scale-{name}", Curves.of(composed, merged)


def _results_folder(out: Path, name: str) -> Path:
    if name in ("", ".", "..") or Path(name).name != name:
        raise InputError(f"The name '{name}' cannot be a folder's name.")
    return out / "results" / name


def run_grid(grid: Grid, name: str, out: Path, console: Console, **options: Any) -> "Report":
    execute(grid, Results(_results_folder(out, name)), Options(**options), console)
    return write_report(_results_folder(out, name), out)


def run_sweep(curves: Curves, name: str, out: Path, console: Console, **options: Any) -> "Report":
    sweep(curves, _results_folder(out, name), Options(**options), console)
    return write_report(_results_folder(out, name), out)


def write_report(results: Path, out: Path | None = None) -> "Report":
    from graphgauge import report

    results = results.expanduser().resolve()
    if out is not None:
        folder = out / "reports" / results.name
    elif root := next((parent for parent in results.parents[:2] if parent.name == "results"), None):
        folder = root.with_name("reports") / results.relative_to(root)
    else:
        folder = results / "report"
    return report.write_report(Results(results), folder)


def run(
    study: str | Path | None = None,
    *,
    task: Any = None,
    model: Any = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    set: Mapping[str, Any] | None = None,
    seeds: int | Sequence[int] | None = None,
    out: str | Path = ".",
    name: str | None = None,
    data: str | Path | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    device: str = "cpu",
    retry_failed: bool = False,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Runs what is missing from a study, writes its tables and report, and returns the runs table.

    `study` is a shipped name or a YAML file; the other arguments change it, or stand in for it. `task` is a name,
    a path, a DataFrame of SMILES, or PyG's `Data` objects or datasets. A run that fails is a row with its `status`
    and `error`. Bad input raises `InputError` before any training.
    """
    default_name, grid = compose(study, task=task, model=model, vary=vary, set=set, seeds=seeds)
    options = {"jobs": jobs, "threads": threads, "device": device, "retry_failed": retry_failed}
    console = Console(stderr=True, quiet=quiet)
    return run_grid(grid, name or default_name, Path(out).expanduser(), console, data=data_folder(data), **options).runs


def scale(
    study: str | Path | None = None,
    *,
    task: Any = None,
    model: Any = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    set: Mapping[str, Any] | None = None,
    sizes: Sequence[int] | None = None,
    axis: str | None = None,
    modes: Sequence[str] | None = None,
    memory_limit: str | None = None,
    time_limit: float | None = None,
    out: str | Path = ".",
    name: str | None = None,
    data: str | Path | None = None,
    threads: int | None = None,
    device: str = "cpu",
    retry_failed: bool = False,
    quiet: bool = False,
) -> "pd.DataFrame":
    """Measures the missing points of a scaling study, writes its tables and report, and returns the points."""
    swept = {"sizes": sizes, "axis": axis, "modes": modes, "memory_limit": memory_limit, "time_limit": time_limit}
    default_name, curves = compose_sweep(study, swept, task=task, model=model, vary=vary, set=set)
    options = {"data": data_folder(data), "threads": threads, "device": device, "retry_failed": retry_failed}
    return run_sweep(
        curves, name or default_name, Path(out).expanduser(), Console(stderr=True, quiet=quiet), **options
    ).runs


def check(model: Any, *, set: Mapping[str, Any] | None = None, level: str | None = None) -> list[Finding]:
    """Tests a model for leakage between graphs, dependence on node order, dead parameters and odd graphs."""
    from graphgauge.studies.check import check_model

    return check_model(_by_name(model), Study.parse({"set": _by_name(set or {})}).set, level)


def summarise(results: str | Path, *, out: str | Path | None = None) -> "pd.DataFrame":
    """Writes a results folder's tables and report again, from its records, and returns the summary table."""
    return write_report(Path(results), None if out is None else Path(out)).summary
