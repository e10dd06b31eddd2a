"""The regression gate."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from rich.console import Console

from graphgauge.api.composing import by_name
from graphgauge.config.base import as_list
from graphgauge.errors import InputError, WorkerError
from graphgauge.files import data_folder, require_writable
from graphgauge.records import Record, read
from graphgauge.results import Results

if TYPE_CHECKING:
    from graphgauge.analysis.regression import Comparison

DEFAULT_STUDY = "ci"
MOST_ROUNDS = 60
_PLOT_FORMATS = (".png", ".pdf", ".svg")


def _stored(folder: str | Path) -> tuple[str, list[Record]]:
    """How to call a results folder, and its records."""
    from graphgauge.report.formats import listed

    if not (records := Results(Path(folder).expanduser()).current()):
        raise InputError(f"{folder} holds no runs. Give a folder such as results/NAME, or --git and a revision.")
    commits = [*dict.fromkeys(r.environment["commit"] for r in records if "commit" in r.environment)]
    return f"{folder} at {listed(commits, 3)}" if commits else str(folder), records


def _records_below(folder: str | Path) -> list[Record]:
    """Superseded ones too."""
    if not (paths := sorted(Path(folder).expanduser().glob("**/records/*.json"))):
        raise InputError(f"There are no records below {folder}, to draw a history from.")
    return [read(path, Record) for path in paths]


def _write(path: str | Path | None, content: str | bytes) -> None:
    """In place, since it may be a pipe, or a file that a CI system has opened."""
    if path is not None:
        file = Path(path).expanduser()
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content if isinstance(content, bytes) else content.encode(errors="replace"))


def _check_files(files: Mapping[str, str | Path | None], has_history: bool) -> None:
    """Before the measurements, which a bad name would waste."""
    for name, path in ((name, Path(path).expanduser()) for name, path in files.items() if path is not None):
        if path.is_dir():
            raise InputError(f"--{name} takes a file, but {path} is a folder.")
        if not path.exists():
            require_writable(path.parent)
    if (plot := files["plot"]) is None and has_history:
        raise InputError("--history is for the plot, so it needs --plot FILE.")
    if plot is not None and Path(plot).suffix.lower() not in _PLOT_FORMATS:
        raise InputError(f"The name of the plot, {plot}, must end in one of {', '.join(_PLOT_FORMATS)}.")


def compare(
    old: str | Path,
    new: str | Path | None = None,
    *,
    on: str | Sequence[str] | None = None,
    thresholds: Mapping[str, float | str] | None = None,
    markdown: str | Path | None = None,
    junit: str | Path | None = None,
    plot: str | Path | None = None,
    history: str | Path | Sequence[str | Path] | None = None,
    git: bool = False,
    study: str | Path | None = None,
    task: Any = None,
    model: Any = None,
    vary: Mapping[str, Sequence[Any]] | None = None,
    set: Mapping[str, Any] | None = None,
    seeds: int | Sequence[int] | None = None,
    rounds: int | None = None,
    out: str | Path | None = None,
    data: str | Path | None = None,
    jobs: int | None = None,
    threads: int | None = None,
    device: str | None = None,
    quiet: bool = False,
) -> "Comparison":
    """Tests `new` against `old` for a loss in score, throughput or peak memory, and for runs that fail or are missing.

    They are results folders. With `git` they are revisions of the working directory's repository, and the arguments
    after it say what to measure, as for `run`; `new` is then the working tree by default. The result is true if there
    is no regression, and holds its `checks` and `notes`. Sides that cannot be compared raise `InputError`.
    """
    from graphgauge.analysis.changes import thresholds_of
    from graphgauge.analysis.regression import compare_records
    from graphgauge.report import gate

    _check_files({"markdown": markdown, "junit": junit, "plot": plot}, bool(history))
    grid = {"study": study, "task": task, "model": model, "vary": vary or None, "set": set or None, "seeds": seeds}
    options = {"jobs": jobs, "threads": threads, "device": device}
    try:
        gated = thresholds_of(as_list(on), thresholds or {})
        folders = [*(as_list(history) or []), *([] if git or plot is None else filter(None, [old, new]))]
        if git:
            from graphgauge.api.comparing_revisions import compare_revisions

            earlier = [record for folder in folders for record in _records_below(folder)]
            comparison, records = compare_revisions(
                str(old),
                None if new is None else str(new),
                by_name(grid | {"study": study or (DEFAULT_STUDY if task is None else None)}),
                options | {"device": device or "cpu", "data": str(data_folder(data))},
                gated,
                MOST_ROUNDS if rounds is None else rounds,
                None if out is None else Path(out).expanduser(),
                Console(stderr=True, quiet=quiet),
            )
        else:
            for name, value in (grid | options | {"rounds": rounds, "out": out, "data": data}).items():
                if value is not None:
                    raise InputError(f"--{name} is for measuring revisions, so it needs --git.")
            if new is None:
                raise InputError("Give two results folders, or --git and one or two revisions.")
            (old_name, before), (new_name, after) = _stored(old), _stored(new)
            comparison, records = compare_records(before, after, gated, (old_name, new_name)), []
            earlier = [record for folder in folders for record in _records_below(folder)]
    except (InputError, WorkerError) as error:  # an earlier verdict must not stay behind in the files
        _write(markdown, gate.refusal_markdown(str(error)))
        _write(junit, gate.refusal_junit(str(error)))
        raise
    _write(markdown, gate.markdown(comparison))
    _write(junit, gate.junit(comparison))
    if plot is not None:
        from graphgauge.analysis.history import history_of
        from graphgauge.report.history import history_plot

        _write(plot, history_plot(history_of(earlier + records), list(gated), Path(plot).suffix[1:].lower()))
    return comparison
