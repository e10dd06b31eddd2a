"""Tuning a model, or every variant of a study."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from graphgauge.api.composing import compose_tuning, results_folder
from graphgauge.api.running import run_grid
from graphgauge.errors import InputError
from graphgauge.registry import Cost
from graphgauge.studies.options import Options
from graphgauge.studies.tuning.stored import best_path

if TYPE_CHECKING:
    import optuna
    import pandas as pd


@dataclass(frozen=True)
class Tuning:
    trials: "pd.DataFrame"  # as in trials.csv
    runs: "pd.DataFrame"  # of the retraining: the only place with test scores
    summary: "pd.DataFrame"
    best_yaml: Path
    winners: dict[tuple[str, str], dict[str, Any]]  # each winner's settings, by task and variant
    studies: dict[tuple[str, str], "optuna.Study"]

    @property
    def best(self) -> dict[str, Any]:
        """The winner's settings, if one variant of one task was tuned."""
        return self.winners[self._only_search()]

    @property
    def study(self) -> "optuna.Study":
        return self.studies[self._only_search()]

    def _only_search(self) -> tuple[str, str]:
        if len(self.studies) > 1:
            raise InputError(
                f"There are {len(self.studies)} searches: use `winners` or `studies`, by task and variant."
            )
        return next(iter(self.studies))


def tune(
    study: str | Path | None = None,
    *,
    task: Any = None,
    model: Any = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    set: Mapping[str, Any] | None = None,
    seeds: int | Sequence[int] | None = None,
    margin: float | Mapping[str, float] | None = None,
    trials: int | None = None,
    time: str | None = None,
    space: Mapping[str, Any] | str | Path | None = None,
    against: Cost | None = None,
    prune: bool | None = None,
    prune_after: int | None = None,
    search_seed: int | None = None,
    out: str | Path = ".",
    name: str | None = None,
    quiet: bool = False,
    **options: Any,
) -> Tuning:
    """Searches each variant's settings on validation data, retrains the winners on fresh seeds, and writes the report.

    Each variant gets `trials` trials (30), or `time` such as "2h", or whichever ends first. `space` is a map or a YAML
    file; by default each model has its own. `against` adds "throughput" or "memory" as a second objective. The other
    arguments, `jobs` and `device` among them, are those of `run`. The same call goes on where a stopped one left off.
    """
    from graphgauge.report.tuning_tables import searches_in, trials_table

    search = {"trials": trials, "time": time, "space": space, "against": against, "seed": search_seed}
    changes = {"task": task, "model": model, "vary": vary, "set": set, "seeds": seeds, "margin": margin}
    default_name, grid = compose_tuning(study, search | {"prune": prune, "prune_after": prune_after}, **changes)
    out = Path(out).expanduser()
    folder, chosen = results_folder(out, name or default_name), Options.of(**options)
    if chosen.shard or chosen.only:
        raise InputError("`tune` retrains every winner. For `shard` or `only`, give a study with `tune:` to `run`.")
    _, report = run_grid(grid, folder, out, chosen, Console(stderr=True, quiet=quiet))
    assert report is not None, "no run is left to another command"
    found = {(done.search.task, done.search.variant): done for done in searches_in(folder)}
    return Tuning(
        trials=trials_table([*found.values()]),
        runs=report.runs,
        summary=report.summary,
        best_yaml=best_path(folder),
        winners={key: done.winner.settings for key, done in found.items() if done.winner},
        studies={key: done.journal.study for key, done in found.items()},
    )
