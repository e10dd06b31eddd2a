"""The command line: parse, call, print. Bad input exits with 2, and a failed run with 1."""

import importlib
import pkgutil
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from graphgauge.errors import InputError, WorkerError

app = typer.Typer(
    help="Which part of this graph transformer earns its cost, on this data, at this size?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for found in pkgutil.iter_modules(__path__):  # a module with a function `command` is the command of that name
    if command := getattr(importlib.import_module(f"{__name__}.{found.name}"), "command", None):
        app.command("list" if found.name == "catalog" else found.name)(command)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"graphgauge {version('graphgauge')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version and stop.")] = False,
) -> None:
    pass


def main() -> None:
    sys.path.append("")  # for the user's own modules, as under `python`
    try:
        app(prog_name="graphgauge")
    except (InputError, WorkerError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
