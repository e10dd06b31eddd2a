"""Each benchmark, downloaded as tiny files in its true layout. PyG's loaders and OGB's reader are the oracles."""

import gzip
import hashlib
import io
import pickle
import shutil
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import sparse
from torch_geometric import datasets as pyg
from torch_geometric.data import Batch
from torch_geometric.transforms import LocalDegreeProfile

from graphgauge import InputError
from graphgauge.data import archives, datasets, downloads
from graphgauge.data.graphs import PARTS
from graphgauge.data.ogb_import import ogb_module
from graphgauge.data.pickles import load_pickle, load_torch
from graphgauge.data.sources import long_range
from tasks_in_process import config_of, edge_set, load, pyg_edge_set, train

SMILES = ["CCO", "c1ccccc1N", "C", "C[C@H](N)C(=O)[O-]", "F/C=C/F", "C1CC1"]


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


def saved(value, save=torch.save):
    stream = io.BytesIO()
    save(value, stream)
    return stream.getvalue()


def npz(**arrays):
    return saved(arrays, lambda value, stream: np.savez(stream, **value))


def csv_gz(**tables):
    return {f"{name}.csv.gz": gzip.compress(text.encode()) for name, text in tables.items()}


def path_edges(nodes):
    left = torch.arange(nodes - 1)
    return torch.stack([torch.cat([left, left + 1]), torch.cat([left + 1, left])])


def assert_equals_pyg(graphs, parts):
    whole = Batch.from_data_list([graph for part in parts for graph in part])
    assert edge_set(graphs) == pyg_edge_set(whole.edge_index)
    assert [len(getattr(graphs.splits[0], part)) for part in PARTS] == [len(part) for part in parts]
    x = whole.x if whole.get("pos") is None else torch.cat([whole.x, whole.pos], dim=1)
    np.testing.assert_allclose(np.c_[graphs.node_categories, graphs.node_features], x, atol=1e-5)
    np.testing.assert_array_equal(graphs.y[:, 0], whole.get("edge_label", whole.y))
    if whole.edge_attr is not None:
        order = whole.edge_index[1].argsort(stable=True)
        ours = np.c_[graphs.type_categories[graphs.edge_types], graphs.edge_features]
        np.testing.assert_array_equal(ours, whole.edge_attr[order].reshape(len(order), -1))


def assert_are_ogbs_molecules(graphs, smiles):
    expected = [ogb_module("utils").smiles2graph(text) for text in smiles]
    np.testing.assert_array_equal(graphs.node_categories, np.concatenate([graph["node_feat"] for graph in expected]))
    ours = np.c_[np.column_stack(graphs.global_edges()), graphs.type_categories[graphs.edge_types]]
    starts = zip(expected, graphs.node_ptr, strict=False)
    theirs = np.concatenate([np.c_[graph["edge_index"].T + start, graph["edge_feat"]] for graph, start in starts])
    assert sorted(ours.tolist()) == sorted(theirs.tolist())


