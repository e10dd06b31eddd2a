"""From the caller's arguments to a study's grid, and its folder."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from graphgauge import plugins, registry
from graphgauge.config.base import as_list
from graphgauge.config.sweep import Sweep
from graphgauge.errors import InputError
from graphgauge.registry import Study, short_name
from graphgauge.studies.grid import DEFAULT_MODEL, MODEL_KEY, Grid, expand
from graphgauge.studies.sweep import Curves


def by_name(value: Any) -> Any:
    """Paths as text and classes as import paths, at any depth: a study holds only what a YAML file could."""
    if isinstance(value, Mapping):
        return {key: by_name(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [by_name(item) for item in value]
    if callable(value) and hasattr(value, "__qualname__"):
        return plugins.import_path_of(value)
    return str(value) if isinstance(value, Path) else value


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
            "vary": base.vary | ({MODEL_KEY: models} if len(models) > 1 else {}) | changes.vary,
            # What the caller sets wins over the study's settings for one task too.
            "per_task": {
                name: {key: value for key, value in settings.items() if key not in changes.set}
                for name, settings in of_kept_tasks(base.per_task).items()
            },
            "margin": changes.margin or of_kept_tasks(base.margin),
        }
    )
    varied = [key.rpartition(".")[2] for key in changes.vary]
    words = [short_name(str(study))] if study else [*names, *map(short_name, models or [DEFAULT_MODEL]), *varied]
    return re.sub(r"[^\w.+-]+", "-", "-".join(words))[:100], composed


def compose(study: str | Path | None = None, **changes: Any) -> tuple[str, Grid]:
    name, composed = _changed_study(study, **changes)
    if composed.sweep is not None:
        raise InputError(f"{study} is a scaling study. Run it with `graphgauge scale {study}`.")
    return name, expand(composed)


def compose_sweep(study: str | Path | None, sweep: Mapping[str, Any], **changes: Any) -> tuple[str, Curves]:
    name, composed = _changed_study(study, **changes)
    if study is not None and composed.sweep is None:
        raise InputError(f"{study} has no `sweep`, so it is no scaling study. Run it with `graphgauge run {study}`.")
    given = Sweep.parse(by_name({key: value for key, value in sweep.items() if value is not None}))
    merged = (composed.sweep or Sweep()).model_copy(update=given.model_dump(exclude_unset=True))
    return name if study else f"scale-{name}", Curves.of(composed, merged)


def results_folder(out: Path, name: str) -> Path:
    if name in ("", ".", "..") or Path(name).name != name:
        raise InputError(f"The name '{name}' cannot be a folder's name.")
    return out / "results" / name
