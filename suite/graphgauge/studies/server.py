"""The server behind `Workers`: it forks a process for each job, and passes on what that process says."""

import contextlib
import gc
import importlib
import multiprocessing
import os
import signal
import sys
import threading
import time
import traceback
from multiprocessing.connection import Connection, wait

import psutil
import torch

from graphgauge.errors import InputError
from graphgauge.ops import cpu
from graphgauge.studies.workers import PRELOAD_KERNELS, Ending, Job
from graphgauge.training.memory import MB

_PROGRESS_EVERY_S = 0.2
_WATCH_EVERY_S = 0.05
_RESERVE_MB = 500


def _end_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    os._exit(1)


def _ending_for(error: BaseException) -> Ending:
    if isinstance(error, InputError):
        return Ending("refused", str(error))
    traceback.print_exception(error)
    is_oom = isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)
    return Ending("oom" if is_oom else "error", f"{type(error).__name__}: {error}".strip().partition("\n")[0])


def _work(job: Job, server: Connection, caller: Connection) -> None:
    caller.close()  # or the caller would not notice the server's death
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_end_with_server, daemon=True).start()
    last_report = time.monotonic()

    def report(done: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > _PROGRESS_EVERY_S:
            last_report = time.monotonic()
            server.send(done)

    try:
        if job.log is not None:
            job.log.parent.mkdir(parents=True, exist_ok=True)
            with job.log.open("ab") as log:
                os.dup2(log.fileno(), sys.stdout.fileno())
                os.dup2(log.fileno(), sys.stderr.fileno())
        torch.set_num_threads(job.threads)
        listener = (report,) if job.reports_progress else ()
        ending = Ending("done", getattr(importlib.import_module(job.module), job.function)(*job.arguments, *listener))
    except Exception as error:
        ending = _ending_for(error)
    sys.stdout.flush()
    server.send(ending)


def _silent_ending(exit_code: int | None) -> Ending:
    if exit_code == -signal.SIGKILL:
        return Ending("oom", "The process was killed, which is how the system ends one when memory runs out.")
    cause = signal.Signals(-exit_code).name if exit_code and exit_code < 0 else f"exit code {exit_code}"
    return Ending("error", f"The process ended with {cause}.")


class _Worker:
    def __init__(self, position: int, job: Job, caller: Connection) -> None:
        self.position, self.limits, self.started = position, job.limits, time.monotonic()
        self.connection, theirs = multiprocessing.Pipe(duplex=False)
        gc.freeze()  # or the worker's first collection would copy every page that holds an object
        self.process = multiprocessing.get_context("fork").Process(target=_work, args=(job, theirs, caller))
        self.process.start()
        theirs.close()

    def receive(self) -> Ending | float:
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
            return _silent_ending(self.process.exitcode)

    def breach(self) -> Ending | None:
        if self.limits is None:
            return None
        if time.monotonic() - self.started > self.limits.seconds:
            return Ending("timeout", f"It takes longer than the limit of {self.limits.seconds:g} s.")
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(self.process.pid).memory_info().rss > self.limits.memory_mb * MB:
                return Ending("oom", self.limits.memory_message)
        if psutil.virtual_memory().available < _RESERVE_MB * MB:  # other programs hold some of what it was allowed
            return Ending("oom", "The machine was about to run out of memory.")
        return None

    def stop(self) -> None:
        self.process.kill()  # also when it is done: a stray thread must not keep it alive
        self.process.join()


def serve(caller: Connection) -> None:
    workers: list[_Worker] = []
    try:
        while True:
            is_watching = any(worker.limits for worker in workers)
            ready = wait([caller, *(worker.connection for worker in workers)], _WATCH_EVERY_S if is_watching else None)
            for worker in list(workers):
                event = worker.receive() if worker.connection in ready else worker.breach()
                if isinstance(event, Ending):
                    worker.stop()
                    workers.remove(worker)
                if event is not None:
                    caller.send((worker.position, event))
            if caller in ready:
                if (message := caller.recv()) == PRELOAD_KERNELS:
                    cpu.compile_all()
                elif isinstance(message, str):
                    importlib.import_module(message)
                else:
                    workers.append(_Worker(message[0], message[1], caller))
    finally:
        for worker in workers:
            worker.stop()


def main() -> None:
    importlib.import_module(Job.module)
    # Building an optimiser imports torch's compiler, which would otherwise cost each worker a second.
    # No backward pass may run here: autograd's threads for a GPU do not survive a fork.
    torch.optim.AdamW([torch.zeros(1)]).zero_grad()
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    with contextlib.suppress(EOFError, ConnectionError, SystemExit):
        serve(Connection(int(sys.argv[1])))
    os._exit(0)  # torch takes half a second to unload


if __name__ == "__main__":
    main()
