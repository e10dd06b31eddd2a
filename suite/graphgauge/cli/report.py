"""`graphgauge report`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

from graphgauge.api.reporting import write_report
from graphgauge.errors import InputError

if TYPE_CHECKING:
    from graphgauge.report import Report


Margin = Annotated[
    list[str] | None,
    typer.Option(metavar="X|TASK=X", help="The largest change in score, in the metric's units, that is no change."),
]


def margins(texts: list[str] | None) -> str | dict[str, str] | None:
    """One margin for all tasks, or one for each task named. The study checks the numbers."""
    parts = [text.rpartition("=") for text in texts or []]
    by_task = {task.strip(): margin for task, _, margin in parts}
    if len(by_task) < len(parts) or ("" in by_task and len(parts) > 1):
        raise InputError("Give --margin once, for all tasks, or once for each task, as --margin TASK=X.")
    return by_task.get("", by_task or None)


def command(
    results: Annotated[
        list[Path], typer.Argument(help="A study's folder, such as results/quick, or several to merge.")
    ],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Writes DIR/reports/NAME instead.")] = None,
    name: Annotated[str | None, typer.Option(help="The report's folder. By default the results' names.")] = None,
    base: Annotated[str | None, typer.Option(metavar="VARIANT", help="Compare the others with this one.")] = None,
    margin: Margin = None,
) -> None:
    """Write the tables and report of one or more studies again, from their records."""
    print_report(write_report(results, out, name=name, base=base, margin=margins(margin)))


def print_report(report: "Report") -> None:
    from graphgauge.report.scaling import print_curves
    from graphgauge.report.terminal import print_summary

    if "summary" in report.tables:
        print_summary(report.summary, Console(), report.tables["factorial"])
    if "curves" in report.tables:
        print_curves(report.tables["curves"], Console())
    print(f"Report: {report.page.resolve()}")
