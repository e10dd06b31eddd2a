import csv
import re
from pathlib import Path

import pandas as pd
import pytest

from fake_records import fake_epochs, fake_record, fake_variant, summary_of
from graphgauge.report.csv_files import write_csv
from graphgauge.report.tables import epochs_table, factorial_table, runs_table

FIRST_COLUMNS = (
    "run_id,study,task,model,variant,seed,split,recipe,status,error,metric,train_score,val_score,test_score,"
    "best_epoch,params,graphs_per_s,nodes_per_s,peak_memory_mb,process_peak_mb,preprocess_s,train_s,device,"
    "threads,jobs,backend,"
)


@pytest.fixture
def written(tmp_path):
    """A table's columns as the text in its CSV file."""

    def read(table):
        write_csv(table, tmp_path / "table.csv")
        with (tmp_path / "table.csv").open(newline="", encoding="utf-8") as stream:
            return {name: list(cells) for name, *cells in zip(*csv.reader(stream), strict=True)}

    return read


def test_runs_keep_column_order_integers_and_empty_cells(written):
    columns = written(runs_table(fake_variant("gps", [0.123456789012, None])))
    assert ",".join(columns).startswith(FIRST_COLUMNS)
    assert columns["status"] == ["ok", "diverged"]
    assert columns["test_score"] == ["0.123456789012", ""]
    assert columns["params"] == ["423717", ""]
    assert columns["best_epoch"] == ["18", ""]
    assert columns["nvml_peak_mb"] == ["", ""]


def test_varied_keys_and_details_read_well(written):
    keys = ["model.encodings", "model.heads", "train.batch_size", "model.stem", "model"]
    records = [
        fake_record("a", varied=dict(zip(keys, [["rwse", "lappe"], 4, 32, True, "gps"], strict=True))),
        fake_record(
            "b",
            varied=dict(zip(keys, [[], None, None, False, "gcn"], strict=True)),
            config={"train.batch_size": None},
            model="gcn",
            details={"spectral_gap": 1.25, "rejected": 8},
        ),
    ]
    for table in (runs_table(records), summary_of(records)):
        assert table.columns.is_unique
        columns = written(table)
        assert [columns[key] for key in keys] == [
            ["rwse+lappe", "none"],
            ["4", ""],
            ["32", "none"],
            ["True", "False"],
            ["gps", "gcn"],
        ]
    columns = written(runs_table(records))
    assert (columns["details.spectral_gap"], columns["details.rejected"]) == (["", "1.25"], ["", "8"])


@pytest.mark.parametrize(
    ("requested", "ops", "expected"),
    [
        ("fused", {"attention": "fused", "aggregate": "fused"}, ["fused", "aggregate+attention", ""]),
        ("fused", {"attention": "fused", "user local": "reference"}, ["fused", "attention", "user local"]),
        ("fused", {"attention": "reference"}, ["reference", "", "attention"]),
        ("reference", {}, ["reference", "", ""]),
    ],
)
def test_backend_is_what_really_ran(written, requested, ops, expected):
    columns = written(runs_table([fake_record(varied={"backend": requested}, ops=ops)]))
    assert [columns[name][0] for name in ("backend", "fused_ops", "reference_ops")] == expected
    assert columns["backend_requested"] == [requested]


def test_text_is_no_formula_in_a_file_and_unchanged_in_the_frame(written):
    record = fake_record("=1+1", score=-0.5, study="@x", task='<b>,"é"', error="a\rb", varied={"shift": -1})
    table = runs_table([record])
    columns = written(table)
    assert [columns[name][0] for name in ("variant", "study", "task", "error", "test_score", "shift")] == [
        "'=1+1",
        "'@x",
        '<b>,"é"',
        "a\nb",
        "-0.5",
        "-1",
    ]
    assert table["variant"][0] == "=1+1"


def test_epochs_include_those_of_failed_runs(written):
    records = [
        fake_record(epochs=fake_epochs([0.9, 0.4], [2.0, 1.0])),
        fake_record(seed=1, status="diverged", epochs=fake_epochs([None], [7.0])),
    ]
    columns = written(epochs_table(records))
    assert columns["epoch"] == ["1", "2", "1"]
    assert columns["status"] == ["ok", "ok", "diverged"]
    assert columns["val_score"] == ["0.9", "0.4", ""]
    assert columns["train_loss"] == ["2.0", "1.0", "7.0"]
    assert columns["train_s"] == ["10.0"] * 3


def test_summary_by_hand():
    records = [
        *fake_variant("gps", [1.0, 2.0, 3.0, 10.0]),
        *fake_variant("lean", [2.0, 4.0, 6.0], graphs_per_s=1500.0, train_s=400.0, peak_memory_mb=50.0),
        fake_record("lean", 3, status="oom", peak_memory_mb=9000.0),
        fake_record("lean", 4, status="skipped"),
    ]
    base, lean = summary_of(records).to_dict("records")
    half_width = 4.302653 / 3**0.5  # differences 1, 2, 3; t with 2 degrees of freedom
    expected = {
        "runs_ok": 3,
        "runs_failed": 1,
        "runs_skipped": 1,
        "test_mean": 4,
        "test_std": 2,
        "base": "gps",
        "pairs": 3,
        "effect": 2,
        "effect_low": 2 - half_width,
        "effect_high": 2 + half_width,
        "verdict": "unresolved",
        "throughput_ratio": 1.5,
        "time_ratio": 2,
        "memory_ratio": 0.25,
    }
    assert {name: lean[name] for name in expected} == pytest.approx(expected, abs=1e-6)
    assert base["test_mean"] == 4
    assert pd.isna([base["effect"], base["verdict"], base["pairs"]]).all()


def test_each_task_has_its_own_base_and_direction():
    records = [
        record
        for task, metric in [("zinc", "mae"), ("hiv", "roc-auc")]
        for variant, scores in [("gps", [0.5, 0.6, 0.7]), ("other", [0.61, 0.70, 0.81])]
        for record in fake_variant(variant, scores, task=task, metric=metric)
    ]
    summary = summary_of(records)
    assert list(summary["task"]) == ["zinc", "zinc", "hiv", "hiv"]
    assert list(summary["verdict"]) == [None, "worse", None, "better"]


def test_summary_leaves_empty_what_it_cannot_know(written):
    records = [
        *fake_variant("gps", [0.2]),
        *fake_variant("one-seed", [0.3]),
        *fake_variant("failed", [None]),
        *fake_variant("rmse", [0.4], metric="rmse"),
        *fake_variant("no-base", [0.4], task="other"),
    ]
    columns = written(summary_of(records))
    assert columns["test_mean"] == ["0.2", "0.3", "", "0.4", "0.4"]
    assert columns["test_std"] == columns["effect_low"] == [""] * 5
    assert columns["verdict"] == ["", "unresolved", "", "", ""]
    assert columns["pairs"] == ["", "1", "0", "", ""]


@pytest.mark.parametrize(
    ("heading", "table"),
    [
        ("runs.csv", runs_table),
        ("epochs.csv", epochs_table),
        ("summary.csv", summary_of),
        ("factorial.csv", factorial_table),
    ],
)
def test_docs_describe_every_column(heading, table):
    docs = (Path(__file__).parents[2] / "docs" / "results.md").read_text(encoding="utf-8")
    section = docs.split(f"## {heading}\n")[1].split("\n## ")[0]
    assert set(table([]).columns) <= set(re.findall(r"`(\w+)`", section))
