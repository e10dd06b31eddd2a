"""Tables, plots and the HTML page, built from records alone."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from graphgauge.errors import InputError
from graphgauge.records import Results
from graphgauge.report.csv_files import write_csv
from graphgauge.report.tables import epochs_table, runs_table, summary_table

__all__ = ["Report", "write_report"]


@dataclass(frozen=True)
class Report:
    runs: pd.DataFrame
    summary: pd.DataFrame
    page: Path


def write_report(results: Results, reports_folder: Path) -> Report:
    """Writes the CSV files into the results folder, and the page and its figures into `reports_folder`."""
    records = results.current()
    if not records:
        raise InputError(f"{results.folder} holds no runs to report. Expected a folder such as results/NAME.")
    runs, summary = runs_table(records), summary_table(records)
    write_csv(runs, results.folder / "runs.csv")
    write_csv(epochs_table(records), results.folder / "epochs.csv")
    write_csv(summary, results.folder / "summary.csv")

    from graphgauge.report.page import write_page  # matplotlib is slow to import, and tables need none of it

    return Report(runs, summary, write_page(records, summary, results.index(), reports_folder))
