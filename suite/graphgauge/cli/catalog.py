"""`graphgauge list`"""

from typing import Annotated, get_args

import typer
from rich.console import Console
from rich.table import Table
from rich.text import Text

from graphgauge import registry
from graphgauge.config.base import choose

_READERS = {"tasks": registry.task, "models": registry.preset, "studies": registry.study}


def command(
    what: Annotated[str | None, typer.Argument(help="tasks, models or studies. By default all.")] = None,
) -> None:
    """Show the shipped tasks, models and studies."""
    if what is not None:
        what = choose("list", what, get_args(registry.Shelf))
    console = Console()
    for shelf in get_args(registry.Shelf):
        if what in (None, shelf):
            table = Table(shelf, "", box=None, pad_edge=False)
            table.columns[0].no_wrap = True
            for name in registry.names(shelf):
                table.add_row(name, Text(_READERS[shelf](name).description))  # type: ignore[operator]
            console.print(table, "")
