"""Node encodings against networkx, scipy, PyG and hand-computed values."""

import tracemalloc

import networkx as nx
import numpy as np
import pytest
import scipy.linalg
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgauge.encodings import centrality, intimacy, roles, spectra, walks
from graphgauge.encodings.adjacency import Adjacency
from graphgauge.errors import InputError
from small_graphs import from_networkx

# Sparse ones have isolated nodes and many components.
graph = st.builds(nx.gnp_random_graph, st.integers(1, 40), st.sampled_from([0, 0.04, 0.1, 0.4]), st.integers(0, 99))
datasets = st.lists(graph, min_size=1, max_size=4)


def compute(function, graphs, name, **settings):
    """One array for each graph."""
    packed = from_networkx(*graphs)
    return np.split(function(Adjacency.of(packed), **settings)[0][name], packed.node_ptr[1:-1])


def walk_matrix(graph):
    adjacency = nx.to_numpy_array(graph)
    return adjacency / np.maximum(adjacency.sum(1, keepdims=True), 1)


def laplacian(graph):
    return nx.laplacian_matrix(graph).toarray().astype(float)


@given(datasets, st.sampled_from([1, 4, 7]))
def test_random_walks(graphs, steps):
    for graph, found in zip(graphs, compute(walks.return_probabilities, graphs, "rwse", steps=steps), strict=True):
        powers = [np.linalg.matrix_power(walk_matrix(graph), t).diagonal() for t in range(1, steps + 1)]
        np.testing.assert_allclose(found, np.stack(powers, axis=1), atol=1e-6)


def test_random_walks_equal_pyg():
    from torch_geometric.transforms import AddRandomWalkPE
    from torch_geometric.utils import from_networkx as to_pyg

    graph = nx.connected_watts_strogatz_graph(50, 4, 0.2, seed=0)
    expected = AddRandomWalkPE(20)(to_pyg(graph)).random_walk_pe
    np.testing.assert_allclose(compute(walks.return_probabilities, [graph], "rwse", steps=20)[0], expected, atol=1e-6)


@pytest.mark.parametrize("weight", [1.0, 0.3, 7.0])
def test_random_walks_on_a_triangle_ignore_equal_weights(weight):
    packed = from_networkx(nx.cycle_graph(3), edge_features=np.full(6, weight))
    found = walks.return_probabilities(Adjacency.of(packed), 4)[0]["rwse"]
    np.testing.assert_allclose(found, [[0, 0.5, 0.25, 0.375]] * 3, atol=1e-6)


@pytest.mark.parametrize("size", [8, spectra.DENSE_LIMIT + 50])
def test_repeated_edges_self_loops_and_directions_count_for_nothing_at_any_size(size):
    clean = nx.connected_watts_strogatz_graph(size, 4, 0.3, seed=1)
    messy = nx.MultiDiGraph()
    messy.add_nodes_from(clean)
    messy.add_edges_from([*clean.edges, *list(clean.edges)[::3], (0, 0), (5, 5)])
    for function, name, settings in (
        (walks.return_probabilities, "rwse", {"steps": 5}),
        (spectra.eigenpairs, "eigenvectors", {"count": 3}),
    ):
        np.testing.assert_array_equal(*(compute(function, [g], name, **settings)[0] for g in (clean, messy)))


def assert_lowest_eigenpairs(graph, values, vectors, count):
    matrix, real = laplacian(graph), min(count, len(graph))
    np.testing.assert_allclose(values[0, :real], np.linalg.eigvalsh(matrix)[:real], atol=1e-5)
    np.testing.assert_allclose(matrix @ vectors, vectors * values[0], atol=1e-5)
    np.testing.assert_allclose(vectors.T @ vectors, np.diag(np.arange(count) < real), atol=1e-5)
    assert (values >= 0).all() and (values == values[0]).all()


@given(datasets, st.sampled_from([1, 8]))
def test_eigenpairs(graphs, count):
    found = (compute(spectra.eigenpairs, graphs, name, count=count) for name in ("eigenvalues", "eigenvectors"))
    for graph, values, vectors in zip(graphs, *found, strict=True):
        assert_lowest_eigenpairs(graph, values, vectors, count)


@pytest.mark.parametrize(
    "graph",
    [
        nx.path_graph(1300),
        nx.convert_node_labels_to_integers(nx.grid_2d_graph(34, 34)),
        nx.disjoint_union_all([nx.random_regular_graph(4, 1100, seed=0), nx.path_graph(30), nx.empty_graph(1)]),
        nx.disjoint_union_all([nx.path_graph(3)] * 400),
    ],
    ids=["chain", "grid with repeated eigenvalues", "three components", "more components than vectors"],
)
def test_eigenpairs_of_large_graphs(graph):
    found = spectra.eigenpairs(Adjacency.of(from_networkx(graph)), 6)[0]
    assert_lowest_eigenpairs(graph, found["eigenvalues"], found["eigenvectors"], 6)


@given(datasets)
def test_heat_kernel(graphs):
    for graph, found in zip(graphs, compute(spectra.heat_kernel, graphs, "heat", times=[0.5, 3]), strict=True):
        settled = np.array([1 / len(nx.node_connected_component(graph, node)) for node in graph])
        expected = [scipy.linalg.expm(-time * laplacian(graph)).diagonal() - settled for time in (0.5, 3)]
        np.testing.assert_allclose(found, np.stack(expected, axis=1), atol=1e-6)


