"""The space that each variant of a grid is searched in: the user's, checked, or the shipped one, fitted."""

import random
from collections.abc import Iterator, Mapping
from typing import Any

from graphgauge import registry
from graphgauge.config import Config, check_keys
from graphgauge.errors import InputError
from graphgauge.spaces import Dimension, Range, Space
from graphgauge.studies.grid import Grid, Settings, Variant, is_unread_option, require_distinct

_PROBES = 200  # combinations tried before a value is called invalid, or a key without effect
_NEVER_SEARCHED = {
    "data.": "trials must be scored on the same data",
    "train.metric": "trials must be scored by the same metric",
    "train.epochs": "it is each trial's budget, and a trial is scored at its best epoch already",
    "train.diagnostic": "it changes no score",
}


def changed(config: Config, settings: Settings) -> Config:
    return Config.from_settings(config.dotted() | settings)


def _landmarks(dimension: Dimension) -> list[Any]:
    return [dimension.low, dimension.high] if isinstance(dimension, Range) else dimension


def _probes(config: Config, space: Space, fixed: Settings) -> Iterator[Config]:
    """Valid configs with the fixed settings, and the other keys anywhere. Raises if there is none."""
    draws, refusals = random.Random(0), []
    for _ in range(_PROBES):
        try:
            yield changed(config, {key: draws.choice(_landmarks(values)) for key, values in space.items()} | fixed)
        except InputError as error:
            refusals.append(error)
    if len(refusals) == _PROBES:
        raise InputError(f"The search space holds a value that no trial can use. {min(map(str, refusals), key=len)}")


def _as_config_holds_it(key: str, dimension: Dimension, config: Config, space: Space) -> Dimension:
    """With the types that the key takes, so that `{low: 0, high: 1}` is a range of rates, and `none` is None."""
    values = [next(_probes(config, space, {key: value})).dotted()[key] for value in _landmarks(dimension)]
    if not isinstance(dimension, Range):
        require_distinct(key, values)
        return values
    if not all(isinstance(value, int | float) and not isinstance(value, bool) for value in values):
        raise InputError(f"{key} is not a number, so it takes a list of values and no range.")
    if all(isinstance(value, int) for value in values) and (dimension.step or 1) % 1:
        raise InputError(f"{key} takes whole numbers, so its step cannot be {dimension.step}.")
    return dimension.model_copy(update={"low": values[0], "high": values[1]})


def _given_space(space: Space, variant: Variant, unread: set[str]) -> Space:
    """Without the keys that this variant sets itself, or cannot read."""
    config, held = variant.config, {key for key, _ in variant.user_keys} | unread
    space = {key: dimension for key, dimension in space.items() if key not in held}
    return {
        key: _as_config_holds_it(key, dimension, config, space)
        for key, dimension in space.items()
        if any(key in probe.effective() and not is_unread_option(probe, key) for probe in _probes(config, space, {}))
    }


def _shipped_space(variant: Variant, held: set[str]) -> Space:
    """The keys that apply, without values that this recipe cannot take, and stretched to hold the recipe's own."""
    config, presets = variant.config, (registry.level_defaults(), registry.preset(variant.preset))
    shipped: Space = {}
    for preset in presets:
        shipped |= preset.node_search if config.data.is_one_graph else preset.search
    check_keys(shipped)

    def is_valid(key: str, value: Any) -> bool:
        try:
            return bool(changed(config, {key: value}))
        except InputError:
            return False

    recipe, space = config.effective(), {}
    for key, dimension in shipped.items():
        if key in held or key not in recipe:
            continue
        if not isinstance(dimension, Range):
            valid = [changed(config, {key: value}).dotted()[key] for value in dimension if is_valid(key, value)]
            dimension = valid if recipe[key] in valid else [*valid, recipe[key]]
        elif dimension.step is None and recipe[key] is not None and (recipe[key] > 0 or not dimension.log):
            ends = {"low": min(dimension.low, recipe[key]), "high": max(dimension.high, recipe[key])}
            dimension = dimension.model_copy(update=ends)
        if len(_landmarks(dimension)) > 1:
            space[key] = dimension
    return _given_space(space, variant, set())


def search_spaces(grid: Grid, unread: Mapping[int, set[str]] | None = None) -> list[Space]:
    """For each variant. `unread` has keys that a variant turns out to ignore, by its position."""
    assert grid.study.tune is not None
    given, spaces = grid.study.tune.space, []
    check_keys(given)
    for key in given:
        for start, reason in _NEVER_SEARCHED.items():
            if key.startswith(start):
                raise InputError(f"{key} cannot be searched: {reason}.")
    # What the variants differ in is held still in all of them, or tuning could erase the difference.
    compared = {key for key, is_own in grid.given_keys if is_own}
    for position, variant in enumerate(grid.variants):
        ignored = (unread or {}).get(position, set())
        held = compared | ignored | {key for key, _ in variant.user_keys}
        try:
            spaces.append(_given_space(given, variant, ignored) if given else _shipped_space(variant, held))
        except InputError as error:
            raise variant.refusal(error) from None
    for key in given:
        if not any(key in space for space in spaces):
            is_set = any(key == name for name, _ in grid.given_keys)
            reason = "it is also set or varied" if is_set else "no part of these models or tasks reads it"
            raise InputError(f"{key} in the search space affects no variant: {reason}.")
    for variant, space in zip(grid.variants, spaces, strict=True):
        if (grid.study.tune.prune_after or 0) >= (epochs := variant.config.train.epochs):
            raise InputError(f"{variant.task} trains for {epochs} epochs, so no trial could be pruned after as many.")
        if not space:
            raise InputError(
                f"{variant.task}, variant '{variant.name}' has nothing to tune: "
                "every key of the search space is set already, or does not apply to it."
            )
    return spaces
