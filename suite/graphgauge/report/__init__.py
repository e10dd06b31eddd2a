"""Tables, plots and the HTML page, built from records alone."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from graphgauge.analysis.comparisons import compare_tasks
from graphgauge.analysis.scaling import curves_of
from graphgauge.report.boards import boards
from graphgauge.report.collection import Collection
from graphgauge.report.csv_files import csv_text, write_csv
from graphgauge.report.scaling import curves_table, scaling_table
from graphgauge.report.tables import epochs_table, factorial_table, runs_table, summary_table
from graphgauge.report.tuning_tables import searches_in, write_trials

__all__ = ["Report", "write_report"]


@dataclass(frozen=True)
class Report:
    tables: dict[str, pd.DataFrame]  # by the names of their CSV files
    page: Path

    @property
    def runs(self) -> pd.DataFrame:
        """A row for each run; of a scaling study, for each point."""
        return self.tables["runs" if "runs" in self.tables else "scaling"]

    @property
    def summary(self) -> pd.DataFrame:
        """A row for each task and variant; of a scaling study, for each curve."""
        return self.tables["summary" if "summary" in self.tables else "curves"]


def write_report(collection: Collection, folder: Path, csv_folder: Path | None) -> Report:
    """Writes the page and its files into `folder`.

    The tidy tables go into `csv_folder`, the runs' own, or else with the page.
    """
    runs = [record for record in collection.records if record.label.point is None]
    points = [record for record in collection.records if record.label.point is not None]
    tasks, curves = compare_tasks(runs), curves_of(points)
    tables: dict[str, pd.DataFrame] = {}
    if runs or not points:
        tables |= {"runs": runs_table(runs), "epochs": epochs_table(runs), "summary": summary_table(tasks)}
        tables["factorial"] = factorial_table(tasks)
    if points:
        tables |= {"scaling": scaling_table(points), "curves": curves_table(curves)}
    with_page = {f"{name}.csv": csv_text(table).encode() for name, table in tables.items() if csv_folder is None}
    if csv_folder is not None:
        for name, table in tables.items():
            write_csv(table, csv_folder / f"{name}.csv")
        write_trials(searches_in(csv_folder), csv_folder)

    from graphgauge.report.page import write_page  # matplotlib is slow to import, and tables need none of it

    shown = boards(tables["summary"], tables["factorial"]) if runs else []
    return Report(tables, write_page(collection, [each.task for each in tasks], shown, curves, with_page, folder))
