"""One search's Optuna study, in a journal file that any number of processes share."""

import contextlib
import platform
import time
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import optuna
from optuna.storages import JournalStorage
from optuna.storages.journal import JournalFileBackend
from optuna.trial import FrozenTrial, TrialState

from graphgauge import locks
from graphgauge.errors import InputError
from graphgauge.records import DamagedFile, Outcome
from graphgauge.results import Results
from graphgauge.studies.tuning import sampling
from graphgauge.studies.tuning.stored import Search, Trial, seconds_spent

UNPRUNED_TRIALS = 5  # whole trials that the pruner waits for
_STATES = {"ok": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
_MEASURED = {"status", "error", "val_score", "best_epoch", "params", "graphs_per_s", "nodes_per_s", "peak_memory_mb"}


class _AppendLock:
    """In place of Optuna's lock file, which outlives a killed process and then stalls all others for 30 seconds."""

    def __init__(self, journal: Path, path: Path) -> None:
        self.journal, self.path = journal, path

    def acquire(self) -> bool:
        self.held = locks.lock(self.path)
        with self.journal.open("r+b") as stream:
            stream.seek(max(0, self.journal.stat().st_size - 1))
            if stream.read() not in (b"", b"\n"):  # a writer died in mid-line, and the next line would be lost with it
                stream.truncate(self.journal.read_bytes().rfind(b"\n") + 1)
        return True

    def release(self) -> None:
        self.held.release()


@dataclass(frozen=True)
class Claim:
    """A trial that this process runs. Others take it for dead once the lock is free."""

    trial: Trial
    lock: locks.Lock


class Journal:
    def __init__(self, search: Search, folder: Path) -> None:
        self.search, self.id = search, search.id
        self.files = Results(folder / "tuning")
        self.path = self.files.folder / f"{self.id}.journal"

    def _lock_path(self, purpose: str | int) -> Path:
        return self.files.folder / "locks" / f"{self.id}-{purpose}.lock"

    def checkpoint_path(self, trial: Trial) -> Path:
        return self.files.checkpoint_path(f"{self.id}-{trial.slot}")

    def log_path(self, trial: Trial) -> Path:
        return self.files.log_path(f"{self.id}-{trial.number}")

    def front_path(self, trial: Trial) -> Path:
        return self.files.folder / f"pareto-{self.id}-{trial.number}.yaml"

    @cached_property
    def _storage(self) -> JournalStorage:
        lock: Any = _AppendLock(self.path, self._lock_path("append"))
        try:
            return JournalStorage(JournalFileBackend(str(self.path), lock))
        except (ValueError, KeyError, TypeError, AssertionError) as error:
            raise DamagedFile(f"{self.path} is damaged. Delete it, and its search starts anew.") from error

    @cached_property
    def study(self) -> optuna.Study:
        return optuna.load_study(study_name=self.id, storage=self._storage)

    def create(self) -> None:
        with locks.lock(self._lock_path("claim")), sampling.quiet_optuna():
            if not optuna.get_all_study_names(self._storage):
                optuna.create_study(
                    study_name=self.id, storage=self._storage, directions=sampling.directions(self.search)
                )
            if "search" not in self.study.user_attrs:  # a superseded journal still says what it was
                self.study.set_user_attr("search", self.search.model_dump(mode="json"))

    def _frozen(self) -> list[FrozenTrial]:
        """Without any that were added through Optuna's own API."""
        if not self.path.exists() or not optuna.get_all_study_names(self._storage):
            return []
        return [trial for trial in self.study.get_trials(deepcopy=False) if "slot" in trial.user_attrs]

    def _view(self, frozen: FrozenTrial) -> Trial:
        facts = {name: value for name, value in frozen.user_attrs.items() if name != "outcome"}
        if frozen.state != TrialState.RUNNING:
            facts |= frozen.user_attrs.get("outcome", {"status": "interrupted"})
        elif locks.holder(self._lock_path(facts["slot"])) is None:
            facts["status"] = "interrupted"
        return Trial(number=frozen.number, **facts)

    def attempts(self) -> list[Trial]:
        """Every trial, also those that a later one took over from."""
        return [self._view(frozen) for frozen in self._frozen()]

    def trials(self) -> list[Trial]:
        """The latest trial in each slot of the budget."""
        budget = self.search.trials
        return list({t.slot: t for t in self.attempts() if budget is None or t.slot < budget}.values())

    def running_count(self) -> int:
        running = (frozen for frozen in self._frozen() if frozen.state == TrialState.RUNNING)
        return sum(self._view(frozen).status == "running" for frozen in running)

    def params(self) -> dict[int, sampling.Params]:
        """By trial number."""
        return {frozen.number: frozen.params for frozen in self._frozen()}

    def next_slot(self, retry: Collection[int] = ()) -> int | None:
        """An interrupted trial's or one in `retry` (by number), else a new one, or None if the budget is spent."""
        search, trials = self.search, self.trials()
        for trial in trials:
            if trial.status == "interrupted" or trial.number in retry:
                return trial.slot
        is_late = search.seconds is not None and seconds_spent(self.attempts()) >= search.seconds
        return None if len(trials) == search.trials or is_late or self.is_exhausted() else len(trials)

    def is_exhausted(self) -> bool:
        return bool(self._frozen()) and self.study.user_attrs.get("exhausted", False)

    def claim(self, hardware: str, retry: Collection[int] = ()) -> Claim | None:
        """Starts the next trial, unless the budget is spent."""
        with locks.lock(self._lock_path("claim")):
            for frozen in self._frozen():
                if frozen.state == TrialState.RUNNING and self._view(frozen).status == "interrupted":
                    self.study.tell(frozen.number, state=TrialState.FAIL)
            if (slot := self.next_slot(retry)) is None:
                return None
            self._require_like_timings(hardware)
            latest = {frozen.user_attrs["slot"]: frozen for frozen in self._frozen()}
            params = latest[slot].params if slot in latest else sampling.draw(self.search, [*latest.values()], slot)
            if params is None:
                self.study.set_user_attr("exhausted", True)
                return None
            with contextlib.ExitStack() as undo:
                lock = undo.enter_context(locks.lock(self._lock_path(slot)))
                claim = Claim(self._start(slot, params, hardware), lock)
                undo.pop_all()
            return claim

    def _require_like_timings(self, hardware: str) -> None:
        if self.search.against == "throughput" and (others := {t.hardware for t in self.attempts()} - {hardware}):
            raise InputError(
                f"The trials of {self.search.title} were timed on {others.pop()}, and this is {hardware}. "
                "Their throughputs cannot be compared: go on with the same hardware, or start anew with --name."
            )

    def _start(self, slot: int, params: sampling.Params, hardware: str) -> Trial:
        now = time.time()
        facts = {
            "slot": slot,
            "settings": sampling.settings_of(self.search, params),
            "is_recipe": params == sampling.recipe_params(self.search),
            "host": platform.node(),
            "hardware": hardware,
            "started": now,
            "last_seen": now,
        }
        space = sampling.distributions(self.search)
        # One line of the journal, so that a kill leaves a whole trial or none.
        self.study.add_trial(
            optuna.trial.create_trial(state=TrialState.RUNNING, params=params, distributions=space, user_attrs=facts)
        )
        return self._view(self._frozen()[-1])

    def _trial_id(self, trial: Trial) -> int:
        study_id = self._storage.get_study_id_from_name(self.id)
        return self._storage.get_trial_id_from_study_id_trial_number(study_id, trial.number)

    def report(self, trial: Trial, epoch: int, best_score: float) -> None:
        # Through the storage, since `optuna.Trial.report` refuses a study with two objectives.
        self._storage.set_trial_intermediate_value(self._trial_id(trial), epoch, best_score)
        self._storage.set_trial_user_attr(self._trial_id(trial), "last_seen", time.time())

    def should_prune(self, trial: Trial) -> bool:
        """Whether its best score so far is worse than the median of the whole trials' at the same epoch."""
        if self.search.prune_after is None:
            return False
        pruner = optuna.pruners.MedianPruner(UNPRUNED_TRIALS, n_warmup_steps=self.search.prune_after)
        return pruner.prune(self.study, self._storage.get_trial(self._trial_id(trial)))

    def finish(self, trial: Trial, outcome: Outcome) -> Trial:
        search = self.search
        measured: dict[str, Any] = outcome.model_dump(include=_MEASURED) | {"epochs": len(outcome.epochs) or None}
        values = [measured[name] for name in ("val_score", search.cost_field) if name]
        if outcome.status == "ok" and len(outcome.epochs) < search.epochs:
            measured["status"] = "pruned"
        elif outcome.status == "ok" and None in values:
            measured |= {"status": "error", "error": "One training step is too few to time.", "val_score": None}
        state = _STATES.get(measured["status"], TrialState.FAIL)
        with locks.lock(self._lock_path("claim")), sampling.quiet_optuna():
            self._storage.set_trial_user_attr(self._trial_id(trial), "outcome", measured | {"last_seen": time.time()})
            self.study.tell(trial.number, values if state == TrialState.COMPLETE else None, state)
            self.checkpoint_path(trial).unlink(missing_ok=True)
        if (log := self.log_path(trial)).exists() and not log.stat().st_size:
            log.unlink()
        return self._view(self._storage.get_trial(self._trial_id(trial)))
