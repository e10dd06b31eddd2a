"""The training loop, in this process, on small generated tasks."""

import copy
import dataclasses
import math
import time

import networkx as nx
import numpy as np
import pytest
import torch

from graphgauge.config import TrainConfig
from graphgauge.data.graphs import Split
from graphgauge.encodings import Encoded
from graphgauge.training import loop
from graphgauge.training.optimiser import Optimiser, learning_rate
from small_graphs import built, config_for, from_networkx

CPU = torch.device("cpu")
SMALL = {"model.layers": 2, "model.width": 24, "model.rwse.width": 4, "train.epochs": 6, "train.batch_size": 16}


def triangle_counts():
    graphs = [nx.gnp_random_graph(8 + seed % 9, 0.3, seed=seed) for seed in range(96)]
    y = np.array([sum(nx.triangles(graph).values()) / len(graph) for graph in graphs])
    return from_networkx(*graphs, y=y, splits=[Split(*np.split(np.arange(96), [64, 80]))])


def communities():
    graph = nx.planted_partition_graph(3, 40, 0.2, 0.01, seed=0)
    y, random = np.repeat(np.arange(3), 40), np.random.default_rng(0)
    features = np.eye(3)[y] + random.standard_normal((120, 3))
    split = Split(*np.split(random.permutation(120), [60, 90]))
    return from_networkx(graph, level="node", kind="multiclass", y=y, node_features=features, splits=[split])


def trainer(graphs, model="gps", settings=None, seed=0, checkpoint=None):
    config = config_for(model, SMALL | {"data.kind": graphs.info.kind} | (settings or {}), graphs.info.level)
    return loop.Trainer(config, Encoded.of(graphs, config.model, seed), seed, CPU, checkpoint)


def scores(outcome):
    curve = [(epoch.train_loss, epoch.val_score) for epoch in outcome.epochs]
    return curve, outcome.best_epoch, outcome.train_score, outcome.val_score, outcome.test_score


def test_it_learns_and_reports_the_best_validation_epoch():
    run = trainer(triangle_counts(), settings={"train.epochs": 25, "train.lr": 0.01, "train.schedule": "constant"})
    outcome = run.run()
    curve = [epoch.val_score for epoch in outcome.epochs]
    assert outcome.best_epoch == np.argmin(curve) + 1 < 25
    assert run.evaluate(run.split.val)[1].value == outcome.val_score == min(curve)
    assert run.evaluate(run.split.test)[1].value == outcome.test_score < 0.5 * outcome.constant_score


def test_test_labels_choose_nothing():
    graphs = triangle_counts()
    y = graphs.y.copy()
    y[80:] = y[80:][::-1] * 100
    honest, shuffled = (trainer(version).run() for version in (graphs, dataclasses.replace(graphs, y=y)))
    assert scores(honest)[:-1] == scores(shuffled)[:-1]
    assert honest.test_score != shuffled.test_score


class Stop(Exception):
    pass


