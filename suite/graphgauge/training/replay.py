"""A split's steps in fixed shapes, for replay on a GPU, where a small step's cost is that of its launches."""

import dataclasses
from collections.abc import Callable, Hashable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from graphgauge import ops
from graphgauge.config import Config
from graphgauge.data.batch import Batch
from graphgauge.training.buckets import Filler
from graphgauge.training.feed import Feed, Step, Work
from graphgauge.training.recorder import Inputs, Recorder

_LARGEST_GRAPH = 100_000  # nodes, beyond which launches are a small part of a step


def obstacle(config: Config, feed: Feed) -> str | None:
    """Why this run's steps are not replayed."""
    model, info = config.model, feed.encoded.graphs.info
    reasons = {
        "gpu.replay is off": not config.gpu.replay,
        "a user's part could let filler into its statistics": set(model.plugins().values()) - {"encoding"},
        "Graph-BERT's sequences vary in length": model.architecture == "graph-bert",
        "layers are recomputed": model.recompute,
        "subgraphs are sampled": feed.fanout,
        "links are scored": info.level == "link",
        "the graph is large": feed.is_one_graph and info.nodes > _LARGEST_GRAPH,
        "the dataset does not fit on the device": not feed.is_one_graph and feed.resident is None,
    }
    return next((reason for reason, applies in reasons.items() if applies), None)


class FixedStep(NamedTuple):
    """Stands in for a `Step`."""

    y: np.ndarray
    graphs: float
    nodes: float
    size: tuple[int, int]
    rows: int  # of the model's output, with the filler's
    shapes: Hashable
    inputs: Inputs
    build: Callable[[Inputs], tuple[Batch, dict[int, Tensor] | None]]
    recorder: Recorder

    def run(self, work: Work, targets: Tensor | None = None) -> Tensor:
        def on_device(inputs: Inputs) -> Tensor:
            batch, real = self.build(inputs)
            with ops.filler(real):
                return work(Step(batch, self.y, self.graphs, self.nodes), inputs.get("targets"))

        if targets is None:
            return self.recorder.call((self.shapes, work), on_device, self.inputs)[: len(self.y)]
        # The filler's labels are missing ones, which the loss leaves out.
        targets = F.pad(targets, (0, 0, 0, self.rows - len(targets)), value=torch.nan)
        return self.recorder.call((self.shapes, work), on_device, self.inputs | {"targets": targets})


class Replay:
    def __init__(self, feed: Feed) -> None:
        self.feed, self.recorder, self.info = feed, Recorder(feed.device), feed.encoded.graphs.info
        batch_size = min(feed.batch_size or self.info.graphs, self.info.graphs)
        self.filler = Filler(feed.encoded, feed.resident, batch_size) if feed.resident else None

    def steps(self, items: np.ndarray) -> Iterator[Step | FixedStep]:
        for chosen in self.feed.batches(items):
            fixed = None if self.recorder.waits_for_device else self._fixed(chosen)
            yield fixed or self.feed.step(chosen, len(items))

    def _fixed(self, chosen: np.ndarray) -> FixedStep | None:
        y = self.feed.labels(chosen)
        if self.filler is None:
            size, inputs = (self.info.nodes, self.info.edges), {"nodes": torch.tensor(chosen)}
            return FixedStep(y, 1, self.info.nodes, size, len(y), len(y), inputs, self._whole, self.recorder)
        if (filled := self.filler.fill(chosen)) is None:
            return None
        bucket, size = filled.bucket, (filled.nodes, filled.edges)
        rows, build = bucket.graphs if self.info.level == "graph" else bucket.nodes, partial(self.filler.batch, bucket)
        return FixedStep(y, len(chosen), filled.nodes, size, rows, bucket, filled.inputs, build, self.recorder)

    def _whole(self, inputs: Inputs) -> tuple[Batch, None]:
        return dataclasses.replace(self.feed.whole, targets=inputs["nodes"]), None

    def describe(self) -> str:
        if self.recorder.waits_for_device:
            return "no: an op waits for the device"
        return f"{len(self.recorder.recordings)} recorded steps"
