"""The page of claims: what each paper says, its figures, ours, and the verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from graphgauge.analysis.intervals import mean
from graphgauge.analysis.verdicts import Checked, Timed
from graphgauge.claims import Claim
from graphgauge.report.formats import ScoreFormat, counted, metric_name, ratio
from graphgauge.report.markup import markdown_table, markdown_text
from graphgauge.report.published import CERTAINTY, Figure, figures, score_text

_INTRODUCTION = """# The papers' claims

A claim agrees if all its comparisons do, and differs if one does. An interval is over seeds, at 95% for all of a
study's comparisons on a task together. "No worse" means that the interval rules out a loss beyond the study's margin.
"Reproduced" also needs the paper's data and recipe. `graphgauge claims` writes this page from the records.
"""


@dataclass(frozen=True)
class Judged:
    claim: Claim
    study: str | None  # whose records were read
    verb: str  # the command that runs it
    parts: Sequence[Checked | Timed]
    verdict: str


def published_figures(claim: Claim) -> Iterator[Figure]:
    for task, names in claim.published.items():
        for name in names:
            yield next(row for row in figures() if (row["task"], row["described_as"]) == (task, name))


def _score_cells(part: Checked) -> list[str]:
    check, comparison = part.check, part.comparison
    expected = f"{check.task}: {check.variant} is {check.standing.replace('-', ' ')} than {check.against}"
    if comparison is None or (effect := comparison.effect) is None:
        return [expected, "no run has finished on both sides" if comparison else "not run", "", "", part.answer]
    scores = [mean(side.values("test_score")) for side in (comparison.variant, comparison.base)]
    style, config, margin = ScoreFormat.fitting(scores), comparison.base.config, effect.standard.margin
    interval = style.interval(effect.interval.low, effect.interval.high) if effect.interval else ""
    budget = [counted(effect.pairs, "seed"), counted(config["train.epochs"], "epoch")]
    budget += [f"the first {config['data.limit']:,} graphs of each split"] if config.get("data.limit") else []
    budget += [f"{counted(comparison.runs_failed, 'run')} failed"] if comparison.runs_failed else []
    return [
        expected + (f" (margin {margin:g})" if margin else ""),
        f"{metric_name(comparison.base.metric)} {' against '.join(map(style.plain, scores))}",
        f"{style.signed(effect.change)} {interval}",
        ", ".join(budget),
        part.answer,
    ]


def _time_cells(part: Timed) -> list[str]:
    timing, (least, most) = part.timing, part.timing.between
    expected = f"{timing.size:,} nodes: {timing.variant} takes {least:g} to {most:g} times as long as {timing.against}"
    if part.record is None or part.quartiles is None:
        return [expected, "not run, or it did not fit", "", "", part.answer]
    machine = part.record.environment.get("gpu") or f"{part.record.environment.get('cpu')}"
    spread = f"quartiles {ratio(part.quartiles.low)} to {ratio(part.quartiles.high)}"
    return [expected, ratio(part.ratio), spread, f"{machine}, {counted(part.record.threads, 'thread')}", part.answer]


def _section(judged: Judged) -> Iterator[str]:
    claim = judged.claim
    yield f"## {markdown_text(claim.says)}\n"
    yield f"**{judged.verdict.capitalize()}.** {markdown_text(f'Source: {claim.source}. {claim.caveat}')}\n"
    if published := list(published_figures(claim)):
        rows = [
            [
                f"{row['task']}: {row['described_as']}",
                f"{metric_name(row['metric'])} {score_text(row)}",
                f"{row['source']}; certainty {CERTAINTY[row['read_in']][0]}",
            ]
            for row in published
        ]
        yield markdown_table(["published", "score", "read in"], rows, (0, 2))
    if judged.parts:
        rows = [_score_cells(part) if isinstance(part, Checked) else _time_cells(part) for part in judged.parts]
        yield markdown_table(["expected", "ours", "difference", "budget", "answer"], rows, (0, 3, 4))
        full = "" if judged.study == claim.study else f"  # in full: {claim.study}"
        yield f"```sh\ngraphgauge {judged.verb} {judged.study}{full}\n```\n"


def claims_page(all_judged: Sequence[Judged]) -> str:
    overview = markdown_table(["claim", "verdict"], [[each.claim.says, each.verdict] for each in all_judged], (0, 1))
    return "\n".join([_INTRODUCTION, overview, *(part for judged in all_judged for part in _section(judged))])
