"""`graphgauge report`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from graphgauge.api.reporting import write_report

if TYPE_CHECKING:
    from graphgauge.report import Report


def command(
    results: Annotated[Path, typer.Argument(help="A study's folder, such as results/quick.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Writes DIR/reports/NAME instead.")] = None,
) -> None:
    """Write a study's tables and report again, from its records."""
    print_report(write_report(results, out))


def print_report(report: "Report") -> None:
    from graphgauge.report.scaling import print_curves
    from graphgauge.report.terminal import print_summary

    (print_curves if report.is_scaling else print_summary)(report.summary, Console())
    print(f"Report: {report.page.resolve()}")
