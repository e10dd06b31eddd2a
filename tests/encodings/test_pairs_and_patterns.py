"""Pair encodings, expanders and attention patterns."""

import math

import networkx as nx
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgauge import ops
from graphgauge.data.structure import Segments
from graphgauge.encodings import Encoded, expanders, paths, patterns, walks
from graphgauge.encodings.adjacency import Adjacency
from small_graphs import config_for, from_networkx

graph = st.builds(nx.gnp_random_graph, st.integers(1, 20), st.sampled_from([0, 0.1, 0.2, 0.5]), st.integers(0, 99))
datasets = st.lists(graph, min_size=1, max_size=3)


def prepared(graphs):
    packed = from_networkx(*graphs)
    return packed, Adjacency.of(packed), Segments(np.diff(packed.node_ptr)).pair_ptr


@given(datasets)
def test_distances_and_walk_probabilities(graphs):
    _, adjacency, pair_ptr = prepared(graphs)
    expected = np.concatenate([nx.floyd_warshall_numpy(graph).ravel() for graph in graphs])
    expected[np.isinf(expected)] = paths.UNREACHABLE
    np.testing.assert_array_equal(paths.distances(adjacency, pair_ptr), expected)
    np.testing.assert_array_equal(paths.shortest_paths(adjacency, pair_ptr)[0], expected)

    found = walks.landing_probabilities(adjacency, pair_ptr, 5).numpy()
    for graph, block in zip(graphs, np.split(found, pair_ptr[1:-1]), strict=True):
        matrix = nx.to_numpy_array(graph)
        walk = matrix / np.maximum(matrix.sum(1, keepdims=True), 1)
        np.testing.assert_allclose(block.T, [np.linalg.matrix_power(walk, t).ravel() for t in range(5)], atol=1e-6)


@pytest.mark.parametrize("backend", ["fused", "reference"])
@given(graph=graph)
def test_path_sums_average_over_all_shortest_paths(backend, graph):
    packed, adjacency, pair_ptr = prepared([graph])
    steps = paths.shortest_paths(adjacency, pair_ptr)[1]
    edge_number = {ends: number for number, ends in enumerate(zip(packed.senders, packed.receivers, strict=True))}
    usage = torch.zeros(len(graph) ** 2, len(edge_number))
    for i in graph:
        for j in nx.node_connected_component(graph, i):
            routes = list(nx.all_shortest_paths(graph, i, j))
            for ends in (ends for route in routes for ends in nx.utils.pairwise(route)):
                usage[i * len(graph) + j, edge_number[ends]] += 1 / len(routes)
    table, upstream = torch.randn(len(edge_number), 3, requires_grad=True), torch.randn(len(usage), 3)
    with ops.backend(backend):
        found = ops.path_sums(table, steps.edge, steps)
    torch.testing.assert_close(found, usage @ table)
    torch.testing.assert_close(torch.autograd.grad(found, table, upstream)[0], usage.T @ upstream, atol=1e-4, rtol=0)


def multigraph(table):
    arcs = [(node, other) for node, row in enumerate(table.tolist()) for other in row if other != expanders.EMPTY]
    assert sorted(arcs) == sorted((b, a) for a, b in arcs)
    graph = nx.empty_graph(len(table), create_using=nx.MultiGraph)
    graph.add_edges_from((a, b) for a, b in arcs if a <= b)
    return graph


@pytest.mark.parametrize(("size", "degree"), [(11, 6), (23, 4), (37, 14), (150, 6), (1200, 6), (1200, 2)])
def test_expanders_are_regular_and_meet_the_spectral_bound(size, degree):
    table, gap = expanders.expander(size, degree, np.random.default_rng(0))
    graph = multigraph(table)
    assert {count for _, count in graph.degree} == {degree} and not nx.number_of_selfloops(graph)
    exact = nx.laplacian_spectrum(graph)[1]
    assert gap == pytest.approx(exact, abs=0.01)
    assert exact >= degree - 2 * math.sqrt(degree - 1) - 0.1


def test_the_gap_of_one_ring():
    table, gap = expanders.expander(50, 2, np.random.default_rng(0))
    assert gap == pytest.approx(nx.laplacian_spectrum(multigraph(table))[1])


def test_a_draw_below_the_bound_is_refused():
    first_draws = [expanders.spectral_gap(expanders._cycles(30, 3, np.random.default_rng(s))) for s in range(300)]
    unlucky = int(np.argmin(first_draws))
    assert first_draws[unlucky] < expanders.gap_bound(6) <= expanders.expander(30, 6, np.random.default_rng(unlucky))[1]


@pytest.mark.parametrize("size", [40, 600])
def test_erdos_renyi_has_as_many_edges_but_uneven_degrees(size):
    table, gap = expanders.erdos_renyi(size, 10, np.random.default_rng(1))
    graph = multigraph(table)
    assert graph.number_of_edges() == size * 5 and len({count for _, count in graph.degree}) > 4
    assert gap == pytest.approx(nx.laplacian_spectrum(graph)[1], abs=0.01)


def test_expanders_follow_the_seed_and_small_graphs_are_complete():
    graphs, model = from_networkx(nx.path_graph(30), nx.path_graph(4)), config_for("exphormer").model
    first, again, other = (Encoded.of(graphs, model, seed) for seed in (0, 0, 1))
    tables = [encoded.arrays["random-neighbours"] for encoded in (first, again, other)]
    assert np.array_equal(tables[0], tables[1]) and not np.array_equal(tables[0], tables[2])
    assert nx.is_isomorphic(nx.Graph(multigraph(tables[0][30:])), nx.complete_graph(4))
    measured = nx.laplacian_spectrum(multigraph(tables[0][:30]))[1]
    assert first.facts["details"]["spectral_gap_min"] == pytest.approx(measured)


@given(st.integers(1, 30), st.integers(0, 4))
def test_bigbird_blocks(blocks, random_blocks):
    sees = np.zeros((blocks, blocks), int)
    np.add.at(sees, patterns.visible_blocks(blocks, random_blocks, np.random.default_rng(0)), 1)
    fixed = abs(np.subtract.outer(range(blocks), range(blocks))) <= 1
    fixed[[0, -1]] = fixed[:, [0, -1]] = True
    assert sees.max() == 1 and sees[fixed].all()
    assert (sees.sum(1) == np.minimum(fixed.sum(1) + random_blocks, blocks)).all()
