"""`graphgauge tune`"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from graphgauge.api.composing import compose_tuning
from graphgauge.cli import options
from graphgauge.cli.run import run_and_print


@options.running(
    "data", "jobs", "threads", "device", "per_gpu", "retry_failed", "keep_models", "slurm", "ignore_estimates"
)
def command(
    study: options.Study = None,
    task: options.Task = None,
    model: options.Model = None,
    vary: options.Vary = None,
    settings: options.Set = None,
    trials: Annotated[int | None, Option(help="Trials for each variant (30, unless --time is given).")] = None,
    time: Annotated[str | None, Option(metavar="45m|2h|1d", help="For each variant; no trial starts later.")] = None,
    space: Annotated[Path | None, Option(metavar="FILE", help="A search space. By default the model's.")] = None,
    against: Annotated[str | None, Option(metavar="throughput|memory", help="A second objective.")] = None,
    prune: Annotated[bool | None, Option("--prune/--no-prune", help="Stop trials that lag behind.")] = None,
    prune_after: Annotated[int | None, Option(metavar="EPOCHS", help="By default a quarter of the run.")] = None,
    search_seed: Annotated[int | None, Option(help="Seeds the sampler and the trials (0).")] = None,
    seeds: Annotated[str | None, Option(metavar="N|A,B", help="How many seeds retrain a winner (5), or which.")] = None,
    margin: options.Margin = None,
    out: options.Out = Path(),
    name: options.Name = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Print the search spaces and stop.")] = False,
    **running: Any,
) -> None:
    """Search settings on validation data, then retrain the winner on fresh seeds and report its test score."""
    search = {"trials": trials, "time": time, "space": space, "against": against}
    default_name, grid = compose_tuning(
        study,
        search | {"prune": prune, "prune_after": prune_after, "seed": search_seed},
        task=options.names(task),
        **options.design(model, vary, settings),
        seeds=options.seeds(seeds),
        margin=options.margins(margin),
    )
    run_and_print(grid, out, name or default_name, running, dry_run)