@pytest.mark.parametrize(
    ("graphs", "model", "settings"),
    [
        (triangle_counts, "exphormer", {"model.encodings": "lappe"}),
        (triangle_counts, "gps", {"model.attention": "performer", "model.performer.redraw_every": 5}),
        (communities, "graph-bert", {"model.graph_bert.pretrain": "both", "model.graph_bert.pretrain_epochs": 3}),
    ],
)
def test_a_run_stopped_at_epoch_3_of_6_resumes_to_identical_scores(graphs, model, settings, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", 0)
    graphs, path, seen = graphs(), tmp_path / "run.pt", []

    def stop_in_epoch_4(done):
        if done > 0.55:
            raise Stop

    with pytest.raises(Stop):
        trainer(graphs, model, settings, checkpoint=path).run(stop_in_epoch_4)
    resumed = trainer(graphs, model, settings, checkpoint=path).run(seen.append)
    assert min(seen) > 0.5
    assert scores(resumed) == scores(trainer(graphs, model, settings).run())
    assert scores(resumed) != scores(trainer(graphs, model, settings, seed=1).run())

    path.write_bytes(path.read_bytes()[:5000])
    assert scores(trainer(graphs, model, settings, checkpoint=path).run()) == scores(resumed)


@pytest.mark.parametrize("model", ["gps", "exphormer", "grit", "graphormer", "pna"])
def test_a_last_batch_of_one_one_node_graph_trains_and_is_scored(model):
    graphs = [nx.empty_graph(1)] * 3 + [nx.path_graph(4), nx.cycle_graph(5), nx.empty_graph(1)]
    packed = from_networkx(*graphs, y=np.arange(6.0), splits=[Split(np.arange(3), np.arange(3, 6), np.arange(3, 6))])
    run = trainer(packed, model, {"train.batch_size": 2, "train.epochs": 2, "train.standardize_targets": False})
    outcome = run.run()
    with torch.no_grad():
        each = torch.cat([run.model(run.feed.encoded.batch(np.array([graph]))) for graph in (3, 4, 5)])[:, 0]
    assert outcome.test_score == pytest.approx((each - torch.tensor([3, 4, 5])).square().mean().sqrt().item(), rel=1e-4)


def test_a_degree_and_a_category_seen_only_in_testing_work():
    graphs = [nx.path_graph(3)] * 4 + [nx.star_graph(80)]
    categories, split = np.array([0] * 12 + [9] * 81), Split(np.arange(3), np.array([3]), np.array([4]))
    packed = from_networkx(*graphs, y=np.arange(5.0), node_categories=categories, splits=[split])
    assert math.isfinite(trainer(packed, "graphormer", {"model.encodings": "wl", "train.epochs": 1}).run().test_score)


def test_a_diverged_run_says_so_and_has_no_score():
    outcome = trainer(triangle_counts(), "gin", {"train.lr": 1e30, "model.norm": "none"}).run()
    assert (outcome.status, outcome.test_score) == ("diverged", None)
    assert "epoch 1" in outcome.error


@pytest.mark.parametrize("backend", ["fused", "reference"])
def test_the_record_names_each_op_s_back_end(backend):
    used = trainer(triangle_counts(), settings={"backend": backend, "train.epochs": 1}).run().ops
    assert used["ragged_attention"] == used["relu_sum"] == used["batch_norm"] == backend


def test_a_delay_in_the_step_shows_in_throughput_and_a_delay_in_evaluation_does_not(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: clock[0])
    run = trainer(triangle_counts())
    run.model.register_forward_hook(lambda model, *_: clock.__setitem__(0, clock[0] + (2 if model.training else 50)))
    outcome = run.run()
    assert (outcome.graphs_per_s, outcome.warmup_s, outcome.train_s, outcome.eval_s) == (16 / 2, 2, 2 * 23, 50 * 6)


@pytest.mark.parametrize("task", ["attributes", "structure", "both"])
def test_pretrained_weights_are_the_ones_that_are_fine_tuned(task):
    settings = {"model.graph_bert.pretrain": task, "model.graph_bert.pretrain_epochs": 40}
    fresh, pretrained = trainer(communities(), "graph-bert"), trainer(communities(), "graph-bert", settings)
    assert pretrained.progress.details["pretrain_last_loss"] < pretrained.progress.details["pretrain_first_loss"]
    assert not torch.equal(fresh.model.layers[0].ffn.up.weight, pretrained.model.layers[0].ffn.up.weight)
    assert torch.equal(fresh.model.head.layers[0].weight, pretrained.model.head.layers[0].weight)
    outcome = pretrained.run()
    assert outcome.params == fresh.run().params and outcome.test_score > 0.6


def test_clustering_recovers_communities_without_labels():
    settings = {"model.graph_bert.pretrain": "structure", "model.graph_bert.cluster": True, "model.dropout": 0}
    details = trainer(communities(), "graph-bert", settings | {"model.graph_bert.neighbours": 20}).progress.details
    assert min(details[f"cluster_{name}"] for name in ("ari", "nmi", "ami", "homogeneity", "completeness")) > 0.4


def test_the_schedule():
    config = TrainConfig(epochs=6, warmup_epochs=2, lr=1)
    assert [learning_rate(config, epoch) for epoch in range(6)] == pytest.approx(
        [1e-6, 0.5, 1, 0.8535534, 0.5, 0.1464466]
    )
    assert learning_rate(config.model_copy(update={"schedule": "linear"}), 5) == 0.25


@pytest.mark.parametrize("name", ["adamw", "adam"])
def test_the_flat_optimiser_equals_torch_s_with_clipping_and_decay_groups(name):
    settings = {"model.sgformer.global_weight_decay": 0.3, "model.dropout": 0, "model.sgformer.global_dropout": 0}
    ours, encoded = built(config_for("sgformer", settings | {"data.kind": "multiclass"}, "node"), communities())
    ours = ours.double().eval()
    theirs, batch = copy.deepcopy(ours), encoded.batch(np.array([0]))
    batch = dataclasses.replace(batch, node_features=batch.node_features.double())
    optimiser = Optimiser(ours, TrainConfig(optimizer=name, weight_decay=0.1, clip_norm=0.5), ours.weight_decays())
    groups = [{"params": theirs.attention.parameters(), "weight_decay": 0.3}]
    groups.append({"params": [*theirs.gcn.parameters(), *theirs.head.parameters()], "weight_decay": 0.1})
    oracle = {"adamw": torch.optim.AdamW, "adam": torch.optim.Adam}[name](groups, lr=1e-3)
    for _ in range(4):
        optimiser.step(ours(batch).square().sum())
        oracle.zero_grad()
        theirs(batch).square().sum().backward()
        assert torch.nn.utils.clip_grad_norm_(theirs.parameters(), 0.5) > 0.5
        oracle.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())
