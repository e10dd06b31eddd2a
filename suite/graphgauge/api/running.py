"""Running studies."""

import contextlib
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from graphgauge.api.composing import compose, compose_sweep, results_folder
from graphgauge.api.reporting import write_report
from graphgauge.errors import InputError, unknown
from graphgauge.records import Index
from graphgauge.results import Results
from graphgauge.studies.execute import Executed, execute
from graphgauge.studies.grid import Grid
from graphgauge.studies.options import Options
from graphgauge.studies.progress import say
from graphgauge.studies.status import standings
from graphgauge.studies.sweep import Curves, sweep

if TYPE_CHECKING:
    import pandas as pd

    from graphgauge.report import Report

SWEEP_OPTIONS = ("data", "threads", "device", "retry_failed")  # a point is timed alone, so the others do not apply


def _execute_tuned(grid: Grid, results: Results, options: Options, console: Console) -> Executed:
    from graphgauge.report.tuning_tables import searches_in, write_trials
    from graphgauge.studies.tuning.execute import tune_and_execute  # Optuna is slow to import

    try:
        return tune_and_execute(grid, results, options, console)
    finally:  # a search that is stopped, or has no winner, gets no report
        with contextlib.suppress(OSError, InputError):
            write_trials(searches_in(results.folder), results.folder)


def run_grid(
    grid: Grid, folder: Path, out: Path, options: Options, console: Console
) -> "tuple[Executed, Report | None]":
    """The report waits until every run of the grid has a result."""
    results = Results(folder)
    executed = (_execute_tuned if grid.study.tune else execute)(grid, results, options, console)
    if executed.left:
        where = shlex.quote(str(folder))
        say(console, f"Runs without a result yet: {executed.left}. See `graphgauge status {where}`.")
        say(console, f"`graphgauge report {where}` writes the report at any time.")
        return executed, None
    # Meanwhile another command may have given the folder another grid.
    with results.showing(executed.index):
        return executed, write_report(folder, out)


def run_sweep(curves: Curves, folder: Path, out: Path, options: Options, console: Console) -> "Report":
    with Results(folder).showing(sweep(curves, folder, options, console)):
        return write_report(folder, out)


def run(
    study: str | Path | None = None,
    *,
    task: Any = None,
    model: Any = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    set: Mapping[str, Any] | None = None,
    seeds: int | Sequence[int] | None = None,
    margin: float | Mapping[str, float] | None = None,
    out: str | Path = ".",
    name: str | None = None,
    quiet: bool = False,
    **options: Any,
) -> "pd.DataFrame":
    """Runs what is missing from a study, writes its tables and report, and returns the runs table.

    `study` is a shipped name or a YAML file; the other arguments change it, or stand in for it. `task` is a name,
    a path, a DataFrame of SMILES, or PyG's `Data` objects or datasets. A run that fails is a row with its `status`
    and `error`. Bad input raises `InputError` before any training.

    `options` are those of the command: `data`, `jobs`, `threads`, `device`, `per_gpu`, `retry_failed`, `only`,
    `keep_models`, `shard`, `slurm` and `ignore_estimates`. If they leave runs undone, the table has the rows so far.
    """
    default_name, grid = compose(study, task=task, model=model, vary=vary, set=set, seeds=seeds, margin=margin)
    folder = results_folder(out := Path(out).expanduser(), name or default_name)
    executed, report = run_grid(grid, folder, out, Options.of(**options), Console(stderr=True, quiet=quiet))
    return report.runs if report else _rows_so_far(Results(folder), executed.index)


def _rows_so_far(results: Results, index: Index) -> "pd.DataFrame":
    import pandas as pd

    from graphgauge.report.tables import runs_table

    with results.showing(index):
        records = results.current()
    return runs_table(records) if records else pd.DataFrame()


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
    quiet: bool = False,
    **options: Any,
) -> "pd.DataFrame":
    """Measures the missing points of a scaling study, writes its tables and report, and returns the points.

    `options` are `data`, `threads`, `device` and `retry_failed`.
    """
    for option in options.keys() - SWEEP_OPTIONS:
        raise unknown("option of scale", option, SWEEP_OPTIONS)
    swept = {"sizes": sizes, "axis": axis, "modes": modes, "memory_limit": memory_limit, "time_limit": time_limit}
    default_name, curves = compose_sweep(study, swept, task=task, model=model, vary=vary, set=set)
    folder = results_folder(out := Path(out).expanduser(), name or default_name)
    return run_sweep(curves, folder, out, Options.of(**options), Console(stderr=True, quiet=quiet)).runs


def status(results: str | Path) -> "pd.DataFrame":
    """A row for each run of a results folder: its `state` (done, running, failed or pending), cause, log and model."""
    import pandas as pd

    rows = [
        {"run_id": run.run_id, "task": run.label.task, "variant": run.label.variant, "seed": run.seed}
        | {"state": run.state, "detail": run.detail, "log": run.log, "model": run.model}
        for run in standings(Results(Path(results).expanduser()))
    ]
    return pd.DataFrame(rows)
