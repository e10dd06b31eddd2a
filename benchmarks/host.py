"""One side's processes: a host that imports its libraries once, and forks a fresh worker for each row."""

import importlib
import os
import resource
import signal
import subprocess
import sys
import time
import traceback
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any

import torch

_OUT_OF_MEMORY = 3  # a worker's exit code


def environment(**extra: str) -> dict[str, str]:
    # Asking CUDA itself whether there is a GPU would leave it unusable after a fork.
    path = os.pathsep.join(os.path.realpath(path) for path in sys.path)
    return os.environ | {"PYTHONPATH": path, "PYTORCH_NVML_BASED_CUDA_CHECK": "1"} | extra


class Host:
    def __init__(self, module: str, threads: int, limit_bytes: int, **variables: str) -> None:
        self.connection, theirs = Pipe()
        command = [sys.executable, "-m", __name__, module, *map(str, (theirs.fileno(), threads, limit_bytes))]
        self.process = subprocess.Popen(command, pass_fds=[theirs.fileno()], env=environment(**variables))
        theirs.close()

    def ask(self, request: str, *arguments: Any) -> Any:
        """`start` a worker; then `time`, `flops` or `peak`; then `stop` it. A MemoryError has ended it already."""
        self.connection.send((request, arguments))
        answer = self.connection.recv()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def close(self) -> None:
        self.connection.close()
        self.process.wait()


def _work(connection: Connection, side: Any) -> None:
    connection.send(None)
    while (message := connection.recv())[0] != "stop":
        request, arguments = message
        if request == "time":
            started = time.perf_counter()
            side.run(*arguments)
            if torch.cuda.is_initialized():
                torch.cuda.synchronize()
            connection.send(time.perf_counter() - started)
        elif request == "flops":
            connection.send(side.flops(*arguments))
        elif torch.cuda.is_initialized():
            connection.send(torch.cuda.max_memory_allocated() / 2**20)
        else:
            connection.send(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**10)


def _serve(module: ModuleType, connection: Connection, threads: int, limit_bytes: int) -> None:
    while True:
        _, (kind, *arguments) = connection.recv()
        if (worker := os.fork()) == 0:
            try:
                if arguments[0] == "cpu":  # CUDA reserves far more addresses than it uses
                    resource.setrlimit(resource.RLIMIT_DATA, (limit_bytes, limit_bytes))
                torch.set_num_threads(threads)
                _work(connection, getattr(module, kind)(*arguments))
                os._exit(0)
            except Exception as error:
                if isinstance(error, MemoryError | torch.OutOfMemoryError) or any(
                    text in str(error) for text in ("allocate memory", "bad_alloc")
                ):
                    os._exit(_OUT_OF_MEMORY)
                traceback.print_exc()
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(worker, 0)[1])
        endings = {0: None, _OUT_OF_MEMORY: MemoryError(), -signal.SIGKILL: MemoryError()}
        connection.send(endings.get(code, RuntimeError(f"A worker of {module.__name__} ended with code {code}.")))


if __name__ == "__main__":
    name, descriptor, *limits = sys.argv[1:]
    torch.set_num_threads(1)  # a fork after OpenMP has started can hang
    try:
        _serve(importlib.import_module(name), Connection(int(descriptor)), *map(int, limits))
    except (EOFError, ConnectionError):
        os._exit(0)
