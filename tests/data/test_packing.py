import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from graphgauge.data.batch import gather
from graphgauge.data.edges import simple_undirected, unmatched
from graphgauge.data.graphs import Split, pack_each
from graphgauge.data.splits import folds, random_split, scaffold_split
from tasks_in_process import edge_set

EDGE_LISTS = st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=25)


@pytest.fixture
def three_graphs():
    graphs = [
        {"nodes": 2, "edges": np.array([[0, 1], [1, 0]]), "edge_categories": [3, 4], "node_features": [0.0, 1.0]},
        {"nodes": 1, "edges": np.zeros((2, 0), int), "edge_categories": [], "node_features": [2.0]},
        {"nodes": 3, "edges": np.array([[0, 2], [2, 1]]), "edge_categories": [5, 3], "node_features": [3.0, 4.0, 5.0]},
    ]
    splits = [Split(np.array([2, 0]), np.array([1]), np.array([1]))]
    return pack_each(graphs, level="graph", kind="regression", y=np.array([10, 11, 12]), splits=splits)


def test_a_batch_renumbers_its_graphs_and_edges_keep_their_types(three_graphs):
    batch = gather(three_graphs, np.array([2, 0]), {})
    kinds = batch.type_categories[batch.edge_types][:, 0]
    edges = zip(batch.edges.senders.tolist(), batch.edges.receivers.tolist(), kinds.tolist(), strict=True)
    assert list(edges) == [(2, 1, 3), (0, 2, 5), (4, 3, 4), (3, 4, 3)]
    assert batch.node_features[:, 0].tolist() == [3, 4, 5, 0, 1]


def test_a_limit_keeps_the_first_graphs_of_each_split_and_the_vocabulary(three_graphs):
    limited = three_graphs.limited(1)
    assert limited.y[limited.splits[0].train].tolist() == [[12]]
    assert limited.y[limited.splits[0].val].tolist() == [[11]]
    assert edge_set(limited) == [(1, 3), (3, 2)]
    assert limited.info.edge_vocabulary == (6,)


def test_standardising_leaves_flags_and_survives_constant_columns():
    x = np.array([[1e6, 0, 7], [3e6, 1, 7]])
    graph = {"nodes": 2, "edges": np.zeros((2, 0), int), "node_features": x, "y": [0.5]}
    graphs = pack_each([graph], level="graph", kind="regression", splits=[])
    assert graphs.standardized().node_features.tolist() == [[-1, 0, 0], [1, 1, 0]]


@given(EDGE_LISTS)
def test_a_simple_undirected_graph_is_that_of_networkx(pairs):
    expected = nx.Graph(pair for pair in pairs if pair[0] != pair[1]).to_directed().edges
    assert sorted(map(tuple, simple_undirected(*np.array(pairs).T, 5).T.tolist())) == sorted(expected)


@given(EDGE_LISTS)
def test_the_fewest_reverses_are_added_that_make_a_multigraph_symmetric(pairs):
    lacking, repeats = unmatched(*np.array(pairs).T, 5)
    before, after = np.zeros((2, 5, 5), int)
    np.add.at(before, tuple(np.array(pairs).T), 1)
    np.add.at(after, tuple(np.array(pairs + [pairs[row][::-1] for row in lacking]).T), 1)
    assert (after == np.maximum(before, before.T)).all()
    assert repeats == len(pairs) - len(set(pairs))


def test_stratified_folds_test_each_item_once_and_keep_the_class_shares():
    classes = np.repeat([0, 1, 2], [100, 30, 20])
    splits = folds(150, classes)
    assert sorted(np.concatenate([split.test for split in splits])) == list(range(150))
    for split in splits:
        assert sorted([*split.train, *split.val, *split.test]) == list(range(150))
        assert np.bincount(classes[split.test]).tolist() == np.bincount(classes[split.val]).tolist() == [10, 3, 2]


def test_a_stratified_random_split_gives_a_rare_class_to_every_part():
    classes = np.repeat([0, 1], [190, 10])
    split = random_split(200, classes=classes)
    assert [classes[part].sum() for part in (split.train, split.val, split.test)] == [8, 1, 1]
    assert sorted([*split.train, *split.val, *split.test]) == list(range(200))


def test_a_scaffold_never_spans_two_parts():
    split = scaffold_split(list("aaaaabbbcd"))
    assert (sorted(split.train), split.val.tolist(), split.test.tolist()) == (list(range(8)), [9], [8])
