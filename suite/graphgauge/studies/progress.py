"""Showing how far a study is: bars on a terminal, plain lines anywhere else."""

import time
from datetime import timedelta
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn

from graphgauge.records import Record

_PLAIN_LINE_EVERY_S = 30.0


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


class StudyProgress:
    def __init__(self, console: Console, titles: list[str], groups: list[str], jobs: int) -> None:
        """Runs of one group are expected to take equally long."""
        self.console, self.titles, self.groups, self.jobs = console, titles, groups, jobs
        self.paces = [_Pace() for _ in titles]
        self.finished, self.last_line = 0, time.monotonic()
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
        total = sum(pace.done for pace in self.paces)
        self.bars.update(self.overall, completed=total, left=_left(self._seconds_left()))
        if self.bars.disable and time.monotonic() - self.last_line > _PLAIN_LINE_EVERY_S:
            self._say(f"{total / len(self.titles):.0%} done")

    def finish(self, position: int, record: Record) -> None:
        self.finished += 1
        self.paces[position].done = 1.0
        self.bars.remove_task(self.run_bars.pop(position))
        outcome = record.outcome
        result = (
            f"{outcome.status}: {outcome.error}" if outcome.error else f"test {record.metric} {outcome.test_score:.4g}"
        )
        self._say(f"[{self.finished}/{len(self.titles)}] {self.titles[position]}: {result}")

    def _say(self, line: str) -> None:
        if self.bars.disable and self.finished < len(self.titles) and (left := _left(self._seconds_left())):
            line += f" ({left})"
        self.console.print(line, markup=False, highlight=False, soft_wrap=True)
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
