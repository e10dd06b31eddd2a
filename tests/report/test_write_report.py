import base64
import re
import subprocess
import sys

import matplotlib
import pandas as pd
import pytest

from fake_records import fake_ablation, fake_record, fake_results, fake_variant
from graphgauge.api.reporting import write_report
from graphgauge.errors import InputError

pytestmark = pytest.mark.filterwarnings("error")


def report_of(folder, records, **options):
    return write_report(fake_results(folder / "results", records, **options).folder, folder, name="it")


def pictures(folder, suffix="png"):
    return sorted(path.name for path in (folder / "reports" / "it").glob(f"*.{suffix}"))


@pytest.fixture
def quick_pdf(monkeypatch):
    monkeypatch.setattr("graphgauge.report.sheet.Sheet.pdf", lambda sheet: b"")


def test_a_study_ends_in_tables_figures_and_a_self_contained_page(tmp_path):
    records = fake_ablation({"gps": 0.17, "no-mpnn": 0.4}, jobs=2)
    records.append(fake_record("huge", status="oom", error="Needed 9 GB.", varied={"model.width": 4096}))
    report = report_of(tmp_path, records, planned=[fake_record("later")], description="Which part?")

    saved = {name: pd.read_csv(tmp_path / "results" / f"{name}.csv") for name in ("runs", "epochs", "summary")}
    assert [len(table) for table in saved.values()] == [7, 120, 3]
    by_pandas = saved["runs"].groupby("variant", sort=False)["test_score"]
    assert list(report.summary["test_mean"]) == pytest.approx(list(by_pandas.mean()), nan_ok=True)
    assert list(saved["summary"]["test_std"]) == pytest.approx(list(by_pandas.std()), nan_ok=True)

    html = report.page.read_text(encoding="utf-8")
    kinds = ["effects", "loss", "memory", "throughput", "validation"]
    assert pictures(tmp_path) == [f"zinc-{kind}.png" for kind in kinds]
    for name in pictures(tmp_path):
        assert base64.b64encode(report.page.with_name(name).read_bytes()).decode() in html
        pdf = report.page.with_name(name).with_suffix(".pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf
    effects = pd.read_csv(report.page.parent / "tables" / "zinc-effects.csv")
    assert list(effects["effect_high"]) == pytest.approx(list(report.summary["effect_high"]), nan_ok=True)
    assert not re.search(r'(src|href)="(?!data:|#)', html)
    for expected in [
        "Which part?",
        "no-mpnn is worse than the base",
        "2 jobs sharing the machine",
        "Needed 9 GB.",
        "lacks 5 runs",
        "<td>later</td><td>0, 1, 2</td>",
        "model.width=4096",
        "Example CPU",
        f"graphgauge rerun {records[0].run_id}",
        "Rampasek 2022",
    ]:
        assert expected in html


@pytest.mark.parametrize(
    ("records", "figures"),
    [
        (fake_ablation({"gps": 0.2}, seeds=1, epochs=1), 4),
        (fake_ablation({"gps": 0.2}, seeds=2, epochs=2000), 4),
        (fake_variant("gps", [None, None]) + fake_variant("other", [None]), 0),
        (fake_variant("no-base", [0.0, 0.0], graphs_per_s=None, peak_memory_mb=0.0), 1),
        (fake_variant("gps", [0.1]) + fake_variant("other", [0.2], metric="rmse"), 4),
        (fake_variant("gps", [0.1, 0.2]) + fake_variant("wild", [1e12, 0.3], graphs_per_s=0.01), 3),
    ],
    ids=["one epoch", "2000 epochs", "all failed", "zeros, no base", "two metrics", "extremes"],
)
def test_unusual_studies(tmp_path, quick_pdf, records, figures):
    html = report_of(tmp_path, records).page.read_text(encoding="utf-8")
    assert len(pictures(tmp_path)) == figures
    assert not re.search(r"\b(None|nan|NA)\b", re.sub(r'src="[^"]*"|became nan', "", html))


def test_names_stay_text_whatever_the_users_matplotlib_settings(tmp_path):
    hostile = "_<script>$\\nope{$ 图"
    names = {"task": f"../{hostile}", "study": hostile, "environment": {hostile: hostile}}
    records = fake_ablation({hostile: 0.2, f"={hostile}": 0.3}, seeds=2, epochs=2, **names)
    records.append(fake_record("failed", status="error", error=hostile, varied={"key": hostile}, **names))
    with matplotlib.rc_context({"text.usetex": True}):
        html = report_of(tmp_path, records, description=hostile).page.read_text(encoding="utf-8")
        assert matplotlib.rcParams["text.usetex"]
    assert "<script" not in html
    assert "<h1>_&lt;script&gt;$\\nope{$ 图</h1>" in html
    assert len(pictures(tmp_path)) == 5


def test_a_new_report_removes_its_old_figures_and_nothing_else(tmp_path, quick_pdf):
    report_of(tmp_path, [fake_record(task=task, graphs_per_s=None) for task in ("a-b", "A/b")])
    assert len(pictures(tmp_path)) == 2
    (tmp_path / "reports" / "it" / "a-b-edited.png").write_bytes(b"mine")
    report_of(tmp_path, [fake_record(graphs_per_s=None)])
    assert pictures(tmp_path) == ["a-b-edited.png", "zinc-memory.png"]
    assert pictures(tmp_path, "pdf") == ["zinc-memory.pdf"]
    assert not list((tmp_path / "reports" / "it" / "tables").glob("a-b*"))


def test_a_pdf_is_drawn_again_only_when_its_figure_changes(tmp_path, monkeypatch):
    for number, (score, drawn_by) in enumerate([(0.2, b"0"), (0.2, b"0"), (0.3, b"2")]):
        monkeypatch.setattr("graphgauge.report.sheet.Sheet.pdf", lambda sheet, number=number: b"%d" % number)
        page = report_of(tmp_path, [fake_record(score=score, graphs_per_s=None)]).page
        assert page.with_name("zinc-memory.pdf").read_bytes() == drawn_by


def test_records_stand_without_an_index(tmp_path):
    results = fake_results(tmp_path, fake_variant("gps", [None]))
    results.index_path.unlink()
    assert "index.json is missing" in write_report(results.folder).page.read_text(encoding="utf-8")


def test_no_records_is_bad_input(tmp_path):
    with pytest.raises(InputError, match=re.escape(str(tmp_path / "nothing"))):
        write_report(tmp_path / "nothing", tmp_path)
    assert not list(tmp_path.iterdir())


def test_heavy_libraries_load_late_or_never(tmp_path):
    fake_results(tmp_path, fake_variant("gps", [0.1, 0.2]) + fake_variant("other", [0.3, 0.5]))
    script = """
import sys
import graphgauge.report.terminal
assert not {"matplotlib", "scipy"} & set(sys.modules)
graphgauge.summarise(sys.argv[1])
assert not {"torch", "matplotlib.pyplot", "scipy.stats", "sklearn", "optuna"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
