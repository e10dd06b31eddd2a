"""Main effects and interactions of a full factorial study, each as a weighted sum of its variants."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

from graphgauge.analysis.grouping import Peers, VariantRuns


@dataclass(frozen=True)
class Term:
    """With one factor, a main effect: a level minus the base's level. With two, an interaction: how much the one's
    effect changes with the other, and so on. Each is averaged over the levels of the remaining factors."""

    levels: dict[str, str]
    base_levels: dict[str, str]
    weights: dict[VariantRuns, float]

    @property
    def name(self) -> str:
        """`attention: none vs dense`, and with a second factor `... x layers: 8 vs 4`."""
        return " x ".join(f"{_short(key)}: {level} vs {self.base_levels[key]}" for key, level in self.levels.items())


def _short(factor: str) -> str:
    return factor.partition(".")[2] or factor


def levels_text(levels: dict[str, str]) -> str:
    return " and ".join(f"{_short(factor)}={level}" for factor, level in levels.items())


def factorial_terms(peers: Peers) -> list[Term]:
    """Empty unless every combination of the levels of two or more factors has a record."""
    if not (cells := [variant for variant in peers.variants if variant.label.levels]):
        return []
    base_levels = (peers.base if peers.base and peers.base.label.levels else cells[0]).label.levels
    cells = [cell for cell in cells if cell.label.levels.keys() == base_levels.keys()]
    levels = {factor: list(dict.fromkeys(cell.label.levels[factor] for cell in cells)) for factor in base_levels}
    levels = {factor: names for factor, names in levels.items() if len(names) > 1}
    combinations = {tuple(cell.label.levels[factor] for factor in levels) for cell in cells}
    if len(levels) < 2 or not len(cells) == len(combinations) == math.prod(map(len, levels.values())):
        return []
    return list(_terms(cells, levels, base_levels))


def _terms(cells: list[VariantRuns], levels: dict[str, list[str]], base_levels: dict[str, str]) -> Iterator[Term]:
    for order in range(1, len(levels) + 1):
        for factors in itertools.combinations(levels, order):
            reference = {factor: base_levels[factor] for factor in factors}
            averaged_over = math.prod(len(names) for factor, names in levels.items() if factor not in factors)
            others = [[name for name in levels[factor] if name != reference[factor]] for factor in factors]
            for names in itertools.product(*others):
                chosen = dict(zip(factors, names, strict=True))
                signs = {cell: _sign(cell.label.levels, chosen, reference) for cell in cells}
                yield Term(chosen, reference, {cell: sign / averaged_over for cell, sign in signs.items() if sign})


def _sign(levels: dict[str, str], chosen: dict[str, str], reference: dict[str, str]) -> int:
    return math.prod((levels[factor] == chosen[factor]) - (levels[factor] == reference[factor]) for factor in chosen)
