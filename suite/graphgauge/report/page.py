"""The HTML page, and its figures as files beside it."""

import base64
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd

from graphgauge.analysis.grouping import TaskRuns, group_by_task
from graphgauge.config.base import setting_text
from graphgauge.files import atomic_writer, write_text
from graphgauge.identity import digest
from graphgauge.records import Index, Record
from graphgauge.report.boards import Board, boards
from graphgauge.report.cautions import missing_runs, study_cautions, task_cautions
from graphgauge.report.diagnostics import draw_diagnostics
from graphgauge.report.findings import findings
from graphgauge.report.formats import counted
from graphgauge.report.plots import Plot, draw
from graphgauge.report.styles import variant_styles

_FIGURE_IN_PAGE = re.compile(rb'<img data-file="([a-z0-9-]+\.png)"')


@dataclass(frozen=True)
class _Section:
    heading: str
    anchor: str
    board: Board
    findings: list[str]
    cautions: list[str]
    plots: list[Plot]

    def file_name(self, plot: Plot) -> str:
        return f"{self.anchor}-{plot.kind}.png"


def write_page(records: Sequence[Record], summary: pd.DataFrame, index: Index | None, folder: Path) -> Path:
    tasks = {task.name: task for task in group_by_task(records)}
    # From the index, so that colours stay as they are while the remaining runs come in.
    styles = variant_styles(index.labels if index else [record.label for record in records])
    all_boards = boards(summary)
    boards_of_task = Counter(board.task for board in all_boards)
    sections = []
    for board in all_boards:
        task = tasks[board.task]
        heading = board.task if boards_of_task[board.task] == 1 else f"{board.task} ({board.metric})"
        plots = draw(board, {variant.name: variant for variant in task.variants}, styles)
        plots += draw_diagnostics(task)
        sections.append(_Section(heading, _slug(heading), board, findings(board), [*task_cautions(task)], plots))

    html = template("page.html.jinja").render(
        study=index.study if index else records[0].study,
        description=index.description if index else "",
        records=records,
        tasks=list(tasks.values()),
        sections=sections,
        styles=styles,
        cautions=list(study_cautions(records, index)),
        missing=missing_runs(records, index),
        environment=environment_of(records),
    )
    return publish(html, {section.file_name(plot): plot.png for section in sections for plot in section.plots}, folder)


def publish(html: str, figures: dict[str, bytes], folder: Path) -> Path:
    page = folder / "index.html"
    _replace_figures(page, figures)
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


def _slug(name: str) -> str:
    """A file name that no other name gets, even where the file system ignores case."""
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower())[:60].strip("-")
    return slug if slug == name else f"{slug or 'task'}-{digest(name)[:6]}"


def _replace_figures(page: Path, figures: dict[str, bytes]) -> None:
    """Removes only files that the earlier page names: any other picture in the folder is the user's."""
    earlier = {name.decode() for name in _FIGURE_IN_PAGE.findall(page.read_bytes())} if page.exists() else set()
    for name, png in figures.items():
        with atomic_writer(page.with_name(name)) as stream:
            stream.write(png)
    for name in earlier - figures.keys():
        page.with_name(name).unlink(missing_ok=True)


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


def environment_of(records: Sequence[Record]) -> dict[str, str]:
    """Every value that any run had, so that a study finished on a second machine shows both."""
    seen: dict[str, dict[str, None]] = {}
    for record in records:
        facts = {"device": record.device, "threads a run": record.threads, "jobs at once": record.jobs}
        for name, value in (facts | record.environment | {"code hash": record.code_hash}).items():
            seen.setdefault(name, {})[str(value)] = None
    return {name: "; ".join(values) for name, values in seen.items()}
