"""graphgauge's side of each kind of row."""

import dataclasses
from types import SimpleNamespace

import numpy as np
import torch

from benchmarks import arithmetic, large_layer
from graphgauge.config import Config, ModelConfig
from graphgauge.data.datasets import Dataset
from graphgauge.data.graphs import Split, offsets
from graphgauge.data.structure import Edges
from graphgauge.encodings import Encoded, paths, spectra, walks
from graphgauge.encodings.adjacency import Adjacency
from graphgauge.models.attention import ExpanderAttention
from graphgauge.models.base import Context
from graphgauge.ops import EdgeVectors
from graphgauge.training import memory
from graphgauge.training.loop import Trainer


class Training:
    def __init__(self, device: str, config: Config, dataset: Dataset, batches: list[np.ndarray]) -> None:
        memory.keep_freed_memory()
        self.trainer = Trainer(config, Encoded.cached(dataset, config.model, 0), 0, torch.device(device))
        self.batches = batches

    def run(self, numbers: list[int]) -> None:
        for number in numbers:
            for step in self.trainer.steps(self.batches[number]):
                self.trainer.step(step)

    def flops(self, number: int) -> int:
        (step,) = self.trainer.feed.steps(self.batches[number])
        return arithmetic.step_flops(lambda: self.trainer.model(step.batch))


class Encoding:
    def __init__(self, device: str, config: Config, dataset: Dataset, batches: list[np.ndarray], kind: str) -> None:
        memory.keep_freed_memory()
        model, graphs = config.model, dataset.graphs()
        self.batches = [dataclasses.replace(graphs, splits=(Split(b, b, b),)).limited(len(b)) for b in batches]
        self.encode = {
            "random-walk": lambda graph: walks.return_probabilities(graph, model.rwse.steps),
            "laplacian": lambda graph: spectra.eigenpairs(graph, model.lappe.vectors),
            "shortest-path": lambda graph: paths.shortest_paths(graph, offsets(graph.sizes**2)),
        }[kind]

    def run(self, numbers: list[int]) -> None:
        for number in numbers:
            self.encode(Adjacency.of(self.batches[number]))


class LargeLayer:
    def __init__(self, device: str) -> None:
        memory.keep_freed_memory()
        self.states, edge_index, kinds, self.table = large_layer.inputs(device)
        # A task on one graph keeps its edges, and their orders, from step to step.
        batch = SimpleNamespace(encodings={"attention-edges": Edges(*edge_index, len(self.states), len(self.states))})
        self.context = Context(batch, attention_edge_vectors=EdgeVectors(self.table, kinds))
        self.layer = ExpanderAttention(ModelConfig(width=large_layer.WIDTH, heads=large_layer.HEADS)).to(device)

    def run(self, numbers: list[int]) -> None:
        for _ in numbers:
            out = self.layer(self.states, self.context)
            torch.autograd.grad(out.square().mean(), [self.states, self.table, *self.layer.parameters()])

    def flops(self, number: int) -> int:
        return arithmetic.step_flops(lambda: self.layer(self.states, self.context))
