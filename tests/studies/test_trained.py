"""Kept models: loaded in the caller, they give their run's predictions from files that hold no labels."""

import copy
import shutil
import zipfile

import numpy as np
import pandas as pd
import pytest
import torch
from scipy import special
from sklearn import metrics
from torch_geometric.data import Data

import graphgauge
from graphgauge.api.predicting import load_model
from graphgauge.data import datasets
from graphgauge.encodings import Encoded
from graphgauge.predictions import Predictions
from graphgauge.studies.trained import MODEL_FORMAT, keep
from graphgauge.training.loop import Trainer
from tasks_in_process import config_of

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

RINGS = ("c1ccccc1", "C1CCCCC1", "c1ccncc1", "C1CCOC1", "C1CC1", "c1ccsc1", "C1CCNCC1", "C1CCC1", "c1ccoc1", "C1CCCC1")
SMILES = [tail + ring for ring in RINGS for tail in ("C", "OC", "NCC", "ClCCC", "CC(=O)")]


def trained(folder, task, model="gps", **settings):
    """The model as loaded from its file, its run's outcome, and the run's own test predictions."""
    config = config_of(task, model, **{"train_epochs": 2, "model_layers": 2} | settings)
    encoded = Encoded.cached(datasets.prepare(config.data, folder), config.model, 0)
    trainer = Trainer(config, encoded, 0, torch.device("cpu"))
    outcome = trainer.run()
    keep(folder / "model.pt", trainer, outcome)
    return load_model(folder / "model.pt", trust_code=True), outcome, Predictions.decode(outcome.test_predictions)


def molecules(folder):
    table = pd.DataFrame({"smiles": SMILES, "weight": [1000 + 12.5 * len(text) for text in SMILES]})
    table.to_csv(folder / "molecules.csv", index=False)
    return folder / "molecules.csv"


@pytest.mark.parametrize(
    ("model", "encodings"),
    [("gps", "rwse+lappe+wl+centre-distance"), ("graphormer", "none"), ("grit", "rrwp"), ("graph-bert", "none")],
)
def test_the_test_molecules_alone_get_the_recorded_score(tmp_path, model, encodings):
    kept, outcome, recorded = trained(tmp_path, molecules(tmp_path), model, model_encodings=encodings)
    # In another order, and without the rest of the dataset, whose edge types, degrees and roles differ.
    predicted = kept.predict([SMILES[item] for item in recorded.items[::-1]])["weight"].to_numpy()[::-1]
    np.testing.assert_allclose(predicted, recorded.values[:, 0], rtol=1e-6)
    assert metrics.root_mean_squared_error(recorded.labels, predicted) == pytest.approx(outcome.test_score, rel=1e-4)


def test_molecules_come_in_any_form_and_odd_ones_are_named(tmp_path):
    kept = trained(tmp_path, molecules(tmp_path), model_encodings="degree+wl")[0]
    alone = kept.predict(SMILES[0]).iloc[0, 0]
    frame = pd.DataFrame({"SMILES": [SMILES[1], None, "no molecule", SMILES[0]]}, index=[7, 5, 3, 1])
    for given in (frame, frame["SMILES"]):
        with pytest.warns(match="cannot read these.*'no molecule'"):
            predicted = kept.predict(given)["weight"]
        assert list(predicted.index[predicted.isna()]) == [5, 3] and predicted[1] == pytest.approx(alone)
    (tmp_path / "new.csv").write_text(f"smiles\n{SMILES[1]}\n{SMILES[0]}\n")
    assert kept.predict(tmp_path / "new.csv").loc[SMILES[0], "weight"] == pytest.approx(alone)
    with pytest.warns(match="a WL role that"), pytest.warns(match="degree above the training set's: 1"):
        assert np.isfinite(kept.predict(["FS(F)(F)(F)(F)F", "[He]"])).all(axis=None)
    for given, message in (([], "no graphs"), (["?"], "none of these"), ("missing.csv", "does not exist")):
        with pytest.raises(graphgauge.InputError, match=message):
            kept.predict(given)


