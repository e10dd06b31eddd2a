"""The checks of one variant: that its runs are there, and what became of each measure."""

import dataclasses
import statistics
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from graphgauge.analysis.changes import Change, Measure, Verdict, all_far_worse
from graphgauge.analysis.grouping import measured
from graphgauge.analysis.intervals import Interval
from graphgauge.analysis.matching import Match, any_of
from graphgauge.records import Record
from graphgauge.studies.alternation import Rounds

FIELDS: dict[Measure, str] = {"score": "test_score", "throughput": "graphs_per_s", "memory": "peak_memory_mb"}
_MEMORY_FLOOR_MB = 1.0  # the allocator alone moves a peak by this much
BUSY_SHARE = 0.05
HARDWARE = ("system", "cpu", "cpu_model", "cores", "gpu")


@dataclass(frozen=True)
class Check:
    task: str
    variant: str
    measure: Measure | Literal["runs"]
    verdict: Verdict
    unit: str = ""
    old: float | None = None
    new: float | None = None
    low: float | None = None  # the interval of new minus old
    high: float | None = None
    pairs: int = 0  # seeds, or rounds
    reason: str = ""


def machine_of(record: Record) -> dict[str, str]:
    """What has to be equal for two costs to be comparable."""
    hardware = {key: record.environment[key] for key in HARDWARE if key in record.environment}
    return hardware | {"device": record.device.partition(":")[0], "threads": str(record.threads)}


