"""One process for each job, forked from a server that has already imported torch.

The server is a plain subprocess, so a user's script needs no `__main__` guard, and the caller never imports
torch. When the caller goes away, for any reason, the server ends its workers and itself.
"""

import contextlib
import os
import signal
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Literal, Self

from graphgauge.data import cache
from graphgauge.errors import InputError, WorkerError


@dataclass(frozen=True)
class Limits:
    memory_mb: float  # resident, for the whole process
    seconds: float

    @property
    def memory_message(self) -> str:
        return f"It needs more than the limit of {self.memory_mb:,.0f} MB."


@dataclass(frozen=True)
class Job:
    function: str  # its name in `module`
    arguments: tuple[Any, ...] = ()
    threads: int = 1
    log: Path | None = None  # None: output goes to the terminal
    reports_progress: bool = False  # the function's last argument is then told the share that is done
    limits: Limits | None = None
    module: str = "graphgauge.studies.jobs"


@dataclass(frozen=True)
class Ending:
    """`value` is the function's result if it is `done`, and otherwise a message."""

    how: Literal["done", "refused", "oom", "timeout", "error"]
    value: Any
    is_transient: bool = False  # it was killed from outside, or the disk failed it: the job itself may be sound


@dataclass(frozen=True)
class Advance:
    """A running job's report. Memory is what it holds beyond what it shares with the server."""

    done: float
    memory_mb: float
    peak_mb: float


PRELOAD_KERNELS = "preload kernels"
# One thread in the server, since a fork after OpenMP has started can hang; workers raise torch's count.
# Its idle threads must soon stop spinning, or they would take the cores from the kernels' own.
THREAD_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "GOMP_SPINCOUNT": "2000"}
_SERVER_GONE = "The worker server ended unexpectedly. Run the same command to go on."


class Workers:
    """The server starts with the first job, so a command that has nothing to do never pays for it."""

    def __init__(self) -> None:
        self._server: subprocess.Popen[bytes] | None = None
        self._restartable: dict[int, Job] = {}
        self._held = contextlib.ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._server is not None:
            self._connection.close()  # on which it ends its workers, unless it is busy importing or compiling
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._server.wait(0.5)
            with contextlib.suppress(ProcessLookupError, PermissionError):  # whatever the workers started goes too
                os.killpg(self._server.pid, signal.SIGKILL)
            self._server.wait()
        self._held.close()

    def _send(self, message: Any) -> None:
        if self._server is None:
            self._held.enter_context(cache.in_use())
            self._connection, theirs = Pipe()
            # Asking CUDA itself whether there is a GPU, as some imports do, would leave it unusable after a fork.
            environment = os.environ | THREAD_ENVIRONMENT | {"PYTORCH_NVML_BASED_CUDA_CHECK": "1"}
            environment["PYTHONPATH"] = os.pathsep.join(path or "." for path in sys.path)
            self._server = subprocess.Popen(
                [sys.executable, "-P", "-m", "graphgauge.studies.server", str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                env=environment,
                stdin=subprocess.DEVNULL,
                start_new_session=True,  # Ctrl-C is the caller's to handle
            )
            theirs.close()
        try:
            self._connection.send(message)
        except ConnectionError:
            raise WorkerError(_SERVER_GONE) from None

    def preload_kernels(self) -> None:
        """Loads the compiled kernels into the server, for all later workers to inherit."""
        self._send(PRELOAD_KERNELS)

    def preload_module(self, name: str) -> None:
        """Imports a module into the server, for all later workers to inherit."""
        self._send(name)

    def start(self, number: int, job: Job) -> None:
        self._restartable[number] = job
        self._send((number, job))

    def receive(self, seconds: float | None = None) -> tuple[int, Ending | Advance] | None:
        """The next event of a started job, if one comes in time. After a transient failure a job restarts, once."""
        try:
            if not self._connection.poll(seconds):
                return None
            number, event = self._connection.recv()
        except (EOFError, OSError):
            raise WorkerError(_SERVER_GONE) from None
        if isinstance(event, Ending) and (job := self._restartable.pop(number, None)) and event.is_transient:
            self._send((number, job))
            return None
        return number, event

    def run(
        self, jobs: Iterable[Job | None], at_once: int, on_progress: Callable[[int, float], None] = lambda *_: None
    ) -> Iterator[tuple[int, Ending]]:
        """Yields each job's position and ending, as they end.

        A job is taken from `jobs` only when there is room for it. None stands for nothing until the next ending.
        """
        waiting, started, running, has_room = iter(jobs), 0, 0, True
        while True:
            while has_room and running < at_once and (job := next(waiting, None)):
                self.start(started, job)
                on_progress(started, 0.0)
                started, running = started + 1, running + 1
            has_room = False
            if not running:
                return
            match self.receive():
                case position, Ending() as ending:
                    running, has_room = running - 1, True
                    yield position, ending
                case position, Advance(done):
                    on_progress(position, done)

    def results(self, jobs: list[Job], at_once: int) -> list[Any]:
        """The results, in order, of jobs that all have to succeed."""
        values = {}
        for position, ending in self.run(jobs, at_once):
            if ending.how != "done":
                raise (InputError if ending.how == "refused" else WorkerError)(ending.value)
            values[position] = ending.value
        return [values[position] for position in range(len(jobs))]
