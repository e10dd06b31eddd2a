"""Whether a study's records bear a paper's claim out."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from graphgauge.analysis.comparisons import Comparison, compare_tasks
from graphgauge.analysis.intervals import Interval
from graphgauge.claims import Check, Claim, Standing, Timing
from graphgauge.records import Record

Answer = Literal["agrees", "differs", "unresolved"]


@dataclass(frozen=True)
class Checked:
    check: Check
    answer: Answer = "unresolved"
    comparison: Comparison | None = None  # None while either variant has no record


@dataclass(frozen=True)
class Timed:
    timing: Timing
    answer: Answer = "unresolved"
    ratio: float | None = None
    quartiles: Interval | None = None
    record: Record | None = None


def answer_to(standing: Standing, interval: Interval, higher_is_better: bool, margin: float | None) -> Answer:
    """A gain that is sure to be within the margin is none."""
    least, most = (interval.low, interval.high) if higher_is_better else (-interval.high, -interval.low)
    if standing == "worse":
        least, most = -most, -least
    if standing == "no-worse":
        if margin is None:
            raise ValueError("`no-worse` needs a margin")
        return "agrees" if least > -margin else "differs" if most < -margin else "unresolved"
    if most < (margin or 0):
        return "differs"
    return "agrees" if least > 0 else "unresolved"


def checked(claims: Sequence[Claim], records: Sequence[Record]) -> dict[Check, Checked]:
    """For the claims on one study. The intervals of all their checks on a task hold together."""
    found = {check: Checked(check) for claim in claims for check in claim.checks}
    for task in compare_tasks(record for record in records if record.label.point is None):
        variants = {variant.name: variant for variant in task.task.variants}
        checks = [c for c in found if c.task == task.task.name and {c.variant, c.against} <= variants.keys()]
        pairs = [(variants[check.variant], variants[check.against]) for check in checks]
        for check, comparison in zip(checks, task.between(pairs), strict=True):
            effect, answer = comparison.effect, found[check].answer
            # Failed runs are no random sample of the seeds.
            if effect and effect.interval and not comparison.runs_failed:
                is_higher = comparison.variant.higher_is_better
                answer = answer_to(check.standing, effect.interval, is_higher, effect.standard.margin)
            found[check] = Checked(check, answer, comparison)
    return found


def timed(timing: Timing, records: Sequence[Record]) -> Timed:
    points = {
        record.label.variant: record
        for record in records
        if (point := record.label.point) and (point.size, point.mode) == (timing.size, "training")
        if record.outcome.status == "ok"
    }
    if not {timing.variant, timing.against} <= points.keys():
        return Timed(timing)
    (low, median, high), (their_low, their_median, their_high) = (
        [float(points[name].outcome.details[key]) for key in ("step_s_low", "step_s", "step_s_high")]
        for name in (timing.variant, timing.against)
    )
    span, (least, most) = Interval(low / their_high, high / their_low), timing.between
    is_within, is_outside = least <= span.low and span.high <= most, span.high < least or most < span.low
    answer: Answer = "agrees" if is_within else "differs" if is_outside else "unresolved"
    return Timed(timing, answer, median / their_median, span, points[timing.variant])


def verdict(claim: Claim, parts: Sequence[Checked | Timed], has_papers_budget: bool) -> str:
    answers = {part.answer for part in parts}
    if claim.study is None:
        return "not testable here"
    if not any(part.comparison if isinstance(part, Checked) else part.record for part in parts):
        return "not run"
    if answers != {"agrees"}:
        return "differs at this budget" if "differs" in answers else "unresolved"
    # Each comparison needs the authors' recipe on one side; the other is then their ablation of it.
    recipes = [
        {part.comparison.variant.label.recipe, part.comparison.base.label.recipe}
        for part in parts
        if isinstance(part, Checked) and part.comparison
    ]
    is_theirs = has_papers_budget and not claim.caveat and all("paper" in pair for pair in recipes)
    return "reproduced" if is_theirs else "agrees at this budget"
