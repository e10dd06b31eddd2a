"""Job arrays on a Slurm cluster, through submitit.

A job's state comes from `squeue` and from the files that it leaves. submitit would ask `sacct`, which fails on a
cluster without accounting.
"""

import contextlib
import json
import math
import os
import shlex
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from rich.console import Console

from graphgauge.errors import InputError, WorkerError
from graphgauge.files import write_text
from graphgauge.identity import digest
from graphgauge.studies.options import Options
from graphgauge.studies.progress import say

# Checkpoints are written as a run goes, so a job only needs time to requeue itself.
_WARNING_S = 30
_SIGNAL_LAG_S = 5
_LONGEST_PAUSE_S = 30.0


class _Call:
    """What a job runs. submitit requeues a timed-out job only if its callable has `checkpoint`."""

    def __init__(self, function: Callable[..., object], arguments: Sequence[Any]) -> None:
        self.function, self.arguments = function, arguments

    def __call__(self) -> None:
        try:
            self.function(*self.arguments)
        except WorkerError:
            # Slurm signals every process of a job. The workers may die before this one is told to requeue.
            time.sleep(_SIGNAL_LAG_S)
            raise

    def checkpoint(self) -> Any:
        return _submitit().helpers.DelayedSubmission(self)


def _submitit() -> Any:
    try:
        import submitit
    except ModuleNotFoundError:
        raise InputError("--slurm needs the extra `slurm`, which `pip install submitit` provides.") from None
    return submitit


@contextlib.contextmanager
def _outside_any_job() -> Iterator[None]:
    """Jobs inherit the environment. From within another job, it would hand them that job's memory and CPU binding."""
    kept = {name: value for name, value in os.environ.items() if name.startswith(("SLURM_CONF", "SBATCH_"))}
    with _submitit().helpers.clean_env() if "SLURM_JOB_ID" in os.environ else contextlib.nullcontext():
        os.environ.update(kept)
        yield


def require_cluster(results: Path) -> None:
    _submitit()
    if missing := [name for name in ("sbatch", "squeue", "srun") if not shutil.which(name)]:
        raise InputError(f"--slurm needs {missing[0]}, which is not on the PATH. For other schedulers, use --shard.")
    if "%" in str(results.absolute()):
        raise InputError(f"Slurm would expand the % in {results.absolute()}. Choose another --out or --name.")


