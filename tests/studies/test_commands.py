"""The product as a user meets it: the command line and `graphgauge.run`, with real worker processes."""

import json
import re
import signal

import pandas as pd
import psutil
import pytest

import graphgauge
from commands import cli, started, wait_until

SMALL = {"train.epochs": 2, "data.limit": 48, "model.layers": 1}
SMALL_RUN = [
    "run",
    "--task",
    "chembl-activity",
    "--name",
    "s",
    *(f"--set={key}={value}" for key, value in SMALL.items()),
]


def runs(folder):
    return pd.read_csv(folder / "results/s/runs.csv")


def test_listing_help_and_dry_runs_write_nothing(tmp_path):
    assert cli(tmp_path, "--version").startswith("graphgauge 0.")
    assert all(name in cli(tmp_path, "list") for name in ("zinc", "graphormer", "quick"))
    assert "report" in cli(tmp_path, "--help")
    output = cli(tmp_path, "run", "--task=zinc", "--vary=model.attention=dense,none", "--seeds=4", "--dry-run")
    assert re.search("attention=dense +yes", output) and "8 runs" in output
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "quik"], "Did you mean 'quick'"),
        (["run", "quick", "--set", "train.epochs"], "KEY=VALUE"),
        (["run", "quick", "--device", "gpu"], "Unknown device"),
        (["run", "quick", "--name", "../elsewhere"], "folder's name"),
        (["check", "--model", "nowhere:Model"], "Cannot find 'nowhere'"),
        (["report", "results/none"], "results/none"),
        (["status"], "no study under ./results"),
    ],
)
def test_bad_input_exits_with_2(tmp_path, arguments, message):
    assert message in cli(tmp_path, *arguments, expect=2)
    assert not list(tmp_path.iterdir())


def test_a_study_runs_once_grows_by_seeds_and_repeats_exactly(tmp_path):
    ablation = [*SMALL_RUN, "--vary", "model.attention=dense,expander", "--set", "model.encodings=lappe"]
    assert "attention=expander" in cli(tmp_path, *ablation, "--seeds", "2")
    first, folder = runs(tmp_path), tmp_path / "results/s"
    assert list(first["status"]) == ["ok"] * 4 and first["test_score"].nunique() == 4
    assert (first[["graphs_per_s", "peak_memory_mb", "preprocess_s"]] > 0).all(axis=None)
    assert (first["process_peak_mb"] > first["peak_memory_mb"]).all()
    assert len(pd.read_csv(folder / "epochs.csv")) == 8 and len(pd.read_csv(folder / "summary.csv")) == 2
    assert "attention=expander" in (tmp_path / "reports/s/index.html").read_text()

    written = {path: path.stat().st_mtime_ns for path in (folder / "records").iterdir()}
    assert "4 of 4 runs are there already" in cli(tmp_path, *ablation, "--seeds", "2")
    damaged = folder / f"records/{first['run_id'].iloc[-1]}.json"
    damaged.write_text(damaged.read_text()[:100])
    assert "3 of 6 runs are there already" in cli(tmp_path, *ablation, "--seeds", "3")
    assert [path for path, stamp in written.items() if path.stat().st_mtime_ns != stamp] == [damaged]
    # The damaged run was done again, in a fresh process.
    grown = runs(tmp_path).set_index("run_id")
    assert len(grown) == 6 and list(grown.loc[first["run_id"], "test_score"]) == list(first["test_score"])

    (tmp_path / "reports/s/index.html").unlink()
    cli(tmp_path, "report", "results/s")
    assert (tmp_path / "reports/s/index.html").exists()


FAULTS = """
import os, signal, numpy, torch

LOADED_ON_IMPORT = numpy.ones(200 * 2**20, "uint8")

class Attention(torch.nn.Module):
    def __init__(self, config):
        super().__init__()
        self.fault, self.gain = config.options["fault"], torch.nn.Parameter(torch.ones(1))

    def forward(self, h, context):
        if self.fault == "raises":
            raise KeyError("planted")
        if self.fault == "killed":
            os.kill(os.getpid(), signal.SIGKILL)
        if self.fault == "too-large":
            torch.empty(2**45)
        if self.fault == "brief-500-mb":
            self.fault = numpy.ones(500 * 2**20, "uint8")[0]
        return h * self.gain * (float("nan") if self.fault == "nan" else 1)
"""


