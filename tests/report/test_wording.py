import pytest

from fake_records import fake_record, fake_variant
from graphgauge.analysis.grouping import group_by_task
from graphgauge.report.boards import boards
from graphgauge.report.cautions import study_cautions, task_cautions
from graphgauge.report.findings import findings
from graphgauge.report.tables import summary_table


def test_findings_state_the_numbers():
    records = [
        *fake_variant("gps", [0.1, 0.2, 0.3]),
        *fake_variant("no-mpnn", [2.0, 2.2, 2.4], graphs_per_s=2000.0, peak_memory_mb=100.0),
        *fake_variant("once", [0.1]),
        *fake_variant("broken", [None]),
        fake_record("late", seed=7),
    ]
    assert findings(boards(summary_table(records))[0]) == [
        "The base, gps, has a test MAE of 0.2000 ± 0.1000 over 3 seeds; a constant prediction scores 1.5000.",
        "no-mpnn is worse than the base: test MAE changes by +2.0000 (95% interval +1.7516 to +2.2484, "
        "3 pairs), at 2.00x the throughput and 0.50x the memory.",
        "One paired seed gives no interval, and so no winner, for once.",
        "No better on average than a constant prediction: no-mpnn.",
        "No run finished with a score for broken.",
        "The base shares no finished seed with late, so there is no effect to report.",
    ]


def test_findings_without_a_base_score_name_no_winner():
    records = fake_variant("gps", [None]) + fake_variant("other", [0.2])
    assert findings(boards(summary_table(records))[0])[0].startswith("There is no base score")


@pytest.mark.parametrize(
    ("base", "other", "expected"),
    [
        ({}, {}, None),
        ({}, {"recipe": "paper-modified"}, "recipe was modified for other"),
        ({}, {"ops": {"user attention": "reference"}}, "In other, user attention ran unfused"),
        ({"ops": {"a": "fused", "mine": "reference"}}, {"ops": {"a": "fused", "mine": "reference"}}, None),
        ({"ops": {"a": "reference"}}, {"ops": {"a": "reference"}}, "every op ran on the reference path"),
        ({}, {"metric": "rmse"}, "not compared with it: other"),
        ({}, {"varied": {"data.limit": 100}}, "different test set"),
        ({}, {"test_score": None}, "have no test score"),
    ],
)
def test_task_cautions(base, other, expected):
    (task,) = group_by_task([fake_record("gps", **base), fake_record("other", **other)])
    assert [expected in caution for caution in task_cautions(task)] == ([True] if expected else [])


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"jobs": 4}, "1 to 4 jobs sharing the machine"),
        ({"status": "oom"}, "1 of 2 runs did not finish (1 oom)"),
        ({"environment": {"cpu": "another"}}, "differ in hardware"),
    ],
)
def test_study_cautions(fields, expected):
    assert expected not in " ".join(study_cautions([fake_record(), fake_record(seed=1)], None))
    assert expected in " ".join(study_cautions([fake_record(), fake_record(seed=1, **fields)], None))
