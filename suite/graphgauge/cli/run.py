"""`graphgauge run`"""

import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from graphgauge.api.composing import compose, results_folder
from graphgauge.api.running import run_grid
from graphgauge.cli import options
from graphgauge.cli.report import Margin, margins, print_report
from graphgauge.cli.searches import print_searches, print_spaces
from graphgauge.config.base import setting_text
from graphgauge.studies.grid import Grid
from graphgauge.studies.options import Options


@options.running()
def command(
    study: options.Study = None,
    task: Annotated[list[str] | None, typer.Option(help="Task names or files.")] = None,
    model: options.Model = None,
    vary: options.Vary = None,
    settings: options.Set = None,
    seeds: Annotated[str | None, typer.Option(metavar="N|A,B", help="How many seeds (3), or which.")] = None,
    margin: Margin = None,
    out: options.Out = Path(),
    name: options.Name = None,
    dry_run: options.DryRun = False,
    **running: Any,
) -> None:
    """Run what is missing from a study, then write its tables and report."""
    default_name, grid = compose(
        study,
        task=options.names(task),
        model=options.names(model),
        vary=options.variations(vary),
        set=options.settings(settings),
        seeds=options.seeds(seeds),
        margin=margins(margin),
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


def print_variants(grid: Grid, with_epochs: bool) -> None:
    table = Table(box=None, pad_edge=False)
    for title in ("task", "variant", *(("base", "recipe", "epochs") if with_epochs else ()), "settings"):
        table.add_column(title, overflow="fold")
    for variant in grid.variants:
        settings = {"model": variant.model} | variant.varied
        differences = " ".join(f"{key}={setting_text(value)}" for key, value in settings.items() if value is not None)
        budget = ("yes" if variant.is_base else "", variant.recipe, str(variant.config.train.epochs))
        table.add_row(*map(Text, (variant.task, variant.name, *(budget if with_epochs else ()), differences)))
    Console().print(table)
