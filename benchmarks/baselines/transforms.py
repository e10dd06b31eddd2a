"""From plain arrays to PyG graphs, with their pair encodings computed ahead of training."""

from types import SimpleNamespace as Settings

import numpy as np
import torch
from scipy import sparse
from torch_geometric.data import Data
from torch_geometric.utils import to_dense_adj

from benchmarks.baselines.models import reads_edges


def shortest_paths(graph: Data) -> tuple[np.ndarray, np.ndarray]:
    """Distances and predecessors."""
    ends = graph.edge_index.numpy()
    adjacency = sparse.csr_array((np.ones(ends.shape[1]), ends), (graph.num_nodes,) * 2)
    return sparse.csgraph.shortest_path(adjacency, unweighted=True, return_predecessors=True)


def add_paths(graph: Data, length: int) -> None:
    """`hops` [pairs], and `path` [pairs, length, columns]: the categories of one shortest path's first edges."""
    size, (distances, predecessors) = graph.num_nodes, shortest_paths(graph)
    categories = torch.zeros(size, size, graph.edge_attr.shape[1], dtype=torch.uint8)
    categories[*graph.edge_index] = graph.edge_attr.byte()
    (at, goal), steps = np.divmod(np.arange(size**2), size), []
    for _ in range(length):
        following = np.where(predecessors[goal, at] < 0, at, predecessors[goal, at])
        steps.append(categories[at, following])
        at = following
    graph.hops = torch.from_numpy(np.nan_to_num(distances, posinf=-1).astype(np.int64).ravel())
    graph.path = torch.stack(steps, dim=1)


def add_rrwp(graph: Data, steps: int) -> None:
    nodes = torch.arange(graph.num_nodes)
    adjacency = to_dense_adj(graph.edge_index, max_num_nodes=len(nodes))[0]
    step, powers = adjacency / adjacency.sum(1, keepdim=True).clamp(min=1), [torch.eye(len(nodes))]
    for _ in range(steps - 1):
        powers.append(powers[-1] @ step)
    graph.rrwp, graph.pair_index = torch.stack(powers, 2).flatten(0, 1), torch.cartesian_prod(nodes, nodes).T.flip(0)


def to_data(arrays: dict[str, np.ndarray], config: Settings) -> Data:
    # Only what the model reads, since every attribute costs the loader time.
    kept = {name: array for name, array in arrays.items() if name != "edge_attr" or reads_edges(config)}
    graph = Data(**{name: torch.from_numpy(array) for name, array in kept.items()})
    graph.num_nodes = len(arrays["x" if "x" in arrays else "categories"])
    if config.architecture == "graphormer":
        add_paths(graph, config.graphormer.path_length)
    if config.architecture == "grit":
        add_rrwp(graph, config.rrwp.steps)
    return graph
