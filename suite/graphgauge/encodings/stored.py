"""The per-node encodings that a model needs: each is computed once, and cached by the content it depends on."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from graphgauge import plugins
from graphgauge.config import ModelConfig
from graphgauge.config.base import is_import_path
from graphgauge.data import cache
from graphgauge.data.batch import gather
from graphgauge.data.datasets import Dataset
from graphgauge.data.graphs import Graphs
from graphgauge.encodings import centrality, expanders, intimacy, roles, spectra, walks
from graphgauge.encodings.adjacency import Adjacency, Computed
from graphgauge.errors import InputError
from graphgauge.identity import digest, source_digest, stream_seed


def _user_encoding(graphs: Graphs, import_path: str) -> Computed:
    """Calls the user's function on each graph as a PyG `Data`, which holds no labels."""
    from graphgauge.data.pyg import to_pyg

    function, rows = plugins.load_object(import_path), []
    for number in range(graphs.info.graphs):
        graph = to_pyg(gather(graphs, np.array([number]), {}))
        values = np.asarray(function(graph), np.float32)
        if values.ndim not in (1, 2) or len(values) != graph.num_nodes or not np.isfinite(values).all():
            raise InputError(
                f"{import_path} must return finite numbers of shape [nodes] or [nodes, columns]; "
                f"for graph {number}, of {graph.num_nodes} nodes, it did not (shape {list(values.shape)})."
            )
        rows.append(values.reshape(len(values), -1))
    return {import_path: np.concatenate(rows)}, {f"{import_path}.columns": rows[0].shape[1]}


_READ_WHOLE_GRAPHS = (roles.degrees, expanders.random_edges, _user_encoding)


@dataclass(frozen=True)
class Need:
    function: Callable[..., Computed]
    settings: dict[str, Any] = field(default_factory=dict)

    def compute(self, graphs: Graphs) -> Computed:
        # An eigenvector's sign can depend on BLAS's thread count, and the cache must not.
        with threadpool_limits(1, user_api="blas"):
            source = graphs if self.function in _READ_WHOLE_GRAPHS else Adjacency.of(graphs)
            return self.function(source, **self.settings)

    def cached(self, dataset: Dataset) -> cache.Entry:
        content = [dataset.structure_hash]
        if self.function is _user_encoding:
            content = [dataset.content_hash, plugins.code_digest(self.settings["import_path"])]
        key = digest(self.function.__name__, self.settings, content, source_digest("encodings", "ops/cpu"))
        return cache.ensure("encodings", key, lambda: self.compute(dataset.graphs()))


def needs(model: ModelConfig, seed: int) -> Iterator[Need]:
    names = set(model.encodings)
    if model.architecture == "graphormer":
        switches = {"degree": model.graphormer.centrality, "shortest-path": model.graphormer.spatial}
        names |= {name for name, is_on in switches.items() if is_on}
    if model.architecture == "graph-bert":
        bert = model.graph_bert
        names |= {"wl"} if bert.roles else set()
        yield Need(intimacy.contexts, {"neighbours": bert.neighbours, "tolerance": bert.tolerance})
    if model.attention_in_use == "expander" and (expander := model.expander).random_edges != "none":
        settings = {
            "kind": expander.random_edges,
            "degree": expander.degree,
            "seed": stream_seed(seed, "expander"),
        }
        yield Need(expanders.random_edges, settings)
    if spectral := names & {"lappe", "signnet", "peg"}:
        yield Need(spectra.eigenpairs, {"count": max(getattr(model, name).vectors for name in spectral)})

    by_name = {
        "rwse": Need(walks.return_probabilities, {"steps": model.rwse.steps}),
        "heat": Need(spectra.heat_kernel, {"times": list(model.heat.times)}),
        "degree": Need(roles.degrees),
        "wl": Need(roles.wl_roles, {"rounds": model.wl.rounds}),
        "edge-count": Need(roles.edge_count),
        "same-ring": Need(roles.ring_systems),
        "closeness": Need(centrality.closeness),
        "betweenness": Need(centrality.betweenness),
        "centre-distance": Need(centrality.centre_distance),
        "cluster-distance": Need(centrality.cluster_distance),
        "shortest-path": Need(centrality.diameter),
    }
    for name in sorted(names):
        if is_import_path(name):
            yield Need(_user_encoding, {"import_path": name})
        elif name in by_name:
            yield by_name[name]
