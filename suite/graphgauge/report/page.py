"""The HTML page, and its figures and tables as files beside it."""

import base64
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import jinja2

from graphgauge.analysis.grouping import TaskRuns
from graphgauge.analysis.scaling import FITTED_POINTS, Curve
from graphgauge.config.base import setting_text
from graphgauge.files import atomic_writer, write_text
from graphgauge.records import Record
from graphgauge.report.boards import Board
from graphgauge.report.cautions import study_cautions, task_cautions
from graphgauge.report.collection import Collection
from graphgauge.report.csv_files import csv_text
from graphgauge.report.diagnostics import draw_diagnostics
from graphgauge.report.exhibits import costs_exhibit, effects_exhibit, factorial_exhibit, leaderboard
from graphgauge.report.findings import findings
from graphgauge.report.formats import counted, slug
from graphgauge.report.markup import Table, as_latex, as_markdown, latex_document
from graphgauge.report.plots import draw
from graphgauge.report.published import published_exhibit
from graphgauge.report.scaling_page import scaling_sections
from graphgauge.report.sheet import Plot
from graphgauge.report.styles import Style, variant_styles
from graphgauge.report.tuning import TuningSection, tuning_sections

_FILE_OF_PAGE = re.compile(rb'<meta name="file" content="((?:tables/)?[a-z0-9-]+\.[a-z]+)">')


@dataclass(frozen=True)
class _Section:
    """What the page shows of one board."""

    board: Board
    findings: list[str]
    effects: Table
    factorial: Table | None
    costs: Table | None
    published: Table | None
    plots: list[Plot]

    @classmethod
    def of(cls, board: Board, task: TaskRuns, styles: Mapping[str, Style]) -> "_Section":
        runs = {variant.name: variant for variant in task.variants}
        return cls(
            board,
            findings(board),
            effects_exhibit(board),
            factorial_exhibit(board),
            costs_exhibit(board),
            published_exhibit(board, runs),
            _named(board.heading, draw(board, runs, styles)),
        )


def _named(heading: str, plots: list[Plot]) -> list[Plot]:
    return [replace(plot, kind=f"{slug(heading)}-{plot.kind}") for plot in plots]


def _tuning(folders: list[Path], styles: Mapping[str, Style]) -> list[TuningSection]:
    sections: dict[str, TuningSection] = {}
    for number, folder in enumerate(folders, start=1):
        for section in tuning_sections(folder, styles):
            heading = f"{section.heading} (folder {number})" if section.heading in sections else section.heading
            sections[heading] = replace(section, heading=heading, plots=_named(heading, section.plots))
    return list(sections.values())


def write_page(
    collection: Collection,
    tasks: Sequence[TaskRuns],
    boards: Sequence[Board],
    curves: Sequence[Curve],
    more_files: dict[str, bytes],
    folder: Path,
) -> Path:
    # From the labels, so that colours stay as they are while the remaining runs come in.
    styles, by_name = variant_styles(collection.labels), {task.name: task for task in tasks}
    sections = [_Section.of(board, by_name[board.task], styles) for board in boards]
    diagnostics = [plot for task in tasks for plot in _named(task.name, draw_diagnostics(task))]
    scaling, ranking = scaling_sections(curves, styles), leaderboard(boards) if boards else None
    tuning = _tuning(collection.folders, styles)

    tables = [ranking, *(part.table for part in scaling)]
    tables += [table for part in sections for table in (part.effects, part.factorial, part.costs, part.published)]
    plots = [*diagnostics, *(plot for parts in (sections, scaling, tuning) for part in parts for plot in part.plots)]
    files = more_files | dict(_files(plots, [table for table in tables if table], folder))
    html = template("page.html.jinja").render(
        collection=collection,
        files=files,
        tasks=tasks,
        sections=sections,
        leaderboard=ranking,
        diagnostics=diagnostics,
        scaling=scaling,
        tuning=tuning,
        fitted_points=FITTED_POINTS,
        styles=styles,
        task_cautions={task.name: list(dict.fromkeys(task_cautions(task))) for task in tasks},
        cautions=list(study_cautions(collection)),
        failures=_failures(collection.records),
        environment=_environment(collection.records),
    )
    return _publish(html, files, folder)


def _files(plots: list[Plot], tables: list[Table], folder: Path) -> Iterator[tuple[str, bytes]]:
    for plot in plots:
        png, pdf = folder / f"{plot.kind}.png", folder / f"{plot.kind}.pdf"
        is_unchanged = png.is_file() and pdf.is_file() and png.read_bytes() == plot.png
        # The PDF first, so that no interruption leaves an old one beside a new PNG.
        yield from ((pdf.name, pdf.read_bytes() if is_unchanged else plot.pdf()), (png.name, plot.png))
    for table in tables:
        texts = {"csv": csv_text(table.data), "md": as_markdown(table), "tex": as_latex(table)}
        yield from ((f"tables/{table.name}.{suffix}", text.encode()) for suffix, text in texts.items())
    yield "tables/all.tex", latex_document(tables).encode()


def _publish(html: str, files: dict[str, bytes], folder: Path) -> Path:
    """Removes only files that the earlier page names: any other in the folder is the user's."""
    page = folder / "index.html"
    earlier = {name.decode() for name in _FILE_OF_PAGE.findall(page.read_bytes())} if page.exists() else set()
    for name, content in files.items():
        with atomic_writer(folder / name) as stream:
            stream.write(content)
    for name in earlier - files.keys():
        (folder / name).unlink(missing_ok=True)
    write_text(page, html)
    return page


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "counted": counted,
        "setting": setting_text,
        "base64": lambda content: base64.b64encode(content).decode(),
        "config_differences": _config_differences,
    }
    return environment.get_template(name)


def _failures(records: Sequence[Record]) -> list[list[Record]]:
    """The runs of a variant that ended alike stand together. A scaling curve's end is a finding, and not here."""
    grouped: dict[tuple[str | None, ...], list[Record]] = {}
    for record in records:
        label, outcome = record.label, record.outcome
        if outcome.status != "ok" and label.point is None:
            grouped.setdefault((label.task, label.variant, outcome.status, outcome.error), []).append(record)
    return list(grouped.values())


def _config_differences(task: TaskRuns) -> dict[str, Any]:
    """One variant's whole config, and for each variant the settings in which it departs from that."""
    reference = task.base or task.variants[0]
    variants = []
    for variant in task.variants:
        changed = {
            key: value
            for key, value in variant.config.items()
            if key not in reference.config or reference.config[key] != value
        }
        unread = [key for key in reference.config if key not in variant.config]
        variants.append({"variant": variant, "changed": changed, "unread": unread})
    return {"reference": reference, "variants": variants}


def _environment(records: Sequence[Record]) -> dict[str, str]:
    """Every value that any run had, so that a study finished on a second machine shows both."""
    seen: dict[str, dict[str, None]] = {}
    for record in records:
        facts = {"device": record.device, "threads a run": record.threads, "jobs at once": record.jobs}
        for name, value in (facts | record.environment | {"code hash": record.code_hash}).items():
            seen.setdefault(name, {})[str(value)] = None
    return {name: "; ".join(values) for name, values in seen.items()}
