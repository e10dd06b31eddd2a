"""Every model, on a ragged batch and on both back ends, against its equations on one graph at a time."""

import networkx as nx
import numpy as np
import pytest
import torch

from graphgauge import registry
from graphgauge.config.model import ATTENTIONS, ENCODINGS, LOCAL_LAYERS, PAIR_ENCODINGS
from graphgauge.models import Blueprint
from graphgauge.models.graph_bert import Pretraining
from oracles import naive_layers, naive_models
from oracles.examples import SHAPES, assert_both_back_ends_give, examples, jitter, packed, prepared
from oracles.naive_inputs import raw_features

# The default tolerance only approximates PageRank, which may swap two nearly tied nodes.
EXACT_CONTEXTS = {"graph_bert.tolerance": 1e-10, "graph_bert.neighbours": 4}
ARCHITECTURES = ["gps", "exphormer", "gatedgcn", "pna", "graphormer", "graph-bert", "grit", "sgformer"]


def assert_equals_its_equations(name, settings=None, level="graph", features="categories", shapes=SHAPES):
    graphs = examples(features, shapes)
    # The halving head is so narrow here that its ReLUs could hide everything before it.
    model, batch = prepared(name, {"head": "linear"} | EXACT_CONTEXTS | (settings or {}), graphs, level)
    naive = naive_models.BY_ARCHITECTURE[model.config.architecture]
    expected = assert_both_back_ends_give(lambda wide: torch.cat([naive(wide, g, level) for g in graphs]), model, batch)
    assert expected.std(0).max() > 1e-3 * expected.abs().max(), "the predictions hardly depend on the graph"


@pytest.mark.parametrize("level", ["graph", "node"])
@pytest.mark.parametrize("name", registry.names("models"))
def test_shipped_model(name, level):
    assert_equals_its_equations(name, {"layers": 3}, level)


@pytest.mark.parametrize("features", ["reals", "both", "none"])
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_kind_of_features(name, features):
    assert_equals_its_equations(name, features=features)


@pytest.mark.parametrize("local", LOCAL_LAYERS)
def test_gps_local_layer(local):
    assert_equals_its_equations("gps", {"local": local})


@pytest.mark.parametrize("attention", ATTENTIONS)
def test_gps_attention(attention):
    assert_equals_its_equations("gps", {"attention": attention, "bigbird.block_size": 2, "bigbird.random_blocks": 1})


@pytest.mark.parametrize("norm", ["layer", "none"])
def test_gps_norm(norm):
    assert_equals_its_equations("gps", {"local": "gatedgcn", "norm": norm})


def test_bigbird_sees_the_end_blocks_its_neighbours_and_three_more():
    (graph,) = examples(shapes={"path": (35, list(nx.path_graph(35).edges()))})
    prepared("gps", {"attention": "bigbird"}, [graph])
    mask, block = naive_layers.bigbird_mask(graph, heads=2), np.arange(35) // 3
    by_block = mask[::3, ::3]
    assert torch.equal(mask, by_block[block][:, block])
    assert by_block[[0, -1]].all()
    for i, head in np.ndindex(10, 2):
        seen, fixed = set(np.flatnonzero(by_block[i + 1, :, head])), {0, 11, i, i + 1, i + 2}
        assert fixed <= seen and len(seen - fixed) == 3
    assert not torch.equal(mask[:, :, 0], mask[:, :, 1])


@pytest.mark.parametrize(
    "edges",
    [
        {"input_edges": True},
        {"random_edges": "expander"},
        {"random_edges": "erdos-renyi"},
        {"virtual_nodes": 2},
        {"self_loops": True},
        {"input_edges": True, "random_edges": "expander", "virtual_nodes": 2, "self_loops": True},
    ],
    ids=str,
)
def test_exphormer_edge_kind(edges):
    kinds = {"input_edges": False, "random_edges": "none", "virtual_nodes": 0} | edges
    assert_equals_its_equations("exphormer", {"layers": 3} | {f"expander.{key}": kinds[key] for key in kinds})


@pytest.mark.parametrize(
    "settings",
    [
        *({"encodings": name} for name in ENCODINGS),
        {"encodings": "signnet", "signnet.form": "deepset"},
        {"encodings": "peg", "local": "gatedgcn"},
        {"encodings": "wl", "wl.rounds": 2},
        {"encodings": list(PAIR_ENCODINGS), "attention": "dense-matrix"},
        {"encodings": list(ENCODINGS), "width": 32, "peg.vectors": 3, "lappe.vectors": 5},
        {"encodings": "none", "stem": True},
    ],
    ids=str,
)
def test_encoding(settings):
    assert_equals_its_equations("gps", {"signnet.layers": 3, "signnet.hidden": 8} | settings)


@pytest.mark.parametrize("head", ["linear", "halving", "mlp3", "wide"])
@pytest.mark.parametrize("pool", ["sum", "mean", "max"])
def test_head_and_pool(head, pool):
    assert_equals_its_equations("gcn", {"head": head, "pool": pool, "width": 32})


@pytest.mark.parametrize("name", ["gatedgcn", "gcn-plus"])
@pytest.mark.parametrize(
    "switch", [{"mpnn.virtual_node": True}, {"mpnn.residual": False}, {"mpnn.activation": "gelu"}], ids=str
)
def test_mpnn_switch(name, switch):
    assert_equals_its_equations(name, {"layers": 3} | switch)


@pytest.mark.parametrize("level", ["graph", "node"])
@pytest.mark.parametrize(
    "settings",
    [
        *(
            {f"graphormer.{name}": False}
            for name in ("centrality", "spatial", "edge_paths", "virtual_node", "pre_norm")
        ),
        {"graphormer.spatial": False, "graphormer.edge_paths": False},
        {"graphormer.path_length": 2},
        {"encodings": ["rrwp", "same-ring"]},
    ],
    ids=str,
)
def test_graphormer_switch(settings, level):
    assert_equals_its_equations("graphormer", settings, level)


@pytest.mark.parametrize(
    "settings",
    [{"residual": "raw"}, {"residual": "none"}, {"roles": False}, {"ranks": False}, {"hops": False}],
    ids=str,
)
def test_graph_bert_switch(settings):
    assert_equals_its_equations("graph-bert", {f"graph_bert.{key}": settings[key] for key in settings}, "node")


@pytest.mark.parametrize("task", ["attributes", "structure", "both"])
def test_graph_bert_pretraining_loss(task):
    graphs = examples("both")
    model, batch = prepared("graph-bert", EXACT_CONTEXTS | {"graph_bert.pretrain": task}, graphs, "node")
    pretraining = jitter(Pretraining(model, Blueprint(model.config, packed(graphs, "node").info))).eval()

    def loss(wide):
        z, terms = torch.cat([naive_models.graph_bert_embeddings(wide.model, g) for g in graphs]), []
        if task != "structure":
            terms.append(naive_layers.lin(wide.decoder, z) - torch.cat([raw_features(g) for g in graphs]))
        if task != "attributes":
            cosines = torch.cosine_similarity(z[:, None], z[None], dim=2)
            terms.append(cosines - torch.block_diag(*map(naive_layers.smoothing, graphs)))
        return sum(term.square().mean() for term in terms)

    assert_both_back_ends_give(loss, pretraining, batch)


@pytest.mark.parametrize("encodings", ["none", list(PAIR_ENCODINGS)], ids=str)
def test_grit_pair_states(encodings):
    assert_equals_its_equations("grit", {"encodings": encodings})


def test_sgformer_without_its_gcn():
    assert_equals_its_equations("sgformer", {"sgformer.local_weight": 0})
