"""Running what is missing from a grid: prepare the data, rehearse each variant, then train."""

from rich.console import Console

from graphgauge.errors import InputError
from graphgauge.results import Results
from graphgauge.studies.grid import Grid, check_effects
from graphgauge.studies.plan import Rehearsal, Run, Version
from graphgauge.studies.preparation import Options, Preparation, outcome_of
from graphgauge.studies.progress import StudyProgress
from graphgauge.studies.workers import Ending, Job, Workers


class Execution:
    def __init__(self, grid: Grid, results: Results, preparation: Preparation) -> None:
        self.grid, self.results, self.preparation = grid, results, preparation
        self.workers, self.cores, self._say = preparation.workers, preparation.cores, preparation.say
        self.options = options = preparation.options
        self.threads = options.threads or self._default_threads()
        self.jobs = options.jobs or (max(1, self.cores // self.threads) if options.device == "cpu" else 1)

    def run(self) -> None:
        prepared = self.preparation.datasets(self.grid.variants, self.cores, describe=True)
        device, seeds = self.options.device, self.grid.seeds
        versions = [Version.of(v, prepared[v.config.data], device, self.threads) for v in self.grid.variants]
        by_version = [[run for run in Run.all_of(version, seeds) if self._is_due(run)] for version in versions]
        # Seed by seed, so that a study that is cut short still compares all its variants.
        due = sorted((run for runs in by_version for run in runs), key=lambda run: seeds.index(run.seed))
        if done := len(versions) * len(seeds) - len(due):
            self._say(f"{done} of {done + len(due)} runs are there already.")
        # Before the index changes: a refused study leaves the folder as it was.
        environment, rehearsals = (self.preparation.environment, self._rehearse(by_version)) if due else ({}, {})
        self.results.write_grid(self.grid.description, self.threads, seeds, [version.label for version in versions])
        if due:
            self._train(due, rehearsals, environment)

    def _default_threads(self) -> int:
        """A study keeps its thread count, which scores depend on. Only large graphs gain from a second thread."""
        if index := self.results.index():
            return index.threads
        if not all(variant.config.data.is_one_graph for variant in self.grid.variants):
            return 1
        return max(
            1,
            self.cores // min(len(self.grid.variants) * len(self.grid.seeds), self.options.jobs or self.cores),
        )

    def _is_due(self, run: Run) -> bool:
        record = self.results.record(run.id)
        return record is None or (self.options.retry_failed and record.outcome.status != "ok")

    def _rehearse(self, by_version: list[list[Run]]) -> dict[str, Rehearsal | Ending]:
        """By run id, what preparing its variant gave. A refusal stops the whole study."""
        pending = [(position, runs) for position, runs in enumerate(by_version) if runs]
        at_once = min(self.cores, len(pending))
        jobs = [
            Job("rehearse", (runs[0].version.variant.config, runs[0].version.dataset, [run.seed for run in runs]),
                threads=self.cores // at_once)
            for _, runs in pending
        ]  # fmt: skip
        rehearsals: dict[str, Rehearsal | Ending] = {}
        unread = {}
        for number, ending in self.workers.run(jobs, at_once):
            position, runs = pending[number]
            variant = runs[0].version.variant
            if ending.how == "refused":
                raise InputError(f"{variant.task}, variant '{variant.name}': {ending.value}")
            rehearsals |= {run.id: ending.value if ending.how == "done" else ending for run in runs}
            if ending.how == "done":
                unread[position] = ending.value.unread_keys
                if reason := ending.value.order_exemption:
                    self._say(f"{variant.task} / {variant.name} depends on node order: {reason}.")
        check_effects(self.grid, unread)
        return rehearsals

    def _train(self, due: list[Run], rehearsals: dict[str, Rehearsal | Ending], environment: dict[str, str]) -> None:
        results, name = self.results, self.results.folder.name
        ready = []
        for run in due:
            if isinstance(rehearsal := rehearsals[run.id], Rehearsal):
                ready.append((run, rehearsal))
            else:
                results.write_record(run.record(name, outcome_of(rehearsal), 1, None, environment))
                self._say(f"{run.title}: {rehearsal.value}")
        jobs = [
            Job(
                "train",
                (
                    rehearsal.config,
                    run.version.dataset,
                    run.seed,
                    run.version.device,
                    results.checkpoint_path(run.id),
                ),
                threads=self.threads,
                log=results.log_path(run.id),
                reports_progress=True,
            )
            for run, rehearsal in ready
        ]
        at_once = max(1, min(self.jobs, len(jobs)))
        self._say(f"Training on {self.options.device} (runs: {len(jobs)}, jobs: {at_once}, threads: {self.threads}).")
        titles, groups = [run.title for run, _ in ready], [run.version.label.version_id for run, _ in ready]
        with StudyProgress(self.preparation.console, titles, groups, at_once) as progress:
            for position, ending in self.workers.run(jobs, at_once, progress.advance):
                run, rehearsal = ready[position]
                record = run.record(name, outcome_of(ending), at_once, rehearsal.preprocess_s, environment)
                results.write_record(record)
                results.tidy_up(record)
                progress.finish(position, record)


def execute(grid: Grid, results: Results, options: Options, console: Console) -> None:
    with Workers() as workers:
        Execution(grid, results, Preparation(options, workers, console)).run()