def write_tables(folder, nodes, edges):
    folder.mkdir(exist_ok=True)
    nodes.to_csv(folder / "nodes.csv", index=False)
    edges.to_csv(folder / "edges.csv", index=False)
    return folder


def test_tables_keep_the_training_set_s_words_scaling_and_class_names(tmp_path):
    random = np.random.default_rng(0)
    graph = np.arange(40).repeat(4)
    nodes = pd.DataFrame({"id": [f"n{i}" for i in range(160)], "graph": graph, "mass": random.normal(500, 90, 160)})
    nodes["colour"] = np.where(graph == 1, "amber", random.choice(["green", "red"], 160))
    nodes["label"] = random.choice(["cat", "dog", "eel"], 160)
    edges = pd.DataFrame({"source": nodes["id"][::2].to_numpy(), "target": nodes["id"][1::2].to_numpy()})
    edges = edges.assign(kind=["b", "b", "a", *random.choice(["b", "c"], 77)], length=random.normal(40, 3, 80))
    kept, outcome, recorded = trained(tmp_path, write_tables(tmp_path / "old", nodes, edges))

    assert 1 not in recorded.items  # so the new files lack the first word of both columns
    tested = nodes[nodes["graph"].isin(recorded.items)]
    new_nodes = tested.drop(columns="label").sample(frac=1, random_state=0)
    new_edges = edges[edges["source"].isin(tested["id"])]
    predicted = kept.predict(write_tables(tmp_path / "new", new_nodes, new_edges))
    assert list(predicted.index) == list(new_nodes["id"]) and list(predicted) == ["label", "p(cat)", "p(dog)", "p(eel)"]
    assert metrics.accuracy_score(tested["label"], predicted["label"][tested["id"]]) == outcome.test_score
    among_all = kept.predict(tmp_path / "old").loc[predicted.index]
    np.testing.assert_allclose(predicted.iloc[:, 1:], among_all.iloc[:, 1:], rtol=1e-4)

    for changed, message in (({"colour": "blue"}, "row 2: .* no category 'blue'"), ({"mass": ""}, "not a finite")):
        with pytest.raises(graphgauge.InputError, match=message):
            kept.predict(write_tables(tmp_path / "new", new_nodes.assign(**changed), new_edges))
    with pytest.raises(graphgauge.InputError, match="trained on tables"):
        kept.predict(Data(x=torch.zeros(2, 2), edge_index=torch.tensor([[0], [1]])))


