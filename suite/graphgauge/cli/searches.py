"""What `run` and `tune` print of a study's searches."""

from pathlib import Path

from graphgauge.cli.tables import print_table
from graphgauge.results import Results
from graphgauge.spaces import dimension_text
from graphgauge.studies.grid import Grid
from graphgauge.studies.tuning.space import search_spaces
from graphgauge.studies.tuning.stored import best_path


def print_spaces(grid: Grid, folder: Path) -> None:
    tune = grid.study.tune
    assert tune is not None
    rows = [
        (variant.task, variant.name, key, dimension_text(dimension))
        for variant, space in zip(grid.variants, search_spaces(grid), strict=True)
        for key, dimension in space.items()
    ]
    print_table(("task", "variant", "setting", "searched"), rows)
    budget = " or ".join(filter(None, (f"{tune.trial_budget} trials" if tune.trial_budget else "", tune.time)))
    print(f"{budget} for each variant, then {len(grid.seeds)} seeds for its winner, into {folder}")


def print_searches(folder: Path) -> None:
    from graphgauge.report import tuning
    from graphgauge.report.tuning_tables import searches_in

    index = Results(folder).index()
    for searched in searches_in(folder):
        print(f"\n{searched.search.title}: tuning")
        print(*tuning.findings(searched), *tuning.cautions(searched, index), sep="\n")
        if front := tuning.front_rows(searched):
            print_table(front[0], front[1:])
        elif searched.winner:
            print(f"Winner: {tuning.settings_text(searched.winner)}")
    print(f"Trials: {(folder / 'trials.csv').resolve()}\nWinning settings: {best_path(folder).resolve()}")
