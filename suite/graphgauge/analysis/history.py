"""Each variant's measures over the commits at which its records were made."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from graphgauge.analysis.changes import Measure
from graphgauge.analysis.checks import FIELDS, machine_of, unhindered_rate
from graphgauge.analysis.grouping import measured
from graphgauge.analysis.matching import variant_title
from graphgauge.records import Record

MOST_COMMITS = 30


def commit_name(record: Record) -> str:
    """Outside a repository, the hash of the code stands in."""
    commit, plus, edits = record.environment.get("commit", "").partition("+")
    return commit[:7] + plus + edits if commit else f"code {record.code_hash[:6]}"


def _age(record: Record) -> tuple[datetime, str]:
    return datetime.fromisoformat(record.environment.get("commit_date", record.finished)), record.finished


@dataclass(frozen=True)
class Stop:
    """One variant at one commit."""

    position: int
    records: list[Record]

    @property
    def has_failures(self) -> bool:
        return any(record.outcome.status != "ok" for record in self.records)

    def values(self, measure: Measure) -> list[float]:
        field = FIELDS[measure]
        ok = [r for r in self.records if r.outcome.status == "ok" and measured(r, field) is not None]
        return [unhindered_rate(r) if measure == "throughput" else getattr(r.outcome, field) for r in ok]

    def setting(self, measure: Measure) -> tuple[object, ...]:
        record = self.records[0]
        costs = machine_of(record), record.jobs > 1 and measure == "throughput"
        return record.data_hash, record.metric if measure == "score" else costs


@dataclass(frozen=True)
class History:
    commits: list[str]  # the oldest first
    stops: dict[str, dict[str, list[Stop]]]  # by task and variant

    def stretches(self, task: str, variant: str, measure: Measure) -> list[list[Stop]]:
        """The stops that one line may join: each has a value, the data stays the same, and for a cost the machine."""
        grouped = itertools.groupby(self.stops[task][variant], lambda s: s.values(measure) and s.setting(measure))
        return [list(stretch) for setting, stretch in grouped if setting]


def history_of(records: Iterable[Record]) -> History:
    """Where one commit has several versions of a variant, or several measurements of a run, the latest counts."""
    by_age = sorted(records, key=_age)
    commits = list(dict.fromkeys(map(commit_name, by_age)))[-MOST_COMMITS:]
    grouped: dict[tuple[str, str, int], list[Record]] = {}
    for record in by_age:
        if (commit := commit_name(record)) in commits:
            grouped.setdefault((record.label.task, variant_title(record), commits.index(commit)), []).append(record)
    stops: dict[str, dict[str, list[Stop]]] = {}
    for (task, variant, position), group in sorted(grouped.items(), key=lambda item: item[0][2]):
        latest = {r.seed: r for r in group if r.label.version_id == group[-1].label.version_id}
        stops.setdefault(task, {}).setdefault(variant, []).append(Stop(position, list(latest.values())))
    return History(commits, stops)
