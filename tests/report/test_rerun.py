"""`graphgauge rerun`, and the stored predictions, on real runs."""

import json
import shutil

import numpy as np
import pytest
from typer.testing import CliRunner

import graphgauge
from fake_records import fake_record, fake_results
from graphgauge import registry
from graphgauge.analysis.bootstrap import weighted_scores
from graphgauge.api.rerunning import rerun
from graphgauge.cli import app
from graphgauge.config import Config
from graphgauge.predictions import Predictions
from graphgauge.studies.grid import resolve
from tasks_in_process import config_of, train

LAYER = """
from torch import nn

class Layer(nn.Linear):
    def __init__(self, config):
        super().__init__(config.width, config.width)
        self.gain = config.options["Gain"]

    def forward(self, h, context):
        return self.gain * super().forward(h)
"""


def test_a_run_on_own_files_with_an_own_layer_repeats_and_names_what_changed(tmp_path, monkeypatch):
    home, elsewhere = tmp_path / "project", tmp_path / "elsewhere"
    home.mkdir(), elsewhere.mkdir()
    (home / "mine.py").write_text(LAYER)
    (home / "m.csv").write_text("smiles,y\n" + "".join(f"{'C' * n}O,{n / 7}\n" for n in range(1, 31)))
    monkeypatch.chdir(home)
    monkeypatch.setattr("graphgauge.report.page.draw", lambda *arguments: [])
    settings = {"model.local": "mine.py:Layer", "model.options.Gain": 0.5, "model.layers": 1, "train.epochs": 2}
    (row,) = graphgauge.run(task="m.csv", set=settings | {"data.split": "random"}, seeds=[4], quiet=True).itertuples()
    stored = {path: path.read_bytes() for path in (home / "results").rglob("*") if path.is_file()}

    monkeypatch.chdir(elsewhere)
    result = CliRunner().invoke(app, ["rerun", row.run_id[:8], "--results", str(home)])
    assert result.exit_code == 0, result.exception
    assert result.stdout.count(f"test rmse {row.test_score}") == 2
    assert "identical" in result.stdout and "are as recorded" in result.stdout

    shutil.move(home / "m.csv", "moved.csv")
    with pytest.raises(graphgauge.InputError, match=r"is gone.*--set data\.path="):
        rerun(row.run_id, results=home)
    (home / "mine.py").write_text(LAYER.replace("self.gain *", "-self.gain *"))
    record = str(next(home.rglob(f"{row.run_id}.json")))
    result = CliRunner().invoke(app, ["rerun", record, "--set", "data.path=moved.csv", "--threads", "2"])
    assert result.exit_code == 1 and "The result differs" in result.stdout
    changed = result.stdout.partition("Changed since the record:\n")[2].splitlines()
    assert [line.split(":")[0].strip() for line in changed] == ["code", "threads", "data.path"]
    assert stored == {path: path.read_bytes() for path in (home / "results").rglob("*") if path.is_file()}
    assert [path.name for path in elsewhere.iterdir()] == ["moved.csv"]


@pytest.mark.parametrize(
    ("run", "message"), [("abcdef", "Several runs"), ("ffffff", "No run ffffff"), ("*", "neither"), (".", "neither")]
)
def test_a_run_must_be_named_exactly(tmp_path, run, message):
    fake_results(tmp_path, [fake_record(run_id="abcdef01"), fake_record(seed=1, run_id="abcdef02")])
    with pytest.raises(graphgauge.InputError, match=message):
        rerun(run, results=tmp_path)


@pytest.mark.parametrize("task", ["zinc", "cora", "pattern", "pcqm-contact"])
def test_a_records_config_rebuilds_itself(task):
    for model in registry.names("models"):
        for settings in ({}, {"model.budget": 100_000}, {"model.layers": 1}):
            stored = json.loads(json.dumps(resolve(registry.task(task), model, settings).effective()))
            assert Config.from_settings(stored).effective() == stored


@pytest.mark.parametrize(
    ("task", "settings"),
    [
        ("chembl-activity", {"data_limit": 20}),
        ("csl", {"train_metric": "macro-f1"}),
        ("block-pattern", {"data_graphs": 24, "train_metric": "ap"}),
        ("block-model", {"data_nodes": 200}),
    ],
)
def test_stored_predictions_give_the_recorded_score(task, settings):
    settings = settings | {"train_epochs": 1, "model_layers": 1}
    outcome, config = train(task, **settings), config_of(task, **settings)
    predictions = Predictions.decode(outcome.test_predictions)
    examples, example = np.unique(predictions.items, return_inverse=True)
    record = fake_record(metric=config.train.metric, config=config.effective())
    assert weighted_scores(record, predictions, example, np.ones((len(examples), 1))) == pytest.approx(
        [outcome.test_score]
    )
