"""Sampling, budgets, pruning and sharing, on trials that are formulas."""

import math
import random
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from optuna.trial import TrialState

from graphgauge import InputError
from graphgauge.records import Outcome
from graphgauge.report.tuning_plots import importances
from graphgauge.report.tuning_tables import Searched
from graphgauge.studies.tuning import stored
from made_up_search import SPACE, journal_in, outcome, spend


def bowl(settings):
    """Best at a learning rate of 0.03. Dropout plays no part."""
    return outcome(abs(math.log10(settings["train.lr"] / 0.03)))


def settings_of(trials):
    return [trial.settings for trial in trials]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_search_starts_at_the_recipe_and_homes_in_on_the_key_that_matters(tmp_path, sign):
    journal = journal_in(tmp_path, trials=30, higher_is_better=sign < 0)
    trials = spend(journal, lambda settings: outcome(sign * bowl(settings).val_score))
    assert [trial.is_recipe for trial in trials] == [True] + [False] * 29 and trials[0].settings["train.lr"] == 1e-3
    # A blind draw misses by 1.45 on average.
    assert sum(abs(trial.val_score) for trial in trials[20:]) / 10 < 0.8
    assert stored.winner(journal.search, trials).number == journal.study.best_trial.number
    assert importances(Searched(journal, None))["train.lr"] > 0.8


def test_a_broken_off_search_goes_on_as_an_unbroken_one(tmp_path):
    unbroken = spend(journal_in(tmp_path / "a", trials=14), bowl)
    spend(journal_in(tmp_path / "b", trials=5), bowl)
    broken = journal_in(tmp_path / "b", trials=14)
    spend(broken, bowl, at_most=6)
    broken.claim("cpu").lock.release()  # as by a kill
    with broken.path.open("ab") as stream:
        stream.write(b'{"op_code":8,"work')
    resumed = journal_in(tmp_path / "b", trials=14)
    assert settings_of(spend(resumed, bowl)) == settings_of(unbroken)
    assert [trial.number for trial in resumed.study.get_trials(states=[TrialState.FAIL])] == [11]
    assert len(journal_in(tmp_path / "b", trials=5).trials()) == 5
    assert settings_of(spend(journal_in(tmp_path / "c", seed=1), bowl))[1:] != settings_of(unbroken)[1:12]


def test_a_dead_worker_s_trial_is_replaced_and_a_live_one_s_is_left_alone(tmp_path):
    live, dead, third = (journal_in(tmp_path, trials=2) for _ in range(3))
    kept, lost = live.claim("cpu"), dead.claim("cpu")
    assert third.claim("cpu") is None and third.running_count() == 2
    lost.lock.release()
    assert settings_of(spend(third, bowl)) == [kept.trial.settings, lost.trial.settings]
    assert [trial.status for trial in third.attempts()] == ["running", "interrupted", "ok"]
    assert live.finish(kept.trial, outcome(1.0)).status == "ok"


def test_parallel_workers_spend_exactly_the_budget_on_different_configs(tmp_path):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: spend(journal_in(tmp_path, trials=20), bowl), range(4)))
    trials = journal_in(tmp_path, trials=99).attempts()
    assert [(trial.slot, trial.status) for trial in trials] == [(slot, "ok") for slot in range(20)]
    assert len({trial.settings["train.lr"] for trial in trials}) == 20


def test_invalid_and_repeated_draws_cost_no_trial(tmp_path):
    space = {"model.attention": ["dense", "none"], "model.heads": [4, 3], "model.width": [32, 48]}
    journal = journal_in(tmp_path, space=space, trials=None, seconds=1000)
    tried = sorted(tuple(settings.values()) for settings in settings_of(spend(journal, lambda _: outcome(1.0))))
    assert tried == [("dense", 3, 48), ("dense", 4, 32), ("dense", 4, 48), ("none", 32), ("none", 48)]
    assert journal.next_slot() is None


