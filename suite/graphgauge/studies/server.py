"""The server behind `Workers`: it forks a process for each job, and passes on what that process says."""

import contextlib
import errno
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
from pathlib import Path

import psutil
import torch

from graphgauge.errors import InputError, StorageError
from graphgauge.ops import cpu
from graphgauge.studies import headroom
from graphgauge.studies.workers import PRELOAD_KERNELS, Advance, Ending, Job
from graphgauge.training.memory import MB, high_water

_PROGRESS_EVERY_S = 0.2
_WATCH_EVERY_S = 0.05
_IDLE_WATCH_S = 1.0
_RESERVE_MB = 500
_DYING_S = 30  # a large process takes seconds to die
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EIO, errno.ESTALE)
# No fault of a program raises these. Slurm sends the last one ahead of a time limit.
_FROM_OUTSIDE = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGQUIT, signal.SIGUSR1, signal.SIGUSR2)


def _end_with_server() -> None:
    server = multiprocessing.parent_process()
    assert server is not None
    server.join()
    os._exit(1)


def _ending_for(error: BaseException) -> Ending:
    if isinstance(error, InputError):
        return Ending("refused", str(error))
    if isinstance(error, StorageError) or (isinstance(error, OSError) and error.errno in _DISK_FAULTS):
        return Ending("error", str(error), is_transient=True)
    with contextlib.suppress(OSError):
        traceback.print_exception(error)
    is_oom = isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error)
    return Ending("oom" if is_oom else "error", f"{type(error).__name__}: {error}".strip().partition("\n")[0])


def _work(job: Job, server: Connection, caller: Connection) -> None:
    caller.close()  # or the caller would not notice the server's death
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    threading.Thread(target=_end_with_server, daemon=True).start()
    with contextlib.suppress(OSError):  # short of memory, the system is to end a run and not the study
        Path("/proc/self/oom_score_adj").write_text("500")
    process, last_report = psutil.Process(), -_PROGRESS_EVERY_S
    inherited = process.memory_info().rss

    def report(done: float) -> None:
        nonlocal last_report
        if time.monotonic() - last_report > _PROGRESS_EVERY_S:
            last_report = time.monotonic()
            server.send(Advance(done, (process.memory_info().rss - inherited) / MB, (high_water() - inherited) / MB))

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
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    server.send(ending)


class _OomKiller:
    """Tells the system's kills for memory from anyone else's, which look the same to a parent."""

    def __init__(self) -> None:
        self.kills, self.looked, self.struck = headroom.oom_kills(), time.monotonic(), -float("inf")

    def watch(self, every_s: float = _IDLE_WATCH_S) -> None:
        if time.monotonic() - self.looked >= every_s:
            before, self.kills, self.looked = self.kills, headroom.oom_kills(), time.monotonic()
            if self.kills > before:
                self.struck = self.looked

    def has_just_struck(self) -> bool:
        self.watch(every_s=0)
        return time.monotonic() - self.struck < _DYING_S


def _silent_ending(exit_code: int | None, killer: _OomKiller) -> Ending:
    if exit_code == -signal.SIGKILL:
        if killer.has_just_struck():
            return Ending("oom", "The system killed the process, because memory ran out.")
        return Ending("oom", "The process was killed from outside, as by a watchdog on memory.", is_transient=True)
    if exit_code and exit_code < 0:
        cause = f"signal {-exit_code} ({signal.strsignal(-exit_code)})"
        return Ending("error", f"The process ended with {cause}.", is_transient=-exit_code in _FROM_OUTSIDE)
    return Ending("error", f"The process ended with exit code {exit_code}.")


class _Worker:
    def __init__(self, position: int, job: Job, caller: Connection) -> None:
        self.position, self.limits, self.started = position, job.limits, time.monotonic()
        self.connection, theirs = multiprocessing.Pipe(duplex=False)
        gc.freeze()  # or the worker's first collection would copy every page that holds an object
        self.process = multiprocessing.get_context("fork").Process(target=_work, args=(job, theirs, caller))
        self.process.start()
        theirs.close()

    def receive(self, killer: _OomKiller) -> Ending | Advance:
        try:
            return self.connection.recv()
        except (EOFError, OSError):
            self.process.join()
            return _silent_ending(self.process.exitcode, killer)

    def breach(self) -> Ending | None:
        if self.limits is None:
            return None
        if time.monotonic() - self.started > self.limits.seconds:
            return Ending("timeout", f"It takes longer than the limit of {self.limits.seconds:g} s.")
        with contextlib.suppress(psutil.NoSuchProcess):
            if psutil.Process(self.process.pid).memory_info().rss > self.limits.memory_mb * MB:
                return Ending("oom", self.limits.memory_message)
        if headroom.available_memory_mb() < _RESERVE_MB:  # other programs hold some of what it was allowed
            return Ending("oom", "The machine was about to run out of memory.")
        return None

    def stop(self) -> None:
        self.process.kill()  # also when it is done: a stray thread must not keep it alive
        self.process.join()


def serve(caller: Connection) -> None:
    workers: list[_Worker] = []
    killer = _OomKiller()
    try:
        while True:
            pause = _WATCH_EVERY_S if any(worker.limits for worker in workers) else _IDLE_WATCH_S
            ready = wait([caller, *(worker.connection for worker in workers)], pause)
            killer.watch()
            for worker in list(workers):
                event = worker.receive(killer) if worker.connection in ready else worker.breach()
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
    # No backward pass may run here: autograd's threads for a GPU do not survive a fork.
    importlib.import_module(Job.module)
    with contextlib.suppress(EOFError, ConnectionError):
        serve(Connection(int(sys.argv[1])))
    # The caller made this a process group: it holds whatever the workers started. torch would also be slow to unload.
    os.killpg(os.getpid(), signal.SIGKILL)


if __name__ == "__main__":
    main()
