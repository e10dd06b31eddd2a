"""`graphgauge claims`"""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from graphgauge.api.claiming import judge_claims, run_reduced
from graphgauge.cli import options
from graphgauge.cli.run import stoppable
from graphgauge.studies.options import Options


@options.running("data", "jobs", "threads", "device", "retry_failed")
def command(
    results: Annotated[
        Path | None, typer.Argument(help="The folder that holds the studies' folders. By default DIR/results.")
    ] = None,
    run: Annotated[bool, typer.Option("--run", help="First run what is missing of the reduced studies.")] = False,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Writes DIR/reports/claims.md.")] = Path(),
    **running: Any,
) -> None:
    """Judge the papers' claims by the records of the shipped studies."""
    if run and results is not None:
        raise typer.BadParameter("--run writes into DIR/results, so give --out and no folder.")
    skipped: list[str] = []
    failed, page = 0, out / "reports" / "claims.md"
    if run:
        with stoppable():
            skipped, failed = run_reduced(out, Options.of(**running), Console(stderr=True))
    for judged in judge_claims(results or out / "results", page):
        print(f"{judged.verdict:<24}{judged.claim.says}")
    if skipped:
        print(f"Skipped for want of data: {'; '.join(skipped)}.")
    print(f"Page: {page.resolve()}")
    if failed:
        print(f"{failed} runs failed. See `graphgauge status`.")
        raise typer.Exit(1)