@pytest.mark.parametrize("against", [None, "memory"])
def test_failures_count_are_learned_from_and_can_be_retried(tmp_path, against):
    def unstable(settings):
        is_stable = settings["train.lr"] < 2e-3
        return outcome(1.0, peak_memory_mb=1.0) if is_stable else Outcome(status="diverged", error="NaN")

    journal = journal_in(tmp_path, trials=30, against=against)
    failed = [trial.number for trial in spend(journal, unstable) if trial.has_failed]
    assert len(journal.trials()) == 30 and failed and sum(number >= 10 for number in failed) <= 6  # blind: 11
    assert [trial.number for trial in journal.study.get_trials(states=[TrialState.FAIL])] == failed
    retried = spend(journal, lambda _: outcome(1.0, peak_memory_mb=1.0), retry=failed)
    assert [trial.status for trial in retried] == ["ok"] * 30


def test_two_objectives_survive_a_start_with_nothing_but_failures(tmp_path):
    assert len(spend(journal_in(tmp_path, against="memory"), lambda _: Outcome(status="oom", error="big"))) == 12


@pytest.mark.parametrize(("prune_after", "stops_at"), [(2, 2), (6, 6), (None, None)])
def test_a_lagging_trial_is_pruned_but_not_before_its_time(tmp_path, prune_after, stops_at):
    journal, stops = journal_in(tmp_path, prune_after=prune_after), []
    for score in (1, 2, 3, 4, 5, 3.1, 2.9):  # the first five are never pruned; their median is 3
        claim, stop = journal.claim("cpu"), None
        for epoch in range(1, 8):
            journal.report(claim.trial, epoch, score)
            if journal.should_prune(claim.trial):
                stop = epoch
                break
        stops.append(stop)
        journal.finish(claim.trial, outcome(score, epochs=stop or 8))
    assert stops == [None] * 5 + [stops_at, None]
    assert Searched(journal, None).epochs_saved() == (8 - (stops_at or 8), 56)


def test_a_pruned_trial_never_wins(tmp_path):
    journal, outcomes = journal_in(tmp_path, trials=2), [outcome(0.1, epochs=3), outcome(2.0)]
    assert stored.winner(journal.search, spend(journal, lambda _: outcomes.pop())).val_score == 2.0


@pytest.mark.parametrize("against", ["throughput", "memory"])
def test_the_pareto_front_is_optuna_s(tmp_path, against):
    draws, journal = random.Random(0), journal_in(tmp_path, trials=20, against=against)
    trials = spend(
        journal, lambda _: outcome(draws.randrange(6), graphs_per_s=draws.random(), peak_memory_mb=draws.random())
    )
    front = {trial.number for trial in stored.pareto_front(journal.search, trials)}
    assert front == {trial.number for trial in journal.study.best_trials} and len(front) > 1


def test_throughputs_from_unlike_hardware_are_not_mixed(tmp_path):
    journal = journal_in(tmp_path, against="throughput")
    spend(journal, lambda _: outcome(1.0, graphs_per_s=5.0), at_most=1)
    with pytest.raises(InputError, match="timed on cpu, and this is another"):
        journal.claim("another")


def test_time_counts_parallel_trials_once_and_pauses_not_at_all(tmp_path, monkeypatch):
    spans = [(0, 10), (2, 5), (8, 12), (100, 103)]
    assert stored.seconds_spent(SimpleNamespace(started=start, last_seen=end) for start, end in spans) == 15
    clock = iter(range(0, 10_000, 10))  # each trial takes 10 seconds, with 10 between
    monkeypatch.setattr("graphgauge.studies.tuning.journal.time", SimpleNamespace(time=lambda: next(clock)))
    assert len(spend(journal_in(tmp_path, seconds=35), bowl)) == 4
    assert len(spend(journal_in(tmp_path, seconds=55), bowl)) == 6


@pytest.mark.parametrize(
    "change",
    [
        {"code_hash": "x"},
        {"data_hash": "x"},
        {"space": dict(reversed(SPACE.items()))},
        {"threads": 2},
        {"prune_after": 1},
    ],
    ids=lambda change: next(iter(change)),
)
def test_unlike_trials_are_never_pooled(tmp_path, change):
    spend(journal_in(tmp_path), bowl, at_most=1)
    assert not journal_in(tmp_path, **change).trials()
    assert journal_in(tmp_path, trials=99, variant="renamed").trials()
