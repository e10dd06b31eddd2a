"""The user's .npz files, TU folders and PyG objects."""

import shutil

import numpy as np
import pytest
import torch
from torch_geometric.data import Batch, Data
from torch_geometric.datasets import FakeDataset, KarateClub

from graphgauge import InputError
from tasks_in_process import assert_same, config_of, edge_set, load, notes, pyg_edge_set

PART = np.arange(12) % 3
ARRAYS = {
    "node_features": np.arange(24.0).reshape(12, 2),
    "edges": np.array([[0, 1], [1, 2], [5, 4]]),
    "node_labels": np.arange(12) // 4,
    **{f"{part}_masks": (number == PART)[None] for number, part in enumerate(("train", "val", "test"))},
}
TU = {
    "A": "1, 2\n2, 1\n3, 4\n",
    "graph_indicator": "".join(f"{graph}\n{graph}\n" for graph in range(1, 13)),
    "graph_labels": "1\n2\n5\n" * 4,
    "node_labels": "3\n7\n" * 12,
    "edge_attributes": "1\n1\n0\n",
}


@pytest.fixture
def npz(tmp_path):
    def write(**changes):
        np.savez(tmp_path / "g.npz", **{name: array for name, array in (ARRAYS | changes).items() if array is not None})
        return tmp_path / "g.npz"

    return write


@pytest.fixture
def tu(tmp_path):
    def write(**changes):
        (tmp_path / "OWN").mkdir(exist_ok=True)
        for role, text in (TU | changes).items():
            if text is not None:
                (tmp_path / f"OWN/OWN_{role}.txt").write_text(text)
        return tmp_path / "OWN"

    return write


def test_arrays_under_pygs_names_and_layout_are_the_same_task(npz):
    clean = load(npz())
    assert (clean.info.kind, clean.info.outputs, clean.splits[0].val.tolist()) == ("multiclass", 3, [1, 4, 7, 10])
    assert edge_set(clean) == [(0, 1), (1, 0), (1, 2), (2, 1), (4, 5), (5, 4)]
    renamed = {
        "X": ARRAYS["node_features"],
        "edge_index": ARRAYS["edges"].T,
        "y": ARRAYS["node_labels"][:, None],
        "train_mask": ARRAYS["train_masks"].T,
        "valid_idx": [1, 4, 7, 10],
        "test_mask": (PART == 2).astype(int),
        "pos": np.zeros(12),
    }
    graphs = load(npz(**dict.fromkeys(ARRAYS) | renamed))
    assert_same(graphs, clean)
    assert "not used: pos" in notes(graphs)


