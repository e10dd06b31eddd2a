"""`graphgauge predict`"""

from pathlib import Path
from typing import Annotated

import typer

from graphgauge.api import predicting
from graphgauge.cli import options
from graphgauge.errors import InputError
from graphgauge.files import require_writable
from graphgauge.studies.machine import usable_cores
from graphgauge.studies.workers import Job, Workers


def command(
    model: Annotated[Path, typer.Argument(help="A kept model's file, or a results folder for its best on validation.")],
    graphs: Annotated[Path, typer.Argument(help="A file or folder of graphs. It needs no labels.")],
    run: Annotated[str | None, typer.Option(metavar="RUN_ID", help="Which of a results folder's models.")] = None,
    to: Annotated[Path, typer.Option(metavar="FILE.csv", help="Where the predictions go.")] = Path("predictions.csv"),
    device: options.Device = "cpu",
    trust_code: Annotated[bool, typer.Option("--trust-code", help="Import the parts of your own that it has.")] = False,
) -> None:
    """Predict on new graphs with a model that --keep-models kept."""
    path = predicting.model_file(model, run)
    if not graphs.exists():
        raise InputError(f"{graphs} does not exist.")
    require_writable(to.parent)
    if to.resolve() in (graphs.resolve(), path.resolve()):
        raise InputError(f"--to would overwrite {to}.")
    job = Job("write_predictions", (path, graphs, to, device, trust_code), usable_cores(), module=predicting.__name__)
    with Workers() as workers:
        (rows,) = workers.results([job], 1)
    print(f"{rows:,} predictions of {path}: {to}")
