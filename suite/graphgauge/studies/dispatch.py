"""Taking each due run through a worker to its record, while other commands may do the same in the same folder."""

import dataclasses
import os
import socket
import time
from collections import deque
from dataclasses import dataclass

from graphgauge import locks
from graphgauge.errors import StorageError, WorkerError
from graphgauge.records import Record
from graphgauge.results import Results
from graphgauge.studies import estimates
from graphgauge.studies.admission import Admission, Need, Seat
from graphgauge.studies.plan import Rehearsal, Run
from graphgauge.studies.preparation import Preparation, outcome_of
from graphgauge.studies.progress import StudyProgress, result_of
from graphgauge.studies.workers import Advance, Ending, Job

_LOOK_EVERY_S = 0.5  # for memory that has come free, and for runs that another command has ended or dropped
_NOTE_EVERY_S = 5.0


@dataclass(frozen=True)
class Due:
    run: Run
    earlier: str | None  # when its present record was written. Any other record is another command's new work

    def new_record(self, results: Results) -> Record | None:
        record = results.record(self.run.id)
        return record if record and record.finished != self.earlier else None


class _Edited(WorkerError):
    pass


def whereabouts() -> str:
    return f"{socket.gethostname()}, process {os.getpid()}"


class Dispatch:
    def __init__(
        self,
        due: list[Due],
        rehearsals: dict[str, Rehearsal | Ending],
        results: Results,
        preparation: Preparation,
        at_once: int,
    ) -> None:
        """`rehearsals` is by version id."""
        self.due, self.results, self.preparation, self.workers = due, results, preparation, preparation.workers
        versions = [entry.run.version for entry in due]
        groups = [version.label.version_id for version in versions]
        self.rehearsals = [rehearsals[group] for group in groups]
        needs = {
            group: Need(group, estimates.host_mb(version.variant.config, version.dataset.info, version.device))
            for group, version in dict(zip(groups, versions, strict=True)).items()
        }
        self.needs = [needs[group] for group in groups]
        self.admission = Admission(preparation.devices, at_once)
        self.progress = StudyProgress(preparation.console, [entry.run.title for entry in due], groups, at_once)
        self.waiting = deque(range(len(due)))
        self.claims: dict[int, locks.Lock] = {}  # held from before a run starts until its record is on disk
        self.noted: dict[int, float] = {}
        self.unsaved: dict[int, Record] = {}

    def run(self) -> None:
        try:
            with self.progress:
                while self.waiting or self.claims:
                    self._turn()
        finally:
            for claim in self.claims.values():
                claim.release()

    def _turn(self) -> None:
        try:
            self._save()
            self._start_more()
        except (StorageError, _Edited) as error:
            # What is running goes on, and the fault may be mended before it ends.
            if not self.admission.seats:
                raise type(error)(
                    f"{error} The runs recorded so far are safe. Once that is mended, the same command goes on."
                ) from error
            self.preparation.say_once(f"{error} No run starts until that is mended.")
        if not self.admission.seats:
            if self.waiting and not self.unsaved:
                self.preparation.say_once("Waiting for runs that another command is doing.")
                time.sleep(_LOOK_EVERY_S)
            return
        match self.workers.receive(_LOOK_EVERY_S):
            case number, Advance() as advance:
                self._advance(number, advance)
            case number, Ending() as ending:
                self._end(number, ending, self.admission.leave(number))

    def _start_more(self) -> None:
        for _ in range(len(self.waiting)):
            number = self.waiting[0]
            if not self.admission.admits(self.needs[number]):
                if self.admission.was_short_of_memory:
                    self.preparation.say_once("Memory is short, so fewer runs go at a time.")
                return
            if (version := self.due[number].run.version).is_edited():
                parts = ", ".join(version.variant.config.model.plugins())
                raise _Edited(f"The code of {parts} has changed since the study started.")
            if (claim := locks.try_lock(self.results.lock_path(self.due[number].run.id))) is None:
                self.waiting.rotate(-1)
                continue
            self.claims[self.waiting.popleft()] = claim
            if record := self.due[number].new_record(self.results):
                self._close(number, f"{result_of(record)}, by another command")
            elif isinstance(rehearsal := self.rehearsals[number], Ending):
                self._end(number, rehearsal, Seat(self.needs[number], self.admission.devices[0]))
            else:
                claim.note(whereabouts())
                self._start(number, rehearsal)

    def _start(self, number: int, rehearsal: Rehearsal) -> None:
        run, results = self.due[number].run, self.results
        device = self.admission.enter(number, self.needs[number])
        model = results.model_path(run.id) if self.preparation.options.keep_models else None
        arguments = rehearsal.config, run.version.dataset, run.seed, device, results.checkpoint_path(run.id), model
        job = Job("train", arguments, run.version.threads, results.log_path(run.id), reports_progress=True)
        self.workers.start(number, job)
        self.progress.advance(number, 0.0)

    def _advance(self, number: int, advance: Advance) -> None:
        self.admission.note(number, advance)
        self.progress.advance(number, advance.done)
        if time.monotonic() - self.noted.get(number, 0.0) > _NOTE_EVERY_S:
            self.noted[number] = time.monotonic()
            self.claims[number].note(f"{advance.done:.0%}, {self.admission.seats[number].device} of {whereabouts()}")

    def _end(self, number: int, ending: Ending, seat: Seat) -> None:
        run, rehearsal = self.due[number].run, self.rehearsals[number]
        if ending.how == "oom" and seat.company > 1:
            self.preparation.say(f"{run.title} ran out of memory beside other runs. It gets another try, alone.")
            self.needs[number] = dataclasses.replace(seat.need, is_alone=True)
            self.claims.pop(number).release()
            self.progress.put_back(number)
            self.waiting.append(number)
            return
        outcome = outcome_of(ending)
        if outcome.status != "ok" and (kept := self.results.record(run.id)) and kept.outcome.status == "ok":
            self._close(number, f"its score stands, but no model is kept: {outcome.error}")
            return
        preprocess_s = rehearsal.preprocess_s if isinstance(rehearsal, Rehearsal) else None
        environment = self.preparation.environments[seat.device]
        self.unsaved[number] = run.record(self.results.folder.name, outcome, seat.company, preprocess_s, environment)

    def _save(self) -> None:
        for number, record in list(self.unsaved.items()):
            self.results.write_record(record)
            self.results.tidy_up(record)
            del self.unsaved[number]
            self._close(number, result_of(record))

    def _close(self, number: int, result: str) -> None:
        self.claims.pop(number).release()
        self.progress.finish(number, result)
