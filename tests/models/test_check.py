"""`check` passes every shipped model and part, and catches each planted fault and no other."""

import pytest

import graphgauge
from graphgauge import InputError, registry
from graphgauge.config.model import ATTENTIONS, ENCODINGS, LOCAL_LAYERS
from graphgauge.studies.check import check_configs
from graphgauge.training.checks import check
from small_graphs import config_for

ABLATIONS = [
    *(("gps", {"model.local": name}) for name in LOCAL_LAYERS),
    *(("gps", {"model.attention": name}) for name in ATTENTIONS),
    *(("gps", {"model.encodings": name, "model.local": "gatedgcn", "model.signnet.layers": 2}) for name in ENCODINGS),
    *(
        ("graphormer", {f"model.graphormer.{n}": False})
        for n in ("centrality", "spatial", "edge_paths", "virtual_node")
    ),
    *(("graph-bert", {f"model.graph_bert.{name}": False}) for name in ("roles", "ranks", "hops")),
    ("graphormer", {"model.graphormer.pre_norm": False}),
    ("graph-bert", {"model.graph_bert.residual": "none"}),
    ("exphormer", {"model.expander.input_edges": False, "model.local": "gcn"}),
    ("exphormer", {"model.expander.random_edges": "erdos-renyi", "model.expander.self_loops": True}),
    ("exphormer", {"model.expander.random_edges": "none", "model.expander.virtual_nodes": 0}),
    ("gin", {"model.mpnn.virtual_node": True}),
    ("gps", {"model.norm": "graph", "model.local": "gatedgcn"}),
    ("grit", {"model.encodings": "none"}),
    ("gps", {"backend": "reference", "model.attention": "performer"}),
    ("graphormer", {"backend": "reference"}),
]


def not_passed(config):
    return {finding.check: finding.verdict for finding in check(config) if finding.verdict != "passed"}


@pytest.mark.parametrize("model", registry.names("models"))
def test_shipped_models_pass(model):
    for config in check_configs(model, {}):
        assert not_passed(config) == {}


@pytest.mark.parametrize(("model", "settings"), ABLATIONS, ids=str)
def test_ablations_pass(model, settings):
    exempt = {"node order": "exempt"} if settings.get("model.attention") == "bigbird" else {}
    assert not_passed(config_for(model, {"model.layers": 2} | settings)) == exempt


@pytest.mark.parametrize(
    ("model", "settings", "fault"),
    [
        ("own_parts:PygGcn", {}, None),
        ("gps", {"model.attention": "own_parts:MeanAttention"}, None),
        ("gps", {"model.local": "own_parts:EdgeSum"}, None),
        ("gps", {"model.encodings": "own_parts:is_leaf"}, None),
        ("own_parts:Leaky", {}, "leakage between graphs"),
        ("own_parts:OrderDependent", {}, "node order"),
        ("gps", {"model.encodings": "own_parts:node_number"}, "node order"),
        ("own_parts:HasDeadWeights", {}, "dead parameters"),
        ("own_parts:DividesByDegree", {}, "odd graphs"),
    ],
    ids=str,
)
def test_own_parts(model, settings, fault):
    assert not_passed(config_for(model, settings)) == ({fault: "failed"} if fault else {})


def test_own_parts_of_the_wrong_shape_are_named():
    with pytest.raises(InputError, match=r"own_parts:too_short must return .* graph 0, of 12 nodes"):
        check(config_for("gps", {"model.encodings": "own_parts:too_short"}))
    with pytest.raises(InputError, match="a row for each node"):
        check(config_for("own_parts:PygGcn", level="node"))
    with pytest.raises(InputError, match="unexpected keyword argument 'depth'"):
        check(config_for("own_parts:PygGcn", {"model.options.depth": 3}))


def test_a_level_without_probes_is_refused():
    with pytest.raises(graphgauge.InputError, match="Valid: graph, node"):
        graphgauge.check("gps", level="link")
