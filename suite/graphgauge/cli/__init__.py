"""The command line: parse, call, print. Bad input exits with 2, and a failed run with 1."""

import sys

import typer

from graphgauge.cli import catalog, check, report, run, scale
from graphgauge.errors import InputError, WorkerError

app = typer.Typer(
    help="Which part of this graph transformer earns its cost, on this data, at this size?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("list")(catalog.command)
app.command("run")(run.command)
app.command("scale")(scale.command)
app.command("report")(report.command)
app.command("check")(check.command)


def main() -> None:
    sys.path.append("")  # for the user's own modules, as under `python`
    try:
        app(prog_name="graphgauge")
    except (InputError, WorkerError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
