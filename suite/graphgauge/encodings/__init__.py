"""Structural and positional encodings.

Those of nodes are computed once and cached. Those of pairs, and attention patterns, are derived for each
batch, since they are quick to find and would be quadratic to store.
"""

import dataclasses
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch

from graphgauge.config import ModelConfig
from graphgauge.data.batch import Batch, gather
from graphgauge.data.datasets import Dataset
from graphgauge.data.graphs import Graphs
from graphgauge.encodings import expanders, intimacy, paths, patterns, walks
from graphgauge.encodings.adjacency import Adjacency, Computed
from graphgauge.encodings.stored import needs
from graphgauge.identity import stream_seed

_PATTERNED = ("expander", "bigbird")


@dataclass(frozen=True)
class Encoded:
    """Graphs with the encodings that one model needs."""

    graphs: Graphs
    model: ModelConfig
    seed: int
    arrays: dict[str, np.ndarray]
    facts: dict[str, Any]  # such as the number of rows that an embedding table needs
    build_s: float = 0.0

    @classmethod
    def of(cls, graphs: Graphs, model: ModelConfig, seed: int = 0) -> Self:
        """Computed now, and not kept."""
        return cls(graphs, model, seed, *_merged(need.compute(graphs) for need in needs(model, seed)))

    @classmethod
    def cached(cls, dataset: Dataset, model: ModelConfig, seed: int) -> Self:
        entries = [need.cached(dataset) for need in needs(model, seed)]
        arrays, facts = _merged((entry.arrays(), entry.facts) for entry in entries)
        return cls(dataset.graphs(), model, seed, arrays, facts, sum(entry.build_s for entry in entries))

    def restricted(self, subgraph: Graphs, nodes: np.ndarray, random: np.random.Generator) -> Self:
        """For a subgraph on these nodes. They keep the whole graph's encodings, but get random edges of their own."""
        arrays = {name: array[nodes] for name, array in self.arrays.items()}
        if "random-neighbours" in arrays:
            settings, seed = self.model.expander, int(random.integers(2**63))
            arrays |= expanders.random_edges(subgraph, settings.random_edges, settings.degree, seed)[0]
        return dataclasses.replace(self, graphs=subgraph, arrays=arrays)

    def batch(self, chosen: np.ndarray) -> Batch:
        batch = gather(self.graphs, chosen, self.arrays)
        if not self.derives:
            return batch
        derived = self._pair_encodings(batch) | self._attention_pattern(batch)
        context = batch.encodings.get("context")
        on_host = {} if context is None else {"sequence-lengths": (context.numpy() != intimacy.EMPTY).sum(1) + 1}
        return dataclasses.replace(batch, encodings=batch.encodings | derived, on_host=on_host)

    @property
    def derives(self) -> bool:
        """Whether a batch needs more than its rows of the stored arrays."""
        return self.model.has_pair_states or "context" in self.arrays or self.model.attention_in_use in _PATTERNED

    def _pair_encodings(self, batch: Batch) -> dict[str, Any]:
        model, segments = self.model, batch.segments
        is_graphormer = model.architecture == "graphormer"
        wants_steps = is_graphormer and model.graphormer.edge_paths
        wants_hops = "shortest-path" in model.encodings or (is_graphormer and model.graphormer.spatial)
        derived: dict[str, Any] = {}
        if wants_steps or wants_hops or "rrwp" in model.encodings:
            graph = Adjacency.from_edges(segments.ptr, batch.edges.senders.numpy(), batch.edges.receivers.numpy())
            if wants_steps:
                hops, derived["path-steps"] = paths.shortest_paths(graph, segments.pair_ptr)
                derived["hops"] = torch.from_numpy(hops)
            elif wants_hops:
                derived["hops"] = torch.from_numpy(paths.distances(graph, segments.pair_ptr))
            if "rrwp" in model.encodings:
                derived["rrwp"] = walks.landing_probabilities(graph, segments.pair_ptr, model.rrwp.steps)
        return derived

    def _attention_pattern(self, batch: Batch) -> dict[str, Any]:
        model = self.model
        if model.attention_in_use == "expander":
            edges, rows = patterns.exphormer_edges(batch, model.expander)
            return {"attention-edges": edges, "attention-edge-rows": rows}
        if model.attention_in_use == "bigbird":
            seed = stream_seed(self.seed, "bigbird")
            return {"attention-edges": patterns.bigbird_edges(batch, model.heads, model.bigbird, seed)}
        return {}


def _merged(computed: Iterable[Computed]) -> Computed:
    all_arrays: dict[str, np.ndarray] = {}
    all_facts: dict[str, Any] = {}
    for arrays, facts in computed:
        all_arrays |= arrays
        all_facts |= facts
    return all_arrays, all_facts
