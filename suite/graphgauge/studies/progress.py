"""Showing how far a study is: bars on a terminal, plain lines anywhere else."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from graphgauge.records import Record

_PLAIN_LINE_EVERY_S = 30.0
_TOTAL_EVERY_S = 0.5  # it takes a pass over all runs


class _Pace:
    """Time remaining, from the pace since the first report: a resumed run starts with a jump."""

    def __init__(self) -> None:
        self.first: tuple[float, float] | None = None
        self.done = 0.0
        self.seconds: float | None = None  # that the whole run takes at this pace

    def update(self, done: float) -> None:
        self.done = done
        if self.first is None:
            self.first = (time.monotonic(), done) if done else None
        elif done > self.first[1]:
            self.seconds = (time.monotonic() - self.first[0]) / (done - self.first[1])


def _left(seconds: float | None) -> str:
    return "" if seconds is None else f"about {timedelta(seconds=round(seconds))} left"


def result_of(record: Record) -> str:
    outcome = record.outcome
    if outcome.status != "ok":
        return f"{outcome.status}: {outcome.error}"
    if record.label.point:
        return f"{outcome.details['step_s']:.3g} s a step, {outcome.peak_memory_mb:,.0f} MB"
    return f"test {record.metric} {outcome.test_score:.4g}"


def say(console: Console, line: str) -> None:
    """As it is: a name or a path is no markup."""
    console.print(line, markup=False, highlight=False, emoji=False, soft_wrap=True)


class StudyProgress:
    def __init__(self, console: Console, titles: list[str], groups: list[str], jobs: int) -> None:
        """Runs of one group are expected to take equally long."""
        self.console, self.titles, self.groups, self.jobs = console, titles, groups, jobs
        self.paces = [_Pace() for _ in titles]
        self.finished, self.last_line, self.last_total = 0, time.monotonic(), 0.0
        text = TextColumn("{task.description}", markup=False)
        columns = text, BarColumn(), TaskProgressColumn(), TextColumn("{task.fields[left]}")
        self.bars = Progress(*columns, console=console, transient=True, disable=not console.is_interactive)
        self.overall = self.bars.add_task(f"all {len(titles)} runs", total=len(titles), left="")
        self.run_bars: dict[int, TaskID] = {}

    def __enter__(self) -> Self:
        self.bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.bars.live.stop()

    def advance(self, position: int, done: float) -> None:
        pace = self.paces[position]
        pace.update(done)
        if position not in self.run_bars:
            self.run_bars[position] = self.bars.add_task(self.titles[position], total=1, left="")
        left = None if pace.seconds is None else pace.seconds * (1 - done)
        self.bars.update(self.run_bars[position], completed=done, left=_left(left))
        if time.monotonic() - self.last_total < _TOTAL_EVERY_S:
            return
        self.last_total = time.monotonic()
        total = sum(pace.done for pace in self.paces)
        self.bars.update(self.overall, completed=total, left=_left(self._seconds_left()))
        if self.bars.disable and time.monotonic() - self.last_line > _PLAIN_LINE_EVERY_S:
            self._say(f"{total / len(self.titles):.0%} done")

    def put_back(self, position: int) -> None:
        self.paces[position] = _Pace()
        if position in self.run_bars:
            self.bars.remove_task(self.run_bars.pop(position))

    def finish(self, position: int, result: str) -> None:
        self.finished += 1
        self.paces[position].done = 1.0
        if position in self.run_bars:
            self.bars.remove_task(self.run_bars.pop(position))
        self._say(f"[{self.finished}/{len(self.titles)}] {self.titles[position]}: {result}")

    def _say(self, line: str) -> None:
        if self.bars.disable and self.finished < len(self.titles) and (left := _left(self._seconds_left())):
            line += f" ({left})"
        say(self.console, line)
        self.last_line = time.monotonic()

    def _seconds_left(self) -> float | None:
        known = {group: pace.seconds for group, pace in zip(self.groups, self.paces, strict=True) if pace.seconds}
        if not known:
            return None
        typical = sum(known.values()) / len(known)
        each = [
            known.get(group, typical) * (1 - pace.done) for group, pace in zip(self.groups, self.paces, strict=True)
        ]
        return max(sum(each) / self.jobs, *each)
