import dataclasses

import numpy as np
import pytest
import torch
import torch.nn.functional as F

from graphgauge.config import TrainConfig
from graphgauge.data.probes import probe_graphs
from graphgauge.training.objective import Objective

KINDS = [
    ("regression", "l1", F.l1_loss),
    ("regression", "squared", F.mse_loss),
    ("binary", "cross-entropy", F.binary_cross_entropy_with_logits),
    ("multiclass", "cross-entropy", F.cross_entropy),
]


def objective(kind, y, outputs=3, **settings):
    info = dataclasses.replace(probe_graphs("graph").info, kind=kind, outputs=outputs)
    return Objective(TrainConfig(**settings), info, y)


def example(kind):
    random = np.random.default_rng(0)
    y = random.integers(3, size=(40, 1)) if kind == "multiclass" else random.integers(2, size=(40, 3))
    return y.astype(float), torch.tensor(random.standard_normal((40, 3)), dtype=torch.float32, requires_grad=True)


@pytest.mark.parametrize(("kind", "loss", "oracle"), KINDS)
def test_the_loss_is_torchs_on_the_known_labels(kind, loss, oracle):
    y, outputs = example(kind)
    y[::3, 0] = np.nan
    task = objective(kind, y, loss=loss, standardize_targets=False)
    targets = task.targets(y)
    known = ~targets.isnan()
    pair = (outputs[known[:, 0]], targets[known].long()) if kind == "multiclass" else (outputs[known], targets[known])
    value = task.loss(outputs, targets)
    torch.testing.assert_close(value, oracle(*pair))
    (gradient,) = torch.autograd.grad(value, outputs)
    assert gradient.isfinite().all() and not gradient[::3, 0].any()


@pytest.mark.parametrize(
    ("kind", "loss"),
    [*(row[:2] for row in KINDS), *((kind, "weighted-cross-entropy") for kind in ("binary", "multiclass"))],
)
def test_a_whole_batch_of_missing_labels_teaches_nothing(kind, loss):
    y, outputs = example(kind)
    task = objective(kind, y, loss=loss)
    value = task.loss(outputs, task.targets(y * np.nan))
    assert value == 0 and not torch.autograd.grad(value, outputs)[0].any()


def test_a_class_weighs_one_less_its_share_of_the_batch():
    y, outputs = example("multiclass")
    task, classes = objective("multiclass", y, loss="weighted-cross-entropy"), torch.tensor(y[:, 0]).long()
    expected = F.cross_entropy(outputs, classes, weight=1 - classes.bincount() / 40)
    torch.testing.assert_close(task.loss(outputs, task.targets(y)), expected)


def test_with_one_logit_the_weighted_loss_is_that_of_two_classes():
    y, logits = np.repeat([0.0, 1.0], [9, 1])[:, None], torch.linspace(-1, 2, 10)[:, None]
    task = objective("binary", y, 1, loss="weighted-cross-entropy")
    expected = F.cross_entropy(F.pad(logits, (1, 0)), torch.tensor(y[:, 0]).long(), weight=torch.tensor([0.1, 0.9]))
    torch.testing.assert_close(task.loss(logits, task.targets(y)), expected)


def test_targets_are_scaled_by_the_training_split_and_scored_in_their_own_units():
    task = objective("regression", 1e12 + np.array([[0.0], [4.0], [np.nan]]), 1, metric="mae")
    test_y = 1e12 + np.array([[10.0]])
    assert task.targets(test_y).tolist() == [[4]]
    assert task.score(torch.tensor([[1.5]]), test_y).value == 5
    assert task.constant_score(test_y).value == 8
