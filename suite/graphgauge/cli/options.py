"""Options that several commands share, and how their text is read."""

import inspect
import os
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from graphgauge.errors import InputError
from graphgauge.yaml_files import parse_yaml

Study = Annotated[str | None, Argument(help="A shipped study's name, or a YAML file.")]
Task = Annotated[list[str] | None, Option(help="Task names or files.")]
Model = Annotated[list[str] | None, Option(help="Model names, files or import paths.")]
Set = Annotated[list[str] | None, Option("--set", metavar="KEY=VALUE", help="A setting for every variant.")]
Vary = Annotated[
    list[str] | None,
    Option(metavar="KEY=A,B", help="A variant for each value; given twice, every combination."),
]
Margin = Annotated[
    list[str] | None,
    Option(metavar="X|TASK=X", help="The largest change in score, in the metric's units, that is no change."),
]
Out = Annotated[Path, Option(metavar="DIR", help="Writes DIR/results/NAME and DIR/reports/NAME.")]
Name = Annotated[str | None, Option(help="The folders' name. By default the study's.")]
Data = Annotated[Path | None, Option(metavar="DIR", help="Raw datasets. By default $GRAPHGAUGE_DATA.")]
DryRun = Annotated[bool, Option("--dry-run", help="Print the grid and stop.")]
Jobs = Annotated[int | None, Option(help="The most runs at a time. By default enough to fill the cores or the GPUs.")]
Threads = Annotated[int | None, Option(help="Threads for each run.")]
Device = Annotated[str, Option(help="cpu, cuda (every visible GPU) or cuda:N.")]
PerGpu = Annotated[int | None, Option(help="Runs at a time on each GPU (1).")]
RetryFailed = Annotated[bool, Option("--retry-failed", help="Also redo the runs that failed.")]
Only = Annotated[
    list[str] | None,
    Option(metavar="RUN_ID|failed", help="Do just these runs, and redo them if they failed. An id's start will do."),
]
KeepModels = Annotated[bool, Option("--keep-models", help="Keep each trained model, to predict with.")]
Shard = Annotated[str | None, Option(metavar="I/N", help="Do part I of N, from 1, as one job of any scheduler.")]
Slurm = Annotated[
    str | None,
    Option(
        metavar="KEY=VALUE,...|FILE|default", help="Run as a job array: partition, gpus, memory, time, concurrency."
    ),
]
IgnoreEstimates = Annotated[bool, Option("--ignore-estimates", help="Also try what is estimated not to fit.")]

# The fields of `studies.options.Options`, with their defaults.
_RUNNING: dict[str, tuple[Any, Any]] = {
    "data": (Data, None),
    "jobs": (Jobs, None),
    "threads": (Threads, None),
    "device": (Device, "cpu"),
    "per_gpu": (PerGpu, None),
    "retry_failed": (RetryFailed, False),
    "only": (Only, None),
    "keep_models": (KeepModels, False),
    "shard": (Shard, None),
    "slurm": (Slurm, None),
    "ignore_estimates": (IgnoreEstimates, False),
}
_Command = TypeVar("_Command", bound=Callable[..., None])


def running(*chosen: str) -> Callable[[_Command], _Command]:
    """Gives a command these options, or all of them, in its `**` parameter, for `Options.of`."""

    def extend(command: _Command) -> _Command:
        signature = inspect.signature(command)
        *own, _ = signature.parameters.values()
        shared = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, annotation=annotation, default=default)
            for name, (annotation, default) in _RUNNING.items()
            if name in chosen or not chosen
        ]
        vars(command)["__signature__"] = signature.replace(parameters=[*own, *shared])
        return command

    return extend


def _assignments(texts: list[str] | None, flag: str, template: str) -> dict[str, Any]:
    parsed = {}
    for text in texts or []:
        key, _, value = (part.strip() for part in text.partition("="))
        if not key or not value:
            raise InputError(f"{flag} takes KEY=VALUE, not '{text}'.")
        if key in parsed:
            raise InputError(f"{flag} gives {key} twice.")
        try:
            parsed[key] = parse_yaml(template.format(value))
        except InputError:
            raise InputError(
                f"Cannot read the value in {flag} '{text}'. Put quotes around a name that has brackets, commas or "
                f'colons, as in {key}=["logS [mol/L]"].'
            ) from None
    return parsed


def settings(texts: list[str] | None) -> dict[str, Any]:
    return _assignments(texts, "--set", "{}")


def design(model: list[str] | None, vary: list[str] | None, fixed: list[str] | None) -> dict[str, Any]:
    """`--model`, `--vary` and `--set`, as the arguments of the Python functions."""
    return {"model": names(model), "vary": _assignments(vary, "--vary", "[{}]"), "set": settings(fixed)}


def margins(texts: list[str] | None) -> str | dict[str, str] | None:
    """One margin for all tasks, or one for each task named. The study checks the numbers."""
    parts = [text.rpartition("=") for text in texts or []]
    by_task = {task.strip(): margin for task, _, margin in parts}
    if len(by_task) < len(parts) or ("" in by_task and len(parts) > 1):
        raise InputError("Give --margin once, for all tasks, or once for each task, as --margin TASK=X.")
    return by_task.get("", by_task or None)


def names(texts: list[str] | None) -> list[str] | None:
    """From repeated options, comma-separated ones, or both. A path that exists keeps its commas."""
    # Path.exists would raise on a list that is too long for a file name.
    split = ([text] if os.path.exists(text) else text.split(",") for text in texts or [])  # noqa: PTH110
    return [name.strip() for group in split for name in group] or None


def seeds(text: str | None) -> Any:
    """`3` is a count; `0,5` and `7,` are the seeds themselves."""
    return None if text is None else parse_yaml(f"[{text}]" if "," in text else text)
