"""With copied weights, each baseline has our outputs and gradients in training mode.

The baselines are built on PyG's GPSConv, GCNConv, GATConv, SAGEConv, GINConv, GINEConv and PNAConv, so this also
shows that our layers equal those.
"""

import dataclasses
import re

import networkx as nx
import numpy as np
import pytest
import torch
from torch_geometric.data import Batch

from benchmarks import export
from benchmarks.baselines import models
from benchmarks.baselines.transforms import to_data
from graphgauge import registry
from oracles.examples import examples, jitter, packed
from small_graphs import built, config_for

# Shortest paths do not tie in these, since Graphormer's baseline follows only one of them.
GRAPHS = [nx.cycle_graph(7), nx.empty_graph(1), nx.balanced_tree(2, 3), nx.Graph([(0, 1), (1, 2), (3, 4)])]
SHAPES = {number: (len(graph), list(graph.to_directed().edges())) for number, graph in enumerate(GRAPHS)}
SETTINGS = {"layers": 2, "width": 18, "heads": 2, "head": "linear", "rwse.width": 4, "sgformer.global_dropout": 0}
SETTINGS |= {"dropout": 0, "attention_dropout": 0, "input_dropout": 0}

# From a baseline's name for a weight to ours, applied in order.
RENAMES = {
    "gps": {r"\.module\.": ".", r"\.conv\.": ".local.part.", r"\.attn\.": ".attention.part.", r"\.mlp\.": ".ffn."}
    | {"norm1": "local.merge.norm", "norm2": "attention.merge.norm", "norm3": "merge.norm"}
    | {"after_conv": "local.activate", "in_proj_": "qkv.", "out_proj": "out", "^edges": "context.edges.embedding"},
    "mpnn": {"^edges": "context.edges.embedding"},
    "graphormer": {"^degrees": "nodes.added.0.embedding", "^hops": "pairs.hops"}
    | {"^edges": "edge_paths.edges.embedding", "^by_": "edge_paths.by_"},
    "graph-bert": {"^roles": "nodes.added.0.embedding"},
    "grit": {"^returns": "nodes.added.0.linear", "^walks": "pairs.walks", "^edges": "edges.embedding"},
    "sgformer": {"^global_": "attention.", "^local_": "gcn.", "^(activations|convs)": r"gcn.\1"}
    | {"^qkv": "attention.qkv", "^before": "attention.activate.norm", "^after": "attention.norm"},
}
COMMON_RENAMES = {
    r"\.ffn\.0": ".ffn.up",
    r"\.ffn\.3": ".ffn.down",
    r"\.nn\.0": ".mlp.0",
    r"\.nn\.3": ".mlp.1",
    r"(activate|edge_update|activations\.\d)\.0": r"\1.norm",
    r"(after_ffn|after_attention)": r"\1.norm",
    r"lin_l\.weight": "neighbours.weight",
    r"lin_[lr]\.": "own.",
    r"\.lin\.": ".linear.",
    r"edge_encoder": "edges",
    r"pre_nns\.0\.0": "message",
    r"post_nns\.0\.0": "combine",
}
LOCAL_RENAMES = {"pna": {r"conv\.linear": "conv.out"}, "none": {r"(conv|last)\.": r"\1.linear."}}


def copied_weights(ours, baseline):
    """Views of our weights under the baseline's names, so that its gradients flow back to ours."""
    mine, config, weights = ours.state_dict(keep_vars=True), ours.config, {}
    renames = RENAMES[config.architecture] | COMMON_RENAMES | LOCAL_RENAMES.get(config.local, {})
    projections = [(name, value) for name, value in baseline.named_buffers() if name.endswith("projection")]
    for name, theirs in [*baseline.named_parameters(), *projections]:
        source = name
        for pattern, replacement in renames.items():
            source = re.sub(pattern, replacement, source)
        if column := re.fullmatch(r"(.*embedding)\.(\d+)\.weight", source):
            first = ours.get_submodule(column[1]).first_rows[int(column[2])]
            weights[name] = mine[f"{column[1]}.weight"][first : first + len(theirs)]
        elif end := re.fullmatch(r"(.*)att_(dst|src)", source):
            weights[name] = mine[f"{end[1]}scoring"][int(end[2] == "src")][None]
        else:
            weights[name] = mine[source]
    return weights


def assert_baseline_equals_ours(name, settings, level="graph"):
    config = config_for(name, {f"model.{key}": value for key, value in (SETTINGS | settings).items()}, level)
    is_one_graph = level == "node"
    graphs = packed(examples("both", {2: SHAPES[2]} if is_one_graph else SHAPES), level)
    unused = {"edge_features": 0} | ({"node_vocabulary": ()} if is_one_graph else {})
    graphs = dataclasses.replace(
        graphs,
        info=dataclasses.replace(graphs.info, **unused),
        edge_features=graphs.edge_features[:, :0],
        node_categories=graphs.node_categories[:, : 0 if is_one_graph else None],
    )
    (ours, encoded), plain = built(config, graphs), export.namespace(config.model.model_dump())
    baseline = models.build(plain, export.sizes(graphs.info, encoded.facts))
    batch = encoded.batch(np.arange(graphs.info.graphs))
    data = Batch.from_data_list([to_data(export.graph_arrays(encoded, i), plain) for i in range(graphs.info.graphs)])
    if is_one_graph:
        data.targets = torch.tensor([9, 0, 4])
        batch = batch.with_targets(data.targets.numpy())
    jitter(ours)
    if "lappe" in config.model.encodings:  # in training, each side would draw its own signs
        ours.nodes.eval()
        baseline.nodes.eval()

    expected, found = ours(batch), torch.func.functional_call(baseline, copied_weights(ours, baseline), (data,))
    torch.testing.assert_close(found, expected, rtol=1e-4, atol=1e-4)
    direction, parameters = torch.randn_like(expected), list(ours.parameters())
    expected, found = (
        torch.cat([g.flatten() for g in torch.autograd.grad(y, parameters, direction)]) for y in (expected, found)
    )
    # GRIT's square root has an unbounded slope at zero, which magnifies rounding.
    assert (found - expected).norm() < (1e-2 if name == "grit" else 1e-4) * expected.norm()


@pytest.mark.parametrize("name", registry.names("models"))
def test_shipped_model_on_graphs(name):
    assert_baseline_equals_ours(name, {})


@pytest.mark.parametrize("name", sorted(set(registry.names("models")) - {"graphormer"}))
def test_shipped_model_on_nodes(name):
    assert_baseline_equals_ours(name, {}, "node")


@pytest.mark.parametrize(
    "settings",
    [
        *({"attention": name} for name in ("performer", "bigbird", "expander", "none")),
        *({"local": name} for name in ("gatedgcn", "none")),
        *({"encodings": name} for name in ("lappe", "none")),
        *({"head": name} for name in ("halving", "wide")),
        {"attention": "expander", "expander.self_loops": True, "expander.virtual_nodes": 2},
    ],
    ids=str,
)
def test_gps_variant(settings):
    assert_baseline_equals_ours("gps", settings)
