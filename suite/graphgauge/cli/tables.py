"""The plain tables that several commands print."""

import sys
from collections.abc import Iterable, Sequence

from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from graphgauge.config.base import setting_text
from graphgauge.studies.grid import Grid


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*(Column(heading, overflow="fold") for heading in headings), box=None, pad_edge=False)
    for row in rows:
        table.add_row(*map(Text, row))
    Console(width=None if sys.stdout.isatty() else 1000).print(table)  # a pipe gets whole lines


def print_variants(grid: Grid, with_epochs: bool) -> None:
    rows = []
    for variant in grid.variants:
        settings = {"model": variant.model} | variant.varied
        differences = " ".join(f"{key}={setting_text(value)}" for key, value in settings.items() if value is not None)
        budget = ("yes" if variant.is_base else "", variant.recipe, str(variant.config.train.epochs))
        rows.append((variant.task, variant.name, *(budget if with_epochs else ()), differences))
    print_table(("task", "variant", *(("base", "recipe", "epochs") if with_epochs else ()), "settings"), rows)
