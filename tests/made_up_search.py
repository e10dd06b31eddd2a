"""A search whose trials are formulas, for testing everything around training."""

from graphgauge.records import Epoch, Outcome
from graphgauge.studies.tuning.journal import Journal
from graphgauge.studies.tuning.stored import Search
from small_graphs import config_for

SPACE = {"train.lr": {"low": 1e-5, "high": 1.0, "log": True}, "model.dropout": {"low": 0.0, "high": 0.9}}


def journal_in(folder, **changes):
    fields = {
        "task": "toy", "variant": "gps", "config": config_for("gps", {"train.epochs": 8}).dotted(), "space": SPACE,
        "metric": "rmse", "higher_is_better": False, "against": None, "prune_after": None, "seed": 0, "trial_seed": 9,
        "splits": 1, "plugins": [], "data_hash": "d", "code_hash": "c", "device": "cpu", "threads": 1, "trials": 12,
        "seconds": None,
    }  # fmt: skip
    journal = Journal(Search(**fields | changes), folder)
    journal.create()
    return journal


def outcome(score, epochs=8, **measured):
    row = Epoch(epoch=1, lr=0, train_loss=0, val_loss=0, val_score=score, train_s=0, eval_s=0)
    return Outcome(status="ok", val_score=score, epochs=[row] * epochs, **measured)


def spend(journal, formula, at_most=1000, retry=()):
    """`formula` gives a trial's outcome from its settings."""
    for _ in range(at_most):
        if (claim := journal.claim("cpu", retry)) is None:
            break
        with claim.lock:
            journal.finish(claim.trial, formula(claim.trial.settings))
    return journal.trials()
