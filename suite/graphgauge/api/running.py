"""Running studies."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from graphgauge.api.composing import compose, compose_sweep, results_folder
from graphgauge.api.reporting import write_report
from graphgauge.files import data_folder
from graphgauge.results import Results
from graphgauge.studies.execute import execute
from graphgauge.studies.grid import Grid
from graphgauge.studies.preparation import Options
from graphgauge.studies.sweep import Curves, sweep

if TYPE_CHECKING:
    import pandas as pd

    from graphgauge.report import Report


def run_grid(grid: Grid, name: str, out: Path, console: Console, **options: Any) -> "Report":
    execute(grid, Results(results_folder(out, name)), Options(**options), console)
    return write_report(results_folder(out, name), out)


def run_sweep(curves: Curves, name: str, out: Path, console: Console, **options: Any) -> "Report":
    sweep(curves, results_folder(out, name), Options(**options), console)
    return write_report(results_folder(out, name), out)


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
