"""From the caller's arguments to a study's grid, and its folder."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from graphgauge import plugins, registry
from graphgauge.config.base import as_list
from graphgauge.config.sweep import Sweep
from graphgauge.errors import InputError
from graphgauge.registry import Study, Tune, short_name
from graphgauge.studies.grid import DEFAULT_MODEL, MODEL_KEY, Grid, expand
from graphgauge.studies.sweep import Curves
from graphgauge.studies.tuning.space import search_spaces
from graphgauge.yaml_files import parse_yaml

TUNED_SEEDS = 5  # on which a winner is retrained, unless a study or the caller says otherwise


def by_name(value: Any) -> Any:
    """Paths as text and classes as import paths, at any depth: a study holds only what a YAML file could."""
    if isinstance(value, Mapping):
        return {key: by_name(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [by_name(item) for item in value]
    if callable(value) and hasattr(value, "__qualname__"):
        return plugins.import_path_of(value)
    return str(value) if isinstance(value, Path) else value


def dotted_settings(given: Mapping[str, Any] | None) -> dict[str, Any]:
    """As a study's `set` would hold them."""
    return Study.parse({"set": by_name(given or {})}).set


def _task_references(task: Any) -> Any:
    """Data in memory becomes a file, since runs happen in other processes."""
    if task is None or isinstance(task, str | Path):
        return task
    # A list of PyG's graphs is one task; any other list is several.
    if isinstance(task, list | tuple) and not any(hasattr(item, "node_stores") for item in task):
        return [_task_references(item) for item in task]
    from graphgauge.data.own.objects import as_file

    return as_file(task)


def _changed_study(
    study: str | Path | None = None,
    *,
    task: Any = None,
    model: Any = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    set: Mapping[str, Any] | None = None,
    seeds: int | Sequence[int] | None = None,
    margin: Any = None,
) -> tuple[str, Study]:
    """A study with these changes, and the name that it gets by default."""
    base = Study() if study is None else registry.study(str(study))
    models = by_name(as_list(model) or [])
    if models and base.variants and all(MODEL_KEY in own for own in base.variants.values()):
        raise InputError(f"Each variant of {study} names its own model, so --model would change nothing.")
    varies_models = len(models) > 1 or (models and MODEL_KEY in base.vary)
    given = {"tasks": _task_references(task), "seeds": seeds, "set": set, "vary": vary, "margin": margin}
    changes = Study.parse(by_name({key: value for key, value in given.items() if value is not None}))
    tasks = changes.tasks or base.tasks
    names = [short_name(reference) for reference in tasks]

    def of_kept_tasks(by_task: Any) -> Any:
        if not isinstance(by_task, dict) or not changes.tasks:
            return by_task
        return {name: value for name, value in by_task.items() if name in names}

    composed = base.model_copy(
        update={
            "tasks": tasks,
            "model": models[0] if len(models) == 1 else base.model,
            "seeds": base.seeds if seeds is None else changes.seeds,
            "set": base.set | changes.set,
            "vary": base.vary | ({MODEL_KEY: models} if varies_models else {}) | changes.vary,
            # What the caller sets wins over the study's settings for one task too.
            "per_task": {
                name: {key: value for key, value in settings.items() if key not in changes.set}
                for name, settings in of_kept_tasks(base.per_task).items()
            },
            "tuned": tuple(entry for entry in base.tuned if entry.task in names or not changes.tasks),
            "margin": changes.margin or of_kept_tasks(base.margin),
        }
    )
    varied = [key.rpartition(".")[2] for key in changes.vary]
    words = [short_name(str(study))] if study else [*names, *map(short_name, models or [DEFAULT_MODEL]), *varied]
    return re.sub(r"[^\w.+-]+", "-", "-".join(words))[:100], composed


def compose(study: str | Path | None = None, **changes: Any) -> tuple[str, Grid]:
    name, composed = _changed_study(study, **changes)
    return name, _grid(study, composed)


def _grid(study: str | Path | None, composed: Study) -> Grid:
    if composed.sweep is not None:
        raise InputError(f"{study} is a scaling study. Run it with `graphgauge scale {study}`.")
    grid = expand(composed)
    if composed.tune is not None:
        search_spaces(grid)  # for its checks
    return grid


def compose_tuning(study: str | Path | None, tune: Mapping[str, Any], **changes: Any) -> tuple[str, Grid]:
    """`tune` has keys of a study's `tune` section, where `space` may also be a file."""
    if study is None and changes.get("seeds") is None:
        changes["seeds"] = TUNED_SEEDS
    name, composed = _changed_study(study, **changes)
    given = {key: value for key, value in tune.items() if value is not None}
    if isinstance(file := given.get("space"), str | Path):
        given["space"] = parse_yaml(Path(file).expanduser())
    if "space" in given and not given["space"]:
        raise InputError(f"The search space {file} is empty.")
    merged = Tune.parse(dict(composed.tune or Tune()) | by_name(given))
    is_named = study is not None and composed.tune is not None  # as `run` names it
    return name if is_named else f"tune-{name}", _grid(study, composed.model_copy(update={"tune": merged}))


def compose_sweep(study: str | Path | None, sweep: Mapping[str, Any], **changes: Any) -> tuple[str, Curves]:
    name, composed = _changed_study(study, **changes)
    if study is not None and composed.sweep is None:
        raise InputError(f"{study} has no `sweep`, so it is no scaling study. Run it with `graphgauge run {study}`.")
    if composed.tune is not None:
        raise InputError(f"{study} has a `tune` section, but a scaling study trains to no score that could be tuned.")
    given = Sweep.parse(by_name({key: value for key, value in sweep.items() if value is not None}))
    merged = (composed.sweep or Sweep()).model_copy(update=given.model_dump(exclude_unset=True))
    return name if study else f"scale-{name}", Curves.of(composed, merged)


def results_folder(out: Path, name: str) -> Path:
    if name in ("", ".", "..") or Path(name).name != name:
        raise InputError(f"The name '{name}' cannot be a folder's name.")
    return out / "results" / name
