"""A results folder's searches, and their trials as a table."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from graphgauge.config.base import setting_text
from graphgauge.records import read
from graphgauge.report.csv_files import write_csv
from graphgauge.studies.tuning import stored

if TYPE_CHECKING:
    from graphgauge.studies.tuning.journal import Journal

COST_LABELS = {
    "graphs_per_s": "training throughput (graphs/s)",
    "nodes_per_s": "training throughput (nodes/s)",
    "peak_memory_mb": "peak memory (MB)",
}
_MEASURED = ("val_score", "best_epoch", "epochs", "params", "graphs_per_s", "nodes_per_s", "peak_memory_mb")


class Searched:
    """A search as its journal now stands."""

    def __init__(self, journal: "Journal", index: stored.TuningIndex) -> None:
        self.journal, self.search, self.index = journal, journal.search, index
        self.trials = journal.trials()
        self.ranked = stored.ranked(self.search, self.trials)
        self.winner = stored.winner(self.search, self.trials)
        self.front = stored.pareto_front(self.search, self.trials) if self.search.against else []
        self.recipe = next((trial for trial in self.trials if trial.is_recipe), None)

    def epochs_saved(self) -> tuple[int, int]:
        """By pruning, and what the trials that have a score would have run without it."""
        whole = len(self.ranked) * self.search.epochs
        return whole - sum(trial.epochs or 0 for trial in self.ranked), whole


def searches_in(folder: Path) -> list[Searched]:
    if not stored.index_path(folder).exists():
        return []
    from graphgauge.studies.tuning.journal import Journal  # Optuna is slow to import

    index = read(stored.index_path(folder), stored.TuningIndex)
    return [Searched(Journal(search, folder), index) for search in index.searches]


def trials_table(searches: Sequence[Searched]) -> pd.DataFrame:
    """A row for each trial of the budget, and a column for each searched key: empty where the model did not read it."""
    rows, keys = [], dict.fromkeys(key for searched in searches for key in searched.search.space)
    for searched in searches:
        search, front = searched.search, {trial.number for trial in searched.front}
        for trial in searched.trials:
            values = {
                key: setting_text(v) if v is None or isinstance(v, list) else v for key, v in trial.settings.items()
            }
            rows.append(
                {"task": search.task, "variant": search.variant, "trial": trial.number}
                | {"status": trial.status, "error": trial.error, "metric": search.metric}
                | {name: getattr(trial, name) for name in _MEASURED}
                | {"is_recipe": trial.is_recipe, "is_winner": trial == searched.winner}
                | {"on_front": trial.number in front if search.against else None}
                | {key: values.get(key) for key in keys}
                | {"started": datetime.fromtimestamp(trial.started, UTC).isoformat(timespec="seconds")}
                | {"seconds": trial.last_seen - trial.started, "search_id": searched.journal.id}
            )
    # A column of whole numbers stays one where it has gaps.
    table = pd.DataFrame(rows)
    whole = [name for name in table if {type(row[name]) for row in rows} == {int, type(None)}]
    return table.astype(dict.fromkeys(whole, "Int64"))


def write_trials(searches: Sequence[Searched], folder: Path) -> None:
    if not (table := trials_table(searches)).empty:
        write_csv(table, folder / "trials.csv")