def test_a_graph_too_large_for_the_heat_kernel_is_refused_aloud():
    with pytest.raises(InputError, match="graph of 8,001"):
        compute(spectra.heat_kernel, [nx.path_graph(3), nx.path_graph(8001)], "heat", times=[1])


@given(datasets)
def test_centralities(graphs):
    for name, oracle in (("closeness", nx.closeness_centrality), ("betweenness", nx.betweenness_centrality)):
        for graph, found in zip(graphs, compute(getattr(centrality, name), graphs, name), strict=True):
            np.testing.assert_allclose(found[:, 0], [oracle(graph)[node] for node in graph], atol=1e-6)


def hops_to_centres(graph):
    centres = {node for nodes in nx.connected_components(graph) for node in nx.center(graph.subgraph(nodes))}
    hops = nx.multi_source_dijkstra_path_length(graph, centres)
    return [hops[node] for node in sorted(graph)]


@given(datasets)
def test_distances_to_centres(graphs):
    for graph, found in zip(graphs, compute(centrality.centre_distance, graphs, "centre-distance"), strict=True):
        assert found[:, 0].tolist() == hops_to_centres(graph)
    for graph, found in zip(graphs, compute(centrality.cluster_distance, graphs, "cluster-distance"), strict=True):
        cluster = centrality.clusters(Adjacency.of(from_networkx(graph)))
        assert found[:, 0].tolist() == hops_to_centres(
            nx.subgraph_view(graph, filter_edge=lambda a, b, cluster=cluster: cluster[a] == cluster[b])
        )


def test_clusters_are_the_two_bells_of_a_barbell():
    cluster = centrality.clusters(Adjacency.of(from_networkx(nx.barbell_graph(5, 2))))
    assert len(set(cluster[:6])) == len(set(cluster[6:])) == 1
    assert cluster[0] != cluster[-1]


def same_label(labels):
    labels = np.asarray(labels).reshape(-1)
    return labels[:, None] == labels


@given(datasets)
def test_ring_systems(graphs):
    for graph, found in zip(graphs, compute(roles.ring_systems, graphs, "ring-system"), strict=True):
        rings = nx.restricted_view(graph, [], list(nx.bridges(graph)))
        assert (same_label(found) == same_label([min(nx.node_connected_component(rings, n)) for n in graph])).all()


@given(datasets, st.integers(1, 3))
def test_wl_roles_are_shared_across_graphs(graphs, rounds):
    union = nx.disjoint_union_all(graphs)
    colours = dict.fromkeys(union, ())
    for _ in range(rounds):
        colours = {node: hash((colours[node], *sorted(colours[other] for other in union[node]))) for node in union}
    found = np.concatenate(compute(roles.wl_roles, graphs, "wl", rounds=rounds))
    assert (same_label(found) == same_label(list(colours.values()))).all()


def test_a_directed_star_has_distinct_in_and_out_degrees():
    arrays, facts = roles.degrees(from_networkx(nx.DiGraph([(0, 1), (0, 2), (0, 3)])))
    assert arrays["degree"].tolist() == [[0, 3], [1, 0], [1, 0], [1, 0]]
    assert facts == {"degree.rows": 4}


def test_edge_count():
    found = compute(roles.edge_count, [nx.cycle_graph(4), nx.empty_graph(1)], "edge-count")
    np.testing.assert_allclose(np.concatenate(found)[:, 0], [np.log(5)] * 4 + [0], atol=1e-6)


@given(datasets, st.sampled_from([1, 7]))
def test_intimate_nodes_are_those_of_the_dense_inverse(graphs, count):
    settings = {"neighbours": count, "tolerance": 1e-9}
    found = (compute(intimacy.contexts, graphs, name, **settings) for name in ("context", "context-hops"))
    for graph, contexts, hops in zip(graphs, *found, strict=True):
        adjacency = nx.to_numpy_array(graph)
        scale = np.maximum(adjacency.sum(1), 1) ** -0.5
        exact = 0.15 * np.linalg.inv(np.eye(len(graph)) - 0.85 * scale[:, None] * adjacency * scale)
        for node, context in enumerate(contexts):
            reachable = nx.shortest_path_length(graph, node)
            best = sorted((exact[node, other] for other in reachable if other != node), reverse=True)[:count]
            filled = context[: len(best)]
            assert (context[len(best) :] == intimacy.EMPTY).all() and len({node, *filled}) == len(best) + 1
            np.testing.assert_allclose(exact[node, filled], best, atol=1e-7)
            assert hops[node, : len(best)].tolist() == [reachable[other] for other in filled]


def test_walks_and_pagerank_at_100_000_nodes_need_no_square_matrix():
    nodes = np.arange(100_000)
    ring = Adjacency.from_edges(np.array([0, len(nodes)]), nodes, np.roll(nodes, 1))
    walks.return_probabilities(Adjacency.of(from_networkx(nx.path_graph(2))), 2)  # compiling is not measured
    tracemalloc.start()
    with torch.profiler.profile(profile_memory=True) as profile:
        returns = walks.return_probabilities(ring, 4)[0]["rwse"]
        contexts = intimacy.contexts(ring, 2, 1e-3)[0]["context"]
    numpy_peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert numpy_peak + sum(max(0, event.self_cpu_memory_usage) for event in profile.events()) < 100e6
    np.testing.assert_allclose(returns, np.tile([0, 0.5, 0, 0.375], (len(nodes), 1)), atol=1e-6)
    assert (np.sort(contexts[1:-1]) == nodes[1:-1, None] + [-1, 1]).all()
