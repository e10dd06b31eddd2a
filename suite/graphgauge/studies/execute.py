"""Running what is missing from a grid: prepare the data, rehearse each variant, then train, here or on Slurm."""

import dataclasses
from dataclasses import dataclass
from functools import cached_property

from rich.console import Console

from graphgauge.errors import InputError
from graphgauge.files import require_writable
from graphgauge.records import Index, Record
from graphgauge.results import Results
from graphgauge.studies import slurm
from graphgauge.studies.dispatch import Dispatch, Due
from graphgauge.studies.grid import Grid, check_effects
from graphgauge.studies.options import Options
from graphgauge.studies.plan import Rehearsal, Run, Version
from graphgauge.studies.preparation import Preparation
from graphgauge.studies.submission import Submission
from graphgauge.studies.workers import Ending, Workers


@dataclass(frozen=True)
class Executed:
    index: Index
    failed: int  # among the runs that this command answers for
    left: int  # runs of the whole grid without a result: another shard's, not chosen, or in Slurm's queue


class Execution:
    def __init__(self, grid: Grid, results: Results, preparation: Preparation) -> None:
        self.grid, self.results, self.preparation = grid, results, preparation
        self.options, self.cores, self._say = preparation.options, preparation.cores, preparation.say
        self._seed_places = {seed: position for position, seed in enumerate(grid.seeds)}
        self.threads = self.options.threads or self._default_threads()

    @cached_property
    def jobs(self) -> int:
        """The most runs at a time on this machine."""
        options = self.options
        if options.device == "cpu":
            return options.jobs or max(1, self.cores // self.threads)
        room = len(self.preparation.devices) * (options.per_gpu or 1)
        return min(options.jobs or room, room) if options.per_gpu else options.jobs or room

    @cached_property
    def versions(self) -> list[Version]:
        prepared = self.preparation.datasets(self.grid.variants, self.cores, describe=True)
        return [Version.of(v, prepared[v.config.data], self.options.device, self.threads) for v in self.grid.variants]

    def run(self) -> Executed:
        require_writable(self.results.folder)
        if self.options.slurm:
            slurm.require_cluster(self.results.folder)
        runs = self._runs()
        chosen = self._chosen(runs)
        due = self._due(chosen)
        if done := len(chosen) - len(due):
            self._say(f"{done} of {len(chosen)} runs are there already.")
        # Before the index changes: a refused study leaves the folder as it was.
        rehearsals = self._rehearse(due)
        labels = [version.label for version in self.versions]
        index = self.results.write_grid(self.grid.description, self.threads, self.grid.seeds, labels)
        self.results.remove_leftovers()
        queued = set()
        if due and self.options.slurm:
            queued = self._submit(due)
        elif due:
            self._train(due, rehearsals)
        statuses = {
            run.id: record.outcome.status
            for run in runs
            if run.id not in queued and (record := self.results.record(run.id))
        }
        failed = sum(statuses.get(run.id, "ok") != "ok" for run in chosen)
        return Executed(index, failed, left=len(runs) - len(statuses))

    def run_assigned(self) -> None:
        """Inside a Slurm job. The folder's grid is the submitting command's to set."""
        if due := self._due(self._chosen(self._runs())):
            self._train(due, self._rehearse(due))

    def _default_threads(self) -> int:
        """A study keeps its thread count, which scores depend on. Only large graphs gain from a second thread."""
        options, runs = self.options, len(self.grid.variants) * len(self.grid.seeds)
        if index := self.results.index():
            return index.threads
        if options.slurm:
            return max(1, (options.slurm.cpus or 1) // options.runs_per_job)
        # Shards have to agree, whatever their machines.
        if options.shard or not all(variant.config.data.is_one_graph for variant in self.grid.variants):
            return 1
        return max(1, self.cores // min(runs, options.jobs or self.cores))

    def _runs(self) -> list[Run]:
        return [run for version in self.versions for run in Run.all_of(version, self.grid.seeds)]

    def _chosen(self, runs: list[Run]) -> list[Run]:
        only, named = self.options.only, set()
        for start in set(only) - {"failed"}:
            found = [run.id for run in runs if run.id.startswith(start)]
            if len(found) != 1:
                raise InputError(
                    f"{len(found)} of this study's runs have an id that starts with '{start}'. Ids change with the "
                    f"settings, the data and the code; `graphgauge status {self.results.folder}` shows them."
                )
            named.add(found[0])
        if shard := self.options.shard:
            runs = runs[shard[0] - 1 :: shard[1]]
        if "failed" in only:
            named |= {run.id for run in runs if self._has_failed(run)}
        return [run for run in runs if run.id in named] if only else runs

    def _has_failed(self, run: Run) -> bool:
        """A damaged record counts, as in `status`."""
        record = self.results.record(run.id)
        return record.outcome.status != "ok" if record else self.results.record_path(run.id).exists()

    def _due(self, runs: list[Run]) -> list[Due]:
        due = []
        for run in runs:
            record = self.results.record(run.id)
            if record is None and (path := self.results.record_path(run.id)).exists():
                record = self.results.record(run.id)  # another command may just have written it
                if record is None:
                    self._say(f"{path} is damaged, so {run.title} is run again.")
            if record is None or not self._stands(record):
                due.append(Due(run, record.finished if record else None))
        # Seed by seed, so that a study that is cut short still compares all its variants.
        return sorted(due, key=lambda entry: self._seed_places[entry.run.seed])

    def _stands(self, record: Record) -> bool:
        options, outcome = self.options, record.outcome
        if outcome.status == "ok":
            return not options.keep_models or self.results.model_path(record.run_id).exists()
        return not (options.retry_failed or options.only or outcome.is_transient)

    def _rehearse(self, due: list[Due]) -> dict[str, Rehearsal | Ending]:
        """By version id, what preparing the variant gave."""
        seeds: dict[str, list[int]] = {}
        for entry in due:
            seeds.setdefault(entry.run.version.label.version_id, []).append(entry.run.seed)
        pending = [(place, v) for place, v in enumerate(self.versions) if v.label.version_id in seeds]
        if not pending:
            return {}
        prepared = {version.variant.config.data: version.dataset for _, version in pending}
        endings = self.preparation.rehearse([(v.variant, seeds[v.label.version_id]) for _, v in pending], prepared)
        rehearsals: dict[str, Rehearsal | Ending] = {}
        unread = {}
        for (place, version), ending in zip(pending, endings, strict=True):
            variant = version.variant
            rehearsals[version.label.version_id] = ending.value if ending.how == "done" else ending
            if ending.how == "done":
                unread[place] = ending.value.unread_keys
                if reason := ending.value.order_exemption:
                    self._say(f"{variant.task} / {variant.name} depends on node order: {reason}.")
        check_effects(self.grid, unread)
        return rehearsals

    def _train(self, due: list[Due], rehearsals: dict[str, Rehearsal | Ending]) -> None:
        devices, at_once = self.preparation.devices, min(self.jobs, len(due))
        self._say(f"Training on {', '.join(devices)} (runs: {len(due)}, jobs: {at_once}, threads: {self.threads}).")
        places = self._seed_places
        sizes = {version: found.params for version, found in rehearsals.items() if isinstance(found, Rehearsal)}
        # Within a seed the largest first, so that a long run is not left to the end, with the other cores idle.
        due = sorted(due, key=lambda each: (places[each.run.seed], -sizes.get(each.run.version.label.version_id, 0)))
        Dispatch(due, rehearsals, self.results, self.preparation, at_once).run()

    def _submit(self, due: list[Due]) -> set[str]:
        """Returns the runs left in Slurm's queue: none, unless it is told not to wait."""
        options = dataclasses.replace(self.options, threads=self.threads)
        submission = Submission(self.grid, self.results, options, self.preparation.console)
        submission.submit(due, _in_job)
        if options.slurm and not options.slurm.wait:
            return {entry.run.id for entry in due}
        submission.wait(due)
        return set()


def _in_job(grid: Grid, results: Results, options: Options) -> None:
    with Workers() as workers:
        Execution(grid, results, Preparation(options, workers, Console(stderr=True))).run_assigned()


def execute(grid: Grid, results: Results, options: Options, console: Console) -> Executed:
    with Workers() as workers:
        return Execution(grid, results, Preparation(options, workers, console)).run()
