"""A key that the effective config keeps changes the model; a key that it drops does not."""

import numpy as np
import pytest
import torch

from graphgauge import InputError, ops
from graphgauge.config import ModelConfig
from graphgauge.config.model import ATTENTIONS, ENCODINGS, LOCAL_LAYERS
from graphgauge.data.probes import ORDINARY, probe_graphs
from small_graphs import built, config_for

SMALL = {"model.layers": 2, "model.width": 24, "model.rwse.width": 4, "model.heat.width": 4}
OTHER_VALUES = {
    "local": ["gat", "gcn"],
    "attention": ["performer", "dense"],
    "encodings": ["closeness"],
    "norm": ["layer"],
    "pool": ["max"],
    "head": ["mlp3"],
    "heads": [2, 4],
    "width": [48],
    "heat.times": [[0.1]],
    "signnet.form": ["deepset"],
    "mpnn.activation": ["gelu"],
    "expander.random_edges": ["erdos-renyi"],
    "expander.degree": [4],
    "graph_bert.residual": ["raw"],
    "graph_bert.tolerance": [0.1],
    "performer.redraw_every": [1],
    "graphormer.path_length": [1],
}
# These act through training or sizing, and have tests of their own.
ELSEWHERE = (
    "architecture", "budget", "recompute", "options", "sgformer.global_weight_decay",
    "graph_bert.pretrain", "graph_bert.pretrain_epochs", "graph_bert.cluster",
)  # fmt: skip


def other_value(key, value):
    if key in OTHER_VALUES:
        return next(other for other in OTHER_VALUES[key] if other != value)
    if isinstance(value, bool):
        return not value
    return value + 1 if isinstance(value, int) else 0.37


def outputs(config, graphs):
    """In training mode, after one call of each part's end-of-step hook."""
    model, encoded = built(config, graphs)
    for part in model.modules():
        getattr(part, "after_step", lambda: None)()
    return model(encoded.batch(np.arange(ORDINARY))).detach()


@pytest.mark.parametrize(
    ("model", "settings", "level"),
    [
        ("gps", {"model.encodings": "rwse+lappe+heat+wl+rrwp+peg", "model.head": "wide"}, "graph"),
        ("gps", {"model.attention": "performer", "model.encodings": "none"}, "graph"),
        ("gps", {"model.attention": "bigbird"}, "node"),
        ("gps", {"model.attention": "none", "model.encodings": "signnet", "model.signnet.layers": 2}, "graph"),
        ("exphormer", {}, "graph"),
        ("exphormer", {"model.expander.random_edges": "none"}, "node"),
        ("graphormer", {}, "graph"),
        ("graphormer", {"model.graphormer.virtual_node": False, "model.graphormer.edge_paths": False}, "graph"),
        ("graph-bert", {}, "node"),
        ("grit", {}, "graph"),
        ("sgformer", {}, "node"),
        ("sgformer", {"model.sgformer.local_weight": 0}, "graph"),
        ("gatedgcn", {}, "graph"),
        ("gcn", {}, "node"),
        ("gat", {"model.layers": 1}, "node"),
    ],
)
def test_a_key_is_effective_exactly_if_it_changes_the_output(model, settings, level):
    graphs, settings = probe_graphs(level), SMALL | settings
    config = config_for(model, settings, level)
    base, wrong, tried = outputs(config, graphs), [], 0
    for key, value in config.model.dotted().items():
        if key in ELSEWHERE:
            continue
        try:
            changed = config_for(model, settings | {f"model.{key}": other_value(key, value)}, level)
        except InputError:
            continue
        tried += 1
        if (changed.effective() != config.effective()) == torch.equal(outputs(changed, graphs), base):
            wrong.append(key)
    assert not wrong and tried > 0.8 * len(list(ModelConfig.dotted_keys())) - len(ELSEWHERE)


@pytest.mark.parametrize("attention", ATTENTIONS)
def test_any_local_layer_goes_with_any_attention_on_both_back_ends(attention):
    graphs = probe_graphs("graph")
    for local in (name for name in LOCAL_LAYERS if (name, attention) != ("none", "none")):
        settings = SMALL | {"model.local": local, "model.attention": attention, "model.attention_dropout": 0}
        model, encoded = built(config_for("gps", settings), graphs)
        batch, results = encoded.batch(np.array([0, 1, 2, 3, 7, 8])), []
        for backend in ("fused", "reference"):
            with ops.backend(backend):
                out = model(batch)
            results.append([out, *torch.autograd.grad(out.square().sum(), list(model.parameters()))])
        torch.testing.assert_close(*results, atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_every_encoding_reaches_the_output(encoding):
    model, encoded = built(config_for("gps", SMALL | {"model.encodings": encoding}), probe_graphs("graph"))
    batch = encoded.batch(np.arange(ORDINARY))
    before = model.eval()(batch)
    for name, values in batch.encodings.items():
        batch.encodings[name] = values.roll(5, 0)
    assert not torch.allclose(model(batch), before, rtol=0, atol=1e-7)


def test_all_encodings_combine():
    model, encoded = built(config_for("gps", {"model.encodings": list(ENCODINGS)}), probe_graphs("graph"))
    model(encoded.batch(np.arange(encoded.graphs.info.graphs))).sum().backward()
    assert all(parameter.grad.isfinite().all() for parameter in model.parameters())


@pytest.mark.parametrize("encoding", ["signnet", "peg"])
def test_eigenvector_signs_do_not_matter(encoding):
    settings = SMALL | {"model.encodings": encoding, "model.attention_dropout": 0}
    model, encoded = built(config_for("gps", settings), probe_graphs("graph"))
    batch = encoded.batch(np.arange(ORDINARY))
    before = model(batch)
    batch.encodings["eigenvectors"] = batch.encodings["eigenvectors"] * torch.tensor([1, -1, -1, 1, -1, 1, 1, -1])
    torch.testing.assert_close(model(batch), before, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("model", "settings", "reason"),
    [
        ("gps", {"model.attention": "performer", "model.encodings": "rrwp"}, "describes pairs"),
        ("gcn", {"model.encodings": "shortest-path"}, "describes pairs"),
        ("gps", {"model.local": "gcn", "model.encodings": "peg"}, "scales messages"),
        ("gps", {"model.local": "none", "model.attention": "none"}, "use the model `mlp`"),
        ("gps", {"model.width": 30}, "multiple of model.heads"),
        ("gps", {"model.width": 16}, "encodings take 16"),
        ("graphormer", {"train.diagnostic": "dirichlet-energy"}, "state for each node"),
        ("graphormer", {"model.encodings": "degree"}, "built in"),
        ("graph-bert", {"model.graph_bert.pretrain": "both"}, "node-level task"),
    ],
)
def test_what_cannot_work_is_refused_with_the_reason(model, settings, reason):
    with pytest.raises(InputError, match=reason):
        config_for(model, settings)


def test_the_per_graph_norm_is_pyg_s():
    from torch_geometric.nn import LayerNorm

    model, encoded = built(config_for("gps", {"model.norm": "graph"}), probe_graphs("graph"))
    segments = encoded.batch(np.array([0, 7, 1])).segments
    x, residual = torch.randn(2, segments.rows, 64) + 3
    expected = LayerNorm(64, mode="graph")(x + residual, segments.graph)
    torch.testing.assert_close(model.layers[0].merge.within(x, residual, segments), expected)
