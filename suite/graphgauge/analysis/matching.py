"""Which runs of two code versions stand for the same thing.

A `cell_id` changes whenever a version adds a config key or edits a recipe, and the gate has to see through both. So
variants are matched by their names and by the settings that both versions have, and their runs by seed.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from graphgauge.config.base import setting_text
from graphgauge.records import Record

Runs = dict[int, Record]  # of one variant on one task, by seed


def any_of(runs: Runs) -> Record:
    return next(iter(runs.values()))


def variant_title(record: Record) -> str:
    label, point = record.label, record.label.point
    return label.variant if point is None else f"{label.variant} / {point.title}"


@dataclass(frozen=True)
class Match:
    old: Runs  # empty if the variant is new
    new: Runs  # empty if it has gone missing

    @property
    def task(self) -> str:
        return any_of(self.new or self.old).label.task

    @property
    def variant(self) -> str:
        return variant_title(any_of(self.new or self.old))

    @property
    def pairs(self) -> list[tuple[Record, Record]]:
        """The seeds that ran ok on both sides."""
        both = [(record, self.new[seed]) for seed, record in self.old.items() if seed in self.new]
        return [pair for pair in both if all(record.outcome.status == "ok" for record in pair)]


def changed_settings(old: Record, new: Record) -> list[str]:
    """Among the keys that both versions have. Where the data lies is no setting: its hash is compared."""
    return [
        f"{key} from {setting_text(value)} to {setting_text(new.config[key])}"
        for key, value in old.config.items()
        if new.config.get(key, value) != value and key not in ("data.path", "data.edges")
    ]


def _same_name(old: Record, new: Record) -> bool:
    return old.label.variant == new.label.variant


def _same_settings(old: Record, new: Record) -> bool:
    return not changed_settings(old, new)


# The surest first: untouched, then renamed, then with a changed recipe.
_RULES: tuple[Callable[[Record, Record], bool], ...] = (
    lambda old, new: _same_name(old, new) and _same_settings(old, new),
    _same_settings,
    _same_name,
)


def _variants(records: Iterable[Record]) -> list[Runs]:
    grouped: dict[tuple[str, str], Runs] = {}
    for record in records:
        grouped.setdefault((record.label.task, variant_title(record)), {})[record.seed] = record
    return list(grouped.values())


def match(old: Sequence[Record], new: Sequence[Record]) -> list[Match]:
    """One for each old variant, and then one for each new variant that is left over."""
    before = _variants(old)
    left: dict[object, list[Runs]] = {}
    for runs in _variants(new):
        left.setdefault((any_of(runs).label.task, any_of(runs).label.point), []).append(runs)
    found: dict[int, Runs] = {}
    for rule in _RULES:
        for position, runs in enumerate(before):
            record = any_of(runs)
            candidates = [] if position in found else left.get((record.label.task, record.label.point), [])
            fitting = [place for place, other in enumerate(candidates) if rule(record, any_of(other))]
            if len(fitting) == 1:
                found[position] = candidates.pop(fitting[0])
    matches = [Match(runs, found.get(position, {})) for position, runs in enumerate(before)]
    return matches + [Match({}, runs) for group in left.values() for runs in group]
