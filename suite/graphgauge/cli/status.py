"""`graphgauge status`"""

from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from graphgauge.errors import InputError
from graphgauge.results import Results
from graphgauge.studies.status import STATES, Standing, standings

_PENDING_SHOWN = 5
_INDEXES = ("index.json", "tuning.json")


def command(
    results: Annotated[
        Path | None, typer.Argument(help="A study's folder or name. By default every study under ./results.")
    ] = None,
    show_all: Annotated[bool, typer.Option("--all", help="List every run, with its id.")] = False,
) -> None:
    """Show which runs are done, running, failed and pending, with each failure's cause and log."""
    place = Path("results") if results is None else results.expanduser()
    if not place.exists() and (Path("results") / place).exists():
        place = Path("results") / place
    # A study; or a folder of them; or the one that `--out` named
    for pattern in (".", "*", "results/*"):
        if folders := sorted({file.parent for name in _INDEXES for file in place.glob(f"{pattern}/{name}")}):
            break
    if results is None and not folders:
        raise InputError("There is no study under ./results. Name its folder, such as DIR/results/NAME.")
    for folder in folders or [place]:
        if is_tuned := (folder / "tuning.json").exists():
            print_searches(folder)
        if not is_tuned or Results(folder).index():  # until its searches end, it has no runs
            print_status(folder, standings(Results(folder)), show_all)


def print_searches(folder: Path) -> None:
    from graphgauge.report.tuning import findings
    from graphgauge.report.tuning_tables import searches_in

    for searched in searches_in(folder):
        print(f"{folder}, tuning {searched.search.title}: {next(findings(searched))}")
        for trial in filter(lambda trial: trial.has_failed, searched.trials):
            print(f"  failed  trial {trial.number}: {trial.status}: {trial.error}")
            if (log := searched.journal.log_path(trial)).exists():
                print(f"{'':10}log: {log}")


def print_status(folder: Path, runs: list[Standing], show_all: bool) -> None:
    counts = Counter(run.state for run in runs)
    print(f"{folder}: {', '.join(f'{counts[state]} {state}' for state in STATES)}")
    for state in STATES if show_all else STATES[1:]:
        listed = [run for run in runs if run.state == state]
        shown = listed[:_PENDING_SHOWN] if state == "pending" and not show_all else listed
        for run in shown:
            print(f"  {state:<8}{run.run_id}  {run.title}{': ' if run.detail else ''}{run.detail}")
            if run.log and state == "failed":
                print(f"{'':10}log: {run.log}")
            if run.model:
                print(f"{'':10}model: {run.model}")
        if len(shown) < len(listed):
            print(f"  and {len(listed) - len(shown)} more; --all lists them")
    if counts["failed"]:
        print("To retry, add to the study's command: --retry-failed, --only failed, or --only RUN_ID.")
    elif counts["pending"] and not counts["running"] and not any("Slurm" in run.detail for run in runs):
        print("No run is under way. If the study's command has stopped, run it again to go on.")
