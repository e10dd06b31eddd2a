"""`graphgauge list`"""

from pathlib import Path
from typing import Annotated, get_args

import typer
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from graphgauge import registry
from graphgauge.cli import options
from graphgauge.config.base import choose
from graphgauge.data import datasets
from graphgauge.files import data_folder
from graphgauge.studies.grid import DEFAULT_MODEL, resolve

_WIDE = 110  # characters, below which a task's description has no room


def command(
    what: Annotated[str | None, typer.Argument(help="tasks, models or studies. By default all.")] = None,
    data: options.Data = None,
) -> None:
    """Show the shipped tasks, models and studies."""
    shelves = get_args(registry.Shelf)
    console = Console()
    for shelf in shelves if what is None else [choose("list", what, shelves)]:
        titles = [shelf, "size", "metric", "data"] if shelf == "tasks" else [shelf]
        table = Table(*(Column(title, no_wrap=True) for title in titles), box=None, pad_edge=False)
        if shelf != "tasks" or console.width >= _WIDE:
            table.add_column("", overflow="fold")
        for name in registry.names(shelf):
            cells = name, *_cells(shelf, name, data_folder(data))
            table.add_row(*map(Text, cells[: len(table.columns)]))
        console.print(table, "")
        if shelf == "tasks":
            console.print(Text(f"Data folder: {data_folder(data)}\n"), soft_wrap=True)


def _cells(shelf: str, name: str, root: Path) -> tuple[str, ...]:
    if shelf != "tasks":
        return ((registry.preset if shelf == "models" else registry.study)(name).description,)
    task = registry.task(name)
    config = resolve(task, DEFAULT_MODEL, {})
    return task.size, config.train.metric, datasets.source(config.data, root).availability(), task.description
