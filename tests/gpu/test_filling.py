"""A filled batch of fixed shapes gives what the plain batch gives. It needs no card: only recording does."""

import dataclasses
import itertools
from pathlib import Path

import networkx as nx
import numpy as np
import pytest
import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_map_only

from graphgauge import models, registry
from graphgauge.config.model import ATTENTIONS, ENCODINGS
from graphgauge.data import datasets
from graphgauge.data.probes import probe_graphs
from graphgauge.data.resident import Resident
from graphgauge.encodings import Encoded
from graphgauge.models.blocks import Dropout
from graphgauge.studies.grid import resolve
from graphgauge.training.buckets import Filler
from graphgauge.training.loop import Trainer
from graphgauge.training.replay import FixedStep, Replay, obstacle
from small_graphs import config_for, from_networkx

CPU = torch.device("cpu")
CASES = [
    *((name, {}, "graph") for name in registry.names("models") if name != "graph-bert"),
    *(("gps", {"model.attention": name}, "graph") for name in ATTENTIONS),
    *(("gps", {"model.encodings": name, "model.local": "gatedgcn"}, "graph") for name in ENCODINGS),
    *((name, {"data.inductive": True}, "node") for name in ("gps", "exphormer", "graphormer", "grit", "gcn")),
    ("gps", {"model.norm": "graph", "model.pool": "max"}, "graph"),
    ("gin", {"model.mpnn.virtual_node": True}, "graph"),
    ("exphormer", {"model.expander.virtual_nodes": 0}, "graph"),
    ("exphormer", {"model.expander.virtual_nodes": 2}, "graph"),
]


@pytest.fixture(autouse=True)
def in_float64(monkeypatch):
    """In float32, rounding alone moves gradients at the kinks of ReLU and of GRIT's square root."""
    build = models.build
    monkeypatch.setattr(models, "build", lambda blueprint: build(blueprint).double())


def doubled(model, inputs):
    def double(x):
        return x.double() if isinstance(x, torch.Tensor) and x.is_floating_point() else x

    (batch,) = inputs
    encodings = {name: double(x) for name, x in batch.encodings.items()}
    return dataclasses.replace(batch, node_features=double(batch.node_features), encodings=encodings)


def trainer_for(config, graphs, is_filled):
    trainer = Trainer(config, Encoded.of(graphs, config.model), 0, CPU)
    trainer.model.register_forward_pre_hook(doubled)
    if is_filled:
        if not trainer.feed.is_one_graph:
            trainer.feed.resident = Resident(graphs, trainer.feed.encoded.arrays, CPU)
        trainer.replay = Replay(trainer.feed)
    return trainer


def one_step(config, graphs, is_filled):
    """The loss, the gradient and the running statistics of a step, and the predictions before it."""
    trainer = trainer_for(config, graphs, is_filled)
    for part in trainer.model.modules():
        if isinstance(part, Dropout):
            part.rate = 0.0
    items = trainer.split.train[::-1].copy()
    with trainer.backend():
        outputs = trainer.outputs(items)
        step = next(iter(trainer.steps(items)))
        assert isinstance(step, FixedStep) == is_filled
        trainer.model.train()
        torch.manual_seed(0)
        loss = trainer.step(step)
    return [outputs, loss, trainer.optimiser.gradient, *trainer.model.buffers()]


@pytest.mark.parametrize(("model", "settings", "level"), CASES, ids=str)
def test_filler_changes_no_loss_gradient_statistic_or_prediction(model, settings, level):
    config = config_for(model, {"model.layers": 2, "backend": "reference"} | settings, level)
    plain, filled = (one_step(config, probe_graphs(level), is_filled) for is_filled in (False, True))
    torch.testing.assert_close(filled, plain, rtol=1e-7, atol=1e-9)


class Calls(TorchDispatchMode):
    """What a recording would hold: each call to torch, with its tensors' shapes and its other arguments."""

    def __init__(self):
        super().__init__()
        self.made = []

    def __torch_dispatch__(self, function, types, args=(), kwargs=None):
        self.made.append((function, tree_map_only(torch.Tensor, torch.Tensor.size, (args, kwargs))))
        return function(*args, **(kwargs or {}))


@pytest.mark.parametrize(("model", "settings", "level"), CASES, ids=str)
def test_two_batches_of_one_bucket_make_the_same_calls(model, settings, level):
    if model == "graphormer":  # the plain sum along paths reads their lengths back, and so is never recorded
        settings = settings | {"model.graphormer.edge_paths": False}
    config = config_for(model, {"model.layers": 1, "backend": "reference", "train.batch_size": 4} | settings, level)
    trainer, by_bucket = trainer_for(config, probe_graphs(level), True), {}
    for chosen in itertools.combinations([0, 1, 2, 3, 4, 5, 7, 8, 9, 10], 4):
        (step,) = trainer.steps(np.array(chosen))
        if isinstance(step, FixedStep) and (other := by_bucket.setdefault(step.shapes, step)).nodes != step.nodes:
            break
    made = []

    def watch(key, function, inputs):
        with trainer.backend(), Calls() as calls:
            function(inputs)
        made.append(calls.made)

    trainer.replay.recorder.call = watch
    trainer.step(other), trainer.step(step)
    assert other.size != step.size and len(made[0]) > 100 and made[0] == made[1]


def test_a_task_on_one_graph_has_fixed_shapes_as_it_is():
    config = resolve(registry.task("scaling-graph"), "gps", {"data.nodes": 60, "backend": "reference"})
    graphs = datasets.prepare(config.data, Path()).graphs()
    torch.testing.assert_close(one_step(config, graphs, True), one_step(config, graphs, False))


def test_the_comparison_would_notice_filler_in_a_norm(monkeypatch):
    monkeypatch.setattr("graphgauge.ops.rowwise.real_rows", lambda rows: None)
    with pytest.raises(AssertionError, match="not close"):
        test_filler_changes_no_loss_gradient_statistic_or_prediction("gine", {}, "graph")


def test_a_batch_gathered_on_the_device_is_the_hosts():
    config, graphs, chosen = config_for("gps"), probe_graphs("graph"), np.array([3, 0, 2, 3])
    encoded = Encoded.of(graphs, config.model)
    found, expected = Resident(graphs, encoded.arrays, CPU).batch(chosen), encoded.batch(chosen)
    for batch in (found, expected):
        vars(batch).update(edges=[batch.edges.senders, batch.edges.receivers], segments=batch.segments.counts)
    torch.testing.assert_close(vars(found), vars(expected))


def test_many_batches_share_a_few_buckets_with_little_filler():
    random = np.random.default_rng(0)
    graphs = from_networkx(*(nx.cycle_graph(size) for size in random.integers(9, 38, 500).tolist()))
    encoded = Encoded.of(graphs, config_for("gps").model)
    filler = Filler(encoded, Resident(graphs, encoded.arrays, CPU), 32)
    filled = [filler.fill(random.choice(500, 32)) for _ in range(300)]
    assert len({each.bucket for each in filled}) <= 6
    assert all(each.nodes < each.bucket.nodes < 1.25 * each.nodes for each in filled)


def test_a_users_layer_is_never_given_filler():
    config, graphs = (
        config_for("gps", {"model.attention": "own_parts:MeanAttention", "gpu.replay": True}),
        probe_graphs("graph"),
    )
    trainer = Trainer(config, Encoded.of(graphs, config.model), 0, CPU)
    assert "user's part" in obstacle(config, trainer.feed)
