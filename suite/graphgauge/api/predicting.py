"""Kept models."""

import sys
import warnings
from pathlib import Path
from typing import TYPE_CHECKING

from graphgauge.errors import InputError
from graphgauge.results import Results
from graphgauge.studies.options import check_device

if TYPE_CHECKING:
    from graphgauge.studies.trained import TrainedModel


def model_file(place: str | Path, run: str | None = None) -> Path:
    """A file as it is. Of a results folder's models, the named run's, or else the best on validation."""
    if not (place := Path(place).expanduser()).exists():
        raise InputError(f"{place} does not exist.")
    if not place.is_dir():
        return place
    results = Results(place)
    kept = [r for r in results.current() if r.outcome.status == "ok" and results.model_path(r.run_id).exists()]
    if run is not None:
        kept = [record for record in kept if record.run_id.startswith(run)]
    if not kept:
        raise InputError(
            f"{place} holds no kept model{f' of a run {run}' if run else ''}. Add --keep-models to the study's "
            "command, and --only RUN_ID to train just one again."
        )
    if len(kept) > 1 and (run or len({(record.label.task, record.metric) for record in kept}) > 1):
        raise InputError(f"{place} holds several models to choose from. `graphgauge status --all` shows their run ids.")
    sign = 1 if kept[0].higher_is_better else -1
    return results.model_path(max(kept, key=lambda record: sign * (record.outcome.val_score or 0.0)).run_id)


def load_model(
    place: str | Path, run: str | None = None, *, device: str = "cpu", trust_code: bool = False
) -> "TrainedModel":
    """A model that `keep_models=True` kept: from its file, or from a results folder.

    In a folder, `run` is the start of a run id; without it, the best run on validation is taken. A model with parts
    of your own imports their code, and so needs `trust_code`.
    """
    check_device(device)
    path = model_file(place, run)
    from graphgauge.studies import jobs, trained  # these import torch

    if device != "cpu":
        jobs.find_gpus(device)
    return trained.TrainedModel(path, device, trust_code)


def write_predictions(model: Path, graphs: Path, to: Path, device: str, trust_code: bool) -> int:
    """What `graphgauge predict` has a worker do. Returns the number of rows."""
    from graphgauge.report.csv_files import write_csv

    with warnings.catch_warnings(record=True) as caught:
        table = load_model(model, device=device, trust_code=trust_code).predict(graphs)
    for warning in caught:
        print(f"Warning: {warning.message}", file=sys.stderr)
    write_csv(table.reset_index(names="id", allow_duplicates=True), to)
    return len(table)
