"""The real datasets against their published statistics, and against PyG's and OGB's readers."""

import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from torch_geometric import datasets as pyg
from torch_geometric.data import Batch

from graphgauge import registry
from graphgauge.data.graphs import PARTS
from graphgauge.data.ogb_import import ogb_module
from tasks_in_process import assert_same, edge_set, load, notes, pyg_edge_set

# Folder; graphs; mean nodes and directed edges; continuous node features; outputs; the first split's sizes; splits.
STATISTICS = {
    "zinc": ("ZINC", 12_000, 23.16, 49.83, 0, 1, (10_000, 1000, 1000), 1),
    "cora": ("Planetoid/Cora", 1, 2708, 10_556, 1433, 7, (140, 500, 1000), 1),
    "citeseer": ("Planetoid/CiteSeer", 1, 3327, 9104, 3703, 6, (120, 500, 1000), 1),
    "pubmed": ("Planetoid/PubMed", 1, 19_717, 88_648, 500, 3, (60, 500, 1000), 1),
    "ogbg-molhiv": ("ogb/ogbg_molhiv", 41_127, 25.51, 54.94, 0, 1, (32_901, 4113, 4113), 1),
    "ogbg-molbace": ("ogb/ogbg_molbace", 1513, 34.09, 73.72, 0, 1, (1210, 151, 152), 1),
    "ogbg-molbbbp": ("ogb/ogbg_molbbbp", 2039, 24.06, 51.91, 0, 1, (1631, 204, 204), 1),
    "ogbg-molesol": ("ogb/ogbg_molesol", 1128, 13.29, 27.35, 0, 1, (902, 113, 113), 1),
    "ogbg-molfreesolv": ("ogb/ogbg_molfreesolv", 642, 8.72, 16.78, 0, 1, (513, 64, 65), 1),
    "ogbg-mollipo": ("ogb/ogbg_mollipo", 4200, 27.04, 59.00, 0, 1, (3360, 420, 420), 1),
    "moleculenet-tox21": ("MoleculeNet/tox21", 7823, 18.57, 38.58, 0, 12, (6258, 782, 783), 1),
    "moleculenet-esol": ("MoleculeNet/esol", 1128, 13.29, 27.35, 0, 1, (902, 113, 113), 1),
    "peptides-func": ("peptides-functional", 15_535, 150.94, 307.30, 0, 10, (10_873, 2331, 2331), 1),
    "amazon-photo": ("Amazon/Photo", 1, 7650, 238_162, 745, 8, (4590, 1530, 1530), 10),
    "coauthor-cs": ("Coauthor/CS", 1, 18_333, 163_788, 6805, 15, (11_000, 3666, 3667), 10),
    "coauthor-physics": ("Coauthor/Physics", 1, 34_493, 495_924, 8415, 5, (20_696, 6898, 6899), 10),
    "minesweeper": ("Heterophilous/minesweeper", 1, 10_000, 78_804, 7, 1, (5000, 2500, 2500), 10),
    "tolokers": ("Heterophilous/tolokers", 1, 11_758, 1_038_000, 10, 1, (5879, 2939, 2940), 10),
    "mutag": ("TUDataset/MUTAG", 188, 17.93, 39.59, 0, 1, (150, 19, 19), 10),
    "proteins": ("TUDataset/PROTEINS", 1113, 39.06, 145.63, 1, 1, (889, 112, 112), 10),
    "enzymes": ("TUDataset/ENZYMES", 600, 32.63, 124.27, 18, 6, (480, 60, 60), 10),
    "nci1": ("TUDataset/NCI1.zip", 4110, 29.87, 64.60, 0, 1, (3288, 411, 411), 10),
    "dd": ("TUDataset/DD.zip", 1178, 284.32, 1431.32, 0, 1, (942, 118, 118), 10),
    "csl-official": ("GNNBenchmark/CSL", 150, 41, 164, 0, 10, (90, 30, 30), 5),
    "sr25": ("expressiveness/SR25", 5 * 15, 25, 300, 0, 15, (45, 15, 15), 5),
    "brec": ("expressiveness/BREC", 5 * 800, 34.76, 286.88, 0, 400, (2400, 800, 800), 5),
}


@pytest.mark.parametrize("task", STATISTICS)
def test_statistics(real_data, task):
    folder, count, nodes, edges, *rest = STATISTICS[task]
    graphs = load(task, real_data(folder))
    info, sizes = graphs.info, tuple(len(getattr(graphs.splits[0], part)) for part in PARTS)
    assert (info.graphs, info.nodes / count, info.edges / count) == pytest.approx((count, nodes, edges), abs=0.00501)
    assert [info.node_features, info.outputs, sizes, info.splits] == rest
    assert registry.task(task).size == (f"{count:,} graphs" if count > 1 else f"{nodes:,} nodes")
    for split in graphs.splits:
        members = np.concatenate([split.train, split.val, split.test])
        assert len(np.unique(members)) == len(members)