def differences(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return [f"{key} {value} against {new[key]}" for key, value in old.items() if new.get(key, value) != value]


def _seeds(seeds: Sequence[int]) -> str:
    return f"seed{'s' * (len(seeds) > 1)} {', '.join(map(str, sorted(seeds)))}"


def _problem(old: Record | None, new: Record | None) -> str | None:
    """What newly went wrong with one seed. On a scaling curve, a point that is new may well not fit."""
    if new is None:
        return "missing"
    if new.outcome.status != "ok":
        is_news = new.label.point is None if old is None else old.outcome.status == "ok"
        return f"{new.outcome.status}: {new.outcome.error or 'no message'}" if is_news else None
    if old is not None and measured(old, "test_score") is not None and measured(new, "test_score") is None:
        return "no finite score"
    return None


def runs_check(found: Match) -> Check:
    problems: dict[str, list[int]] = {}
    for seed in found.old | found.new:
        if problem := _problem(found.old.get(seed), found.new.get(seed)):
            problems.setdefault(problem, []).append(seed)
    was_ok, is_ok = ({seed for seed, r in runs.items() if r.outcome.status == "ok"} for runs in (found.old, found.new))
    verdict: Verdict = "improvement" if (is_ok - was_ok) & found.old.keys() else "ok"
    reason = "; ".join(f"{_seeds(seeds)}: {problem}" for problem, seeds in problems.items())
    if problems:
        verdict = "regression"
    elif failing := found.old.keys() - is_ok:
        verdict, reason = "not compared", f"{len(failing)} of {len(found.old)} runs fail on both sides"
    return Check(found.task, found.variant, "runs", verdict, "runs ok", len(was_ok), len(is_ok), reason=reason)


def unhindered_rate(record: Record) -> float:
    """Throughput over the time in which the run had a core. Only one CPU thread's waiting adds up so simply."""
    outcome = record.outcome
    assert outcome.graphs_per_s is not None
    is_simple = record.threads == 1 and record.device == "cpu"
    return outcome.graphs_per_s / (1 - min(outcome.waited_share or 0, 0.99) if is_simple else 1)


def _doubt_about_timings(records: list[Record]) -> str:
    if (jobs := max(record.jobs for record in records)) > 1:
        return f"{jobs} runs shared the machine; time them with --jobs 1"
    if any(record.outcome.waited_share is None or record.outcome.probe_ms is None for record in records):
        return "the records do not say how busy the machine was"
    waited = statistics.fmean(record.outcome.waited_share or 0 for record in records)
    if waited > BUSY_SHARE and any(record.threads > 1 or record.device != "cpu" for record in records):
        return f"the runs waited {waited:.0%} of their time for a core"
    return ""


@dataclass(frozen=True)
class Judge:
    """Of one variant, on one measure."""

    found: Match
    measure: Measure
    threshold: float
    confidence: float

    @property
    def pairs(self) -> list[tuple[Record, Record]]:
        field = FIELDS[self.measure]
        return [pair for pair in self.found.pairs if all(measured(record, field) is not None for record in pair)]

    def check(self, rounds: Rounds | None) -> Check:
        if self.measure != "score":
            unlike = (text for old, new in self.pairs for text in differences(machine_of(old), machine_of(new)))
            if listed := ", ".join(dict.fromkeys(unlike)):
                reason = f"unlike machines: {listed}"
                return Check(self.found.task, self.found.variant, self.measure, "not compared", reason=reason)
        if self.measure == "throughput":
            return self._stored_timings() if rounds is None else self._alternated(rounds)
        old, new = ([getattr(pair[side].outcome, FIELDS[self.measure]) for pair in self.pairs] for side in (0, 1))
        change = Change.of_differences(old, new, self.confidence)
        check = self._check(change, len(old), f"too noisy for {len(old)} seeds")
        if self.measure == "score" and check.verdict == "cannot tell":
            higher_is_better = any_of(self.found.old).higher_is_better
            if all_far_worse(old, new, self.threshold * abs(change.old), higher_is_better, self.confidence):
                reason = "the new scores scatter widely, and each is far worse than the old ones"
                return dataclasses.replace(check, verdict="regression", reason=reason)
        return check

    def _alternated(self, rounds: Rounds) -> Check:
        if rounds.failure:
            side, message = rounds.failure
            verdict: Verdict = "regression" if side == "new" else "cannot tell"
            reason = f"a timing round of the {side} revision failed: {message}"
            return Check(self.found.task, self.found.variant, self.measure, verdict, reason=reason)
        change, count = Change.of_ratios(rounds.old, rounds.new, self.confidence), len(rounds.old)
        return self._check(change, count, f"too noisy for {count} rounds")

    def _stored_timings(self) -> Check:
        """A machine changes between two sittings by more than the seeds of either show, and a probe sees only part of
        that. So the interval is a wide one, holds with and without allowing for the probe, and is judged strictly."""
        old, new = ([unhindered_rate(pair[side]) for pair in self.pairs] for side in (0, 1))
        change = Change.of_ratios(old, new, self.confidence, averages_out=False)
        if doubt := _doubt_about_timings([record for pair in self.pairs for record in pair]):
            return self._check(dataclasses.replace(change, interval=None), len(old), doubt)
        plain = self._check(change, len(old), "the stored timings vary too much, so use --git", strict=True)
        if change.interval is None:
            return plain
        probes = [(after.outcome.probe_ms or 1) / (before.outcome.probe_ms or 1) for before, after in self.pairs]
        slowing = statistics.geometric_mean(probes)
        bounds = [*change.interval, *((change.old + bound) * slowing - change.old for bound in change.interval)]
        widened = dataclasses.replace(change, interval=Interval(min(bounds), max(bounds)))
        doubt = plain.reason or f"the machine's own speed changed by {1 / slowing - 1:+.0%}"
        return self._check(widened, len(old), doubt, strict=True)

    def _check(self, change: Change, pairs: int, doubt: str, strict: bool = False) -> Check:
        """`doubt` is the reason, should it not be able to tell."""
        margin = max(self.threshold * abs(change.old), _MEMORY_FLOOR_MB if self.measure == "memory" else 0)
        higher_is_better = {"score": any_of(self.found.old).higher_is_better, "throughput": True, "memory": False}
        verdict = change.verdict(margin, higher_is_better[self.measure], strict=strict)
        reason = "" if verdict != "cannot tell" else doubt if pairs > 1 else "one seed gives no measure of noise"
        unit = {"score": any_of(self.found.old).metric, "throughput": "graphs/s", "memory": "peak MB"}[self.measure]
        low, high = change.interval or (None, None)
        place = self.found.task, self.found.variant, self.measure
        return Check(*place, verdict, unit, change.old, change.new, low, high, pairs, reason)
