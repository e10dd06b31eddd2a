"""A split's batches, with their labels, on the device."""

import dataclasses
import zlib
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch

from graphgauge.config import Config
from graphgauge.data.batch import Batch
from graphgauge.data.graphs import spans
from graphgauge.data.sampling import NeighbourSampler
from graphgauge.encodings import Encoded
from graphgauge.training.links import Links, link_labels


class Step(NamedTuple):
    batch: Batch
    y: np.ndarray
    graphs: float  # a step on some of one graph's training nodes counts as that share of the graph
    nodes: float
    links: Links | None = None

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
            return dataclasses.replace(self.whole, targets=torch.tensor(targets, device=self.device))
        # Seeded by the targets: each epoch's shuffle draws new subgraphs, and evaluation always the same ones.
        random = np.random.default_rng([self.encoded.seed, zlib.crc32(targets.tobytes())])
        batch = self.encoded.restricted(*self.sampler.sample(targets, random), random).batch(np.arange(1))
        return dataclasses.replace(batch, targets=torch.arange(len(targets))).to(self.device)

    def steps(self, items: np.ndarray) -> Iterator[Step]:
        size = self.batch_size or len(items)
        for start in range(0, len(items), size):
            chosen = items[start : start + size]
            if self.is_one_graph:
                share = len(chosen) / len(items)
                yield Step(self._around(chosen), self.labels(chosen), share, share * self.encoded.graphs.info.nodes)
            else:
                batch = self.encoded.batch(chosen).to(self.device)
                graphs = self.encoded.graphs
                links = Links.of(graphs, chosen) if graphs.info.level == "link" else None
                yield Step(batch, self.labels(chosen), len(chosen), batch.nodes, links)