@pytest.mark.parametrize("name", ["Cora", "CiteSeer"])
def test_planetoid_equals_pygs(real_data, tmp_path, name):
    root = real_data(f"Planetoid/{name}")
    shutil.copytree(root / "Planetoid" / name / "raw", tmp_path / name / "raw")
    graphs, expected = load(name, root), pyg.Planetoid(tmp_path, name)[0]
    assert edge_set(graphs) == pyg_edge_set(expected.edge_index)
    np.testing.assert_array_equal(graphs.node_features, expected.x)
    for part in PARTS:
        nodes = getattr(graphs.splits[0], part)
        np.testing.assert_array_equal(nodes, np.flatnonzero(expected[f"{part}_mask"]))
        np.testing.assert_array_equal(graphs.y[nodes, 0], expected.y[nodes])


def test_enzymes_equals_pygs_and_its_folds_are_stratified(real_data, tmp_path):
    root = real_data("TUDataset/ENZYMES")
    shutil.copytree(root / "TUDataset/ENZYMES/raw", tmp_path / "ENZYMES/raw")
    expected = Batch.from_data_list(list(pyg.TUDataset(tmp_path, "ENZYMES", use_node_attr=True)))
    graphs = load("enzymes", root, data_standardize_features=False)
    assert edge_set(graphs) == pyg_edge_set(expected.edge_index)
    np.testing.assert_allclose(np.c_[graphs.node_features, np.eye(3)[graphs.node_categories[:, 0]]], expected.x)
    np.testing.assert_array_equal(graphs.y[:, 0], expected.y)
    assert all(np.bincount(expected.y[split.test]).tolist() == [10] * 6 for split in graphs.splits)


def test_molbace_equals_ogbs_reading(real_data):
    root = real_data("ogb/ogbg_molbace")
    expected = ogb_module("io.read_graph_raw").read_csv_graph_raw(str(root / "ogb/ogbg_molbace/raw"), True)
    graphs = load("ogbg-molbace", root)
    edges = np.concatenate([m["edge_index"] + start for m, start in zip(expected, graphs.node_ptr, strict=False)], 1)
    assert edge_set(graphs) == pyg_edge_set(edges)
    np.testing.assert_array_equal(graphs.node_categories, np.concatenate([m["node_feat"] for m in expected]))


@pytest.mark.parametrize(
    ("name", "target"), [("molesol", "measured log solubility in mols per litre"), ("molfreesolv", "expt")]
)
def test_the_scaffold_split_of_a_table_is_ogbs_official_one(real_data, name, target):
    root = real_data(f"ogb/ogbg_{name}")
    own, official = load(root / f"ogb/ogbg_{name}/mapping/mol.csv.gz", data_targets=target), load(f"ogbg-{name}", root)
    np.testing.assert_allclose(own.y, official.y)
    for part in PARTS:
        assert sorted(getattr(own.splits[0], part)) == sorted(getattr(official.splits[0], part))


def test_the_tox21_molecules_that_rdkit_rejects_are_named_by_row(real_data):
    path = real_data("MoleculeNet/tox21") / "MoleculeNet/tox21/raw/tox21.csv"
    graphs = load("moleculenet-tox21", path.parents[3])
    rows = [int(row) for row in notes(graphs).partition("(rows ")[2].partition(")")[0].split(",")]
    assert len(rows) == 8 and all("Al" in pd.read_csv(path)["smiles"][row - 2] for row in rows)
    assert np.isnan(graphs.y).mean() == pytest.approx(0.17, abs=0.005)


def test_minesweepers_file_works_as_ones_own(real_data):
    root = real_data("Heterophilous/minesweeper")
    own, official = load(root / "Heterophilous/minesweeper/raw/minesweeper.npz"), load("minesweeper", root)
    assert edge_set(own) == edge_set(official)
    assert_same(dataclasses.replace(own, senders=official.senders), official)


def test_the_chembl_sample_pairs_each_molecule_with_its_own_activity():
    from rdkit import Chem, RDConfig

    folder = Path(RDConfig.RDContribDir) / "FreeWilson/data"
    molecules = pd.read_csv(folder / "CHEMBL2321810.smi", sep=r"\s+", names=["smiles", "Name"])
    table, graphs = molecules.merge(pd.read_csv(folder / "CHEMBL2321810_act.csv")), load("chembl-activity")
    np.testing.assert_array_equal(graphs.y[:, 0], table["Act"])
    assert np.diff(graphs.node_ptr).tolist() == [Chem.MolFromSmiles(text).GetNumAtoms() for text in table["smiles"]]


def test_the_nci_sample_accounts_for_every_row():
    graphs = load("nci-computed")
    assert registry.task("nci-computed").size == f"{graphs.info.graphs:,} graphs"
    assert f" {4999 - graphs.info.graphs} of the molecules" in notes(graphs) and np.isfinite(graphs.y).all()
