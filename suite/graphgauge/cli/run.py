"""`graphgauge run`"""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from graphgauge.api.composing import compose, results_folder
from graphgauge.api.running import run_grid
from graphgauge.cli import options
from graphgauge.cli.report import print_report
from graphgauge.cli.searches import print_searches, print_spaces
from graphgauge.cli.tables import print_variants
from graphgauge.studies.grid import Grid
from graphgauge.studies.options import Options


@options.running()
def command(
    study: options.Study = None,
    task: options.Task = None,
    model: options.Model = None,
    vary: options.Vary = None,
    settings: options.Set = None,
    seeds: Annotated[str | None, typer.Option(metavar="N|A,B", help="How many seeds (3), or which.")] = None,
    margin: options.Margin = None,
    out: options.Out = Path(),
    name: options.Name = None,
    dry_run: options.DryRun = False,
    **running: Any,
) -> None:
    """Run what is missing from a study, then write its tables and report."""
    default_name, grid = compose(
        study,
        task=options.names(task),
        **options.design(model, vary, settings),
        seeds=options.seeds(seeds),
        margin=options.margins(margin),
    )
    run_and_print(grid, out, name or default_name, running, dry_run)


def run_and_print(grid: Grid, out: Path, name: str, running: dict[str, Any], dry_run: bool) -> None:
    chosen, folder = Options.of(**running), results_folder(out, name)
    if dry_run and grid.study.tune:
        print_spaces(grid, folder)
        return
    if dry_run:
        print_variants(grid, with_epochs=True)
        print(f"{len(grid.variants) * len(grid.seeds)} runs (seeds {', '.join(map(str, grid.seeds))}), into {folder}")
        return
    with stoppable():
        executed, report = run_grid(grid, folder, out, chosen, Console(stderr=True))
    if grid.study.tune:
        print_searches(folder)
    if report:
        print_report(report)
    if executed.failed:
        print(
            f"{executed.failed} of {len(executed.index.labels) * len(grid.seeds)} runs failed. `graphgauge status "
            f"{shlex.quote(str(folder))}` shows why, and --retry-failed runs them again.",
            file=sys.stderr,
        )
        raise typer.Exit(1)


@contextmanager
def stoppable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        print("Stopped. The same command goes on from here.", file=sys.stderr)
        raise typer.Exit(130) from None
