import numpy as np
import pytest
import torch
from sklearn import metrics as sk

from graphgauge import InputError
from graphgauge.config import TrainConfig
from graphgauge.data.graphs import pack_each
from graphgauge.data.ogb_import import ogb_module
from graphgauge.training.links import Links, link_labels
from graphgauge.training.metrics import require_scorable, score
from graphgauge.training.objective import Objective


@pytest.mark.parametrize(
    ("dataset", "metric", "kind"),
    [("ogbg-moltox21", "roc-auc", "binary"), ("ogbg-molmuv", "ap", "binary"), ("ogbg-molesol", "rmse", "regression")],
)
def test_scores_equal_ogbs_with_missing_labels_ties_and_one_class_targets(dataset, metric, kind):
    evaluator, random = ogb_module("graphproppred").Evaluator(dataset), np.random.default_rng(0)
    y = random.standard_normal((200, evaluator.num_tasks))
    outputs, skipped = (y + random.standard_normal(y.shape)).round(1), 0
    if kind == "binary":
        y, skipped = (y > 0.8).astype(float), 3
        y[:, 0], y[:, 1], y[:, 2] = 0, 1, np.nan
    y[random.random(y.shape) < 0.3] = np.nan
    (expected,) = evaluator.eval({"y_true": y, "y_pred": outputs}).values()
    assert score(metric, kind, y, outputs) == (pytest.approx(expected, abs=1e-12), evaluator.num_tasks - skipped)


@pytest.mark.parametrize(
    ("metric", "oracle"),
    [
        ("accuracy", sk.accuracy_score),
        ("mean-recall", sk.balanced_accuracy_score),
        ("macro-f1", lambda truth, guess: sk.f1_score(truth, guess, average="macro")),
    ],
)
@pytest.mark.parametrize("kind", ["binary", "multiclass"])
def test_class_scores_equal_scikit_learns_on_the_known_labels(metric, oracle, kind):
    random = np.random.default_rng(1)
    outputs = random.standard_normal((300, 1 if kind == "binary" else 4))
    truth = random.choice(2, 300, p=[0.8, 0.2]) if kind == "binary" else random.choice(4, 300, p=[0.6, 0.2, 0.1, 0.1])
    guess, known = outputs[:, 0] > 0 if kind == "binary" else outputs.argmax(1), random.random(300) < 0.7
    y = np.where(known, truth, np.nan)[:, None]
    assert score(metric, kind, y, outputs).value == pytest.approx(oracle(truth[known], guess[known]))


def test_mae_is_over_all_targets():
    y, outputs = np.random.default_rng(2).standard_normal((2, 50, 11))
    assert score("mae", "regression", y, outputs).value == pytest.approx(sk.mean_absolute_error(y, outputs))


def test_always_predicting_the_common_class_has_a_mean_recall_of_a_half():
    y, outputs = np.repeat([0.0, 1.0], [90, 10])[:, None], -np.ones((100, 1))
    assert score("mean-recall", "binary", y, outputs).value == 0.5
    assert score("accuracy", "binary", y, outputs).value == 0.9


def test_a_split_that_cannot_be_scored_is_refused():
    one_class = np.array([[1.0], [np.nan], [1.0]])
    assert score("roc-auc", "binary", one_class, np.zeros((3, 1))) is None
    with pytest.raises(InputError, match="both classes"):
        require_scorable("roc-auc", one_class, "test")
    with pytest.raises(InputError, match="no true link"):
        require_scorable("mrr-raw", np.zeros((3, 2)), "test")


def mrr(metric, graphs, vectors):
    empty = np.zeros((2, 0), int)
    each = [
        {"nodes": n, "edges": empty, "links": np.array(links, int).reshape(-1, 2), "y": y} for n, links, y in graphs
    ]
    packed, chosen = pack_each(each, level="link", kind="ranking", splits=[]), np.arange(len(graphs))
    links, y, vectors = Links.of(packed, chosen), link_labels(packed, chosen), torch.tensor(vectors)[:, None]
    outputs = torch.cat([links.logits(vectors), links.reciprocal_ranks(vectors)], dim=1)
    return Objective(TrainConfig(metric=metric), packed.info, y).score(outputs, y).value


@pytest.mark.parametrize(
    ("metric", "first"),
    [("mrr-raw", (1 / 3 + 1 / 4) / 2), ("mrr-filtered", 1 / 3), ("mrr-extended", 1 / 2)],
)
def test_the_three_kinds_of_mrr_by_hand(metric, first):
    # From node 0 the order is 0, 3, 1, 2. Its true tails are 1 and 2. The last two graphs have none, and count 0.
    graphs = [(4, [(0, 1), (0, 2), (0, 3)], [1, 1, 0]), (2, [(0, 1)], [1]), (2, [(0, 1)], [0]), (1, [], [])]
    assert mrr(metric, graphs, [4.0, 2, 1, 3, 5, 6, 1, 1, 1]) == pytest.approx((first + 1) / 4)


def test_a_model_that_ties_every_pair_gets_the_middle_rank():
    assert mrr("mrr-raw", [(5, [(0, 1)], [1])], [1.0] * 5) == pytest.approx(1 / 3)
