import pytest

from fake_records import fake_predictor, fake_record, fake_results, fake_variant, summary_of
from graphgauge.analysis.comparisons import compare_tasks
from graphgauge.analysis.grouping import group_by_task
from graphgauge.report.boards import boards
from graphgauge.report.cautions import study_cautions, task_cautions
from graphgauge.report.collection import collect
from graphgauge.report.findings import findings
from graphgauge.report.tables import factorial_table


def test_findings_state_the_numbers():
    records = [
        *fake_variant("gps", [0.1, 0.2, 0.3]),
        *fake_variant("no-mpnn", [2.0, 2.2, 2.4], train_s=400.0, peak_memory_mb=100.0),
        *fake_variant("once", [0.1]),
        *fake_variant("broken", [None]),
        fake_record("late", seed=7),
    ]
    # Four comparisons: t(1 - 0.025 / 4, 2) = 8.860, times 0.1 / sqrt(3), is 0.5115.
    assert findings(boards(summary_of(records))[0]) == [
        "The base, gps, has a test MAE of 0.2000 ± 0.1000 over 3 seeds; a constant prediction scores 1.5000.",
        "no-mpnn is worse than the base: test MAE changes by +2.0000 (95% interval +1.4885 to +2.5115, "
        "3 pairs), at 2.00x the training time and 0.50x the memory.",
        "One paired seed gives no interval, and so no winner, for once.",
        "No better on average than a constant prediction: no-mpnn.",
        "No run finished with a score for broken.",
        "The base shares no finished seed with late, so there is no effect to report.",
    ]


def test_findings_without_a_base_score_name_no_winner():
    records = fake_variant("gps", [None]) + fake_variant("other", [0.2])
    assert findings(boards(summary_of(records))[0])[0].startswith("There is no base score")


@pytest.mark.parametrize(
    ("base", "other", "expected"),
    [
        ({}, {}, None),
        ({}, {"recipe": "paper-modified"}, "recipe was modified for other"),
        ({}, {"ops": {"user attention": "reference"}}, "In other, user attention ran unfused"),
        ({"ops": {"a": "fused", "mine": "reference"}}, {"ops": {"a": "fused", "mine": "reference"}}, None),
        ({"ops": {"a": "reference"}}, {"ops": {"a": "reference"}}, "every op ran on the reference path"),
        ({}, {"metric": "rmse"}, "compared only with those that share both"),
        ({}, {"varied": {"data.limit": 100}}, "scored on different data"),
        ({"margin": 0.1}, {"margin": 0.1}, None),
        ({"margin": 0.1}, {"margin": 0.1, "margin_when_run": 0.01}, "was not stated before"),
        ({}, {"code_hash": "new"}, "Other code than the base's ran other"),
        ({}, {"code_hash": "with mine", "config": {"model.local": "mine.py:Layer"}}, None),
        ({}, {"test_score": None}, "have no test score"),
        ({"params": 90, "config": {"model.budget": 99}}, {"params": 98, "config": {"model.budget": 99}}, "90 to 98"),
        ({"params": 97, "config": {"model.budget": 99}}, {"params": 98, "config": {"model.budget": 99}}, None),
    ],
)
def test_task_cautions(base, other, expected):
    (task,) = group_by_task([fake_record("gps", **base), fake_record("other", **other)])
    assert [expected in caution for caution in task_cautions(task)] == ([True] if expected else [])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"jobs": 4}, "1 to 4 jobs sharing the machine"),
        ({"waited_share": 0.4}, "waited for one, for up to 40% of the time"),
        ({"status": "oom"}, "1 of 2 runs did not finish (1 oom)"),
        ({"environment": {"cpu": "another"}}, "differ in hardware"),
    ],
)
def test_study_cautions(tmp_path, fields, expected):
    def cautions(name, **fields):
        results = fake_results(tmp_path / name, [fake_record(), fake_record(seed=1, **fields)])
        return " ".join(study_cautions(collect([results])))

    assert expected not in cautions("plain")
    assert expected in cautions("odd", **fields)


def test_a_lead_on_a_few_test_examples_is_doubted_and_failures_are_named():
    base = [[1.0 + seed / 100] * 20 for seed in range(3)]
    on_one = [[errors[0] + 2 + seed / 100, *errors[1:]] for seed, errors in enumerate(base)]
    on_all = [[error + 0.1 + seed / 1000 for error in errors] for seed, errors in enumerate(base)]
    records = fake_predictor("gps", base) + fake_predictor("one", on_one) + fake_predictor("all", on_all)
    records.append(fake_record("all", 3, status="oom"))
    _, everywhere, narrowly, failed = findings(boards(summary_of(records))[0])
    assert narrowly.startswith("one is worse") and "may not hold beyond these 20 test examples" in narrowly
    assert everywhere.startswith("all is worse") and "may not hold" not in everywhere
    assert failed == "Some runs failed, and are in no mean or effect above: 1 for all."


def test_findings_of_a_factorial_study():
    records = [
        record
        for (a, b), score in {("x", "p"): 1.0, ("y", "p"): 1.0, ("x", "q"): 1.0, ("y", "q"): 2.0}.items()
        for record in fake_variant(f"{a}, {b}", [score] * 2, base="x, p", levels={"model.a": a, "b": b}, margin=0.1)
    ]
    text = " ".join(findings(boards(summary_of(records), factorial_table(compare_tasks(records)))[0]))
    assert '"y, p" is equivalent to the base, within ±0.1' in text
    assert "Averaged over the other factors, a=y is worse than a=x: test MAE changes by +0.500" in text
    assert "Together, a=y and b=q do worse than their separate effects predict: test MAE changes by +1.000" in text
