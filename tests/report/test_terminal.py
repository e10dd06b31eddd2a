import io

import pytest
from rich.console import Console

from fake_records import fake_variant, summary_of
from graphgauge.report.formats import ScoreFormat
from graphgauge.report.terminal import print_summary


def printed(records, width=80):
    stream = io.StringIO()
    print_summary(summary_of(records), Console(file=stream, width=width, color_system=None))
    return stream.getvalue()


@pytest.mark.parametrize("width", [40, 80, 200])
def test_numbers_are_whole_at_any_width(width):
    name = "model.attention=performer,model.encodings=rwse+lappe"
    records = fake_variant("gps", [0.1, 0.2, 0.3]) + fake_variant(name, [0.2, 0.4, 0.6], graphs_per_s=12345.0)
    text = printed(records, width)
    for number in ["0.4000", "+0.2000", "[-0.0484, +0.4484]", "unresolved", "423,717", "12,345", "1.5000"]:
        assert number in text
    assert text.isascii()
    assert max(map(len, text.splitlines())) <= max(width, 80)
    assert text.count("variant ") == {40: 4, 80: 4, 200: 2}[width]  # table headings, and the note on effects


def test_names_are_not_markup():
    name = "[red]a[/]:cat:"
    text = printed(fake_variant(name, [0.1], base=name, task="[/b]") + fake_variant("b", [0.2], task="[/b]"))
    assert "[/b]: test MAE, lower is better" in text
    assert f"\n{name} " in text
    assert f"variant minus {name}, paired on 1 seed" in text


def test_failures_and_lost_pairs_are_shown():
    records = [
        *fake_variant("gps", [0.1, 0.2, 0.3], jobs=2),
        *fake_variant("fine", [0.2, 0.2, 0.2]),
        *fake_variant("shaky", [0.2, None, 0.5]),
        *fake_variant("broken", [None] * 3),
    ]
    text = " ".join(printed(records).split())
    for expected in [
        "shaky 2/3 0.3500",
        "broken 0/3 failed",
        "(2 for shaky)",
        "4 runs failed",
        "up to 2 jobs",
    ]:
        assert expected in text


def test_metrics_get_separate_tables():
    text = printed(fake_variant("gps", [0.1]) + fake_variant("other", [0.2], metric="rmse"))
    assert "zinc (mae): test MAE" in text
    assert "zinc (rmse): test RMSE" in text
    assert "+0.1" not in text


@pytest.mark.parametrize(
    ("scores", "value", "text"),
    [
        ([0.17, 5e8], 0.17, "+0.1700"),
        ([0.17, 5e8], 5e8, "+5.00e+08"),
        ([0.17], -0.00002, "-2.00e-05"),
        ([1234.5], 12.4, "+12"),
        ([0.0, None], 0.0, "+0.0000"),
    ],
)
def test_scores_keep_their_digits_and_sign(scores, value, text):
    assert ScoreFormat.fitting(scores).signed(value) == text
