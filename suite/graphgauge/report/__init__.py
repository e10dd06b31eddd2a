"""Tables, plots and the HTML page, built from records alone."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from graphgauge.analysis.scaling import curves_of
from graphgauge.errors import InputError
from graphgauge.records import Record
from graphgauge.report.csv_files import write_csv
from graphgauge.report.scaling import curves_table, scaling_table
from graphgauge.report.tables import epochs_table, runs_table, summary_table
from graphgauge.results import Results

__all__ = ["Report", "write_report"]


@dataclass(frozen=True)
class Report:
    runs: pd.DataFrame
    summary: pd.DataFrame
    page: Path
    is_scaling: bool = False  # then `runs` has a row for each point, and `summary` for each curve


def write_report(results: Results, reports_folder: Path) -> Report:
    """Writes the CSV files into the results folder, and the page and its figures into `reports_folder`."""
    records = results.current()
    if not records:
        raise InputError(f"{results.folder} holds no runs to report. Expected a folder such as results/NAME.")
    if records[0].label.point is not None:
        return _write_scaling_report(records, results, reports_folder)
    runs, summary = runs_table(records), summary_table(records)
    write_csv(runs, results.folder / "runs.csv")
    write_csv(epochs_table(records), results.folder / "epochs.csv")
    write_csv(summary, results.folder / "summary.csv")

    from graphgauge.report.page import write_page  # matplotlib is slow to import, and tables need none of it

    return Report(runs, summary, write_page(records, summary, results.index(), reports_folder))


def _write_scaling_report(records: list[Record], results: Results, reports_folder: Path) -> Report:
    found = curves_of(records)
    points, summary = scaling_table(records), curves_table(found)
    write_csv(points, results.folder / "scaling.csv")
    write_csv(summary, results.folder / "curves.csv")

    from graphgauge.report.scaling_page import write_scaling_page

    return Report(points, summary, write_scaling_page(records, found, summary, results.index(), reports_folder), True)
