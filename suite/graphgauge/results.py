"""The folder that holds a study's records."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from graphgauge.files import write_text
from graphgauge.records import DamagedFile, Index, Label, Record, read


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

    def write_record(self, record: Record) -> None:
        write_text(self.record_path(record.run_id), record.model_dump_json() + "\n")

    def tidy_up(self, record: Record) -> None:
        """Removes an empty log, and the checkpoint unless a retry could go on from it."""
        if record.outcome.status in ("ok", "diverged"):
            self.checkpoint_path(record.run_id).unlink(missing_ok=True)
        log = self.log_path(record.run_id)
        if log.exists() and not log.stat().st_size:
            log.unlink(missing_ok=True)

    def write_grid(self, description: str, threads: int, seeds: Sequence[int], labels: list[Label]) -> None:
        name = self.folder.name
        self.write_index(Index(study=name, description=description, threads=threads, seeds=list(seeds), labels=labels))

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
        records = [read(path, Record) for path in sorted((self.folder / "records").glob("*.json"))]
        index = self.index()
        labels = index.labels if index else _newest_labels(records)
        place = {label.version_id: position for position, label in enumerate(labels)}
        shown = [record for record in records if record.label.version_id in place]
        shown.sort(key=lambda record: (place[record.label.version_id], record.seed))
        return [record.model_copy(update={"label": labels[place[record.label.version_id]]}) for record in shown]


def _newest_labels(records: list[Record]) -> list[Label]:
    by_age = sorted(records, key=lambda record: record.finished)
    newest = {(record.label.task, record.label.variant, record.label.point): record.label for record in by_age}
    return sorted(newest.values(), key=lambda label: (label.task, not label.is_base, label.variant))
