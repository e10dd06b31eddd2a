"""Tuning as a user meets it, with real trials in worker processes."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import optuna
import pandas as pd
import pytest
from rich.console import Console

import graphgauge
from graphgauge.api.composing import compose
from graphgauge.report.tuning_tables import searches_in
from graphgauge.studies.tuning.worker import Assignment, Worker, code_hash
from made_up_search import journal_in

ENVIRONMENT = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(graphgauge.__file__).parents[1]), *sys.path])}
CLOCKS = ["graphs_per_s", "nodes_per_s", "peak_memory_mb", "started", "seconds", "search_id"]


def molecules(path, shuffle_test):
    smiles = ["C" * length + end for length in range(1, 13) for end in ("", "O", "N", "Cl", "(=O)O")]
    table = pd.DataFrame({"smiles": smiles, "y": [len(text) + 2.5 * ("O" in text) for text in smiles]})
    table["split"] = random.Random(0).sample(["train"] * 36 + ["val"] * 12 + ["test"] * 12, 60)
    if shuffle_test:
        table.loc[table.split == "test", "y"] = table.y[table.split == "test"].to_numpy()[::-1]
    table.to_csv(path, index=False)
    return path


def test_tuning_repeats_exactly_whatever_the_test_labels_and_best_yaml_names_the_same_runs(tmp_path, capsys):
    def tuned(shuffle_test):
        settings = {"train.epochs": 4, "model.layers": 1, "data.split": "split"}
        task = molecules(tmp_path / "chains.csv", shuffle_test)
        return graphgauge.tune(task=task, model="gin", set=settings, trials=12, seeds=1, out=tmp_path, name="s")

    shuffled, result = tuned(True), tuned(False)
    assert "changed since the last search: the data." in capsys.readouterr().err
    pd.testing.assert_frame_equal(result.trials.drop(columns=CLOCKS), shuffled.trials.drop(columns=CLOCKS))
    assert list(result.runs.test_score) != list(shuffled.runs.test_score)
    assert set(result.trials.status) == {"ok", "pruned"} and not result.trials.filter(like="test").columns.any()
    assert (result.trials.epochs < 4).eq(result.trials.status == "pruned").all()
    assert dict(zip(result.runs.variant, result.runs.recipe, strict=True)) == {"gin": "default", "gin tuned": "tuned"}
    assert result.runs.val_score[0] != result.trials.val_score[0]  # the recipe again, but on a fresh seed

    journal = tmp_path / f"results/s/tuning/{result.trials.search_id[0]}.journal"
    storage = optuna.storages.JournalStorage(optuna.storages.journal.JournalFileBackend(str(journal)))
    assert optuna.load_study(study_name=None, storage=storage).best_params == result.best

    again = graphgauge.run(result.best_yaml, out=tmp_path, name="s")
    assert (list(again.run_id), list(again.recipe)) == ([result.runs.run_id[1]], ["tuned"])


FRAGILE = "import os\ncrashes = lambda graph: os._exit(7)\nis_greedy = lambda graph: bytearray(2**60)\n"
STUDY = """
tasks: chembl-activity
seeds: 1
set: {train.epochs: 2, data.limit: 32, model.layers: 1}
variants: {gps: {}, no-attention: {model.attention: none}}
tune:
  trials: 9
  against: memory
  space: {train.lr: [1e-3, 1e30], model.encodings: [rwse, "fragile.py:crashes", "fragile.py:is_greedy"]}
"""


def test_a_study_tunes_its_variants_alike_and_outlives_failed_trials_and_a_kill(tmp_path):
    (tmp_path / "fragile.py").write_text(FRAGILE)
    (tmp_path / "s.yaml").write_text(STUDY)
    command, folder = [sys.executable, "-m", "graphgauge", "run", "s.yaml", "--jobs=2"], tmp_path / "results/s"
    with subprocess.Popen(command, cwd=tmp_path, env=ENVIRONMENT, stderr=subprocess.DEVNULL) as first:
        while not any('"slot":1' in journal.read_text() for journal in folder.glob("tuning/*.journal")):
            assert first.poll() is None
            time.sleep(0.01)
        first.kill()
    done = subprocess.run(command, cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr

    trials = pd.read_csv(folder / "trials.csv")
    for _, of_variant in trials.groupby("variant"):
        assert sorted(of_variant.status) == ["diverged", "error", "error", "ok", "oom", "oom"]
    assert "is tried alone" in done.stderr and "no more than the 6 configs" in done.stderr
    assert "exit code 7" in trials.error.dropna().sum()
    runs = pd.read_csv(folder / "runs.csv")
    assert (list(runs.variant), set(runs.recipe)) == (["gps", "no-attention"], {"tuned"})
    front = sorted(folder.glob("tuning/pareto-*.yaml"))
    configs = [compose(file)[1].variants[0].config.model.attention for file in front]
    assert sorted(configs) == ["dense", "none"]
    attempts = [trial for searched in searches_in(folder) for trial in searched.journal.attempts()]
    assert any(trial.status == "interrupted" and trial.slot < 2 for trial in attempts)


def test_a_worker_stops_when_the_user_s_code_changes_under_it(tmp_path):
    (tmp_path / "parts.py").write_text("a = 1")
    parts = [f"{tmp_path}/parts.py:a"]
    journal = journal_in(tmp_path, plugins=parts, code_hash=code_hash(parts))
    preparation = SimpleNamespace(console=Console(), devices=["cpu"])
    jobs = Worker([Assignment(journal.search, None)], tmp_path, preparation, at_once=2, per_search=2)._jobs("cpu")
    assert next(jobs).function == "run_trial"
    (tmp_path / "parts.py").write_text("a = 2")
    with pytest.raises(graphgauge.InputError, match="code has changed during the search"):
        next(jobs)


@pytest.mark.parametrize(
    ("options", "message"),
    [({"against": "throughput", "jobs": 2}, "runs one job"), ({"slurm": "wait=false"}, "has to wait")],
)
def test_options_that_would_spoil_a_search_are_refused(tmp_path, options, message):
    with pytest.raises(graphgauge.InputError, match=message):
        graphgauge.tune(task="chembl-activity", out=tmp_path, **options)
    assert not list(tmp_path.iterdir())
