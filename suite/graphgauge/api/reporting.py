"""Tables, effects and pages from results folders."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphgauge.api.composing import results_folder
from graphgauge.errors import InputError, unknown
from graphgauge.registry import Study
from graphgauge.results import Results

if TYPE_CHECKING:
    import pandas as pd

    from graphgauge.report import Report
    from graphgauge.report.collection import Collection

Folders = str | Path | Sequence[str | Path]
Margin = float | Mapping[str, float]
_LONGEST_NAME = 100


def _folders(results: Folders) -> list[Path]:
    given = [results] if isinstance(results, str | Path) else results
    if not given:
        raise InputError("Name at least one results folder.")
    return list(dict.fromkeys(Path(folder).expanduser().resolve() for folder in given))


def _collection(folders: list[Path], base: str | None, margin: Any) -> "Collection":
    from graphgauge.report.collection import collect

    checked = Study.parse({"margin": margin}).margin
    collection = collect([Results(folder) for folder in folders])
    return collection if base is None and checked is None else collection.judged_by(base, checked)


def _report_folder(folders: list[Path], out: Path | None, name: str | None) -> Path:
    first = folders[0]
    if name is None and len(folders) > 1:
        name = "+".join(folder.name for folder in folders)
        name = name if len(name) <= _LONGEST_NAME else f"{first.name}+{len(folders) - 1}-more"
    if name is not None:
        results_folder(Path(), name)  # checks it
    if out is not None:
        return out.expanduser() / "reports" / (name or first.name)
    if root := next((parent for parent in first.parents[:2] if parent.name == "results"), None):
        return root.with_name("reports") / (name or first.relative_to(root))
    return first / "report" if name is None else Path("reports") / name


def write_report(
    results: Folders, out: Path | None = None, *, name: str | None = None, base: str | None = None, margin: Any = None
) -> "Report":
    from graphgauge import report

    folders = _folders(results)
    folder = _report_folder(folders, out, name)
    # A results folder's own tables show its own runs, as its study asked for them.
    is_own = len(folders) == 1 and base is None and margin is None and os.access(folders[0], os.W_OK)
    return report.write_report(_collection(folders, base, margin), folder, folders[0] if is_own else None)


def summarise(
    results: Folders,
    *,
    out: str | Path | None = None,
    name: str | None = None,
    base: str | None = None,
    margin: Margin | None = None,
) -> "pd.DataFrame":
    """Writes the tables and report of a results folder, or of several merged, and returns the summary table."""
    return write_report(results, None if out is None else Path(out), name=name, base=base, margin=margin).summary


def effects(
    results: Folders, pairs: Sequence[tuple[str, str]] | None = None, *, margin: Margin | None = None
) -> "pd.DataFrame":
    """A row for each comparison, with its intervals, verdict and cost ratios. It writes nothing.

    Each of `pairs` is a variant and the one to subtract from it, on every task that has both. By default, each variant
    is compared with its base. Intervals are corrected for the number of comparisons on the task.
    """
    from graphgauge.analysis.comparisons import compare_tasks
    from graphgauge.report.tables import comparisons_table

    records = _collection(_folders(results), None, margin).records
    tasks = compare_tasks(record for record in records if record.label.point is None)
    if not tasks:
        raise InputError("A scaling study has no scores to compare.")
    if pairs is None:
        return comparisons_table([comparison for task in tasks for comparison in task.with_base.values()])
    by_name = [{variant.name: variant for variant in each.task.variants} for each in tasks]
    _check_pairs(pairs, [set(variants) for variants in by_name])
    found = []
    for task, variants in zip(tasks, by_name, strict=True):
        found += task.between([(variants[a], variants[b]) for a, b in pairs if {a, b} <= variants.keys()])
    return comparisons_table(found)


def _check_pairs(pairs: Sequence[tuple[str, str]], names_by_task: list[set[str]]) -> None:
    known = set.union(*names_by_task)
    for pair in pairs:
        if isinstance(pair, str) or len(pair) != 2:
            raise InputError(f"Give pairs of variants' names, such as [('no-mpnn', 'gps')], not {pair!r}.")
        for name in set(pair) - known:
            raise unknown("variant", str(name), known)
        if not any(set(pair) <= names for names in names_by_task):
            raise InputError(f"No task has runs of both '{pair[0]}' and '{pair[1]}'.")
