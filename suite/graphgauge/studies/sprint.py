"""A worker's job in `compare --git`: a moment of the real training loop, timed."""

import dataclasses
import math
from collections.abc import Callable

import torch

from graphgauge.config import Config
from graphgauge.data.datasets import Dataset
from graphgauge.encodings import Encoded
from graphgauge.errors import WorkerError
from graphgauge.records import Epoch
from graphgauge.studies.machine import waited_s
from graphgauge.training import memory
from graphgauge.training.loop import Listener, Trainer

_LEAST_STEPS, _MOST_TRIES = 3, 10
_WARM_UP_STEPS = 2  # a fork copies each page that it first writes to, and the heap has yet to grow


class _Sprint(Trainer):
    graphs: float

    def now(self) -> float:
        """Unlike CPU time, this counts a sleep, a lock or a read. With more threads, or a GPU, waits overlap work."""
        is_alone = self.device.type == "cpu" and torch.get_num_threads() == 1
        return super().now() - ((waited_s() or 0) if is_alone else 0)

    def _fit(self, listener: Listener, should_stop: Callable[[Epoch], bool]) -> None:
        train = self.split.train
        batch = min(self.feed.batch_size or len(train), len(train))
        items = self.graphs * (len(train) if self.feed.is_one_graph else 1)
        self._steps(_WARM_UP_STEPS, batch, listener)
        self.progress.graphs = self.progress.steady_s = 0
        for _ in range(_MOST_TRIES):  # on a GPU, steps that compile or record something are not timed
            if not self.progress.graphs:
                self._steps(max(_LEAST_STEPS, round(items / batch)), batch, listener)

    def _steps(self, count: int, batch: int, listener: Listener) -> None:
        """Whole batches, spread over the split, in as many short epochs as it takes."""
        whole = self.split
        at_once = min(count, len(whole.train) // batch) * batch
        self.split = dataclasses.replace(whole, train=whole.train[:: len(whole.train) // at_once][:at_once])
        for _ in range(math.ceil(count * batch / at_once)):
            self._train_epoch(0, listener)
        self.split = whole


def graphs_per_s(config: Config, dataset: Dataset, seed: int, device: str, graphs: float) -> float:
    """Over about this many graphs, which are the same for every revision."""
    memory.keep_freed_memory()
    sprint = _Sprint(config, Encoded.cached(dataset, config.model, seed), seed, torch.device(device))
    sprint.graphs = graphs
    outcome = sprint.validate(lambda done: None, lambda epoch: True)
    if outcome.status != "ok" or outcome.graphs_per_s is None:
        raise WorkerError(outcome.error or "No step reached a steady state.")
    return outcome.graphs_per_s