def test_minus_one_beside_classes_from_zero_is_a_missing_label(npz):
    graphs = load(npz(node_labels=np.arange(12) // 4 - 1))
    assert graphs.info.kind == "binary" and np.isnan(graphs.y[:4]).all() and "missing label" in notes(graphs)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"edges": [[0, 1], [2, 3], [3, 12]]}, r"g.npz, edges\[2\]: \[3, 12\] names an unknown node"),
        ({"edges": [[0, 1], [2, 3], [-1, 2]]}, r"edges\[2\]"),
        ({"edges": np.eye(12)}, r"not \[edges, 2\]"),
        ({"edges": None}, "needs an array named edges"),
        ({"node_features": np.where(np.arange(12) == 7, np.nan, 1)}, r"node_features\[7\]: a feature is nan"),
        ({"node_features": np.array([{}] * 12)}, "unpickling"),
        ({"edge_features": [1.0, 2.0]}, "a row for each of the 3 edges"),
        ({"node_labels": np.arange(11) % 2}, "11 rows, but there are 12 nodes"),
        ({"node_labels": np.arange(12) * 3}, "data.kind"),
        ({"test_masks": PART > 0}, "g.npz, node 1: the splits overlap"),
        ({"val_masks": None}, "only train_masks and test_masks"),
    ],
)
def test_bad_arrays_are_refused(npz, changes, message):
    with pytest.raises(InputError, match=message):
        load(npz(**changes))


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.npz", b"", "is empty"),
        ("g.npz", b"\x80\x04N.", "not an .npz file"),
        ("g.pkl", b"\x80\x04N.", "Unpickling can run code"),
        ("g.pt", b"text", "g.pt.* damaged"),
        ("g.zip", b"text", "damaged"),
        ("g.xlsx", b"PK", "Save the table as CSV"),
    ],
)
def test_files_that_are_not_read(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        load(tmp_path / name)


def test_a_tu_folder_and_its_zip(tu, tmp_path):
    graphs = load(tu())
    assert edge_set(graphs) == [(0, 1), (1, 0), (2, 3), (3, 2)] and graphs.edge_features[:, 0].tolist() == [1, 1, 0, 0]
    assert graphs.y[:3, 0].tolist() == [0, 1, 2] and graphs.info.node_vocabulary == (2,) and len(graphs.splits) == 10
    assert_same(load(shutil.make_archive(str(tmp_path / "own"), "zip", tmp_path, "OWN")), graphs)
    assert load(tu(), data_level="node").info.node_vocabulary == ()  # the labels are no longer inputs
    assert load(tu(graph_attributes="0.5\n1.5\n" * 6), data_kind="regression").y[:2, 0].tolist() == [0.5, 1.5]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"A": "1, 2\n2, 1\n0, 1\n"}, "OWN_A.txt, row 3: .* unknown node"),
        ({"A": "1, 2\n2, 3\n3, 4\n"}, "OWN_A.txt, row 2: the edge joins two graphs"),
        ({"A": "1, 2\n\n2, 1\n3, 99\n"}, "OWN_A.txt, row 4: .* unknown node"),
        ({"A": "1, 2\n#REF!, 1\n3, 4\n"}, "OWN_A.txt, row 2: '#REF!, 1'"),
        ({"A": "1, 2\n2, 1.5\n3, 4\n"}, "OWN_A.txt, row 2: .* whole numbers"),
        ({"A": ""}, "OWN_A.txt is empty"),
        ({"graph_labels": "1\n2\n"}, "2 rows, but there are 12 graphs"),
        ({"graph_indicator": None}, "NAME_graph_indicator.txt"),
        ({"edge_attributes": "1\ninf\n0\n"}, "OWN_edge_attributes.txt, row 2: a feature is inf"),
    ],
)
def test_bad_tu_files_are_refused(tu, changes, message):
    with pytest.raises(InputError, match=message):
        load(tu(**changes))


def test_a_pyg_dataset_a_list_and_a_saved_list_are_one_task(tmp_path):
    torch.manual_seed(0)
    dataset = FakeDataset(30, avg_num_nodes=8, avg_degree=2, num_channels=3, edge_dim=2, num_classes=2)
    graphs, expected = load(dataset, data_directed=True), Batch.from_data_list(list(dataset))
    assert edge_set(graphs) == pyg_edge_set(expected.edge_index)
    np.testing.assert_array_equal(graphs.node_features, expected.x)
    np.testing.assert_array_equal(graphs.edge_features, expected.edge_attr[expected.edge_index[1].argsort(stable=True)])
    np.testing.assert_array_equal(graphs.y[:, 0], expected.y)
    torch.save(list(dataset), tmp_path / "graphs.pt")
    for given in (list(dataset), tmp_path / "graphs.pt"):
        assert_same(load(given, data_directed=True), graphs)
    assert config_of(dataset) == config_of(list(dataset))
    parts = {"train": dataset[:20], "valid": dataset[20:24], "test": dataset[24:]}
    assert load(parts).splits[0].val.tolist() == [20, 21, 22, 23]


def test_one_pyg_graph_is_a_node_level_task():
    club = KarateClub()[0]
    with pytest.raises(InputError, match="val_mask"):
        load(club)
    graphs = load(club, data_split="random")
    assert (graphs.info.level, graphs.info.outputs, graphs.info.edges) == ("node", 4, 156)


def test_labelled_pairs_make_a_link_level_task():
    pairs = {"edge_label_index": torch.tensor([[0, 1], [2, 0]]), "edge_label": torch.tensor([1, 0])}
    graphs = load([Data(edge_index=torch.tensor([[0], [1]]), num_nodes=3, **pairs)] * 10)
    assert graphs.info.level == "link" and graphs.links[-2:].tolist() == [[0, 2], [1, 0]]


def test_an_edge_past_its_own_graph_is_refused_though_the_next_graph_has_that_node():
    graphs = [Data(edge_index=torch.tensor([[0], [end]]), num_nodes=2, y=0.5 * end) for end in (1, 2, 1)]
    with pytest.raises(InputError, match=r"graph 1: edge_index .* unknown node"):
        load(graphs)
