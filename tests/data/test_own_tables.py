"""Tables as people save them give the clean file's result, or a message that names the cause."""

import gzip

import numpy as np
import pandas as pd
import pytest

from graphgauge import InputError
from graphgauge.api.composing import compose
from tasks_in_process import assert_same, config_of, edge_set, load, notes, train

SMILES = [f"{ring}{tail}" for ring in ("C1CC1", "C1CCC1", "c1ccccc1", "c1ccncc1", "C1CCOC1") for tail in ("", "C", "O")]
SMILES += [f"C1{'C' * size}1" for size in range(4, 9)]
VALUES = [round(-1.25 + 0.5 * number, 2) for number in range(len(SMILES))]
ROWS = [f"{smiles},{value}" for smiles, value in zip(SMILES, VALUES, strict=True)]
CLEAN = "smiles,logS\n" + "\n".join(ROWS) + "\n"

NODES = "id,age,job,label\n" + "".join(f"n{n},{20 + n}.5,{'ab'[n % 2]},{n // 5}\n" for n in range(10))
EDGES = "source,target\n" + "".join(f"n{n},n{n + 1}\n" for n in range(9))


@pytest.fixture
def table(tmp_path):
    def write(content, name="table.csv"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / name

    return write


@pytest.fixture
def folder(table):
    def write(nodes=NODES, edges=EDGES):
        table(nodes, "nodes.csv")
        return table(edges, "edges.csv").parent

    return write


def with_column(name, values, text=CLEAN):
    return "".join(f"{line},{value}\n" for line, value in zip(text.splitlines(), [name, *values], strict=True))


def with_target(values):
    return with_column("y", values, "smiles\n" + "\n".join(SMILES))


SAVED_AS = {
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: text.replace(",", "  "),
    "byte-order mark and CRLF": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title rows": lambda text: f"Solubility data,\nSource:,our lab\n,\n{text}",
    "comments": lambda text: f"# made by us, in May, by hand\n{text}",
    "empty rows": lambda text: "\n" + text.replace("\n", "\n\n", 3) + ",\n  \n",
    "upper-case header": lambda text: text.partition("\n")[0].upper() + "\n" + text.partition("\n")[2],
    "padding": lambda text: text.replace(",", " , "),
    "quotes": lambda text: "\n".join('"' + line.replace(",", '","') + '"' for line in text.splitlines()),
    "trailing delimiters": lambda text: text.replace("\n", ",,\n"),
    "an index from pandas": lambda text: "".join(
        f"{n - 1 if n else ''},{line}\n" for n, line in enumerate(text.split())
    ),
}


@pytest.mark.parametrize("change", SAVED_AS)
def test_a_smiles_table_as_people_save_it(table, change):
    clean = load(table(CLEAN))
    assert clean.y[:, 0].tolist() == VALUES
    assert_same(load(table(SAVED_AS[change](CLEAN))), clean)


@pytest.mark.parametrize("change", SAVED_AS)
def test_node_and_edge_tables_as_people_save_them(folder, change):
    clean = load(folder())
    assert_same(load(folder(SAVED_AS[change](NODES), SAVED_AS[change](EDGES))), clean)


def test_a_compressed_table_and_a_data_frame(table):
    clean = load(table(CLEAN))
    assert_same(load(table(gzip.compress(CLEAN.encode()), "table.csv.gz")), clean)
    assert_same(load(pd.DataFrame({"smiles": SMILES, "logS": VALUES})), clean)


def test_columns_are_found_whatever_their_case_spaces_and_brackets(table):
    path = table(with_column("MW", VALUES[::-1]).replace("smiles,logS", "Canonical SMILES, LogS  [mol/L]"))
    assert load(path, data_targets="logs [mol/l]").y[:, 0].tolist() == VALUES
    assert load(path, data_targets=["mw", "LogS (mol/L)"]).y[0].tolist() == [VALUES[-1], VALUES[0]]


@pytest.mark.parametrize(
    ("content", "settings", "message"),
    [
        ("", {}, "table.csv is empty"),
        ("\n,\n", {}, "table.csv is empty"),
        ("smiles,logS\n", {}, "no rows under its header"),
        (CLEAN.encode("utf-16"), {}, "not UTF-8"),
        (CLEAN.replace("smiles", "text"), {}, "data.smiles"),
        (CLEAN, {"data_targets": "pIC50"}, "no column 'pIC50'.*'logS'"),
        (with_column("MW", VALUES), {}, "data.targets"),
        (with_column("logS", VALUES), {"data_targets": "logS"}, "2 columns named"),
        (CLEAN.replace("-0.25", "<0.1"), {}, "row 4: '<0.1' in the column 'logS' is not a number"),
        (CLEAN.replace("-0.25", "inf"), {}, "row 4: 'inf' in the column 'logS' is not finite"),
        (CLEAN.replace("-0.25", "-0,25"), {}, "row 4: 3 cells"),
        (CLEAN.replace(",-0.25", ""), {}, "row 4: 1 cells"),
        (CLEAN.replace("-0.25", '"-0.25'), {}, "row 4: a quotation mark"),
        (with_target(f"{value} nM" for value in VALUES), {}, "row 2: '-1.25 nM'"),
        (with_target(f'"{n + 1},250"' for n in range(20)), {}, "row 2.*data.decimal"),
        (with_target(range(20)), {}, "data.kind=multiclass or data.kind=regression"),
        (with_target([1.5] * 20), {}, "same value throughout"),
        (CLEAN, {"data_kind": "binary"}, "does not suit data.kind=binary"),
        (CLEAN, {"data_directed": True}, "data.directed affects no variant"),
        (with_column("split", ["train", "tset"] * 10), {}, "row 3: 'tset'"),
        (with_column("split", ["train", "test"] * 10), {}, "nothing for 'val'"),
        (
            with_column("split", ["train", "val", "test"] * 7, CLEAN + "C2CC2,1.5"),
            {},
            "row 22: the splits overlap: row 2 ",
        ),
    ],
    ids=lambda value: value[:25] if isinstance(value, str) else "",
)
def test_a_table_that_has_no_one_reading_is_refused(table, content, settings, message):
    with pytest.raises(InputError, match=message):
        load(table(content), **settings)


@pytest.mark.parametrize(("decimal", "first"), [("point", 1250), ("comma", 1.25)])
def test_the_decimal_setting_settles_a_doubtful_column(table, decimal, first):
    path = table(with_target(f'"{n + 1},250"' for n in range(20)))
    assert load(path, data_decimal=decimal, data_kind="regression").y[0, 0] == first


@pytest.mark.parametrize(
    ("cells", "settings", "kind", "y"),
    [
        (["1", "0", "", "N/A"], {}, "binary", [1, 0, np.nan, np.nan]),
        (["Active", "inactive", "ACTIVE", "?"], {}, "binary", [1, 0, 1, np.nan]),
        (["+", "-", "", "+"], {}, "binary", [1, 0, np.nan, 1]),
        (["1a", "2b", "1b", "1a"], {"data_kind": "multiclass"}, "multiclass", [0, 2, 1, 0]),
        (["-1", "1", "1", "-1"], {}, "binary", [0, 1, 1, 0]),
        (["low", "high", "none", "low"], {}, "multiclass", [1, 0, 2, 1]),
        (["10", "30", "20", "10"], {"data_kind": "multiclass"}, "multiclass", [0, 2, 1, 0]),
        (["1e-3", "\u22122", "+4\u00a0000", ".5"], {}, "regression", [0.001, -2, 4000, 0.5]),
    ],
)
def test_the_kind_of_task_comes_from_the_targets(table, cells, settings, kind, y):
    path = table(with_target(cells * 5))
    graphs = load(path, **settings)
    assert graphs.info.kind == config_of(path, **settings).data.kind == kind
    assert f"graph-level {kind}" in notes(graphs)
    np.testing.assert_array_equal(graphs.y[:4, 0], y)


def test_unreadable_molecules_are_named_by_row_and_the_rest_keep_their_targets(table):
    graphs = load(table("Title\n\n" + CLEAN.replace("C1CC1C,", "C1CC,").replace("C1CCC1O,", "CC O,")))
    assert "2 of the molecules in table.csv (rows 5, 9)" in notes(graphs)
    assert graphs.y[:, 0].tolist() == np.delete(VALUES, [1, 5]).tolist()


def test_the_three_ways_to_split_molecules(table):
    path = table(with_column("Set", ["Train", "train", "Validation", "TEST"] * 5))
    assert load(path).splits[0].test.tolist() == [3, 7, 11, 15, 19]
    by_scaffold, at_random = (load(path, data_split=how).splits[0] for how in ("scaffold", "random"))
    assert set(range(15)) <= set(by_scaffold.train)  # the five scaffolds with three molecules each
    assert len(at_random.train) == 16 and not set(range(15)) <= set(at_random.train)


def test_scores_follow_the_targets_units(table):
    plain, scaled = (
        train(table(with_target(value * scale + shift for value in VALUES)), train_epochs=3, data_kind="regression")
        for scale, shift in ((1, 0), (2.0**-30, 1e-5))
    )
    assert scaled.test_score == pytest.approx(plain.test_score * 2.0**-30, rel=1e-3)


def test_a_task_file_names_its_data_from_its_own_folder(table):
    table(CLEAN)
    task = table("Set:\n  data: {path: table.csv, targets: logS}\n  train.lr: 1e-4\n", "Mine.yaml")
    assert load(task).y[:, 0].tolist() == VALUES and config_of(task).train.lr == 1e-4
    assert compose(task=table(CLEAN, "My Data.csv"))[1].variants[0].task == "My Data"


def test_node_tables_by_hand(folder):
    path = folder(edges="target,source,weight,type\nn1,n0,1,x\nn0,n1,1,x\nn2,n9,0,y\n")
    graphs = load(path, data_standardize_features=False)
    assert edge_set(graphs) == [(0, 1), (1, 0), (2, 9), (9, 2)] and "made undirected: 1 got" in notes(graphs)
    assert graphs.edge_features[:, 0].tolist() == [1, 1, 0, 0]
    assert graphs.node_features[:2, 0].tolist() == [20.5, 21.5] and graphs.node_categories[:3, 0].tolist() == [1, 2, 1]
    assert graphs.y[:, 0].tolist() == [0] * 5 + [1] * 5
    assert edge_set(load(path, data_directed=True)) == [(0, 1), (1, 0), (9, 2)]
    assert load(path).node_features.std() == pytest.approx(1)
    assert load(path, data_features="job").info.node_features == 0
    assert load(path, data_categories="age").info.node_vocabulary == (11, 3)


def test_two_unicode_forms_of_a_word_are_one_category(folder):
    mixed = NODES.replace(",a,", ",caf\u00e9,", 1).replace(",a,", ",cafe\u0301,")
    assert load(folder(mixed)).info.node_vocabulary == load(folder()).info.node_vocabulary


def test_an_edge_list_needs_no_header_and_ids_are_text(folder, table):
    clean = load(folder())
    listed = table("# a comment\n" + EDGES.partition("\n")[2].replace(",", " "), "links.txt")
    assert_same(load(table(NODES, "people.csv"), data_edges=listed), clean)
    tricky = folder(NODES.replace("n0", "NA").replace("n1", "01").replace("n2", "1"), "source,target\nNA,01\n01,1\n")
    assert edge_set(load(tricky, data_directed=True)) == [(0, 1), (1, 2)]


MASKS = with_column("test_mask", [0] * 7 + [1] * 3, with_column("train_mask", [1] * 8 + [0] * 2, NODES))


@pytest.mark.parametrize(
    ("nodes", "edges", "message"),
    [
        (NODES, EDGES + "\nn3,n77\n", r"edges.csv, row 12: 'n77' .* unknown node"),
        (NODES, "", "edges.csv is empty"),
        (NODES, EDGES.replace("source,target", "a,b"), "row 1: neither 'a' nor 'b' is a node"),
        (NODES.replace("22.5", "nan"), EDGES, "nodes.csv, row 4: 'nan' .* not a finite number"),
        (NODES.replace("22.5", "-inf"), EDGES, "nodes.csv, row 4: '-inf' .* not finite"),
        (NODES.replace("22.5", "1e60"), EDGES, "nodes.csv, row 4: .* not a finite 32-bit"),
        (NODES.replace("22.5", "old"), EDGES, "nodes.csv, row 4: 'old' .* not a number"),
        (NODES + "n2,1,a,0\n", EDGES, "nodes.csv, row 12: the node 'n2' is in row 4 already"),
        (NODES.replace("label", "y").replace("age", "x"), EDGES, "data.targets"),
        (NODES + "Total,250,,\n", EDGES, "nodes.csv, row 12: 'Total' looks like a summary"),
        (MASKS, EDGES, "nodes.csv, row 9: the splits overlap"),
    ],
    ids=lambda value: value[-25:],
)
def test_bad_node_and_edge_tables_are_refused_with_file_and_row(folder, nodes, edges, message):
    with pytest.raises(InputError, match=message):
        load(folder(nodes, edges))


def test_unlabelled_nodes_are_in_no_split(folder):
    graphs = load(folder(NODES + "m,1,a,\n"))
    (split,) = graphs.splits
    assert sorted([*split.train, *split.val, *split.test]) == list(range(10)) and graphs.info.nodes == 11


def test_many_graphs_whose_nodes_are_interleaved_and_reuse_ids(folder, table):
    nodes = "graph,id,size\n" + "".join(f"{graph},{node},{n}\n" for node in "uv" for n, graph in enumerate("abc"))
    path = folder(nodes + "c,w,9\n", "graph,source,target\nc,w,u\na,u,v\n")
    table("graph,label,split\nc,0.5,test\na,1.5,train\nb,2.5,val\n", "graphs.csv")
    graphs = load(path, data_standardize_features=False, data_directed=True)
    assert graphs.node_features[:, 0].tolist() == [2, 2, 9, 0, 0, 1, 1] and edge_set(graphs) == [(2, 0), (3, 4)]
    assert graphs.y[graphs.splits[0].test].tolist() == [[0.5]]


def test_nodes_of_many_graphs_are_split_by_whole_graphs(folder):
    nodes = with_column("graph", "aabbccddee", NODES)
    parts = ["train"] * 6 + ["val"] * 2 + ["test"] * 2
    path = folder(with_column("split", parts, nodes), "source,target\nn0,n1\n")
    assert config_of(path).data.inductive and load(path).splits[0].train.tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="row 3: the edge joins two graphs"):
        load(folder(with_column("split", parts, nodes)))
    with pytest.raises(InputError, match="row 3: the splits overlap"):
        load(folder(with_column("split", ["val", *parts[1:]], nodes), "source,target\nn0,n1\n"))
