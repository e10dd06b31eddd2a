"""A study's due runs as a Slurm job array."""

import dataclasses
from collections.abc import Callable

from rich.console import Console

from graphgauge import locks
from graphgauge.errors import WorkerError
from graphgauge.results import Results
from graphgauge.studies.dispatch import Due
from graphgauge.studies.grid import Grid
from graphgauge.studies.options import Options
from graphgauge.studies.plan import Run
from graphgauge.studies.progress import result_of, say
from graphgauge.studies.slurm import Cluster


class Submission:
    def __init__(self, grid: Grid, results: Results, options: Options, console: Console) -> None:
        self.grid, self.results, self.options, self.console = grid, results, options, console
        self.cluster = Cluster(results.folder)

    def submit(self, due: list[Due], in_job: Callable[[Grid, Results, Options], None]) -> None:
        """Gives Slurm the runs that it does not have yet."""
        cluster, options = self.cluster, self.options
        assert options.slurm is not None
        with locks.lock(self.results.lock_path("slurm")):
            if (queue := cluster.queue()) is None:
                raise WorkerError("Slurm does not answer: `squeue` fails.")
            known = cluster.assignments()
            new = [entry.run for entry in due if known.get(entry.run.id) not in queue]
            if len(new) < len(due):
                say(self.console, f"Runs in Slurm's queue already: {len(due) - len(new)}.")
            if not new:
                return
            count = min(-(-len(new) // options.runs_per_job), options.slurm.array_size)
            shares = [new[number::count] for number in range(count)]
            jobs = cluster.submit(options, in_job, [self._assignment(share) for share in shares])
            cluster.assign({run.id: job for job, share in zip(jobs, shares, strict=True) for run in share})
        say(self.console, cluster.receipt(jobs))

    def _assignment(self, runs: list[Run]) -> tuple[Grid, Results, Options]:
        """A job's own variants only. The whole grid has been checked for keys without effect; a part would not pass."""
        variants = {run.version.label.version_id: run.version.variant for run in runs}
        grid = dataclasses.replace(self.grid, variants=tuple(variants.values()), given_keys=())
        options = dataclasses.replace(self.options.inside_job(), only=tuple(run.id for run in runs))
        return grid, Results(self.results.folder.absolute()), options

    def wait(self, due: list[Due]) -> None:
        cluster, known, by_job = self.cluster, self.cluster.assignments(), dict[str, list[Due]]()
        for entry in due:
            by_job.setdefault(known[entry.run.id], []).append(entry)
        with cluster.cancelled_on_interrupt(list(by_job), self.console):
            ended = ((job, entry) for job in cluster.endings(list(by_job), self.console) for entry in by_job[job])
            for number, (job, entry) in enumerate(ended, 1):
                record = entry.new_record(self.results)
                result = result_of(record) if record else cluster.last_words(job)
                say(self.console, f"[{number}/{len(due)}] {entry.run.title}: {result}")
        if lost := [entry.run for entry in due if not entry.new_record(self.results)]:
            raise WorkerError(
                f"Slurm's jobs ended without {len(lost)} of {len(due)} runs, which the same command submits again. "
                f"The first one's log: {cluster.log_path(known[lost[0].id])}"
            )
