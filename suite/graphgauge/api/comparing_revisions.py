"""`compare --git`: check two revisions out, train each once, and then time them in turns."""

import dataclasses
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from rich.console import Console

from graphgauge.analysis.changes import Thresholds, is_settled
from graphgauge.analysis.regression import Comparison, changed_data, compare_records, confidence_for, matches_of
from graphgauge.errors import InputError, WorkerError
from graphgauge.files import require_writable
from graphgauge.records import Record
from graphgauge.results import Results
from graphgauge.studies.alternation import LEAST_ROUNDS, Revision, Rounds, alternate
from graphgauge.studies.checkouts import Checkout, Repository
from graphgauge.studies.progress import say

_T = TypeVar("_T")


def _portable(value: Any, root: Path) -> Any:
    """A path that means the same in a checkout: relative if it is in the repository, and otherwise absolute."""
    if isinstance(value, Mapping):
        return {key: _portable(item, root) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item, root) for item in value]
    if not isinstance(value, str) or os.sep not in value:
        return value
    place, colon, name = value.rpartition(":") if ".py:" in value else (value, "", "")
    if not os.path.exists(path := Path(place).expanduser()):  # noqa: PTH110  (Path.exists raises on long text)
        return value
    path = path.parent.resolve() / path.name
    return (f"./{os.path.relpath(path)}" if path.is_relative_to(root) else str(path)) + colon + name


@contextmanager
def _blamed_on(name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, WorkerError) as error:
        raise InputError(f"{name} cannot run the study. {error}") from None


def _foreign_code(checkout: Checkout, facts: dict[str, Any]) -> Iterator[str]:
    """Notes on parts that no revision supplies. One that comes from the working tree would hide every change."""
    for name, file in facts["parts"].items():
        if checkout.moved(file):
            raise InputError(
                f"'{name}' leads into the working tree, not into each revision. Name it by a relative path."
            )
        if not Path(file).is_relative_to(checkout.root):
            yield f"{name} is not in the repository, so both revisions ran {file}."


@dataclass
class _Contest:
    old: Revision
    new: Revision
    names: tuple[str, str]
    thresholds: Thresholds
    console: Console
    notes: list[str] = dataclasses.field(default_factory=list)

    def prepare(self, study: dict[str, Any], options: dict[str, Any]) -> bool:
        """Whether the new revision can run the study. It is a regression if not, so that is no reason to stop."""
        say(self.console, "Preparing both revisions.")
        for revision in (self.old, self.new):
            revision.send("prepare", study=study, options=options, commit=revision.checkout.commit)
        with _blamed_on("The old revision"):
            old = self.old.answer()
        self.notes += _foreign_code(self.old.checkout, old)
        new = self._of_new(self.new.answer)
        if new is None:
            return False
        self.notes += _foreign_code(self.new.checkout, new)
        for (task, variant), data in old["data"].items():
            if new["data"].get((task, variant), data) != data:
                raise changed_data(task)
        return True

    def _of_new(self, step: Callable[[], _T]) -> _T | None:
        try:
            with _blamed_on("The new revision"):
                return step()
        except InputError as error:
            self.notes.append(str(error))
            return None

    def _train(self, revision: Revision, name: str) -> list[Record]:
        say(self.console, f"Training {name}.")
        results = Results(revision.results)
        revision.ask("train", folder=str(results.folder), quiet=self.console.quiet)
        return results.current()

    def train(self, new_is_ready: bool) -> tuple[list[Record], list[Record]]:
        with _blamed_on("The old revision"):
            old = self._train(self.old, self.names[0])
        return old, (new_is_ready and self._of_new(lambda: self._train(self.new, self.names[1]))) or []

    def rounds(self, old: list[Record], new: list[Record], most: int) -> dict[tuple[str, str], Rounds]:
        matches = matches_of(old, new)
        threshold, confidence = self.thresholds["throughput"], confidence_for(matches)
        measured = {}
        for found in (found for found in matches if found.pairs):
            rounds = measured[found.task, found.variant] = alternate(
                self.old, self.new, found.pairs, lambda r: is_settled(r.old, r.new, threshold, confidence), most
            )
            say(self.console, f"Timed {found.task} / {found.variant} in {len(rounds.old)} rounds.")
        return measured

    def keep(self, out: Path) -> None:
        for side, revision in (("old", self.old), ("new", self.new)):
            if revision.results.is_dir():
                kept = out / "results" / f"{revision.checkout.name}-{side}"
                shutil.copytree(revision.results, kept, dirs_exist_ok=True)


def compare_revisions(
    old: str,
    new: str | None,
    study: dict[str, Any],
    options: dict[str, Any],
    thresholds: Thresholds,
    most_rounds: int,
    out: Path | None,
    console: Console,
) -> tuple[Comparison, list[Record]]:
    """The comparison, and the records of both sides. `new` is None for the working tree."""
    if most_rounds < LEAST_ROUNDS:
        raise InputError(f"--rounds must be at least {LEAST_ROUNDS}, not {most_rounds}.")
    repository = Repository.around(Path.cwd())
    commits = {"old": repository.commit(old), "new": None if new is None else repository.commit(new)}
    if out is not None:
        require_writable(out / "results")
    with ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="graphgauge-", ignore_cleanup_errors=True))
        before, after = (
            stack.enter_context(Revision(repository.check_out(commit, Path(scratch, side).resolve())))
            for side, commit in commits.items()
        )
        names = f"{old} at {before.checkout.name}", f"{new or 'the working tree'} at {after.checkout.name}"
        contest = _Contest(before, after, names, thresholds, console)
        records = contest.train(contest.prepare(_portable(study, repository.root), options))
        if out is not None:
            contest.keep(out)
        rounds = contest.rounds(*records, most_rounds) if "throughput" in thresholds else None
    comparison = compare_records(*records, thresholds, names, rounds)
    if {record.run_id for record in records[0]} == {record.run_id for record in records[1]}:
        contest.notes.append("The revisions do not differ in the settings, or in the code that run ids cover.")
    notes = list(dict.fromkeys(contest.notes + comparison.notes))
    return dataclasses.replace(comparison, notes=notes), records[0] + records[1]