def write_tu(folder, labels, attributes, y=None):
    """Graphs of three nodes in a row."""
    folder.mkdir()
    first = 3 * np.arange(len(labels) // 3)[:, None]
    files = {"A": np.r_[first + [1, 2], first + [2, 3]], "graph_indicator": np.arange(len(labels)) // 3 + 1}  # noqa: RUF005
    files |= {"node_labels": labels, "node_attributes": attributes} | ({} if y is None else {"graph_labels": y})
    for role, values in files.items():
        np.savetxt(folder / f"X_{role}.txt", values, fmt="%g", delimiter=",")
    return folder


def test_tu_files_keep_the_training_set_s_label_numbers(tmp_path):
    random = np.random.default_rng(0)
    labels, attributes = np.r_[5, random.choice([20, 30], 179)], random.integers(100, 200, 180)
    kept, _, recorded = trained(tmp_path, write_tu(tmp_path / "old", labels, attributes, np.arange(60) % 2), "gin")
    chosen = recorded.items != 0
    rows = (3 * recorded.items[chosen, None] + np.arange(3)).reshape(-1)
    predicted = kept.predict(write_tu(tmp_path / "new", labels[rows], attributes[rows]))
    np.testing.assert_allclose(predicted["graph_labels"], special.expit(recorded.values[chosen, 0]), rtol=1e-5)


def pyg_graphs(count, nodes, **labels):
    torch.manual_seed(0)
    return [
        Data(
            x=torch.randint(4, (nodes, 1)),
            edge_index=torch.randint(nodes, (2, 2 * nodes)),
            edge_attr=torch.randn(2 * nodes, 2),
            **{name: make() for name, make in labels.items()},
        )
        for _ in range(count)
    ]


def without(graph, *names):
    graph = copy.copy(graph)
    for name in names:
        del graph[name]
    return graph


@pytest.mark.parametrize("directed", [False, True])
def test_pyg_objects_with_several_targets(tmp_path, directed):
    graphs = pyg_graphs(40, 6, y=lambda: torch.randn(1, 2) * torch.tensor([1, 1e4]))
    kept, _, recorded = trained(tmp_path, graphs, data_directed=directed)
    predicted = kept.predict(without(graphs[item], "y") for item in recorded.items)
    np.testing.assert_allclose(predicted, recorded.values, rtol=1e-4)
    unknown = graphs[0].clone().update({"x": torch.full((6, 1), 4)})
    for graph, message in ((unknown, "no category 4"), (without(graphs[0], "edge_attr"), "edge_attr has 0 columns")):
        with pytest.raises(graphgauge.InputError, match=message):
            kept.predict(graph)
    with pytest.raises(graphgauge.InputError, match="not trained on the atom features"):
        kept.predict(["CCO"])


@pytest.mark.parametrize("settings", [{"model_attention": "expander"}, {"train_fanout": [2], "train_batch_size": 8}])
def test_the_nodes_of_one_graph(tmp_path, settings):
    (graph,) = pyg_graphs(1, 120, y=lambda: torch.randint(2, (120,)))
    kept, outcome, recorded = trained(tmp_path, graph, **settings)
    predicted = kept.predict(without(graph, "y"), nodes=recorded.items)
    np.testing.assert_allclose(predicted, special.expit(recorded.values), rtol=1e-5)
    assert metrics.roc_auc_score(graph.y[predicted.index], predicted) == pytest.approx(outcome.test_score)
    with pytest.raises(graphgauge.InputError, match="from 0 to 119"):
        kept.predict(graph, nodes=[120])


def test_links_get_the_probabilities_behind_the_recorded_ranks(tmp_path):
    pairs = torch.tensor([[0] * 6, range(6)])
    graphs = pyg_graphs(30, 6, edge_label_index=lambda: pairs, edge_label=lambda: torch.tensor([0, 0, 1, 0, 0, 0]))
    kept, outcome, recorded = trained(tmp_path, graphs)
    shares = kept.predict([without(graphs[item], "edge_label") for item in recorded.items[::6]]).to_numpy()
    ranks = 1 + (shares.reshape(-1, 6) > shares.reshape(-1, 6)[:, [2]]).sum(1)
    assert (1 / ranks).mean() == pytest.approx(outcome.test_score)


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return open, (str(self.path), "w")


def test_a_model_file_runs_no_code_unasked_and_damage_is_noticed(tmp_path):
    trained(tmp_path, molecules(tmp_path), "own_parts:Leaky")
    path, other = tmp_path / "model.pt", tmp_path / "other.pt"
    with pytest.raises(graphgauge.InputError, match="would import and run own_parts:Leaky"):
        load_model(path)

    torch.save({"format": MODEL_FORMAT, "about": Planted(tmp_path / "ran")}, other)
    with pytest.raises(graphgauge.InputError, match="is no model"):
        load_model(other, trust_code=True)
    assert not (tmp_path / "ran").exists()

    torch.save({"format": MODEL_FORMAT + 1}, other)
    with pytest.raises(graphgauge.InputError, match=f"other.pt has format {MODEL_FORMAT + 1}"):
        load_model(other)

    with zipfile.ZipFile(shutil.copy(path, other)) as archive:
        weights = max((archive.read(name) for name in archive.namelist() if "/data/" in name), key=len)
    other.write_bytes(path.read_bytes().replace(weights, bytes([weights[0] ^ 1]) + weights[1:]))
    with pytest.raises(graphgauge.InputError, match="is damaged"):
        load_model(other, trust_code=True)


def test_an_unknown_device_is_refused(tmp_path):
    with pytest.raises(graphgauge.InputError, match="Unknown device 'gpu'"):
        graphgauge.load_model(tmp_path, device="gpu")
