"""Running one record again, and saying whether it came out the same."""

import re
import tempfile
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from rich.console import Console

from graphgauge import plugins
from graphgauge.api.composing import dotted_settings
from graphgauge.config import Config
from graphgauge.config.base import setting_text
from graphgauge.config.sweep import Sweep
from graphgauge.errors import InputError
from graphgauge.files import data_folder
from graphgauge.records import Record, read
from graphgauge.registry import Study
from graphgauge.results import Results
from graphgauge.studies.execute import execute
from graphgauge.studies.grid import Grid, Variant
from graphgauge.studies.options import Options
from graphgauge.studies.sweep import Curves, sweep

_SHORTEST_ID = 6
_CANNOT_CHANGE_A_SCORE = ("commit", "commit_date", "cores", "memory")
_PATIENCE_S = 3600.0  # for a scaling point that has finished before


@dataclass(frozen=True)
class Rerun:
    recorded: Record
    repeated: Record
    differences: dict[str, tuple[str, str]]  # what is not as it was: then, and now
    log: str  # what the run printed

    @property
    def same(self) -> bool:
        """Whether it ended the same way, with exactly the same scores."""
        fields = ("status", "test_score", "val_score", "train_score", "best_epoch")
        return all(getattr(self.recorded.outcome, name) == getattr(self.repeated.outcome, name) for name in fields)


def rerun(
    run: str | Path,
    *,
    results: str | Path = "results",
    set: Mapping[str, Any] | None = None,
    data: str | Path | None = None,
    threads: int | None = None,
    device: str | None = None,
    quiet: bool = False,
) -> Rerun:
    """Runs a record's config and seed again, in a scratch folder, on the record's device and thread count.

    `run` is a record's file, or a run id, which is looked for under `results`. `set` says where moved files are now.
    """
    path = _find(str(run), Path(results).expanduser())
    recorded = read(path, Record)
    settings = recorded.config | dotted_settings(set)
    config = _config(settings, path)
    label, console = recorded.label, Console(stderr=True, quiet=quiet)
    variant = Variant(
        **label.model_dump(include={"task", "model", "is_base", "recipe", "varied", "levels", "margin"}),
        preset=label.model,
        name=label.variant,
        config=config,
        user_keys=frozenset(),
    )
    grid = Grid("", (variant,), (recorded.seed,), (), Study())
    threads = recorded.threads if threads is None else threads
    options = Options(data=data_folder(data), jobs=1, threads=threads, device=device or recorded.device)
    with tempfile.TemporaryDirectory(prefix="graphgauge-rerun-") as scratch:
        folder = Results(Path(scratch) / "rerun")
        if label.point is None:
            execute(grid, folder, options, console)
        else:
            sweep(Curves(_one_point(recorded), {label.point.size: grid}), folder.folder, options, console)
        (repeated,) = folder.current()
        log = folder.log_path(repeated.run_id)
        printed = log.read_text(errors="replace") if log.exists() else ""
    return Rerun(recorded, repeated, dict(_differences(recorded, repeated, settings)), printed)


def _find(run: str, results: Path) -> Path:
    if not re.fullmatch(rf"[0-9a-f]{{{_SHORTEST_ID},64}}", name := run.strip().lower()):
        if (path := Path(run).expanduser()).is_file():
            return path.resolve()
        raise InputError(f"'{run}' is neither a record's file nor a run id. The ids are in runs.csv and in the report.")
    found = sorted(results.glob(f"**/records/{name}*.json"))
    if not found:
        raise InputError(f"No run {name} is under {results.absolute()}. Name its folder with --results.")
    if len(ids := sorted({path.stem for path in found})) > 1:
        raise InputError(f"Several runs' ids start with {name}: {', '.join(ids)}.")
    return found[0].resolve()


def _config(settings: dict[str, Any], record_path: Path) -> Config:
    for key in ("data.path", "data.edges"):
        if settings.get(key) and not Path(settings[key]).expanduser().exists():
            raise InputError(f"The run's data, {settings[key]}, is gone. Say where it is now with --set {key}=PATH.")
    # A user's part is named from where the study was started, which is most often the folder above `results`.
    home = next((parent.parent for parent in record_path.parents if parent.name == "results"), Path())
    moved = {name: _located(name, home) for name in Config.from_settings(settings).model.plugins()}

    def relocated(value: Any) -> Any:
        if isinstance(value, list):
            return [relocated(item) for item in value]
        return moved.get(value, value) if isinstance(value, str) else value

    return Config.from_settings({key: relocated(value) for key, value in settings.items()})


def _located(import_path: str, home: Path) -> str:
    try:
        plugins.source_file(import_path)
    except InputError as error:
        place, _, name = import_path.rpartition(":")
        if (file := home / (place if place.endswith(".py") else f"{place}.py")).is_file():
            return f"{file}:{name}"
        raise InputError(f"{error} Rerun it from the study's folder, or point to the part with --set.") from None
    return import_path


def _one_point(record: Record) -> Sweep:
    """Under the limits that stopped it, if any did."""
    point, details = record.label.point, record.outcome.details
    assert point is not None
    limits = {"memory_limit": details.get("memory_limit_mb"), "time_limit": details.get("time_limit_s", _PATIENCE_S)}
    return Sweep(axis=point.axis, sizes=(point.size,), modes=(point.mode,)).model_copy(update=limits)


def _differences(then: Record, now: Record, settings: dict[str, Any]) -> Iterator[tuple[str, tuple[str, str]]]:
    def facts(record: Record, config: dict[str, Any]) -> dict[str, Any]:
        machine = {name: text for name, text in record.environment.items() if name not in _CANNOT_CHANGE_A_SCORE}
        hashes = {"code": record.code_hash, "data": record.data_hash}
        return hashes | {"threads": record.threads, "device": record.device} | machine | config

    # A setting that is newer than the record has its default, and is a matter of code.
    before, after = facts(then, then.config), facts(now, settings)
    for name in after:
        if (name in before or name in settings) and before.get(name) != after[name]:
            yield name, (setting_text(before.get(name)), setting_text(after[name]))
