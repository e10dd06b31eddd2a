"""A split's batches, with their labels, on the device."""

import dataclasses
import zlib
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from graphgauge.config import Config
from graphgauge.data.batch import Batch
from graphgauge.data.graphs import spans
from graphgauge.data.resident import Resident, fits
from graphgauge.data.sampling import NeighbourSampler
from graphgauge.data.transfer import moved
from graphgauge.encodings import Encoded
from graphgauge.training.links import Links, link_labels

# From a step and, in training, its targets on the device, to the loss or the outputs.
Work = Callable[["Step", torch.Tensor | None], torch.Tensor]


class Step(NamedTuple):
    batch: Batch
    y: np.ndarray
    graphs: float  # a step on some of one graph's training nodes counts as that share of the graph
    nodes: float
    links: Links | None = None

    @property
    def size(self) -> tuple[int, int]:
        """The nodes and edges that the model reads."""
        return self.batch.nodes, len(self.batch.edges)

    def run(self, work: Work, targets: torch.Tensor | None = None) -> torch.Tensor:
        return work(self, None if targets is None else moved(targets, self.batch.segments.device))

    def outputs(self, model: torch.nn.Module) -> torch.Tensor:
        """A row for each label. A link's holds its logit and, in evaluation, its reciprocal ranks."""
        outputs = model(self.batch)
        if self.links is None:
            return outputs
        logits = self.links.logits(outputs)
        return logits if model.training else torch.cat([logits, self.links.reciprocal_ranks(outputs)], dim=1)


class Feed:
    """`items` are graph numbers, or node numbers on a task with one graph."""

    def __init__(self, encoded: Encoded, config: Config, device: torch.device) -> None:
        self.encoded, self.device, self.is_one_graph = encoded, device, config.data.is_one_graph
        self.batch_size, self.fanout = (config.effective().get(f"train.{key}") for key in ("batch_size", "fanout"))
        self.sampler = NeighbourSampler(encoded.graphs, self.fanout) if self.fanout else None
        stored = encoded.graphs, encoded.arrays, device
        self.resident = Resident(*stored) if device.type == "cuda" and not self.is_one_graph and fits(*stored) else None

    @cached_property
    def whole(self) -> Batch:
        """Built once, so that its edge orders and pair encodings serve every epoch."""
        return self.encoded.batch(np.arange(self.encoded.graphs.info.graphs)).to(self.device)

    def labels(self, items: np.ndarray) -> np.ndarray:
        graphs = self.encoded.graphs
        if graphs.info.level == "link":
            return link_labels(graphs, items)
        per_item = self.is_one_graph or graphs.info.level == "graph"
        return graphs.y[items if per_item else spans(graphs.node_ptr, items)[0]]

    def owners(self, items: np.ndarray) -> np.ndarray:
        """The item that each row of `labels` belongs to."""
        graphs = self.encoded.graphs
        ptr = {"graph": None, "node": None if self.is_one_graph else graphs.node_ptr, "link": graphs.link_ptr}
        rows = ptr[graphs.info.level]
        return items if rows is None else np.repeat(items, np.diff(rows)[items])

    def count(self, items: np.ndarray) -> int:
        return -(-len(items) // (self.batch_size or len(items)))

    def _around(self, targets: np.ndarray) -> Batch:
        if self.sampler is None:
            return self.whole.with_targets(targets)
        # Seeded by the targets: each epoch's shuffle draws new subgraphs, and evaluation always the same ones.
        random = np.random.default_rng([self.encoded.seed, zlib.crc32(targets.tobytes())])
        batch = self.encoded.restricted(*self.sampler.sample(targets, random), random).batch(np.arange(1))
        return batch.to(self.device).with_targets(np.arange(len(targets)))

    def _gathered(self, chosen: np.ndarray) -> Batch:
        if self.resident is None:
            return self.encoded.batch(chosen).to(self.device)
        batch = self.resident.batch(chosen)
        if not self.encoded.derives:
            return batch
        on_host = self.encoded.batch(chosen)
        derived = {name: moved(x, self.device) for name, x in on_host.encodings.items() if name not in batch.encodings}
        return dataclasses.replace(batch, encodings=batch.encodings | derived, on_host=on_host.on_host)

    def batches(self, items: np.ndarray) -> Iterator[np.ndarray]:
        size = self.batch_size or len(items)
        return (items[start : start + size] for start in range(0, len(items), size))

    def step(self, chosen: np.ndarray, split_size: int) -> Step:
        graphs = self.encoded.graphs
        if self.is_one_graph:
            share = len(chosen) / split_size
            return Step(self._around(chosen), self.labels(chosen), share, share * graphs.info.nodes)
        batch, links = self._gathered(chosen), Links.of(graphs, chosen) if graphs.info.level == "link" else None
        return Step(batch, self.labels(chosen), len(chosen), batch.nodes, links)

    def steps(self, items: np.ndarray) -> Iterator[Step]:
        return (self.step(chosen, len(items)) for chosen in self.batches(items))
