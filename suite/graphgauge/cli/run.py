"""`graphgauge run`"""

from pathlib import Path
from typing import Annotated

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from graphgauge import api
from graphgauge.cli import options
from graphgauge.cli.report import print_report
from graphgauge.files import data_folder
from graphgauge.studies.grid import Grid, shown


def command(
    study: Annotated[str | None, typer.Argument(help="A shipped study's name, or a YAML file.")] = None,
    task: Annotated[list[str] | None, typer.Option(help="Task names or files.")] = None,
    model: Annotated[list[str] | None, typer.Option(help="Model names, files or import paths.")] = None,
    vary: options.Vary = None,
    settings: options.Set = None,
    seeds: Annotated[str | None, typer.Option(metavar="N|A,B", help="How many seeds (3), or which.")] = None,
    out: options.Out = Path(),
    name: options.Name = None,
    data: options.Data = None,
    jobs: Annotated[int | None, typer.Option(help="Runs at a time. By default enough to fill the cores.")] = None,
    threads: options.Threads = None,
    device: options.Device = "cpu",
    retry_failed: Annotated[bool, typer.Option("--retry-failed", help="Also redo the runs that failed.")] = False,
    dry_run: options.DryRun = False,
) -> None:
    """Run what is missing from a study, then write its tables and report."""
    default_name, grid = api.compose(
        study,
        task=options.names(task),
        model=options.names(model),
        vary=options.variations(vary),
        set=options.settings(settings),
        seeds=options.seeds(seeds),
    )
    if dry_run:
        _print_grid(grid, out / "results" / (name or default_name))
        return
    resources = {"jobs": jobs, "threads": threads, "device": device, "retry_failed": retry_failed}
    console = Console(stderr=True)
    try:
        report = api.run_grid(grid, name or default_name, out, console, data=data_folder(data), **resources)
    except KeyboardInterrupt:
        console.print("Stopped. The same command goes on from here.")
        raise typer.Exit(130) from None
    print_report(report)
    if failed := int((report.runs["status"] != "ok").sum()):
        console.print(
            f"{failed} of {len(report.runs)} runs failed. Add --retry-failed to run them again.",
            highlight=False,
        )
        raise typer.Exit(1)


def _print_grid(grid: Grid, folder: Path) -> None:
    table = Table(box=None, pad_edge=False)
    for title in ("task", "variant", "model", "recipe", "epochs", "differs in"):
        table.add_column(title, overflow="fold")
    for variant in grid.variants:
        differences = ", ".join(f"{key}={shown(value)}" for key, value in variant.varied.items() if value is not None)
        name = f"{variant.name} (base)" if variant.is_base else variant.name
        cells = (
            variant.task,
            name,
            variant.model,
            variant.recipe,
            str(variant.config.train.epochs),
            differences,
        )
        table.add_row(*map(Text, cells))
    console = Console()
    console.print(table)
    seeds = ", ".join(map(str, grid.seeds))
    console.print(Text(f"{len(grid.variants) * len(grid.seeds)} runs (seeds {seeds}), into {folder}"), soft_wrap=True)
