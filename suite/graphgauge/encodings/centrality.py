"""Encodings that need a search from every node: closeness, betweenness and distances to centres."""

import numpy as np
from scipy.sparse import csgraph

from graphgauge.encodings.adjacency import Adjacency, Computed, breadth_first
from graphgauge.ops.cpu.kernel import Doubles, Index, IndexMatrix, Kernel, parts_for


@Kernel
def _survey(
    part: int,
    parts: int,
    out: IndexMatrix,
    node_ptr: Index,
    ptr: Index,
    neighbours: Index,
    scratch: IndexMatrix,
) -> None:
    hops, queue = scratch[2 * part], scratch[2 * part + 1]
    for graph in range(len(node_ptr) - 1):
        start = node_ptr[graph]
        for source in range(start + (part + graph) % parts, node_ptr[graph + 1], parts):
            count = breadth_first(source, start, ptr, neighbours, hops, queue)
            out[0, source], out[1, source], out[2, source] = count - 1, 0, hops[queue[count - 1] - start]
            for listed in range(count):
                out[1, source] += hops[queue[listed] - start]
                hops[queue[listed] - start] = -1


def _reach(graph: Adjacency) -> np.ndarray:
    """[3, nodes]: how many other nodes each one reaches, the sum of the hops to them, and the most hops."""
    parts, out = parts_for(2 * graph.all_sources_work()), np.empty((3, graph.nodes), np.int64)
    _survey(parts, out, *graph.csr, np.full((2 * parts, graph.sizes.max()), -1, np.int64))
    return out


def diameter(graph: Adjacency) -> Computed:
    return {}, {"diameter": int(_reach(graph)[2].max())}


def closeness(graph: Adjacency) -> Computed:
    """The inverse mean distance to the reachable nodes, times the share of the graph that they are."""
    reached, hops, _ = _reach(graph)
    others = np.maximum(np.repeat(graph.sizes, graph.sizes) - 1, 1)
    return {"closeness": (reached / np.maximum(hops, 1) * reached / others).astype(np.float32)[:, None]}, {}


@Kernel
def _dependencies(
    part: int, parts: int, out: Doubles, node_ptr: Index, ptr: Index, neighbours: Index,
    hops: Index, queue: Index, paths: Doubles, dependency: Doubles,
) -> None:  # fmt: skip
    """Brandes's algorithm."""
    for graph in range(len(node_ptr) - 1):
        start = node_ptr[graph]
        for source in range(start, node_ptr[graph + 1]):
            count = breadth_first(source, start, ptr, neighbours, hops, queue)
            for listed in range(count):
                node = queue[listed]
                paths[node], dependency[node] = listed == 0, 0
                for other in neighbours[ptr[node] : ptr[node + 1]]:
                    if hops[other - start] < hops[node - start]:
                        paths[node] += paths[other]
            for listed in range(count - 1, 0, -1):
                node = queue[listed]
                for other in neighbours[ptr[node] : ptr[node + 1]]:
                    if hops[other - start] < hops[node - start]:
                        dependency[other] += paths[other] / paths[node] * (1 + dependency[node])
                out[node] += dependency[node]
            for listed in range(count):
                hops[queue[listed] - start] = -1


def betweenness(graph: Adjacency) -> Computed:
    """The mean, over pairs of other nodes, of the share of their shortest paths that pass through a node."""
    out, paths, dependency = np.zeros((3, graph.nodes))
    _dependencies(1, out, *graph.csr, *np.full((2, graph.sizes.max()), -1, np.int64), paths, dependency)
    sizes = np.repeat(graph.sizes, graph.sizes)
    return {"betweenness": (out / np.maximum((sizes - 1) * (sizes - 2), 1)).astype(np.float32)[:, None]}, {}


def _hops_to_centre(graph: Adjacency, name: str) -> Computed:
    matrix, eccentricity = graph.matrix(), _reach(graph)[2]
    count, component = csgraph.connected_components(matrix, directed=False)
    radius = np.full(count, graph.nodes)
    np.minimum.at(radius, component, eccentricity)
    centres = np.flatnonzero(eccentricity == radius[component])
    hops = csgraph.dijkstra(matrix, indices=centres, unweighted=True, min_only=True).astype(np.int64)
    return {name: hops[:, None]}, {f"{name}.rows": int(hops.max()) + 1}


def centre_distance(graph: Adjacency) -> Computed:
    """Hops to the nearest node of least eccentricity in the node's component."""
    return _hops_to_centre(graph, "centre-distance")


def clusters(graph: Adjacency) -> np.ndarray:
    """A partition that depends on no label, seed or numbering.

    Each node joins whichever of itself and its neighbours starts the most walks of three steps; on a tie, all of them.
    """
    matrix, owners = graph.matrix(), graph.owners
    walks = matrix @ (matrix @ graph.degree)
    most = walks.copy()
    np.maximum.at(most, owners, walks[graph.neighbours])
    joins = walks[graph.neighbours] == most[owners]
    links = Adjacency.from_edges(graph.node_ptr, owners[joins], graph.neighbours[joins])
    return csgraph.connected_components(links.matrix(), directed=False)[1]


def cluster_distance(graph: Adjacency) -> Computed:
    """`centre_distance` within each cluster."""
    cluster, owners = clusters(graph), graph.owners
    inside = cluster[owners] == cluster[graph.neighbours]
    within = Adjacency.from_edges(graph.node_ptr, owners[inside], graph.neighbours[inside])
    return _hops_to_centre(within, "cluster-distance")
