"""A study with a tuning budget: search each variant, then run the winners as an ordinary study on fresh seeds."""

import dataclasses
import time
from functools import cached_property

from rich.console import Console

from graphgauge.config.base import is_import_path
from graphgauge.config.train import higher_is_better
from graphgauge.errors import InputError, WorkerError
from graphgauge.files import require_writable, write_text
from graphgauge.identity import digest
from graphgauge.records import DamagedFile, read
from graphgauge.results import Results
from graphgauge.spaces import Range, Space
from graphgauge.studies import slurm
from graphgauge.studies.execute import Executed, Execution
from graphgauge.studies.grid import Grid, Variant, check_effects
from graphgauge.studies.options import Options
from graphgauge.studies.plan import code_hash
from graphgauge.studies.preparation import Preparation
from graphgauge.studies.tuning import winners
from graphgauge.studies.tuning.journal import Journal
from graphgauge.studies.tuning.sampling import recipe_params
from graphgauge.studies.tuning.space import search_spaces
from graphgauge.studies.tuning.stored import IDENTITY, Search, TuningIndex, best_path, index_path, pareto_front, winner
from graphgauge.studies.tuning.worker import Assignment, Worker, work
from graphgauge.studies.workers import Workers

_TRIAL_SEEDS_FROM = 1_000_000  # far above the seeds that studies use
_POLL_S = 1.0


def _import_paths(variant: Variant, space: Space) -> list[str]:
    listed = (values for key, values in space.items() if not isinstance(values, Range) and ".options." not in key)
    names = [name for values in listed for value in values for name in (value if isinstance(value, list) else [value])]
    return [*variant.config.model.plugins(), *(name for name in names if is_import_path(str(name)))]


