"""Verdicts on the papers' claims."""

import pytest
from typer.testing import CliRunner

from fake_records import fake_record, fake_results, fake_variant
from graphgauge import InputError, registry
from graphgauge.analysis.intervals import Interval
from graphgauge.analysis.verdicts import answer_to, timed
from graphgauge.api import claiming
from graphgauge.api.composing import compose, compose_sweep
from graphgauge.claims import Claim, Timing, shipped
from graphgauge.cli import app
from graphgauge.records import Point
from graphgauge.report.claims import published_figures


@pytest.mark.parametrize(
    ("standing", "gain", "answer"),
    [
        ("better", (0.5, 3), "agrees"),
        ("better", (0.2, 0.9), "differs"),
        ("better", (-3, -2), "differs"),
        ("better", (-0.1, 3), "unresolved"),
        ("worse", (-3, -0.5), "agrees"),
        ("worse", (-0.5, 3), "differs"),
        ("no-worse", (-0.9, 5), "agrees"),
        ("no-worse", (-1.1, 0.1), "unresolved"),
        ("no-worse", (-3, -1.1), "differs"),
    ],
)
def test_answers_with_a_margin_of_one(standing, gain, answer):
    assert answer_to(standing, Interval(*gain), True, 1.0) == answer
    assert answer_to(standing, Interval(-gain[1], -gain[0]), False, 1.0) == answer


@pytest.mark.parametrize("claim", shipped(), ids=lambda claim: claim.says[:40])
def test_a_claim_names_variants_margins_and_figures_that_exist(claim):
    assert len(list(published_figures(claim))) == sum(map(len, claim.published.values()))
    for name in filter(None, {claim.study, claim.reduced_study}):
        for timing in claim.timings:
            variants = compose_sweep(name, {})[1].grids[timing.size].variants
            assert {timing.variant, timing.against} <= {variant.name for variant in variants}
        for check in claim.checks:
            grid = compose(name)[1]
            variants = {variant.name: variant for variant in grid.variants if variant.task == check.task}
            assert variants[check.variant].config.data == variants[check.against].config.data
            assert check.standing != "no-worse" or variants[check.variant].margin
            assert name != claim.reduced_study or len(grid.seeds) >= 3


def verdicts(tmp_path, study, scores, **changes):
    records = []
    for variant in compose(study)[1].variants:
        fields = {"config": variant.config.effective(), "margin": variant.margin, "recipe": variant.recipe}
        records += fake_variant(variant.name, scores.get(variant.name, []), **fields | changes)
    fake_results(tmp_path / study, records)
    return [judged.verdict for judged in claiming.judge_claims(tmp_path, tmp_path / "claims.md")[:4]]


SCORES = {
    "gps": [0.070, 0.072, 0.071, 0.069],
    "no-mpnn": [0.21, 0.22, 0.215, 0.217],
    "no-attention": [0.11, 0.113, 0.112, 0.111],
    "lappe": [0.11, 0.11, 0.11, None],
    "no-encoding": [0.11, 0.113, 0.112, 0.111],
}


def test_verdicts_follow_the_budget(tmp_path):
    rest = ["differs at this budget", "unresolved", "not run"]
    assert verdicts(tmp_path, "gps-zinc-reduced", SCORES) == ["agrees at this budget", *rest]
    page = (tmp_path / "claims.md").read_text()
    assert "MAE 0.21550 against 0.07050" in page and "4 seeds, 12 epochs" in page and "MAE 0.217 ± 0.008" in page
    assert verdicts(tmp_path, "gps-zinc", SCORES) == ["reproduced", *rest]


@pytest.mark.parametrize("change", [{"config": {"train.epochs": 3}}, {"margin": 0.5}])
def test_a_changed_study_is_no_evidence(tmp_path, change):
    assert set(verdicts(tmp_path, "gps-zinc", SCORES, **change)) == {"not run"}


@pytest.mark.parametrize(("seconds", "answer"), [(2, "agrees"), (1.5, "unresolved"), (8, "differs")])
def test_a_ratio_of_times(seconds, answer):
    def point(variant, step_s):
        details = {"step_s_low": 0.95 * step_s, "step_s": step_s, "step_s_high": 1.05 * step_s}
        return fake_record(variant, point=Point(mode="training", axis="data.nodes", size=50), details=details)

    found = timed(Timing(variant="a", against="b", size=50, between=(1.5, 3)), [point("a", seconds), point("b", 1)])
    assert (found.answer, found.ratio) == (answer, seconds)


def test_a_study_extends_another(tmp_path):
    (file := tmp_path / "own.yaml").write_text("extends: gps-zinc-reduced\nseeds: 2\nset: {model.layers: 3}\n")
    study = registry.study(str(file))
    assert (study.seeds, study.margin, study.set) == (2, 0.03, {"train.epochs": 12, "model.layers": 3})
    assert study.variants == registry.study("gps-zinc").variants
    file.write_text(f"extends: {file}\n")
    with pytest.raises(InputError, match="extends itself"):
        registry.study(str(file))


def test_the_command_runs_what_it_can_and_names_what_it_skips(tmp_path, monkeypatch):
    def fail(self):
        raise OSError("no network")

    (file := tmp_path / "tiny.yaml").write_text(
        "tasks: [csl, zinc]\nmodel: gin\nset: {train.epochs: 8, model: {layers: 1, width: 32}, train.lr: 0.01}\n"
        "vary: {model.encodings: [none, rwse]}\n"
    )
    study = registry.study(str(file))
    claim = Claim(
        says="RWSE helps", source="", study="tiny", checks=[["csl", "encodings=rwse", "better", "encodings=none"]]
    )
    monkeypatch.setattr(registry, "study", lambda name: study)
    monkeypatch.setattr(claiming, "shipped", lambda: [claim])
    monkeypatch.setattr("graphgauge.data.sources.zinc.Zinc.download", fail)
    result = CliRunner().invoke(app, ["claims", "--run", "--out", str(tmp_path), "--data", str(tmp_path / "data")])
    assert result.exit_code == 0, result.exception
    assert "Skipped for want of data: tiny on zinc." in result.stdout and "agrees at this budget" in result.stdout
