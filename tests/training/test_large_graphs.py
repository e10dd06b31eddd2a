"""Recomputation and sampled subgraphs."""

import networkx as nx
import numpy as np
import pytest
import torch

from graphgauge import InputError, ops, registry
from graphgauge.data.graphs import Split
from graphgauge.data.probes import probe_graphs
from graphgauge.data.sampling import NeighbourSampler
from graphgauge.encodings import Encoded
from graphgauge.studies.grid import resolve
from graphgauge.training.loop import Trainer
from small_graphs import built, config_for, from_networkx


@pytest.mark.parametrize("backend", ["fused", "reference"])
@pytest.mark.parametrize(
    ("model", "settings"),
    [
        ("gps", {"model.local": "gatedgcn", "model.encodings": "shortest-path"}),
        ("exphormer", {}),
        ("graphormer", {}),
        ("grit", {}),
        ("graph-bert", {}),
        ("gin", {"model.mpnn.virtual_node": True}),
    ],
    ids=str,
)
def test_recomputation_keeps_less_and_changes_nothing(model, settings, backend):
    results, kept = [], []
    for recompute in (False, True):
        given = settings | {"model.layers": 3, "model.dropout": 0.2, "model.recompute": recompute}
        network, encoded = built(config_for(model, given), probe_graphs("graph"))
        saved = []
        with ops.backend(backend):
            with torch.autograd.graph.saved_tensors_hooks(
                lambda x, saved=saved: saved.append(x.numel()) or x, lambda x: x
            ):
                out = network(encoded.batch(np.arange(4)))
            gradients = torch.autograd.grad(out.square().sum(), list(network.parameters()))
        results.append([out, gradients, network.state_dict()])
        kept.append(sum(saved))
    torch.testing.assert_close(*results, atol=1e-5, rtol=1e-4)
    assert kept[1] < kept[0] / 2


def test_a_sample_is_an_induced_subgraph_within_the_fanout():
    graph = nx.barabasi_albert_graph(400, 4, seed=0)
    packed = from_networkx(graph, level="node", y=np.arange(400.0), node_features=np.arange(400.0))
    targets, random = np.array([0, 399, 17]), np.random.default_rng(0)
    sampler = NeighbourSampler(packed, [3, 2])
    drawn = set()
    for _ in range(20):
        subgraph, nodes = sampler.sample(targets, random)
        assert list(nodes[:3]) == list(targets) and 3 + 3 <= len(set(nodes)) == len(nodes) <= 3 + 9 + 18
        assert list(subgraph.node_features[:, 0]) == list(nodes) and (np.diff(subgraph.receivers) >= 0).all()
        edges = zip(nodes[subgraph.senders], nodes[subgraph.receivers], strict=True)
        assert sorted(edges) == sorted(graph.subgraph(nodes).to_directed().edges)
        drawn.add(tuple(nodes))
    assert len(drawn) == 20
    everything = NeighbourSampler(packed, [400, 400]).sample(targets[1:2], random)[1]
    assert set(everything) == set(nx.ego_graph(graph, 399, radius=2))


@pytest.mark.parametrize("model", ["gcn", "exphormer", "graphormer"])
def test_models_learn_on_sampled_subgraphs_and_the_row_says_so(model):
    graph, y, random = (
        nx.planted_partition_graph(3, 100, 0.06, 0.002, seed=0),
        np.arange(300) // 100,
        np.random.default_rng(0),
    )
    features = np.eye(3)[y] + 0.7 * random.standard_normal((300, 3))
    split = Split(*np.split(random.permutation(300), [150, 220]))
    graphs = from_networkx(graph, level="node", kind="multiclass", y=y, node_features=features, splits=[split])
    settings = {
        "train.fanout": [4, 2],
        "train.batch_size": 16,
        "train.epochs": 4,
        "model.layers": 2,
        "model.dropout": 0,
    }
    config = config_for(
        model, settings | {"data.kind": "multiclass", "model.input_dropout": 0, "model.recompute": True}, "node"
    )
    run = Trainer(config, Encoded.of(graphs, config.model), 0, torch.device("cpu"))
    assert all(step.batch.nodes <= 16 * 13 for step in run.feed.steps(run.split.train))
    outcome = run.run()
    assert outcome.test_score > 2 * outcome.constant_score and run.evaluate(run.split.val)[1].value == outcome.val_score
    assert (outcome.details["fanout"], outcome.details["recompute"]) == ("4+2", "each layer")


def test_sampling_needs_a_batch_size():
    with pytest.raises(InputError, match=r"needs train\.batch_size"):
        resolve(registry.task("cora"), "gcn", {"train.fanout": [5]})
