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
