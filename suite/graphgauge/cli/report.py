"""`graphgauge report`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from graphgauge.api.reporting import write_report
from graphgauge.cli import options

if TYPE_CHECKING:
    from graphgauge.report import Report


def command(
    results: Annotated[
        list[Path], typer.Argument(help="A study's folder, such as results/quick, or several to merge.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Writes DIR/reports/NAME instead.")] = None,
    name: Annotated[str | None, typer.Option(help="The report's folder. By default the results' names.")] = None,
    base: Annotated[str | None, typer.Option(metavar="VARIANT", help="Compare the others with this one.")] = None,
    margin: options.Margin = None,
) -> None:
    """Write the tables and report of one or more studies again, from their records."""
    print_report(write_report(results, out, name=name, base=base, margin=options.margins(margin)))


def print_report(report: "Report") -> None:
    from graphgauge.report.scaling import print_curves
    from graphgauge.report.terminal import print_summary

    if "summary" in report.tables:
        print_summary(report.summary, Console(), report.tables["factorial"])
    if "curves" in report.tables:
        print_curves(report.tables["curves"], Console())
    print(f"Report: {report.page.resolve()}")
