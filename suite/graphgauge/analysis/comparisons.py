"""Which comparisons are made on a task. Those of one kind are a family, whose intervals hold together."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from graphgauge.analysis.bootstrap import Bootstrap
from graphgauge.analysis.effects import Effect, Standard, contrast
from graphgauge.analysis.factorial import Term, factorial_terms
from graphgauge.analysis.grouping import Peers, TaskRuns, VariantRuns, group_by_task
from graphgauge.errors import InputError
from graphgauge.records import Record


@dataclass(frozen=True)
class Comparison:
    variant: VariantRuns
    base: VariantRuns
    peers: Peers
    effect: Effect | None  # None if they share no finished seed

    @property
    def runs_failed(self) -> int:
        return sum(len(side.records) - len(side.ok) for side in (self.variant, self.base))


class Comparisons:
    def __init__(self, task: TaskRuns) -> None:
        self.task = task
        self.peers_of = {variant: peers for peers in task.peers for variant in peers.variants}
        self._bootstraps: dict[Peers, Bootstrap] = {}

    @cached_property
    def with_base(self) -> dict[VariantRuns, Comparison]:
        bases = {variant: peers.base for variant, peers in self.peers_of.items()}
        pairs = [(variant, base) for variant, base in bases.items() if base and base is not variant]
        return {comparison.variant: comparison for comparison in self.between(pairs)}

    def between(self, pairs: Sequence[tuple[VariantRuns, VariantRuns]]) -> list[Comparison]:
        """The first of each pair minus the second."""
        found = []
        for variant, base in pairs:
            if variant is base:
                raise InputError(f"'{variant.name}' cannot be compared with itself.")
            if (peers := self.peers_of[variant]) is not self.peers_of[base]:
                raise InputError(
                    f"On {self.task.name}, '{variant.name}' and '{base.name}' differ in their data or metric, "
                    "so their scores cannot be compared."
                )
            effect = contrast({variant: 1, base: -1}, self._standard(peers, len(pairs)))
            found.append(Comparison(variant, base, peers, effect))
        return found

    @cached_property
    def factorial(self) -> list[tuple[Peers, Term, Effect | None]]:
        terms = [(peers, term) for peers in self.task.peers for term in factorial_terms(peers)]
        return [(peers, term, contrast(term.weights, self._standard(peers, len(terms)))) for peers, term in terms]

    def _standard(self, peers: Peers, comparisons: int) -> Standard:
        if peers not in self._bootstraps:
            self._bootstraps[peers] = Bootstrap(run for variant in peers.variants for run in variant.scored.values())
        return Standard(comparisons, peers.margin, self._bootstraps[peers])


def compare_tasks(records: Iterable[Record]) -> list[Comparisons]:
    return [Comparisons(task) for task in group_by_task(records)]
