"""One process for each job, forked from a server that has already imported torch.

The server is a plain subprocess, so a user's script needs no `__main__` guard, and the caller never imports
torch. When the caller goes away, for any reason, the server ends its workers and itself.
"""

import itertools
import os
import subprocess
import sys
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from multiprocessing import Pipe
from pathlib import Path
from typing import Any, Literal, Self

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


PRELOAD_KERNELS = "preload kernels"
# One thread in the server, since a fork after OpenMP has started can hang; workers raise torch's count.
# Its idle threads must soon stop spinning, or they would take the cores from the kernels' own.
THREAD_ENVIRONMENT = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "GOMP_SPINCOUNT": "2000"}


class Workers:
    """The server starts with the first job, so a command that has nothing to do never pays for it."""

    def __init__(self) -> None:
        self._server: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._server is not None:
            self._connection.close()
            self._server.terminate()
            self._server.wait()

    def _send(self, message: Any) -> None:
        if self._server is None:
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
        self._connection.send(message)

    def preload_kernels(self) -> None:
        """Loads the compiled kernels into the server, for all later workers to inherit."""
        self._send(PRELOAD_KERNELS)

    def preload_module(self, name: str) -> None:
        """Imports a module into the server, for all later workers to inherit."""
        self._send(name)

    def run(
        self, jobs: Iterable[Job], at_once: int, on_progress: Callable[[int, float], None] = lambda *_: None
    ) -> Iterator[tuple[int, Ending]]:
        """Yields each job's position and ending, as they end."""
        waiting: Iterator[tuple[int, Job]] = enumerate(jobs)
        running = 0
        while True:
            for position, job in itertools.islice(waiting, at_once - running):
                self._send((position, job))
                on_progress(position, 0.0)
                running += 1
            if not running:
                return
            try:
                position, event = self._connection.recv()
            except (EOFError, ConnectionError):
                raise WorkerError("The worker server ended unexpectedly. Run the same command to go on.") from None
            if isinstance(event, Ending):
                running -= 1
                yield position, event
            else:
                on_progress(position, event)

    def results(self, jobs: list[Job], at_once: int) -> list[Any]:
        """The results, in order, of jobs that all have to succeed."""
        values = {}
        for position, ending in self.run(jobs, at_once):
            if ending.how != "done":
                raise (InputError if ending.how == "refused" else WorkerError)(ending.value)
            values[position] = ending.value
        return [values[position] for position in range(len(jobs))]
