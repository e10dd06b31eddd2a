import pandas as pd
import pytest
from typer.testing import CliRunner

from fake_records import fake_record, fake_results, fake_variant
from graphgauge.analysis.comparisons import compare_tasks
from graphgauge.api.reporting import effects, summarise
from graphgauge.cli import app
from graphgauge.errors import InputError
from graphgauge.records import Point
from graphgauge.report.collection import collect


@pytest.fixture(autouse=True)
def without_pictures(monkeypatch):
    for kind in ("png", "pdf"):
        monkeypatch.setattr(f"graphgauge.report.sheet.Sheet.{kind}", lambda sheet: b"")


@pytest.fixture
def folder(tmp_path):
    return lambda name, records, **options: fake_results(tmp_path / "results" / name, records, **options)


@pytest.fixture
def three(folder):
    scores = {"gps": [0.2, 0.3, 0.4], "a": [0.31, 0.4, 0.52], "b": [0.311, 0.402, 0.52]}
    return folder("three", [record for name in scores for record in fake_variant(name, scores[name])]).folder


def names_and_seeds(collection):
    return [(record.label.variant, record.seed) for record in collection.records]


def test_a_run_counts_once_whatever_its_variant_is_called(folder):
    first = folder("a", fake_variant("gps", [0.1, None]), planned=[fake_record(seed=2), fake_record(seed=3)])
    same = fake_variant("base", [0.1, 0.2, 0.3], base="base", version_id=fake_record().label.version_id)
    merged = collect([first, folder("b", same)])
    assert names_and_seeds(merged) == [("gps", 0), ("gps", 1), ("gps", 2)]
    assert [record.outcome.test_score for record in merged.records] == [0.1, 0.2, 0.3]
    assert [seeds for _, seeds in merged.missing] == [[3]]
    assert "b repeats 2 runs of an earlier folder. Each counts once. 1 ended differently" in merged.notes[1]


def test_unlike_versions_stay_apart_under_one_base(folder):
    versions = [folder(f"{place}/q", [fake_record(version_id=place)]) for place in ("old", "new")]
    merged = collect([*versions, folder("z", [fake_record(seed=1, version_id="new")])])
    assert names_and_seeds(merged) == [("gps", 0), ("gps [new/q]", 0), ("gps [new/q]", 1)]
    assert [label.is_base for label in merged.labels] == [True, False]


def test_cells_of_two_studies_make_no_joint_factorial(folder):
    def design(name, levels):
        cells = [{"a": a, "b": b} for a in levels for b in "pq"]
        return folder(name, [fake_record(f"{cell}", levels=cell) for cell in cells])

    merged = collect([folder("first", [fake_record()]), design("small", "3"), design("large", "12")])
    terms = [term.name for _, term, _ in compare_tasks(merged.records)[0].factorial]
    assert terms == ["a: 2 vs 1", "b: q vs p", "a: 2 vs 1 x b: q vs p"]


def point(size, **fields):
    details = {"step_s": size / 1000, "step_s_low": size / 1100, "step_s_high": size / 900, "nodes": size}
    place = Point(mode="training", axis="data.nodes", size=size)
    version = f"{size} {fields}"
    fields |= {"run_id": str(size), "version_id": version, "point": place, "details": details}
    return fake_record(task="scaling-graph", config={"data.nodes": size}, **fields)


def test_points_join_a_curve_only_if_they_differ_in_size_alone(folder):
    parts = [folder("a", [point(10)]), folder("b", [point(10), point(20)]), folder("c", [point(40, threads=2)])]
    assert [name for name, _ in names_and_seeds(collect(parts))] == ["gps", "gps", "gps [c]"]


def test_the_command_merges_scores_and_scaling_and_leaves_the_sources_alone(tmp_path, folder, three):
    others = [folder("more", fake_variant("c", [0.5, 0.6])).folder, folder("size", [point(10), point(20)]).folder]
    before = sorted((tmp_path / "results").rglob("*"))
    result = CliRunner().invoke(app, ["report", str(three), *map(str, others), str(three)])
    assert result.exit_code == 0, result.exception
    assert sorted((tmp_path / "results").rglob("*")) == before
    merged = tmp_path / "reports" / "three+more+size"
    assert list(pd.read_csv(merged / "summary.csv")["base"].fillna("")) == ["", "gps", "gps", "gps"]
    html = (merged / "index.html").read_text(encoding="utf-8")
    assert 0 < html.index(">Findings</h2>") < html.index(">Leaderboard</h2>") < html.index(">Scaling</h2>")


def test_another_base_and_margin(three):
    summary = summarise(three, base="a", margin=0.01)
    assert list(summary["verdict"]) == ["better", None, "equivalent"]
    assert not (three / "summary.csv").exists()
    assert "was not stated before" in (three.parents[1] / "reports/three/index.html").read_text(encoding="utf-8")
    assert (three.parents[1] / "reports/three/summary.csv").exists()
    summarise(three)
    assert not (three.parents[1] / "reports/three/summary.csv").exists()


def test_chosen_pairs_are_a_family_of_their_own(three):
    assert list(effects(three)["comparisons"]) == [2, 2]
    (row,) = effects(three, [("b", "a")], margin={"zinc": 0.004}).to_dict("records")
    assert (row["variant"], row["base"], row["comparisons"], row["verdict"]) == ("b", "a", 1, "equivalent")
    assert (row["effect_low"], row["effect_high"]) == pytest.approx((-0.001484, 0.003484), abs=1e-6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"pairs": [("a", "gsp")]}, "Did you mean 'gps'"),
        ({"pairs": ("a", "gps")}, "Give pairs"),
        ({"pairs": [("a", "a")]}, "with itself"),
        ({"pairs": [("small", "gps")]}, "differ in their data"),
        ({"pairs": [("elsewhere", "gps")]}, "No task has runs of both"),
        ({"margin": -1}, "greater than 0"),
        ({"margin": {"zinx": 1}}, "Did you mean 'zinc'"),
    ],
)
def test_bad_comparisons_are_refused(three, folder, arguments, message):
    more = folder("more", [fake_record("small", varied={"data.limit": 9}), fake_record("elsewhere", task="cora")])
    with pytest.raises(InputError, match=message):
        effects([three, more.folder], **arguments)
