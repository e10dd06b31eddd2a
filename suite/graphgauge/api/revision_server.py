"""One revision's end of `compare --git`: a process that runs in its checkout, with its code.

The other end may be of an older or newer graphgauge, so requests and answers can only gain optional parts.
"""

import contextlib
import functools
import os
import sys
import threading
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from rich.console import Console

from graphgauge import plugins
from graphgauge.api.composing import compose
from graphgauge.config import Config
from graphgauge.errors import InputError, WorkerError
from graphgauge.results import Results
from graphgauge.studies.execute import Execution
from graphgauge.studies.options import Options
from graphgauge.studies.preparation import Preparation
from graphgauge.studies.workers import Job, Workers


class Server:
    def __init__(self, workers: Workers) -> None:
        self.workers = workers

    def prepare(self, study: dict[str, Any], options: dict[str, Any], commit: dict[str, str]) -> dict[str, Any]:
        """Warms up. Answers with each variant's data hash, and the file of each of the user's parts."""
        self.grid = compose(**study)[1]
        if self.grid.study.tune:
            raise InputError("It has a `tune` section. Tune once, and compare the revisions on its best.yaml.")
        variants = self.grid.variants
        parts = {path: str(plugins.source_file(path)) for v in variants for path in v.config.model.plugins()}
        self.preparation = Preparation(Options.of(**options), self.workers, Console(stderr=True, quiet=True))
        self.datasets = self.preparation.datasets(variants, self.preparation.cores, describe=False)
        for environment in self.preparation.environments.values():
            environment.update(commit)  # a checkout is no repository, so git cannot say
        if parts:
            self.workers.preload_module("graphgauge.models.pyg_model")
        return {
            "data": {(v.task, v.name): self.datasets[v.config.data].content_hash for v in variants},
            "parts": parts,
        }

    def train(self, folder: str, quiet: bool) -> None:
        self.preparation.console.quiet = quiet
        execution = Execution(self.grid, Results(Path(folder)), self.preparation)
        execution.run()
        self.threads = execution.threads

    def time(self, task: str, variant: str, seed: int, graphs: float) -> float:
        config = self._fitted(task, variant)
        arguments = config, self.datasets[config.data], seed, self.preparation.devices[0], graphs
        job = Job("graphs_per_s", arguments, self.threads, module="graphgauge.studies.sprint")
        return self.workers.results([job], 1)[0]

    @functools.cache  # noqa: B019  (there is one server, and it lives as long as the process)
    def _fitted(self, task: str, variant: str) -> Config:
        config = next(v.config for v in self.grid.variants if (v.task, v.name) == (task, variant))
        job = Job("rehearse", (config, self.datasets[config.data], self.grid.seeds[:1]))
        return self.workers.results([job], 1)[0].config


def _end_with_caller() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)  # the worker server notices, and ends too


def main() -> None:
    caller = Connection(int(sys.argv[1]))
    threading.Thread(target=_end_with_caller, daemon=True).start()
    with Workers() as workers, contextlib.suppress(EOFError, ConnectionError):
        server = Server(workers)
        while True:
            request, arguments = caller.recv()
            try:
                answer = True, getattr(server, request)(**arguments)
            except (InputError, WorkerError) as error:
                answer = False, str(error)
            caller.send(answer)


if __name__ == "__main__":
    main()
