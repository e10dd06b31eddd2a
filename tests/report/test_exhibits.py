import csv
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from fake_records import fake_record, fake_results, fake_variant, summary_of
from graphgauge import registry
from graphgauge.analysis.grouping import group_by_task
from graphgauge.api.reporting import write_report
from graphgauge.config.base import setting_text
from graphgauge.config.train import METRICS
from graphgauge.report import published
from graphgauge.report.boards import boards
from graphgauge.report.exhibits import leaderboard
from graphgauge.report.markup import as_latex, latex_text
from graphgauge.studies.grid import resolve

NAMES = ["=1+1", "<b>a_b_</b> 5%", "[x](y) *z* `c`", r"\input{x} $1$ #&amp; ~^|", 'Tönshoff λ β "图"', "*", "-1"]


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    """Of a factorial study with awkward names and more rows than fit on a page, and a task with published figures."""
    records = [
        record
        for a, name in enumerate(NAMES)
        for b in range(7)
        for record in fake_variant(
            f"{name} {b}" if b else name, [0.2 + a / 10, 0.21 + b / 90], task="=a_%<", base=NAMES[0],
            levels={"a": name, "b": str(b)}, graphs_per_s=None, peak_memory_mb=None,
        )
    ]  # fmt: skip
    results = fake_results(tmp_path_factory.mktemp("names"), [*records, fake_record(graphs_per_s=None)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("graphgauge.report.page.draw", lambda *arguments: [])
        return write_report(results.folder).page.parent / "tables"


def test_names_stay_text_in_markdown(tables):
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse((tables / "leaderboard.md").read_text())
    first_cells = [tokens[at + 2].children for at, token in enumerate(tokens) if token.type == "tr_open"]
    assert {part.type for cell in first_cells for part in cell} == {"text"}
    assert set(NAMES) <= {cell[0].content for cell in first_cells}


def test_no_cell_or_heading_of_any_csv_file_is_a_formula(tables):
    cells = [cell for path in tables.glob("*.csv") for row in csv.reader(path.read_text().splitlines()) for cell in row]
    assert "'=1+1" in cells
    assert not [cell for cell in cells if cell.startswith("=")]


def test_latex_escapes():
    assert latex_text("a_b <5% é λ 图 -0.1 no--2") == r"a\_b \textless{}5\% \'{e} $\lambda$ {[}U+56FE] $-$0.1 no-{}-2"


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_latex_compiles_and_fits_the_page(tables):
    command = ["pdflatex", "-no-shell-escape", "-interaction=nonstopmode", "-halt-on-error", "all.tex"]
    done = subprocess.run(command, cwd=tables, capture_output=True, text=True, errors="replace", timeout=120)
    assert done.returncode == 0, done.stdout[-2000:]
    assert "Overfull" not in done.stdout and "too large" not in done.stdout
    assert {"leaderboard.tex", "zinc-published.tex"} <= {path.name for path in tables.iterdir()}


def test_the_leaderboard_marks_each_columns_best_and_shows_failures():
    records = [
        *fake_variant("gps", [0.1, 0.3]),
        *fake_variant("gcn", [0.4, None], model="gcn"),
        *fake_variant("gps", [0.5], task="cora", metric="accuracy"),
        *fake_variant("gcn", [0.6], task="cora", metric="accuracy", model="gcn"),
        *fake_variant("gin", [None], task="cora", metric="accuracy", model="gin"),
    ]
    table = leaderboard(boards(summary_of(records)))
    assert table.headings == ["variant", "zinc, MAE", "cora, accuracy"]
    assert [[cell.text + "!" * (cell.look == "best") for cell in row] for row in table.rows] == [
        ["gps", "0.2000 ± 0.1414!", "0.5000"],
        ["gcn", "0.4000 (1/2)", "0.6000!"],
        ["gin", "", "failed"],
    ]


def test_a_wide_leaderboard_goes_on_in_further_floats():
    records = [fake_record(task=f"t{number}", score=number + 1) for number in range(8)]
    first, second = as_latex(leaderboard(boards(summary_of(records)))).split("continued")
    assert r"gps & 1.000 & 2.000 & 3.000 & 4.000 & 5.000 & 6.000 \\" in first
    assert r"gps & 7.000 & 8.000 \\" in second


def beside_published(*changes):
    configs = [resolve(registry.task("zinc"), "gps", {}).effective() | change for change in changes]
    records = [fake_record(f"v{number}", base="v0", config=config) for number, config in enumerate(configs)]
    runs = {variant.name: variant for variant in group_by_task(records)[0].variants}
    table = published.published_exhibit(boards(summary_of(records))[0], runs)
    return table and table.data.set_index("described_as")


def test_a_published_figure_stands_beside_the_variant_that_is_most_like_it():
    short = {"train.epochs": 20, "data.limit": 500, "model.layers": 4}
    found = beside_published(short | {"model.local": "none"}, short)
    main, ablation = found.loc["GPS"], found.loc["GPS, no MPNN"]
    assert (main["variant"], main["published_mean"], main["certainty"]) == ("v1", 0.07, "medium")
    assert (ablation["variant"], ablation["published_mean"], ablation["certainty"]) == ("v0", 0.217, "low")
    assert main["differences"] == (
        "Ours is on other data (data.limit=500), so the scores do not compare. "
        "Ours trained for 20 epochs, theirs for 2,000. Ours has model.layers=4 (theirs 10)."
    )
    assert "GPS, no global attention" not in found.index
    for same in ({}, {"gpu.kernels": True}):
        assert beside_published(same).loc["GPS", "differences"] == "The same recipe and budget: 2,000 epochs."


def test_a_users_file_with_a_benchmarks_name_gets_no_published_figure():
    assert beside_published({"data.source": "smiles-table"}) is None


def test_every_published_figure_names_something_that_can_be_run():
    for figure in published.figures():
        task = registry.task(figure["task"])
        settings = dict(setting.split("=") for setting in figure["settings"].split())
        config = resolve(task, figure["model"], {key: value == "true" or value for key, value in settings.items()})
        assert {key: setting_text(config.effective()[key]) for key in settings} == settings
        assert figure["metric"] in METRICS[config.data.kind] and figure["read_in"] in published.CERTAINTY
        assert figure["is_recipe"] == "false" or task.recipes[figure["model"]].paper
