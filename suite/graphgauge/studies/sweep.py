"""Scaling studies: each point alone in a fresh process, from small to large, until its variant stops fitting."""

import dataclasses
from pathlib import Path

from rich.console import Console

from graphgauge import locks
from graphgauge.config.sweep import Sweep
from graphgauge.errors import InputError
from graphgauge.files import require_writable
from graphgauge.records import Index, Outcome, Point, Record
from graphgauge.registry import Study
from graphgauge.results import Results
from graphgauge.studies.dispatch import whereabouts
from graphgauge.studies.grid import Grid, expand
from graphgauge.studies.headroom import usable_memory_mb
from graphgauge.studies.options import Options
from graphgauge.studies.plan import Run, Version
from graphgauge.studies.preparation import Preparation, outcome_of
from graphgauge.studies.progress import result_of
from graphgauge.studies.workers import Job, Limits, Workers

DEFAULT_TASK = "scaling-graph"
_SHARE_OF_MEMORY = 0.8
_NO_LIMIT_MB = 2.0**40


@dataclasses.dataclass(frozen=True)
class Curves:
    sweep: Sweep
    grids: dict[int, Grid]  # by size

    @classmethod
    def of(cls, study: Study, sweep: Sweep) -> "Curves":
        if len(study.tasks) > 1:
            raise InputError(f"A scaling study takes one task, not {len(study.tasks)}.")
        layers = study.set, *study.per_task.values(), study.vary, *study.variants.values()
        if any(sweep.axis in settings for settings in layers):
            raise InputError(f"{sweep.axis} is what the study sweeps, so it cannot also be set or varied.")
        changes = {"tasks": study.tasks or (DEFAULT_TASK,), "seeds": 1}
        grids = {
            size: expand(study.model_copy(update=changes | {"set": study.set | {sweep.axis: size}}))
            for size in sweep.sizes
        }
        for variant in grids[sweep.sizes[0]].variants:
            if sweep.axis not in variant.config.effective():
                raise InputError(f"{sweep.axis} does not apply to '{variant.name}', so its curve would be flat.")
        return cls(sweep, grids)


class _SweepRunner:
    def __init__(self, curves: Curves, results: Results, preparation: Preparation) -> None:
        self.curves, self.results, self.preparation, self.options = curves, results, preparation, preparation.options
        index = results.index()
        self.threads = self.options.threads or (index.threads if index else preparation.cores)
        # The user's limit is the process's on the CPU, and the allocator's on a GPU. The machine's always holds.
        self.on_cpu, self.memory_limit = self.options.device == "cpu", curves.sweep.memory_limit or _NO_LIMIT_MB
        host_limit = min(self.memory_limit if self.on_cpu else _NO_LIMIT_MB, _SHARE_OF_MEMORY * usable_memory_mb())
        self.limits = Limits(host_limit, curves.sweep.time_limit)

    def run(self) -> Index:
        require_writable(self.results.folder)
        sweep, grids = self.curves.sweep, self.curves.grids
        variants = [variant for grid in grids.values() for variant in grid.variants]
        prepared = self.preparation.datasets(variants, at_once=1, describe=False)
        runs = [
            Run.all_of(Version.of(v, prepared[v.config.data], self.options.device, self.threads, point), (0,))[0]
            for mode in sweep.modes
            for size, grid in grids.items()
            for point in [Point(mode=mode, axis=sweep.axis, size=size)]
            for v in grid.variants
        ]
        labels = [run.version.label for run in runs]
        index = self.results.write_grid(grids[sweep.sizes[0]].description, self.threads, [0], labels)
        self.results.remove_leftovers()
        stopped: dict[tuple[str, str], Record] = {}
        for number, run in enumerate(runs, 1):
            assert run.version.point is not None
            curve = run.version.variant.name, run.version.point.mode
            # A second command waits here instead of going ahead, since a point is timed alone.
            with locks.lock(self.results.lock_path(run.id)) as lock:
                lock.note(whereabouts())
                record = self.results.record(run.id)
                if curve in stopped:
                    record = self._skip(run, record, stopped[curve])
                elif record is None or not self._still_holds(record.outcome):
                    record = self._measure(run)
                    self.preparation.say(f"[{number}/{len(runs)}] {run.title}: {result_of(record)}")
            if record.outcome.status in ("oom", "timeout"):
                stopped[curve] = record
        return index

    def _still_holds(self, outcome: Outcome) -> bool:
        """Whether the point would end the same way under today's limits."""
        if outcome.status == "ok":
            return not self._exceeds_memory(outcome)
        if self.options.retry_failed or outcome.is_transient or outcome.status == "skipped":
            return False
        if outcome.status == "oom":
            return self.memory_limit <= float(outcome.details["memory_limit_mb"])
        return outcome.status != "timeout" or self.limits.seconds <= float(outcome.details["time_limit_s"])

    def _exceeds_memory(self, outcome: Outcome) -> bool:
        return ((outcome.process_peak_mb if self.on_cpu else outcome.peak_memory_mb) or 0) > self.memory_limit

    def _skip(self, run: Run, earlier: Record | None, smaller: Record) -> Record:
        """A measurement that is there already is never overwritten by a mere inference."""
        assert smaller.label.point is not None
        if earlier is not None and earlier.outcome.status != "skipped":
            return earlier
        reason = f"Not tried: it ended in {smaller.outcome.status} at {smaller.label.point.size:,}."
        return self._write(run, Outcome(status="skipped", error=reason), None, smaller.environment)

    def _measure(self, run: Run) -> Record:
        version, environment, workers = run.version, self.preparation.environment, self.preparation.workers
        assert version.point is not None
        limits = self.limits
        rehearse = Job("rehearse", (version.variant.config, version.dataset, [0]), self.threads, limits=limits)
        [(_, ending)], preprocess_s = workers.run([rehearse], 1), None
        if ending.how == "done":
            arguments = ending.value.config, version.dataset, version.point.mode, version.device, self.memory_limit
            job = Job("time_point", arguments, self.threads, self.results.log_path(run.id), limits=limits)
            preprocess_s = ending.value.preprocess_s
            [(_, ending)] = workers.run([job], 1)
        outcome = outcome_of(ending)
        if self._exceeds_memory(outcome):  # a peak too brief for the watchdog
            outcome = Outcome(status="oom", error=limits.memory_message)
        if outcome.status in ("oom", "timeout"):
            tried = {"memory_limit_mb": self.memory_limit, "time_limit_s": self.limits.seconds}
            outcome = outcome.model_copy(update={"details": tried})
        return self._write(run, outcome, preprocess_s, environment)

    def _write(self, run: Run, outcome: Outcome, preprocess_s: float | None, environment: dict[str, str]) -> Record:
        record = run.record(self.results.folder.name, outcome, 1, preprocess_s, environment)
        self.results.write_record(record)
        self.results.tidy_up(record)
        return record


def sweep(curves: Curves, folder: Path, options: Options, console: Console) -> Index:
    with Workers() as workers:
        return _SweepRunner(curves, Results(folder), Preparation(options, workers, console)).run()