def test_failures_are_rows_and_a_brief_allocation_shows_in_peak_memory(tmp_path):
    (tmp_path / "faults.py").write_text(FAULTS)
    faults = "--vary=model.options.fault=fine,brief-500-mb,raises,killed,too-large,nan"
    output = cli(tmp_path, *SMALL_RUN, "--set=model.attention=faults:Attention", faults, "--seeds=1", expect=1)
    table = runs(tmp_path)
    assert list(table["status"]) == ["ok", "ok", "error", "oom", "oom", "diverged"]
    assert table["error"][2] == "KeyError: 'planted'" and table["test_score"][2:].isna().all()
    assert "4 of 6 runs failed" in output
    shown = cli(tmp_path, "status", "results/s")
    assert "2 done, 0 running, 4 failed, 0 pending" in shown
    assert re.search(rf"{table['run_id'][2]} .*KeyError: 'planted'\n +log: results/s/logs/{table['run_id'][2]}", shown)
    assert 'raise KeyError("planted")' in (tmp_path / f"results/s/logs/{table['run_id'][2]}.log").read_text()
    assert table["peak_memory_mb"][0] < 100  # what the module loads on import is not the model's
    assert table["peak_memory_mb"][1] - table["peak_memory_mb"][0] == pytest.approx(500, rel=0.1)


def test_editing_a_user_s_model_gives_new_runs_and_keeps_the_old_records(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mine.py").write_text(
        "import torch, gain\nfrom torch_geometric.nn import global_mean_pool\n"
        "class Net(torch.nn.Linear):\n"
        "    def __init__(self, in_channels, out_channels): super().__init__(in_channels, out_channels)\n"
        "    def forward(self, data): return gain.GAIN * global_mean_pool(super().forward(data.x), data.batch)\n"
    )
    study = {"task": "chembl-activity", "model": "mine.py:Net", "seeds": 1, "name": "s", "quiet": True}
    tables = []
    for gain in ("1", "20.0"):
        (tmp_path / "gain.py").write_text(f"GAIN = {gain}")
        tables.append(graphgauge.run(**study, set={"train.epochs": 1, "data.limit": 48}))
    assert [len(table) for table in tables] == [1, 1] and tables[0]["params"][0] == 174 + 1
    assert tables[0]["test_score"][0] != tables[1]["test_score"][0]
    records = [json.loads(path.read_text()) for path in (tmp_path / "results/s/records").iterdir()]
    assert len({record["run_id"] for record in records}) == 2 and len({record["cell_id"] for record in records}) == 1

    # Only building the model shows that it takes no width.
    with pytest.raises(graphgauge.InputError, match="same effective config"):
        graphgauge.run(**study, set={"data.limit": 48}, vary={"model.width": [8, 16]})


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_command_leaves_no_process_behind(tmp_path, how):
    endless = ["run", "--task=chembl-activity", "--name=s", "--set=train.epochs=100000", "--seeds=1"]
    with started(tmp_path, *endless) as process:
        wait_until(lambda: list(tmp_path.glob("results/s/logs/*.log")))
        children = psutil.Process(process.pid).children(recursive=True)
        assert "0 done, 1 running, 0 failed, 0 pending" in cli(tmp_path, "status")
        assert "A running command is using" in cli(tmp_path, "cache", "clear", "surveys", expect=2)
        process.send_signal(how)
        output = process.communicate(timeout=30)[0]
    assert "0 running, 0 failed, 1 pending" in cli(tmp_path, "status", "s")
    assert len(children) == 2 and not list(tmp_path.glob("results/s/records/*"))
    wait_until(lambda: not any(child.is_running() and child.status() != "zombie" for child in children), 10)
    assert ("The same command goes on" in output) == (how == signal.SIGINT)


def test_check_names_the_fault_and_exits_with_1(tmp_path):
    output = cli(tmp_path, "check", "--model", "own_parts:Leaky", expect=1)
    assert "failed  graph-level, leakage between graphs" in output and "passed  graph-level, node order" in output
