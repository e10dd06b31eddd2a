"""`graphgauge check`"""

from typing import Annotated

import typer

from graphgauge.api.checking import check
from graphgauge.cli import options


def command(
    model: Annotated[str, typer.Option(help="A model's name, file or import path.")] = "gps",
    settings: options.Set = None,
    level: Annotated[
        str | None, typer.Option(help="graph or node. By default both; for an import path, graph.")
    ] = None,
) -> None:
    """Test a model for leakage between graphs, dependence on node order, dead parameters and odd graphs."""
    findings = check(model, set=options.settings(settings), level=level)
    for finding in findings:
        detail = f": {finding.detail}" if finding.detail else ""
        print(f"{finding.verdict:<7} {finding.level}-level, {finding.check}{detail}")
    if any(finding.verdict == "failed" for finding in findings):
        raise typer.Exit(1)
