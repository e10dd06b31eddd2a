import pytest

from fake_records import fake_ablation, fake_epochs, fake_record, fake_variant, summary_of
from graphgauge.analysis.grouping import VariantRuns, group_by_task
from graphgauge.report.boards import boards
from graphgauge.report.curves import seed_curve, settled_range
from graphgauge.report.plots import draw
from graphgauge.report.sheet import Sheet, wrapped
from graphgauge.report.styles import variant_styles


def curve_of(values):
    return seed_curve(VariantRuns([fake_record(epochs=fake_epochs(values))]), "val_score")


def test_a_curve_averages_the_same_ok_runs_throughout():
    records = [
        fake_record(seed=0, epochs=fake_epochs([4.0, 3.0, 1.0])),
        fake_record(seed=1, epochs=fake_epochs([2.0, None, 2.0])),
        fake_record(seed=2, status="diverged", epochs=fake_epochs([99.0])),
    ]
    curve = seed_curve(VariantRuns(records), "val_score")
    assert [list(part) for part in vars(curve).values()] == [[1, 3], [3, 1.5], [2, 1], [4, 2]]


@pytest.mark.parametrize("values", [[1e6, 0.3], [1e6, 50, *[0.5, 0.4] * 20, 900, *[0.3] * 20]])
def test_huge_values_do_not_flatten_a_curve(values):
    low, high = settled_range([curve_of(values)])
    assert low == 0.3
    assert 0.5 <= high <= 1


def test_a_short_tame_curve_is_shown_whole():
    assert settled_range([curve_of([0.7, 0.5, 0.45])]) == (0.45, 0.7)


def test_thirty_variants_look_different():
    assert len(set(variant_styles(fake_record(f"v{i}", base="v3").label for i in range(30)).values())) == 30


def test_long_names_wrap_without_loss():
    assert wrapped("model.width=64,model.encodings=rwse", 28) == "model.width=64,\nmodel.encodings=rwse"
    assert wrapped("x" * 70, 28).replace("\n", "") == "x" * 70


def test_plots_show_the_tables_numbers(monkeypatch):
    drawn = []
    monkeypatch.setattr(Sheet, "png", lambda sheet: drawn.append(sheet.axes))
    records = fake_variant("gps", [1.0, 2.0, 3.0])
    records += fake_variant("lean", [2.0, 4.0, 6.0], graphs_per_s=1500.0, peak_memory_mb=50.0)
    styles = variant_styles(record.label for record in records)
    runs = {variant.name: variant for variant in group_by_task(records)[0].variants}
    draw(boards(summary_of(records))[0], runs, styles)

    colour = styles["lean"].colour
    assert [
        [line.get_xydata().round(3).tolist() for line in axes.lines if line.get_color() == colour] for axes in drawn
    ] == [
        [[[-0.484, 0.195], [4.484, 0.195]], [[2, 0.195]]],
        [[[1500, 2], [1500, 6]], [[1500, 4]]],
        [[[50, 2], [50, 6]], [[50, 4]]],
    ]


def test_many_curves_are_split_over_sheets_with_the_base_on_each(monkeypatch):
    monkeypatch.setattr(Sheet, "png", lambda sheet: [line.get_color() for line in sheet.axes.lines])
    records = fake_ablation({f"v{i}": 0.2 + i / 100 for i in range(30)}, seeds=1, epochs=3)
    styles = variant_styles(record.label for record in records)
    runs = {variant.name: variant for variant in group_by_task(records)[0].variants}
    plots = draw(boards(summary_of(records))[0], runs, styles)
    sheets = [plot.png for plot in plots if plot.kind.startswith("validation")]
    assert [len(set(colours)) for colours in sheets] == [8, 8, 8, 8, 2]
    assert {colours[0] for colours in sheets} == {styles["v0"].colour}
