"""Tables and pages from a results folder."""

from pathlib import Path
from typing import TYPE_CHECKING

from graphgauge.results import Results

if TYPE_CHECKING:
    import pandas as pd

    from graphgauge.report import Report


def write_report(results: Path, out: Path | None = None) -> "Report":
    from graphgauge import report

    results = results.expanduser().resolve()
    if out is not None:
        folder = out / "reports" / results.name
    elif root := next((parent for parent in results.parents[:2] if parent.name == "results"), None):
        folder = root.with_name("reports") / results.relative_to(root)
    else:
        folder = results / "report"
    return report.write_report(Results(results), folder)


def summarise(results: str | Path, *, out: str | Path | None = None) -> "pd.DataFrame":
    """Writes a results folder's tables and report again, from its records, and returns the summary table."""
    return write_report(Path(results), None if out is None else Path(out)).summary