class Cluster:
    """The jobs of one results folder."""

    def __init__(self, results: Path) -> None:
        self.folder = results.resolve() / "slurm"
        self.name = f"graphgauge-{digest(str(self.folder))[:6]}"

    def submit(
        self, options: Options, function: Callable[..., object], arguments: Sequence[Sequence[Any]]
    ) -> list[str]:
        """A job for each set of arguments. Returns their ids."""
        submitit, settings = _submitit(), options.slurm
        assert settings is not None
        cpus = settings.cpus or (options.threads or 1) * options.runs_per_job
        gpus = ":".join(filter(None, ("gpu", settings.gpu_type, str(options.gpus_per_job))))
        python_path = os.pathsep.join(str(Path(path).absolute()) for path in sys.path)  # for the user's own parts
        executor = submitit.SlurmExecutor(self.folder, max_num_timeout=settings.requeues)
        executor.update_parameters(
            job_name=self.name,
            partition=",".join(settings.partition) if settings.partition else None,
            account=settings.account,
            qos=settings.qos,
            constraint=settings.constraint,
            gres=gpus if options.gpus_per_job else None,
            cpus_per_task=cpus,
            srun_args=[f"--cpus-per-task={cpus}"],  # some versions of srun do not inherit it
            mem=f"{math.ceil(settings.memory)}M" if settings.memory else None,
            time=settings.time,
            array_parallelism=settings.concurrency,
            signal_delay_s=_WARNING_S,
            setup=[*settings.setup, f"export PYTHONPATH={shlex.quote(python_path)}"],
            stderr_to_stdout=True,
            wckey=None,  # submitit's own is refused where keys are enforced
            additional_parameters={"requeue": True, **settings.sbatch},
        )
        try:
            with _outside_any_job():
                return [job.job_id for job in executor.submit_array([_Call(function, each) for each in arguments])]
        except submitit.core.utils.FailedJobError as error:
            raise InputError(f"Slurm refused the jobs. {str(error).strip()}") from None

    def receipt(self, jobs: Sequence[str]) -> str:
        return f"Submitted Slurm job {jobs[0].partition('_')[0]} (tasks: {len(jobs)}). Logs: {self.folder}"

    def queue(self) -> dict[str, str] | None:
        """The state of each job that has not ended, such as `PENDING (Resources)`. None if Slurm does not answer."""
        command = ["squeue", "--noheader", "--array", "--all", f"--name={self.name}", "--format=%i %T (%r)"]
        # The user's own defaults for squeue could hide jobs.
        environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
        try:
            listing = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60, check=True)
        except (OSError, subprocess.SubprocessError):
            return None
        return dict(line.removesuffix(" (None)").split(maxsplit=1) for line in listing.stdout.splitlines())

    def endings(self, jobs: Sequence[str], console: Console) -> Iterator[str]:
        """Each job, as it leaves the queue."""
        left, started, told = dict.fromkeys(jobs), time.monotonic(), ""
        while left:
            line = "Slurm does not answer. Still waiting."
            if (queue := self.queue()) is not None:
                for job in [job for job in left if job not in queue]:
                    del left[job]
                    yield job
                states = [queue[job] for job in left]
                line = f"Slurm: {', '.join(f'{states.count(state)} {state}' for state in sorted(set(states)))}."
            if left:
                if line != told:
                    say(console, told := line)
                time.sleep(min(1 + (time.monotonic() - started) / 30, _LONGEST_PAUSE_S))

    @contextlib.contextmanager
    def cancelled_on_interrupt(self, jobs: Sequence[str], console: Console) -> Iterator[None]:
        try:
            yield
        except KeyboardInterrupt:
            arrays = sorted({job.partition("_")[0] for job in jobs})
            failed = subprocess.run(["scancel", "--quiet", *arrays], check=False).returncode
            say(console, f"{'Could not cancel' if failed else 'Cancelled'} Slurm job {', '.join(arrays)}.")
            raise

    def log_path(self, job: str) -> Path:
        return self.folder / f"{job}_0_log.out"

    def last_words(self, job: str) -> str:
        """Why a job ended early, as far as its log tells."""
        with contextlib.suppress(OSError):
            lines = self.log_path(job).read_text(errors="replace").splitlines()
            if said := [line for line in lines if line.strip() and not line.startswith(("srun:", "submitit "))]:
                return f"Slurm job {job} ended early: {said[-1].removeprefix('graphgauge.errors.')}"
        return f"Slurm job {job} ended without a log: it was cancelled, or its node cannot write to {self.folder}."

    def has_succeeded(self, job: str) -> bool:
        handle = _submitit().SlurmJob(self.folder, job)
        # Listing the folder refreshes what a network file system remembers of it.
        return handle.paths.result_pickle in self.folder.iterdir() and handle.exception() is None

    def assignments(self) -> dict[str, str]:
        """By run id, the latest job that it was given to."""
        try:
            return json.loads((self.folder / "runs.json").read_bytes())
        except (FileNotFoundError, ValueError):
            return {}

    def assign(self, jobs: dict[str, str]) -> None:
        write_text(self.folder / "runs.json", json.dumps(self.assignments() | jobs))


def run_all(
    options: Options,
    results: Path,
    function: Callable[..., object],
    arguments: Sequence[Sequence[Any]],
    console: Console,
) -> None:
    """Calls `function` in a job for each set of arguments, and waits. A requeued job calls it again."""
    require_cluster(results)
    cluster = Cluster(results)
    jobs = cluster.submit(options, function, arguments)
    with cluster.cancelled_on_interrupt(jobs, console):
        say(console, cluster.receipt(jobs))
        failed = [job for job in list(cluster.endings(jobs, console)) if not cluster.has_succeeded(job)]
    if failed:
        raise WorkerError(f"{cluster.last_words(failed[0])}\nLog: {cluster.log_path(failed[0])}")