class Tuner:
    def __init__(self, grid: Grid, results: Results, preparation: Preparation) -> None:
        assert grid.study.tune is not None
        self.tune, self.folder, self.preparation = grid.study.tune, results.folder.absolute(), preparation
        self.results, self.options, self._say = results, preparation.options, preparation.say
        self._check_options()
        try:
            self.earlier = read(index_path(self.folder), TuningIndex)
        except (FileNotFoundError, DamagedFile):
            self.earlier = TuningIndex(searches=[])
        kept_threads = next((search.threads for search in self.earlier.searches), None)
        self.threads = self.options.threads or kept_threads or Execution(grid, results, preparation).threads
        jobs = 1 if self.tune.against == "throughput" else self.options.jobs
        # The winners are retrained as the trials were.
        self.options = preparation.options = dataclasses.replace(self.options, threads=self.threads, jobs=jobs)
        self.datasets = preparation.datasets(grid.variants, preparation.cores, describe=True)
        self.grid = winners.with_fresh_seeds(grid, [dataset.info.splits for dataset in self.datasets.values()])

    def _check_options(self) -> None:
        options = self.options
        if self.tune.against == "throughput" and max(options.jobs or 1, options.per_gpu or 1) > 1:
            raise InputError(
                "Trials that share a machine slow each other, so a search against throughput runs one job."
            )
        if options.slurm and not options.slurm.wait:
            raise InputError("Tuning has to wait for its Slurm jobs, since the retraining depends on their result.")
        require_writable(self.folder)
        if options.slurm:
            slurm.require_cluster(self.folder)

    def run(self) -> Executed:
        variants = self.grid.variants
        # Only a user's own model can turn out to ignore a key.
        unread = self._rehearsed if any(is_import_path(v.config.model.architecture) for v in variants) else {}
        searches = list(map(self._search, variants, search_spaces(self.grid, unread)))
        journals = [Journal(search, self.folder) for search in searches]
        assignments = [self._assignment(*pair) for pair in zip(variants, journals, strict=True)]
        if any(journal.next_slot(a.retry) is not None for journal, a in zip(journals, assignments, strict=True)):
            check_effects(self.grid, self._rehearsed)  # before the index changes, and before hours of trials
        for journal in journals:
            self._say_standing(journal)
            journal.create()
        self._write_index(TuningIndex(searches=searches, tested=self.earlier.tested))
        self._spend_budgets(dict(zip(journals, assignments, strict=True)))
        return self._conclude(journals).run()

    @cached_property
    def _rehearsed(self) -> dict[int, set[str]]:
        """The keys that each variant ignores, by its position. A failure may be the recipe's alone."""
        endings = self.preparation.rehearse(
            [(variant, self.grid.seeds) for variant in self.grid.variants], self.datasets
        )
        return {position: ending.value.unread_keys for position, ending in enumerate(endings) if ending.how == "done"}

    def _search(self, variant: Variant, space: Space) -> Search:
        tune, train, dataset = self.tune, variant.config.train, self.datasets[variant.config.data]
        trial_seed = (_TRIAL_SEEDS_FROM + tune.seed) * dataset.info.splits
        if trial_seed in self.grid.seeds:
            raise InputError(f"The trials train with seed {trial_seed}, so the winner cannot be retrained with it.")
        # Some curves improve late, and none can be judged while its learning rate is still rising.
        prune_after = tune.prune_after or max(train.epochs // 4, train.warmup_epochs + 1)
        import_paths = _import_paths(variant, space)
        return Search(
            task=variant.task,
            variant=variant.name,
            config=variant.config.dotted(),
            space=space,
            metric=train.metric,
            higher_is_better=higher_is_better(train.metric),
            against=tune.against,
            prune_after=None if tune.prune is False or tune.against else prune_after,
            seed=tune.seed,
            trial_seed=trial_seed,
            splits=dataset.info.splits,
            plugins=import_paths,
            data_hash=dataset.content_hash,
            code_hash=code_hash(import_paths),
            device=self.options.device.partition(":")[0],
            threads=self.threads,
            trials=tune.trial_budget,
            seconds=tune.seconds,
        )

    def _assignment(self, variant: Variant, journal: Journal) -> Assignment:
        retry = (trial.number for trial in journal.trials() if trial.has_failed and self.options.retry_failed)
        return Assignment(journal.search, self.datasets[variant.config.data], frozenset(retry))

    def _say_standing(self, journal: Journal) -> None:
        search = journal.search
        for old in self.earlier.searches:
            if old.title == search.title and old.id != search.id:
                changes = [text for name, text in IDENTITY.items() if getattr(old, name) != getattr(search, name)]
                self._say(
                    f"{search.title}: changed since the last search: {', '.join(changes) or IDENTITY['space']}. "
                    f"Its trials stay in {Journal(old, self.folder).path}, but are not used."
                )
        if recipe_params(search) is None:
            self._say(f"{search.title}: the space does not hold the untuned recipe, so that is not among the trials.")
        if done := sum(trial.status not in ("running", "interrupted") for trial in journal.trials()):
            self._say(f"{search.title}: {done} {'trial is' if done == 1 else 'trials are'} there already.")

    def _write_index(self, index: TuningIndex) -> None:
        write_text(index_path(self.folder), index.model_dump_json(indent=1) + "\n")

    def _spend_budgets(self, assignments: dict[Journal, Assignment]) -> None:
        """Also waits for other commands' trials, and takes over any that die."""
        has_waited = False
        while True:
            is_running = any(journal.running_count() for journal in assignments)
            due = [a for journal, a in assignments.items() if journal.next_slot(a.retry) is not None]
            if not due and not is_running:
                return
            if due and not (is_running and self.tune.against == "throughput"):
                self._work_on(due)
            elif not has_waited:
                has_waited = True
                self._say("Waiting for trials that another command is running.")
            if is_running:
                time.sleep(_POLL_S)

    def _work_on(self, due: list[Assignment]) -> None:
        """Unless more are asked for, one trial of each search runs at a time: only then is a search reproducible."""
        options = self.options
        if options.slurm:
            count = options.slurm.concurrency if "concurrency" in options.slurm.model_fields_set else len(due)
            count = min(count, options.slurm.array_size, len(due) * (self.tune.trial_budget or count))
            self._say(f"Tuning on Slurm (searches: {len(due)}, workers: {count}).")
            arguments = [(due, self.folder, options.inside_job())] * count
            slurm.run_all(options, self.folder, work, arguments, self.preparation.console)
            return
        room = Execution(self.grid, self.results, self.preparation).jobs
        per_search = room if options.jobs or options.per_gpu else 1
        if self.tune.seconds:  # equal time must be equal work, also for the search that ends last
            per_search = max(1, per_search // len(self.grid.variants))
        at_once = min(room, per_search * len(due))
        self._say(f"Tuning on {options.device} (searches: {len(due)}, jobs: {at_once}, threads: {self.threads}).")
        Worker(due, self.folder, self.preparation, at_once, per_search).run()

    def _conclude(self, journals: list[Journal]) -> Execution:
        best = [winner(journal.search, journal.trials()) for journal in journals]
        if not any(best):
            cause = next((trial.error for journal in journals for trial in journal.trials() if trial.error), None)
            raise WorkerError(f"No trial finished, so there is no winner. The first failure: {cause}")
        tested = dict(self.earlier.tested)
        for journal, trial in zip(journals, best, strict=True):
            title = journal.search.title
            if journal.is_exhausted():
                self._say(f"{title}: the space holds no more than the {len(journal.trials())} configs that were tried.")
            if trial is None:
                self._say(f"{title}: no trial finished, so it keeps its untuned recipe.")
            else:
                tested[title] = [*dict.fromkeys([*tested.get(title, []), digest(trial.settings)])]
        chosen = [trial.settings if trial else None for trial in best]
        final = winners.final_grid(self.grid, chosen)
        write_text(best_path(self.folder), winners.study_text(final.study))
        self._write_fronts(journals)
        retraining = Execution(final, self.results, self.preparation)
        versions = [version.label.version_id for version in retraining.versions]
        self._write_index(TuningIndex(searches=[j.search for j in journals], tested=tested, versions=versions))
        return retraining

    def _write_fronts(self, journals: list[Journal]) -> None:
        """A study file for each trial on a Pareto front, for those who would give some score for a lower cost."""
        for stale in (self.folder / "tuning").glob("pareto-*.yaml"):
            stale.unlink(missing_ok=True)
        for variant, journal in zip(self.grid.variants, journals, strict=True):
            for trial in pareto_front(journal.search, journal.trials()) if self.tune.against else ():
                text = winners.study_text(winners.lone_study(self.grid, variant, trial.settings))
                write_text(journal.front_path(trial), text)


def tune_and_execute(grid: Grid, results: Results, options: Options, console: Console) -> Executed:
    with Workers() as workers:
        return Tuner(grid, results, Preparation(options, workers, console)).run()
