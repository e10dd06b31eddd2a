"""`graphgauge scale`"""

from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console

from graphgauge.api.composing import compose_sweep, results_folder
from graphgauge.api.running import SWEEP_OPTIONS, run_sweep
from graphgauge.cli import options
from graphgauge.cli.report import print_report
from graphgauge.cli.run import stoppable
from graphgauge.cli.tables import print_variants
from graphgauge.studies.options import Options


@options.running(*SWEEP_OPTIONS)
def command(
    study: options.Study = None,
    task: Annotated[str | None, typer.Option(help="By default one random graph of mean degree 10.")] = None,
    model: options.Model = None,
    vary: options.Vary = None,
    settings: options.Set = None,
    sizes: Annotated[str | None, typer.Option(metavar="A,B", help="The values along the axis.")] = None,
    axis: Annotated[str | None, typer.Option(metavar="KEY", help="What is swept. By default data.nodes.")] = None,
    modes: Annotated[str | None, typer.Option(metavar="A,B", help="training, inference, or by default both.")] = None,
    memory_limit: Annotated[str | None, typer.Option(metavar="8G", help="For each point.")] = None,
    time_limit: Annotated[float | None, typer.Option(metavar="SECONDS", help="For each point (120).")] = None,
    out: options.Out = Path(),
    name: options.Name = None,
    dry_run: options.DryRun = False,
    **running: Any,
) -> None:
    """Measure step time, throughput and peak memory against graph size, or against another setting."""
    default_name, curves = compose_sweep(
        study,
        {"axis": axis, "memory_limit": memory_limit, "time_limit": time_limit}
        | {key: None if text is None else options.names([text]) for key, text in (("sizes", sizes), ("modes", modes))},
        task=task,
        **options.design(model, vary, settings),
    )
    chosen, folder = Options.of(**running), results_folder(out, name or default_name)
    if dry_run:
        sweep = curves.sweep
        print_variants(curves.grids[sweep.sizes[0]], with_epochs=False)
        print(f"{' and '.join(sweep.modes)} at {sweep.axis} = {', '.join(map(str, sweep.sizes))}")
        return
    with stoppable():
        report = run_sweep(curves, folder, out, chosen, Console(stderr=True))
    print_report(report)
    # Not fitting is a finding; anything else that stops a point is a failure.
    if report.runs["status"].isin(["error", "diverged"]).any():
        raise typer.Exit(1)
