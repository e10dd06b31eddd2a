"""Two revisions, each behind a warm process of its own, and the short rounds in which they take turns."""

import contextlib
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from multiprocessing import Pipe
from typing import Any, Literal, Self

from graphgauge.errors import InputError, WorkerError
from graphgauge.records import Record
from graphgauge.studies.checkouts import Checkout

# Each revision runs its own copy of this module, so its name and its messages have to stay as they are.
_MODULE = "graphgauge.api.revision_server"
LEAST_ROUNDS = 6
_ROUND_S = 0.1

Side = Literal["old", "new"]


class Revision:
    """Requests name a method of the module's `Server`. Only built-in types travel, as the two ends differ in code."""

    def __init__(self, checkout: Checkout) -> None:
        self.checkout, self.results = checkout, checkout.folder / "results" / "compare"
        self._connection, theirs = Pipe()
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", _MODULE, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            cwd=checkout.here,
            env=checkout.environment(),
            stdin=subprocess.PIPE,  # it ends when this closes
            stdout=sys.__stderr__,  # the report alone goes to ours
            start_new_session=True,
        )
        theirs.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()
        self._connection.close()

    def send(self, request: str, **arguments: Any) -> None:
        with contextlib.suppress(ConnectionError):  # `answer` reports a process that has ended
            self._connection.send((request, arguments))

    def answer(self) -> Any:
        try:
            is_done, value = self._connection.recv()
        except (EOFError, ConnectionError):
            raise WorkerError(f"Its process ended: it lacks {_MODULE}, or fails as shown above.") from None
        if not is_done:
            raise InputError(value)
        return value

    def ask(self, request: str, **arguments: Any) -> Any:
        self.send(request, **arguments)
        return self.answer()


@dataclass
class Rounds:
    """One variant's throughput in each round."""

    old: list[float] = field(default_factory=list)
    new: list[float] = field(default_factory=list)
    failure: tuple[Side, str] | None = None


def alternate(
    old: Revision,
    new: Revision,
    runs: Sequence[tuple[Record, Record]],
    is_settled: Callable[[Rounds], bool],
    most_rounds: int,
) -> Rounds:
    """Times one variant. `runs` are its ok runs on both sides, whose seeds the rounds go through."""
    rounds = Rounds()
    graphs = _ROUND_S * max(record.outcome.graphs_per_s or 0 for record, _ in runs)
    for number in range(most_rounds):
        before, after = runs[number // 2 % len(runs)]
        turns: list[tuple[Side, Revision, Record]] = [("old", old, before), ("new", new, after)]
        # Old, new, new, old: neither a drift nor going first favours a side.
        for side, revision, record in reversed(turns) if number % 2 else turns:
            try:
                label = record.label
                rate = revision.ask("time", task=label.task, variant=label.variant, seed=record.seed, graphs=graphs)
            except (InputError, WorkerError) as error:
                return Rounds(failure=(side, str(error)))
            getattr(rounds, side).append(rate)
        if number % 2 and number + 1 >= LEAST_ROUNDS and is_settled(rounds):
            break
    return rounds
