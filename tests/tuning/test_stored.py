"""The kept sample, which every later version must open, and the tuning part of the report."""

import json
import random
import shutil
from pathlib import Path

import pandas as pd
import pytest

from graphgauge import InputError
from graphgauge.api.composing import compose
from graphgauge.api.reporting import write_report
from graphgauge.api.tuning import tune
from graphgauge.records import Index, Outcome
from graphgauge.report.tuning import cautions, tuning_sections
from graphgauge.report.tuning_tables import searches_in, write_trials
from graphgauge.studies.tuning.stored import TuningIndex, index_path
from made_up_search import journal_in, outcome, spend

SAMPLE = Path(__file__).parent / "sample"  # never regenerate it: a new format gets a sample beside it


@pytest.fixture
def sample(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "results" / "sample")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_the_sample_opens(sample):
    page = write_report(sample).page.read_text()
    assert "8 whole, 1 failed and 2 pruned" in page and "Pruning saved 6 of 40 epochs (15%)" in page
    assert "Trial 5 wins with validation MAE 0.7635, against the recipe&#39;s 0.7720" in page
    assert "predictions are not finite" in page
    figures = [path.name for path in (sample.parents[1] / "reports/sample").rglob("*.png")]
    assert all(any(kind in name for name in figures) for kind in ("history", "importance"))

    write_trials(searches_in(sample), sample)
    trials = pd.read_csv(sample / "trials.csv", index_col="trial")
    assert list(trials.index) == [0, 1, *range(3, 12)]  # 3 took over from 2, which was interrupted
    assert (list(trials.index[trials.is_winner]), trials["train.lr"][5], trials.status[6]) == ([5], 0.01, "diverged")
    (searched,) = searches_in(sample)
    assert searched.journal.study.best_trial.number == 5
    (best,) = compose(sample / "best.yaml")[1].variants
    assert (best.recipe, best.config.train.lr, best.config.model.encodings) == ("tuned", 0.01, ())


def test_a_newer_format_is_refused_by_name_and_left_as_it_is(sample):
    edit(sample / "tuning.json", format=99)
    with pytest.raises(InputError, match=r"tuning\.json has format 99, from a newer graphgauge"):
        searches_in(sample)
    with pytest.raises(InputError, match="format 99"):
        tune(task="chembl-activity", out=sample.parents[1], name="sample")
    assert json.loads((sample / "tuning.json").read_text())["format"] == 99


def test_a_damaged_journal_is_named(sample):
    (journal,) = sample.glob("tuning/*.journal")
    journal.write_text(journal.read_text().replace('"op_code":4', "\0", 1))
    with pytest.raises(InputError, match=f"{journal.name} is damaged"):
        searches_in(sample)


def test_the_report_says_what_makes_a_tuned_score_doubtful(sample):
    def said():
        return " ".join(
            cautions(searches_in(sample)[0], Index.model_validate_json((sample / "index.json").read_text()))
        )

    assert not said()
    (search,) = json.loads((sample / "tuning.json").read_text())["searches"]
    edit(sample / "tuning.json", tested={"chembl-activity / gin": ["a", "b"]}, searches=[search | {"splits": 5}])
    assert "2 different winners" in said() and "some seeds use the others" in said()
    edit(sample / "tuning.json", versions=[])
    assert "not its retraining" in said()
    shutil.rmtree(sample / "tuning")
    assert "is missing" in said()


def test_a_search_with_two_objectives_gets_its_front_and_one_without_scores_no_plot(tmp_path):
    draws = random.Random(0)
    front, lost = journal_in(tmp_path, against="memory", variant="=<b>$x$"), journal_in(tmp_path, trials=2)
    spend(front, lambda _: outcome(draws.random(), peak_memory_mb=draws.random()))
    spend(lost, lambda _: Outcome(status="oom", error="=big"))
    index_path(tmp_path).write_text(TuningIndex(searches=[front.search, lost.search]).model_dump_json())
    first, second = tuning_sections(tmp_path, {})
    assert [plot.kind for plot in first.plots] == ["history", "importance", "pareto"] and not second.plots
    assert {int(row[0]) for row in first.front[1:]} == {trial.number for trial in front.study.best_trials}
    write_trials(searches_in(tmp_path), tmp_path)
    trials = pd.read_csv(tmp_path / "trials.csv")
    assert (trials.variant[0], trials.error[12]) == ("'=<b>$x$", "'=big")
