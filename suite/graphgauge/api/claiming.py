"""Running the studies behind the papers' claims, and judging the claims by their records."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from graphgauge import registry
from graphgauge.api.composing import compose, compose_sweep
from graphgauge.api.running import run_grid, run_sweep
from graphgauge.claims import shipped
from graphgauge.data import datasets
from graphgauge.errors import InputError
from graphgauge.files import write_text
from graphgauge.records import Record
from graphgauge.results import Results
from graphgauge.studies.options import Options
from graphgauge.studies.progress import say

if TYPE_CHECKING:
    from graphgauge.report.claims import Judged


def run_reduced(out: Path, options: Options, console: Console) -> tuple[list[str], int]:
    """Returns what was skipped for want of data, and the number of failed runs."""
    skipped, failed = [], 0
    lacking: dict[str, str | None] = {}  # by task, so that a download is tried once
    for name in dict.fromkeys(study for claim in shipped() if (study := claim.reduced_study)):
        say(console, f"Study {name}")
        if registry.study(name).sweep:
            run_sweep(compose_sweep(name, {})[1], out / "results" / name, out, options, console)
            continue
        data = {variant.task: variant.config.data for variant in compose(name)[1].variants}
        for task in data.keys() - lacking.keys():
            try:
                datasets.source(data[task], options.data).ensure_present()
                lacking[task] = None
            except InputError as error:
                lacking[task] = str(error)
                say(console, f"{task}: {error}")
        skipped += [f"{name} on {task}" for task in data if lacking[task]]
        if tasks := [task for task in data if not lacking[task]]:
            failed += run_grid(compose(name, task=tasks)[1], out / "results" / name, out, options, console)[0].failed
    return skipped, failed


def _records(results: Path, name: str) -> list[Record]:
    """Only those of the study as shipped: its name stays on a folder that `--set` has changed."""
    if not (results / name).is_dir():
        return []
    study = registry.study(name)
    grids = compose_sweep(name, {})[1].grids.values() if study.sweep else [compose(name)[1]]
    planned: dict[tuple[str, str, float | None], list[dict[str, object]]] = {}
    for variant in (variant for grid in grids for variant in grid.variants):
        planned.setdefault((variant.task, variant.name, variant.margin), []).append(variant.config.effective())

    def is_as_shipped(record: Record) -> bool:
        label = record.label
        return any(
            all(
                record.config[key] == config[key] for key in config.keys() & record.config if not key.startswith("gpu.")
            )
            for config in planned.get((label.task, label.variant, label.margin), [])
        )

    return [record for record in Results(results / name).current() if is_as_shipped(record)]


def judge_claims(results: Path, page: Path) -> "Sequence[Judged]":
    """A claim is judged at the paper's budget once that study has all its comparisons, and otherwise reduced."""
    from graphgauge.analysis.verdicts import Checked, Timed, checked, timed, verdict
    from graphgauge.report.claims import Judged, claims_page

    claims, judged = shipped(), []
    names = {name for claim in claims for name in (claim.study, claim.reduced_study) if name}
    records = {name: _records(results, name) for name in names}
    checks = {
        name: checked([claim for claim in claims if name in (claim.study, claim.reduced_study)], records[name])
        for name in names
    }
    for claim in claims:
        name, verb = None, "scale" if claim.timings else "run"
        parts: list[Checked | Timed] = []
        for name in filter(None, (claim.study, claim.reduced_study)):
            scores, times = [checks[name][c] for c in claim.checks], [timed(t, records[name]) for t in claim.timings]
            parts = [*scores, *times]
            if all(part.comparison for part in scores) and all(part.record for part in times):
                break
        judged.append(Judged(claim, name, verb, parts, verdict(claim, parts, name == claim.study)))
    write_text(page, claims_page(judged))
    return judged
