"""Drawing the next trial's values.

The sampler works on a copy of the trials in memory. There it can be told that a failed trial was a bad one, which it
would otherwise ignore and repeat, and a draw that is invalid or already tried costs no trial.
"""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import FrozenTrial, TrialState

from graphgauge.config.base import setting_text
from graphgauge.errors import InputError
from graphgauge.identity import digest, stream_seed
from graphgauge.spaces import Dimension, Range
from graphgauge.studies.tuning.stored import Search

Params = dict[str, Any]  # as Optuna holds them: a list of values is its text

RANDOM_TRIALS = 10  # before TPE takes over
_GUIDED_DRAWS, _RANDOM_DRAWS = 10, 1000


@contextlib.contextmanager
def quiet_optuna() -> Iterator[None]:
    """Optuna announces every study that it creates."""
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)


def directions(search: Search) -> list[Literal["minimize", "maximize"]]:
    maximised = [search.higher_is_better, *([search.against == "throughput"] if search.against else [])]
    return ["maximize" if is_maximised else "minimize" for is_maximised in maximised]


def _param(value: Any) -> Any:
    return setting_text(value) if isinstance(value, list | dict) else value


def _distribution(dimension: Dimension) -> BaseDistribution:
    if not isinstance(dimension, Range):
        return CategoricalDistribution([_param(value) for value in dimension])
    if isinstance(dimension.low, int) and isinstance(dimension.high, int):
        return IntDistribution(dimension.low, dimension.high, dimension.log, int(dimension.step or 1))
    return FloatDistribution(dimension.low, dimension.high, dimension.log, dimension.step)


def distributions(search: Search) -> dict[str, BaseDistribution]:
    return {key: _distribution(dimension) for key, dimension in search.space.items()}


def settings_of(search: Search, params: Params) -> dict[str, Any]:
    """The drawn values that the resulting model reads. Raises InputError if they do not go together."""
    drawn = {
        key: params[key] if isinstance(values, Range) else next(v for v in values if _param(v) == params[key])
        for key, values in search.space.items()
    }
    effective = search.config_with(drawn).effective()
    return {key: value for key, value in drawn.items() if key in effective}


def recipe_params(search: Search) -> Params | None:
    """The untuned recipe, if the space holds it."""
    if all(key in search.config and search.config[key] in values for key, values in search.space.items()):
        return {key: _param(search.config[key]) for key in search.space}
    return None


def _as_sampler_sees_it(trial: FrozenTrial) -> FrozenTrial:
    # TPE ranks a pruned trial by its last report, and one without any below all others.
    last_report = sorted(trial.intermediate_values.items())[-1:] if trial.state == TrialState.PRUNED else []
    return optuna.trial.create_trial(
        state=TrialState.PRUNED if trial.state == TrialState.FAIL else trial.state,
        values=trial.values if trial.state == TrialState.COMPLETE else None,
        params=trial.params,
        distributions=trial.distributions,
        intermediate_values=dict(last_report),
    )


def _draws(search: Search, earlier: Sequence[FrozenTrial], slot: int) -> Iterator[Params]:
    if slot == 0 and (recipe := recipe_params(search)):
        yield recipe
    # From the slot, so that no two workers share a seed and a resumed search draws what an unbroken one would.
    seed, space = stream_seed(search.seed, "sampler", slot) % 2**32, distributions(search)
    with quiet_optuna():
        sampler = optuna.samplers.TPESampler(seed=seed, n_startup_trials=RANDOM_TRIALS, constant_liar=True)
        guided = optuna.create_study(sampler=sampler, directions=directions(search))
        blind = optuna.create_study(sampler=optuna.samplers.RandomSampler(seed ^ 1))
    guided.add_trials(map(_as_sampler_sees_it, earlier))
    # With two objectives, TPE cannot weigh a trial without values among the best tenth.
    is_guided = not search.against or sum(trial.state == TrialState.COMPLETE for trial in earlier) * 10 > len(earlier)
    for study, count in ((guided, _GUIDED_DRAWS * is_guided), (blind, _RANDOM_DRAWS)):
        for _ in range(count):
            yield study.ask(space).params


def draw(search: Search, earlier: Sequence[FrozenTrial], slot: int) -> Params | None:
    """Valid values that no earlier trial had, or None if the space seems to hold no more."""
    tried = {digest(trial.user_attrs["settings"]) for trial in earlier}
    for params in _draws(search, earlier, slot):
        with contextlib.suppress(InputError):
            if digest(settings_of(search, params)) not in tried:
                return params
    return None