@pytest.fixture
def minesweeper():
    masks = {f"{part}_masks": np.array([np.arange(6) % 3 == n, np.arange(6) // 2 == n]) for n, part in enumerate(PARTS)}
    edges = [[0, 1], [1, 2], [4, 3]]
    return npz(node_features=np.eye(6, dtype="f"), node_labels=[0, 0, 0, 1, 1, 1], edges=edges, **masks)


def test_a_download_is_announced_and_happens_once(served, tmp_path, minesweeper, capsys):
    served["minesweeper.npz"] = minesweeper
    assert datasets.source(config_of("minesweeper").data, tmp_path).availability() == "download"
    graphs = load("minesweeper", tmp_path)
    assert "Downloading https://" in capsys.readouterr().err
    assert [split.test.tolist() for split in graphs.splits] == [[2, 5], [4, 5]]
    served.clear()
    assert datasets.source(config_of("minesweeper").data, tmp_path).availability() == "here"
    assert edge_set(load("minesweeper", tmp_path)) == [(0, 1), (1, 0), (1, 2), (2, 1), (3, 4), (4, 3)]


@pytest.mark.parametrize(
    ("headers", "cause"), [({"Content-Length": 10**6}, "ended after"), ({"Content-Type": "text/html"}, "a web page")]
)
def test_a_broken_download_leaves_nothing_and_can_be_repeated(served, tmp_path, minesweeper, headers, cause):
    served["minesweeper.npz"] = minesweeper, headers
    with pytest.raises(InputError, match=cause):
        load("minesweeper", tmp_path)
    assert not list(tmp_path.iterdir())
    served["minesweeper.npz"] = minesweeper
    assert load("minesweeper", tmp_path).info.nodes == 6


def test_no_file_is_kept_unless_all_came(served, tmp_path):
    served |= {"ind.cora.y": b"1", "ind.cora.allx": b"2"}
    with pytest.raises(InputError, match="404"):
        load("cora", tmp_path)
    assert not list(tmp_path.rglob("ind.*"))


def test_offline_the_error_names_the_files_and_their_folder(tmp_path):
    with pytest.raises(InputError, match="no network") as error:
        load("ogbg-molhiv", tmp_path)
    assert str(tmp_path) in str(error.value) and "ogb/ogbg_molhiv/split/scaffold/test.csv.gz" in str(error.value)


def test_a_damaged_file_is_named(tmp_path, minesweeper):
    path = tmp_path / "Heterophilous/minesweeper/raw/minesweeper.npz"
    path.parent.mkdir(parents=True)
    path.write_bytes(minesweeper[:300])
    with pytest.raises(InputError, match=r"minesweeper\.npz: a file is damaged"):
        load("minesweeper", tmp_path)


class Touches:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


class HidesInAStorage(Touches):
    def __reduce__(self):
        return torch.storage._load_from_bytes, (saved(Touches(self.path)),)


@pytest.mark.parametrize(
    ("payload", "save", "read"),
    [
        (Touches, pickle.dump, load_pickle),
        (HidesInAStorage, pickle.dump, load_pickle),
        (Touches, torch.save, load_torch),
    ],
)
def test_a_pickle_that_would_run_code_is_refused(tmp_path, payload, save, read):
    (tmp_path / "file").write_bytes(saved(payload(tmp_path / "ran"), save))
    with pytest.raises(InputError, match="is not loaded"):
        read(tmp_path / "file")
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(("task", "subset"), [("zinc", True), ("zinc-full", False)])
def test_zinc(served, tmp_path, task, subset):
    def molecule(atoms):
        bonds = torch.diag(torch.arange(atoms - 1) % 3 + 1, 1)
        target = torch.tensor([atoms / 3])
        return {"atom_type": torch.arange(atoms), "bond_type": bonds + bonds.T, "logP_SA_cycle_normalized": target}

    pickles = {f"molecules/{part}.pickle": pickle.dumps([molecule(n + len(part)) for n in range(4)]) for part in PARTS}
    served |= {"molecules.zip": zipped(pickles), **{f"{part}.index": b"3,1\n" for part in PARTS}}
    graphs = load(task, tmp_path)
    assert_equals_pyg(graphs, [pyg.ZINC(tmp_path / "ZINC", subset, part) for part in PARTS])
    assert (graphs.info.graphs, graphs.info.node_vocabulary) == (6 if subset else 12, (28,))

    (tmp_path / "ZINC/raw/train.index").write_text("0,1,2,3\n")
    with pytest.raises(InputError, match="holds only the subset"):
        load("zinc-full", tmp_path)


def test_a_misspelt_name_does_not_give_zinc_s_subset(tmp_path):
    with pytest.raises(InputError, match="Did you mean 'full'"):
        load("zinc", tmp_path, data_name="Full")


def test_ogb_molecules_with_missing_labels(served, tmp_path):
    def lines(rows):
        return "".join(",".join(map(str, np.atleast_1d(row))) + "\n" for row in rows)

    molecules = [ogb_module("utils").smiles2graph(text) for text in SMILES]
    raw = {
        "num-node-list": lines(m["num_nodes"] for m in molecules),
        "num-edge-list": lines(len(m["edge_feat"]) // 2 for m in molecules),
        "node-feat": lines(row for m in molecules for row in m["node_feat"]),
        "edge": lines(row for m in molecules for row in m["edge_index"].T[::2]),
        "edge-feat": lines(row for m in molecules for row in m["edge_feat"][::2]),
        "graph-label": "0,1\n,\n1,\n0,0\n1,1\n,0\n",
    }
    files = {f"clintox/raw/{name}": content for name, content in csv_gz(**raw).items()}
    splits = csv_gz(train="0\n1\n5\n", valid="2\n", test="3\n4\n")
    served["clintox.zip"] = zipped(files | {f"clintox/split/scaffold/{name}": part for name, part in splits.items()})
    graphs = load("ogbg-molclintox", tmp_path)
    assert_are_ogbs_molecules(graphs, SMILES)
    np.testing.assert_array_equal(graphs.y[:3], [[0, 1], [np.nan, np.nan], [1, np.nan]])
    assert graphs.splits[0].train.tolist() == [0, 1, 5]


def test_arxiv_is_made_undirected(served, tmp_path):
    raw = csv_gz(edge="0,1\n1,0\n2,1\n", **{"node-feat": "0.5,1\n1.5,2\n2.5,3\n", "node-label": "2\n0\n1\n"})
    splits = csv_gz(train="1\n", valid="2\n", test="0\n")
    files = {f"arxiv/raw/{name}": content for name, content in raw.items()}
    served["arxiv.zip"] = zipped(files | {f"arxiv/split/time/{name}": part for name, part in splits.items()})
    graphs = load("ogbn-arxiv", tmp_path)
    assert edge_set(graphs) == [(0, 1), (1, 0), (1, 2), (2, 1)]
    assert graphs.y[graphs.splits[0].test].tolist() == [[2]] and graphs.node_features[2].tolist() == [2.5, 3]


def test_pcqm4mv2_tests_on_the_official_validation_split_and_chooses_on_held_out_molecules(served, tmp_path):
    smiles, gaps = SMILES * 9, np.r_[np.arange(50.0), [np.nan] * 4]
    table = pd.DataFrame({"idx": range(54), "smiles": smiles, "homolumogap": gaps}).to_csv(index=False)
    split = {"train": np.arange(45), "valid": np.arange(45, 50), "test-dev": np.arange(50, 54)}
    files = {"pcqm4m-v2/raw/data.csv.gz": gzip.compress(table.encode()), "pcqm4m-v2/split_dict.pt": saved(split)}
    served["pcqm4m-v2.zip"] = zipped(files)
    graphs = load("pcqm4mv2", tmp_path)
    (ours,) = graphs.splits
    assert_are_ogbs_molecules(graphs, smiles[:50])
    assert graphs.y[ours.test, 0].tolist() == [45, 46, 47, 48, 49]
    assert len(ours.val) == 2 and sorted([*ours.train, *ours.val]) == list(range(45))


@pytest.mark.parametrize(("task", "name", "targets"), [("func", "functional", 10), ("struct", "structural", 11)])
def test_peptides_and_their_checksums(served, tmp_path, monkeypatch, task, name, targets):
    y = np.eye(6, targets, dtype=int)
    columns = (
        {"labels": map(str, y.tolist())} if task == "func" else dict(zip(long_range.SHAPE_TARGETS, y.T, strict=True))
    )
    table = gzip.compress(pd.DataFrame({"smiles": SMILES, **columns}).to_csv().encode())
    split = pickle.dumps({"train": np.array([4, 0]), "val": np.array([1, 2]), "test": np.array([3, 5])})
    files = list(zip(long_range._PEPTIDE_FILES[name], (table, split), strict=True))
    served |= {Path(place).name: content for (place, _, _), content in files}
    with pytest.raises(InputError, match="checksum"):
        load(f"peptides-{task}", tmp_path)

    ours = [(place, key, hashlib.md5(content).hexdigest()) for (place, key, _), content in files]
    monkeypatch.setitem(long_range._PEPTIDE_FILES, name, ours)
    graphs = load(f"peptides-{task}", tmp_path)
    assert_are_ogbs_molecules(graphs, SMILES)
    assert graphs.y.tolist() == y.tolist() and graphs.splits[0].train.tolist() == [4, 0]


def serve_lrgb(served, name, suffix, save, make):
    inner, archive = pyg.LRGBDataset.dwnld_file_name[name], pyg.LRGBDataset.urls[name].split("/")[-1].split("?")[0]
    served[archive] = zipped({f"{inner}/{part}{suffix}": saved([make(4), make(len(part))], save) for part in PARTS})


@pytest.mark.parametrize(("name", "labels"), [("pascalvoc-sp", [0, 20, 3, 7, 1]), ("coco-sp", [0, 90, 13, 27, 11])])
def test_superpixels(served, tmp_path, name, labels):
    def image(nodes):
        return torch.rand(nodes, 14).double(), torch.rand(2 * nodes - 2, 2), path_edges(nodes), labels[:nodes]

    serve_lrgb(served, name, ".pickle", pickle.dump, image)
    assert_equals_pyg(load(name, tmp_path), [pyg.LRGBDataset(tmp_path / "LRGB", name, part) for part in PARTS])
    assert 0 <= train(name, "gatedgcn", tmp_path, train_epochs=1).test_score <= 1


def test_pcqm_contact(served, tmp_path):
    def molecule(atoms):
        pairs, labels = torch.tensor([[0, 1, 0], [atoms - 1, 0, 1]]), torch.tensor([1, 0, 0])
        return torch.randint(2, (atoms, 9)), torch.randint(2, (2 * atoms - 2, 3)), path_edges(atoms), pairs, labels

    serve_lrgb(served, "pcqm-contact", ".pt", torch.save, molecule)
    graphs = load("pcqm-contact", tmp_path)
    assert_equals_pyg(graphs, [pyg.LRGBDataset(tmp_path / "LRGB", "pcqm-contact", part) for part in PARTS])
    assert graphs.links[3:6].tolist() == [[0, 4], [1, 0], [0, 1]]
    assert load("pcqm-contact", tmp_path, data_limit=1).link_ptr.tolist() == [0, 3, 6, 9]
    for model in ("gps", "graphormer", "graph-bert", "grit", "sgformer"):
        assert 0.25 <= train("pcqm-contact", model, tmp_path, train_epochs=1, model_layers=2).test_score <= 1


@pytest.mark.parametrize("name", ["PATTERN", "CLUSTER", "MNIST", "CIFAR10"])
def test_the_sets_of_dwivedi_et_al(served, tmp_path, name):
    def graph(nodes):
        fields = {"x": torch.rand(nodes, 3), "edge_index": path_edges(nodes), "y": torch.arange(nodes) % 2}
        image = {"pos": torch.rand(nodes, 2), "edge_attr": torch.rand(2 * nodes - 2), "y": torch.tensor([nodes])}
        return fields | image if name in ("MNIST", "CIFAR10") else fields

    served[f"{name}_v2.zip"] = zipped({f"{name}_v2.pt": saved([[graph(3), graph(len(part))] for part in PARTS])})
    graphs = load(name, tmp_path)
    assert_equals_pyg(graphs, [pyg.GNNBenchmarkDataset(tmp_path / "GNNBenchmark", name, part) for part in PARTS])
    assert train(name, "gatedgcn", tmp_path, train_epochs=1).status == "ok"


def test_csl_with_its_folds(served, tmp_path):
    matrices = [sparse.coo_matrix(np.ones((nodes, nodes))) for nodes in (2, 3, 2)]
    raw = {"graphs_Kary_Deterministic_Graphs.pkl": pickle.dumps(matrices)}
    served["CSL.zip"] = zipped(raw | {"y_Kary_Deterministic_Graphs.pt": saved(torch.tensor([0, 1, 2]))})
    served |= {f"CSL_{part}.index": f"{n}\n{(n + 1) % 3}\n".encode() for n, part in enumerate(PARTS)}
    graphs = load("csl-official", tmp_path)
    assert np.diff(graphs.edge_ptr).tolist() == [2, 6, 2]
    assert [split.test.tolist() for split in graphs.splits] == [[2], [0]]


def test_malnet_with_degree_profiles(served, tmp_path):
    programs = {"train": ["adware/a/1", "benign/b/2"], "val": ["benign/b/3"], "test": ["adware/a/4"]}
    stream = io.BytesIO()
    with tarfile.open(fileobj=stream, mode="w:gz") as archive:
        for program in sum(programs.values(), []):  # noqa: RUF017
            text = ("#\n" * 5 + f"0\t1\n0\t2\n2\t1\n1\t{2 + int(program[-1])}\n1\t0\n").encode()
            entry = tarfile.TarInfo(f"malnet-graphs-tiny/{program}.edgelist")
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text))
    lists = {f"split_info_tiny/type/{part}.txt": "\n".join(names) + "\n" for part, names in programs.items()}
    served |= {"malnet-graphs-tiny.tar.gz": stream.getvalue(), "split_info_tiny.zip": zipped(lists)}
    graphs, profile = load("malnet-tiny", tmp_path), LocalDegreeProfile()
    assert_equals_pyg(graphs, [pyg.MalNetTiny(tmp_path / "MalNetTiny", part, profile) for part in PARTS])
    shutil.rmtree(tmp_path / "MalNetTiny/raw/malnet-graphs-tiny/benign")
    assert datasets.source(config_of("malnet-tiny").data, tmp_path).availability() == "download"


def test_amazon_computers(served, tmp_path):
    arrays = {"labels": np.arange(20) % 3}
    for name, columns in (("attr", 7), ("adj", 20)):
        matrix = sparse.random(20, columns, 0.3, "csr", random_state=0)
        arrays |= {f"{name}_{part}": getattr(matrix, part) for part in ("data", "indices", "indptr", "shape")}
    served["amazon_electronics_computers.npz"] = npz(**arrays)
    graphs = load("amazon-computers", tmp_path)
    expected = pyg.Amazon(tmp_path / "Amazon", "Computers")[0]
    assert edge_set(graphs) == pyg_edge_set(expected.edge_index)
    np.testing.assert_array_equal(graphs.node_features, expected.x)
    assert len({tuple(split.test) for split in graphs.splits}) == 10


def test_a_tu_archive(served, tmp_path):
    files = {
        "A": "1, 2\n2, 1\n",
        "graph_indicator": "1\n" + "".join(f"{n}\n" for n in range(1, 21)),
        "graph_labels": "1\n-1\n" * 10,
    }
    archive = zipped({f"MUTAG/MUTAG_{role}.txt": text for role, text in files.items()})
    served["MUTAG.zip"] = archive[:-30]
    with pytest.raises(InputError, match="Could not download"):
        load("mutag", tmp_path)
    served["MUTAG.zip"] = archive
    graphs = load("mutag", tmp_path)
    assert graphs.y[:2, 0].tolist() == [1, 0] and len(graphs.splits) == 10


def test_tox21_comes_compressed(served, tmp_path):
    rows = "".join(f"{n % 2},,{n % 3 % 2},TOX{n},C1{'C' * n}1\n" for n in range(2, 12))
    served["tox21.csv.gz"] = gzip.compress(f"NR-AR,NR-ER,SR-p53,mol_id,smiles\n1,1,0,TOX1,CO\n{rows}".encode())
    graphs = load("moleculenet-tox21", tmp_path)
    assert graphs.y.shape == (11, 3) and np.isnan(graphs.y[1:, 1]).all()


def test_sr25_and_brec_from_graph6(served, tmp_path):
    served["sr251256.g6"] = b"Bw\nBg\n"  # a triangle and a path
    graphs = load("sr25", tmp_path)
    assert np.diff(graphs.edge_ptr).tolist() == [6] * 5 + [4] * 5 and graphs.y[:, 0].tolist() == [0] * 5 + [1] * 5
    with pytest.raises(InputError, match=r"BREC/brec_pairs\.csv"):
        load("brec", tmp_path)
    (tmp_path / "expressiveness/BREC").mkdir()
    (tmp_path / "expressiveness/BREC/brec_pairs.csv").write_text("graph6_a,graph6_b\nBw,Bg\nBg,Bw\n")
    np.testing.assert_array_equal(load("brec", tmp_path).y[::5], [[0, np.nan], [1, np.nan], [np.nan, 0], [np.nan, 1]])


@pytest.mark.parametrize("form", ["zip", "gztar"])
@pytest.mark.parametrize(
    ("limit", "value", "message"), [("FREE_BYTES", 0, "500 times"), ("MOST_MEMBERS", 1, "over 1 ")]
)
def test_a_download_that_expands_too_far_is_not_unpacked(tmp_path, served, monkeypatch, form, limit, value, message):
    (tmp_path / "in").mkdir()
    for name in "ab":
        (tmp_path / "in" / name).write_bytes(bytes(2**23))
    served["set"] = Path(shutil.make_archive(tmp_path / "set", form, tmp_path / "in")).read_bytes()
    monkeypatch.setattr(archives, limit, value)
    with pytest.raises(InputError, match=message):
        downloads.fetch_archive("http://127.0.0.1/set", tmp_path / "out")
    assert not (tmp_path / "out/b").exists()
