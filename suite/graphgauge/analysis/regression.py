"""The regression gate: a check for each variant and measure, from the records of two code versions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from graphgauge.analysis.changes import Thresholds, Verdict
from graphgauge.analysis.checks import HARDWARE, Check, Judge, differences, runs_check
from graphgauge.analysis.intervals import corrected
from graphgauge.analysis.matching import Match, any_of, changed_settings, match, variant_title
from graphgauge.errors import InputError
from graphgauge.records import Record
from graphgauge.studies.alternation import Rounds

_NO_SOFTWARE = (*HARDWARE, "memory", "commit", "commit_date")


@dataclass(frozen=True)
class Comparison:
    old: str  # what was compared, for people
    new: str
    thresholds: Thresholds
    checks: list[Check]
    notes: list[str]

    def having(self, verdict: Verdict) -> list[Check]:
        return [check for check in self.checks if check.verdict == verdict]

    @property
    def passed(self) -> bool:
        return not self.having("regression")

    def __bool__(self) -> bool:
        """So that `assert compare(...)` means what it seems to."""
        return self.passed


def changed_data(task: str) -> InputError:
    return InputError(
        f"The data of {task} changed (its graphs, labels or splits), so the two sides cannot be compared. "
        "If that is meant, take the new side as the baseline."
    )


def matches_of(old: Sequence[Record], new: Sequence[Record]) -> list[Match]:
    """Like `match`, but it refuses sides that cannot be compared."""
    matches = match(old, new)
    if not any(record.outcome.status == "ok" for record in old):
        raise InputError("No run of the old side is ok, so there is nothing to compare with.")
    both = [found for found in matches if found.old and found.new]
    if new and not both:
        examples = (f"{side[0].label.task} / {variant_title(side[0])}" for side in (old, new))
        raise InputError("The two sides share no task and variant: one has {}, the other {}.".format(*examples))
    for found in both:
        before, after = any_of(found.old), any_of(found.new)
        if before.data_hash != after.data_hash:
            raise changed_data(found.task)
        if before.metric != after.metric:
            raise InputError(f"The metric of {found.task} changed from {before.metric} to {after.metric}.")
    return matches


def confidence_for(matches: list[Match]) -> float:
    return corrected(sum(bool(found.pairs) for found in matches))


def _notes(matches: list[Match]) -> Iterator[str]:
    for found in (found for found in matches if found.old and found.new):
        old, new, title = any_of(found.old), any_of(found.new), f"{found.task} / {found.variant}"
        if variant_title(old) != found.variant:
            yield f"{title} was called {variant_title(old)}."
        if settings := changed_settings(old, new):
            yield f"{title} changed {', '.join(settings)}."
        software = {key: value for key, value in old.environment.items() if key not in _NO_SOFTWARE}
        if versions := differences(software, new.environment):
            yield f"The libraries differ: {', '.join(versions)}."
    yield from (f"{found.task} / {found.variant} is new." for found in matches if not found.old)
    pairs = [pair for found in matches for pair in found.pairs]
    if copies := sum((old.run_id, old.finished) == (new.run_id, new.finished) for old, new in pairs):
        yield f"{copies} of {len(pairs)} runs are one and the same measurement on both sides."


def compare_records(
    old: Sequence[Record],
    new: Sequence[Record],
    thresholds: Thresholds,
    names: tuple[str, str],
    rounds: Mapping[tuple[str, str], Rounds] | None = None,
) -> Comparison:
    """`rounds` has throughputs taken in alternation, by task and new variant, to be used instead of the records'."""
    matches = matches_of(old, new)
    confidence = confidence_for(matches)
    checks = []
    for found in matches:
        checks.append(runs_check(found))
        judges = (Judge(found, measure, threshold, confidence) for measure, threshold in thresholds.items())
        checks += [judge.check((rounds or {}).get((found.task, found.variant))) for judge in judges if judge.pairs]
    comparison = Comparison(*names, thresholds, checks, list(dict.fromkeys(_notes(matches))))
    measures = [check for check in checks if check.measure != "runs"]
    if comparison.passed and all(check.verdict == "not compared" for check in measures):
        reason = measures[0].reason if measures else f"the runs hold no {' or '.join(thresholds)}"
        raise InputError(f"Nothing could be compared: {reason}.")
    return comparison
