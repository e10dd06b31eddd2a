"""`graphgauge compare` on stored results: exit codes, Markdown, JUnit and the history."""

import re
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
from markdown_it import MarkdownIt

from fake_records import ENVIRONMENT, fake_results, fake_variant
from graphgauge import cli
from graphgauge.analysis.history import history_of
from graphgauge.api.comparing import compare
from graphgauge.api.composing import compose
from graphgauge.results import Results

GOOD, BAD = [0.50, 0.53, 0.48], [0.90, 0.95, 0.89]
ODD_NAME = "<b>_a|b*@you $x$"
BASELINE = Path(__file__).parents[2] / ".ci/baseline"


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    fake_results(tmp_path / "good", fake_variant(ODD_NAME, GOOD))
    fake_results(tmp_path / "bad", fake_variant(ODD_NAME, BAD))
    fake_results(tmp_path / "other", fake_variant(ODD_NAME, GOOD, data_hash="other"))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["graphgauge", "compare", *line.split()])
        with pytest.raises(SystemExit) as ending:
            cli.main()
        return ending.value.code, "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    ("line", "code", "text"),
    [
        ("good good", 0, "one and the same measurement"),
        ("bad good", 0, "improvement"),
        ("good bad", 1, "1 regression in 4 checks"),
        ("good bad --threshold score=90%", 0, "score 90%"),
        ("good bad --on memory", 0, "No regression in 2 checks"),
        ("good other", 2, "data of zinc changed"),
        ("good nowhere", 2, "nowhere holds no runs"),
        ("good", 2, "two results folders"),
        ("good bad --study ci", 2, "needs --git"),
        ("good bad --threshold 5%", 2, "MEASURE=X%"),
        ("good bad --history good", 2, "needs --plot"),
        ("good bad --plot a.gif", 2, "must end in"),
        ("good bad --junit good", 2, "is a folder"),
        ("good good --junit good/index.json/a.xml", 2, "index.json"),
        ("--git main", 2, "not a git repository"),
    ],
)
def test_exit_codes(command, line, code, text):
    ended, output = command(line)
    assert ended == code and text in output


def test_names_stay_text_in_markdown_and_junit(command):
    command("good bad --markdown out/gate.md --junit out/gate.xml")
    page = MarkdownIt().enable("table").render(Path("out/gate.md").read_text())
    first_row = re.findall("<td[^>]*>(.*)</td>", page)[:8]
    assert first_row[:6] == ["zinc", "&lt;b&gt;_a|b*@you $x$", "test MAE", "0.5033", "0.9133", "+81.5%"]
    assert first_row[7] == "<strong>regression</strong>"
    suite = ElementTree.parse("out/gate.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "skipped", "errors")] == ["4", "1", "1", "0"]
    assert [case.get("name") for case in suite.findall("testcase[failure]")] == [f"{ODD_NAME}: score"]


def test_a_refusal_replaces_an_earlier_verdict(command):
    for line in ("good good", "good other"):
        command(f"{line} --markdown gate.md --junit gate.xml")
    assert "Cannot compare" in Path("gate.md").read_text()
    assert "data of zinc" in ElementTree.parse("gate.xml").find(".//error").get("message")


def test_many_odd_failures_fit_a_comment_and_valid_xml(tmp_path):
    names = {f"v{number}": {"w": number} for number in range(100)}
    old = [record for name, config in names.items() for record in fake_variant(name, [0.5], config=config)]
    crash = {"status": "error", "error": "\x1b[31m\x00" + "long " * 200}
    new = [r.model_copy(update={"outcome": r.outcome.model_copy(update=crash)}) for r in old]
    folders = [fake_results(tmp_path / name, records).folder for name, records in (("old", old), ("new", new))]
    assert not compare(*folders, markdown=tmp_path / "a.md", junit=tmp_path / "a.xml")
    assert len((tmp_path / "a.md").read_text()) < 65_536 and "40 more" in (tmp_path / "a.md").read_text()
    assert len(ElementTree.parse(tmp_path / "a.xml").findall(".//failure")) == 100


def at(commit, date, scores, cpu="A", **fields):
    environment = ENVIRONMENT | {"commit": commit, "commit_date": date, "cpu": cpu}
    return fake_variant("gps", scores, environment=environment, **{"version_id": commit} | fields)


def test_the_history_follows_commit_dates_and_never_joins_unlike_things():
    history = history_of(
        [
            *at("ddddddd", "2025-01-04T00:00:00+00:00", [4.0], cpu="B", data_hash="new"),
            *at("bbbbbbb", "2025-01-01T23:00:00-05:00", [2.0, None], finished="2025-06-01T00:00:00+00:00"),
            *at("bbbbbbb", "2025-01-01T23:00:00-05:00", [9.0, 9.0, 9.0], version_id="superseded"),
            *at("aaaaaaa", "2025-01-02T01:00:00+00:00", [1.0]),
            *at("ccccccc+edits", "2025-01-03T00:00:00+00:00", [3.0], cpu="B"),
        ]
    )
    assert history.commits == ["aaaaaaa", "bbbbbbb", "ccccccc+edits", "ddddddd"]
    scores, peaks = (history.stretches("zinc", "gps", measure) for measure in ("score", "memory"))
    assert [[stop.values("score") for stop in line] for line in scores] == [[[1], [2], [3]], [[4]]]
    assert [[stop.position for stop in line] for line in peaks] == [[0, 1], [2], [3]]
    assert [stop.has_failures for stop in scores[0]] == [False, True, False]


def test_the_plot_shows_the_commits_of_every_folder(command):
    fake_results(Path("archive/results/a"), at("abcdef012345", "2024-01-01T00:00:00+00:00", GOOD))
    assert command("good bad --history archive --plot plot.svg")[0] == 1
    assert all(text in Path("plot.svg").read_text() for text in ("abcdef0", "zinc: throughput", "a|b*@you"))


def test_the_stored_baseline_is_the_ci_study_and_would_catch_a_model_that_learns_nothing(tmp_path):
    grid, records = compose("ci")[1], Results(BASELINE).current()
    planned = {(variant.task, variant.name, seed) for variant in grid.variants for seed in grid.seeds}
    assert {(record.label.task, record.label.variant, record.seed) for record in records} == planned
    constant = [
        r.model_copy(update={"outcome": r.outcome.model_copy(update={"test_score": r.outcome.constant_score})})
        for r in records
    ]
    comparison = compare(BASELINE, fake_results(tmp_path, constant).folder, on="score", thresholds={"score": "15%"})
    assert len(comparison.having("regression")) == len(grid.variants)
