import networkx as nx
import numpy as np
import pytest

from graphgauge import InputError
from graphgauge.data import datasets
from graphgauge.data.molecules import parse_smiles
from tasks_in_process import config_of, edge_set, load


def each_graph(graphs, kind=nx.Graph):
    for number in range(graphs.info.graphs):
        nodes, edges = slice(*graphs.node_ptr[number : number + 2]), slice(*graphs.edge_ptr[number : number + 2])
        graph = nx.empty_graph(nodes.stop - nodes.start, kind)
        graph.add_edges_from(zip(graphs.senders[edges].tolist(), graphs.receivers[edges].tolist(), strict=True))
        yield graph, graphs.node_categories[nodes], graphs.y[number if graphs.info.level == "graph" else nodes]


@pytest.mark.parametrize(
    "task", ["sparse-graph", "block-model", "block-pattern", "block-cluster", "neighbors-match", "distant-label", "csl"]
)
def test_a_generator_follows_its_seed(task, tmp_path):
    small = {"data_graphs": 12} if task in ("block-pattern", "block-cluster") else {}
    configs = [config_of(task, data_seed=seed, **small).data for seed in (0, 0, 1)]
    drawn = [datasets.source(config, tmp_path).load().arrays().values() for config in configs]
    first, again, other = (b"".join(array.tobytes() for array in arrays) for arrays in drawn)
    assert first == again != other


def test_the_sparse_graph_has_its_degree_and_its_label_is_the_neighbourhoods_sign():
    graphs = load("sparse-graph", data_nodes=2001, data_degree=5.5)
    graph, _, y = next(each_graph(graphs))
    assert graphs.info.edges / 2001 == pytest.approx(5.5, rel=0.01) and graphs.info.edges == 2 * len(graph.edges)
    assert y[:, 0].tolist() == [graphs.node_features[[node, *graph[node]], 0].sum() > 0 for node in graph]
    with pytest.raises(InputError, match=r"data\.degree"):
        load("sparse-graph", data_nodes=6)


@pytest.mark.parametrize("homophily", [0, 0.7, 1])
def test_the_block_model_has_its_homophily(homophily):
    graphs = load("block-model", data_nodes=3001, data_classes=3, data_homophily=homophily)
    senders, receivers = np.array(edge_set(graphs)).T
    assert np.mean(graphs.y[senders] == graphs.y[receivers]) == pytest.approx(homophily, abs=0.015)
    assert np.bincount(graphs.y[:, 0].astype(int)).tolist() == [1001, 1000, 1000]


def test_cluster_has_its_densities_and_one_told_node_in_each_community():
    within, between = [], []
    for graph, categories, y in each_graph(load("block-cluster", data_graphs=24)):
        told = categories[:, 0] > 0
        assert sorted(categories[told, 0]) == [1, 2, 3, 4, 5, 6] and (categories[told] == y[told] + 1).all()
        linked, same = nx.to_numpy_array(graph), y == y.T
        within.append(linked[same & ~np.eye(len(y), dtype=bool)].mean())
        between.append(linked[~same].mean())
    assert (np.mean(within), np.mean(between)) == pytest.approx((0.55, 0.25), abs=0.015)


def test_pattern_plants_the_same_patterns_in_training_and_testing():
    graphs = load("block-pattern", data_graphs=21)
    planted = [
        (sorted(degree for _, degree in graph.subgraph(np.flatnonzero(y)).degree), sorted(categories[y == 1]))
        for graph, categories, y in each_graph(graphs)
    ]
    assert planted[:3] == [planted[number] for number in graphs.splits[0].test] and planted[0] != planted[1]


@pytest.mark.parametrize(("depth", "count"), [(2, 96), (3, 8000)])
def test_in_neighbors_match_the_label_is_the_value_of_the_leaf_with_the_roots_key(depth, count):
    graphs = load("neighbors-match", data_depth=depth)
    assert len(np.unique(graphs.node_categories.reshape(count, -1), axis=0)) == count
    for graph, categories, y in each_graph(graphs.limited(20), nx.DiGraph):
        (leaf,) = np.flatnonzero(categories[1:, 0] == categories[0, 0]) + 1
        assert y[0, 0] == categories[leaf, 1] - 1 and np.isnan(y[1:]).all()
        assert nx.shortest_path_length(graph, leaf, 0) == depth and not nx.descendants(graph, 0)


def test_the_distant_label_is_exactly_that_far():
    for graph, categories, y in each_graph(load("distant-label", data_graphs=20, data_distance=5)):
        (coloured,) = np.flatnonzero(categories > 1)
        assert nx.shortest_path_length(graph, 0, coloured) == 5 and y[0, 0] == categories[coloured, 0] - 2


def test_csl_is_the_ten_circulant_graphs():
    graphs, skips = load("csl"), (2, 3, 4, 5, 6, 9, 11, 12, 13, 16)
    for graph, _, (label,) in each_graph(graphs):
        expected = nx.circulant_graph(41, [1, skips[int(label)]])
        spectra = (np.linalg.eigvalsh(nx.to_numpy_array(each)) for each in (graph, expected))
        np.testing.assert_allclose(*spectra, atol=1e-9)
    assert [np.bincount(graphs.y[split.test, 0].astype(int)).tolist() for split in graphs.splits] == [[3] * 10] * 5


def test_the_ring_pair_is_decalin_and_bicyclopentyl():
    skeletons = [
        nx.Graph((bond.GetBeginAtomIdx(), bond.GetEndAtomIdx()) for bond in parse_smiles(smiles).GetBonds())
        for smiles in ("C1CCC2CCCCC2C1", "C1CCC(C1)C1CCCC1")
    ]
    for graph, _, (label,) in each_graph(load("decalin-bicyclopentyl")):
        assert nx.is_isomorphic(graph, skeletons[int(label)])
