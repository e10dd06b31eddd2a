import networkx as nx
import numpy as np
import pytest
import torch

from graphgauge.api.composing import compose
from graphgauge.data.structure import Edges
from graphgauge.training.diagnostics import has_converged, roughness
from tasks_in_process import load, train


def test_roughness_is_the_quadratic_form_of_the_laplacian_that_gcn_smooths_with():
    graph = nx.gnp_random_graph(12, 0.2, seed=0)
    edges = Edges.sorted(*torch.tensor([*graph.to_directed().edges]).T, 12)[0]
    graph.add_edges_from((node, node) for node in graph)
    h, laplacian = torch.randn(12, 3, dtype=torch.float64), nx.normalized_laplacian_matrix(graph).toarray()
    assert roughness(h, edges) == pytest.approx(np.trace(h.numpy().T @ laplacian @ h.numpy()))
    assert roughness((edges.in_degree[:, None] + 1.0).double().sqrt(), edges) == pytest.approx(0, abs=1e-20)


def test_a_deep_plain_gcn_ends_far_smoother_than_a_shallow_one():
    settings = {"model_mpnn.linear_ends": True, "model_mpnn.residual": False, "model_width": 16, "data_nodes": 300}
    shallow, deep = (
        train(
            "block-model", "gcn", model_layers=layers, train_epochs=2, train_diagnostic="dirichlet-energy", **settings
        )
        for layers in (1, 16)
    )
    assert 0 < 20 * deep.details["dirichlet_energy"] < shallow.details["dirichlet_energy"] < 2


@pytest.mark.parametrize(
    ("losses", "converged"),
    [
        (np.geomspace(2, 0.001, 20), True),
        (np.r_[2, 1.5, [1] * 18], True),
        (np.linspace(2, 1, 20), False),
        (np.r_[9, [2] * 19], False),  # it never left chance, which says nothing about where it would end
        ([2, 1], False),
    ],
)
def test_convergence(losses, converged):
    assert has_converged(losses) == converged


def test_the_over_squashing_study_gives_every_depth_the_same_steps():
    configs = {variant.config.data.depth: variant.config for variant in compose("over-squashing")[1].variants}
    for depth, config in configs.items():
        graphs = len(load("neighbors-match", data_depth=depth).splits[0].train)
        assert config.train.epochs * -(-graphs // config.train.batch_size) == 3000
    assert list(configs) == [2, 3, 4, 5]


def test_the_training_fit_is_that_of_the_last_epoch():
    outcome = train("neighbors-match", "gps", data_depth=2, model_layers=1, train_epochs=100, train_batch_size=40)
    assert outcome.details == {"last_train_score": 1, "steps": 200, "converged": 1}
    assert outcome.best_epoch < 100


@pytest.mark.parametrize(("layers", "score"), [(2, 0.25), (3, 1)])
def test_a_label_three_hops_away_takes_three_layers(layers, score):
    outcome = train("distant-label", model_layers=layers, data_distance=3, data_graphs=400, train_epochs=25)
    assert outcome.test_score == pytest.approx(score, abs=0.15)


@pytest.mark.parametrize(("task", "chance", "epochs"), [("csl", 0.1, 60), ("decalin-bicyclopentyl", 0.5, 10)])
def test_lookalikes_are_told_apart_by_random_walks_and_not_without(task, chance, epochs):
    assert train(task, train_epochs=10).test_score == chance
    assert train(task, train_epochs=epochs, model_encodings="rwse").test_score > 0.9
