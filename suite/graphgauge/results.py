"""The folder that holds a study's records."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from graphgauge import locks
from graphgauge.files import remove_partials, write_text
from graphgauge.identity import digest
from graphgauge.records import DamagedFile, Index, Label, Record, read


def run_id(version_id: str, seed: int) -> str:
    return digest(version_id, seed)


@dataclass(frozen=True)
class Results:
    """The folder `results/NAME`."""

    folder: Path

    @property
    def index_path(self) -> Path:
        return self.folder / "index.json"

    def record_path(self, run_id: str) -> Path:
        return self.folder / "records" / f"{run_id}.json"

    def checkpoint_path(self, run_id: str) -> Path:
        return self.folder / "checkpoints" / f"{run_id}.pt"

    def log_path(self, run_id: str) -> Path:
        return self.folder / "logs" / f"{run_id}.log"

    def model_path(self, run_id: str) -> Path:
        return self.folder / "models" / f"{run_id}.pt"

    def lock_path(self, run_id: str) -> Path:
        """Whoever holds this lock does the run, and alone may write its record."""
        return self.folder / "locks" / f"{run_id}.lock"

    def write_record(self, record: Record) -> None:
        write_text(self.record_path(record.run_id), record.model_dump_json() + "\n")

    def tidy_up(self, record: Record) -> None:
        """Removes an empty log, and the checkpoint unless a retry could go on from it."""
        if record.outcome.status in ("ok", "diverged"):
            self.checkpoint_path(record.run_id).unlink(missing_ok=True)
        log = self.log_path(record.run_id)
        if log.exists() and not log.stat().st_size:
            log.unlink(missing_ok=True)

    def remove_leftovers(self) -> None:
        """What killed commands left behind: halves of files, free locks, and the checkpoints of finished runs."""
        remove_partials(self.folder)
        for stale in {path.stem for files in ("locks/*.lock", "checkpoints/*.pt") for path in self.folder.glob(files)}:
            if lock := locks.try_lock(self.lock_path(stale)):
                with lock:
                    if record := self.record(stale):
                        self.tidy_up(record)

    def write_grid(self, description: str, threads: int, seeds: Sequence[int], labels: list[Label]) -> Index:
        index = Index(
            study=self.folder.name, description=description, threads=threads, seeds=list(seeds), labels=labels
        )
        with self.showing(index):
            return index

    @contextmanager
    def showing(self, index: Index) -> Iterator[None]:
        """Makes this the folder's grid, which no other command changes while the block runs."""
        with locks.lock(self.lock_path("index")):
            self.write_index(index)
            yield

    def write_index(self, index: Index) -> None:
        write_text(self.index_path, index.model_dump_json(indent=1) + "\n")

    def record(self, run_id: str) -> Record | None:
        """A run's record, or None if it has to be run (again)."""
        try:
            return read(self.record_path(run_id), Record)
        except (FileNotFoundError, DamagedFile):
            return None

    def index(self) -> Index | None:
        """None if it is missing or damaged: the records can stand without it."""
        try:
            return read(self.index_path, Index)
        except (FileNotFoundError, DamagedFile):
            return None

    def current(self) -> list[Record]:
        """One version of each task and variant, with all its seeds, in the study's order."""
        index = self.index()
        records = self._records(index)
        labels = index.labels if index else _newest_labels(records)
        place = {label.version_id: position for position, label in enumerate(labels)}
        shown = [record for record in records if record.label.version_id in place]
        shown.sort(key=lambda record: (place[record.label.version_id], record.seed))
        return [record.model_copy(update={"label": labels[place[record.label.version_id]]}) for record in shown]

    def _records(self, index: Index | None) -> list[Record]:
        """Each run once, even if its file was copied. A damaged file is an error if the grid may need it."""
        found: dict[str, Record] = {}
        for path in sorted((self.folder / "records").glob("[!.]*.json")):
            try:
                record = read(path, Record)
            except DamagedFile:
                if index is None or path.stem in {run_id(x.version_id, s) for x in index.labels for s in index.seeds}:
                    raise
                warnings.warn(f"{path} is damaged, and is left out.", stacklevel=1)
                continue
            if path.stem == record.run_id or record.run_id not in found:
                found[record.run_id] = record
        return list(found.values())


def _newest_labels(records: list[Record]) -> list[Label]:
    by_age = sorted(records, key=lambda record: record.finished)
    newest = {(record.label.task, record.label.variant, record.label.point): record.label for record in by_age}
    return sorted(newest.values(), key=lambda label: (label.task, not label.is_base, label.variant))
