"""From a study to its grid: one checked config for each task and variant."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from graphgauge import plugins, registry
from graphgauge.config import Config, TrainConfig, check_keys
from graphgauge.config.base import is_import_path, setting_text
from graphgauge.config.data import DataConfig
from graphgauge.config.train import LOSSES, METRICS
from graphgauge.errors import InputError, unknown
from graphgauge.identity import digest
from graphgauge.records import Recipe
from graphgauge.registry import Study, Task, short_name

Settings = dict[str, Any]
GivenKey = tuple[str, bool]  # a key, and whether a variant sets it (True) or the whole study does
MODEL_KEY = "model"  # as a setting, it picks the preset
DEFAULT_MODEL = "gps"
MAX_VARIANTS = 10_000  # over all tasks
MAX_RUNS = 200_000
# These choose how a run is computed or watched. The model and its training stay the same.
OUTSIDE_THE_RECIPE = frozenset(
    ("backend", "gpu.kernels", "gpu.replay", "gpu.deterministic", "model.recompute", "train.diagnostic")
)


@dataclass(frozen=True)
class Variant:
    task: str
    model: str
    preset: str  # the name, file or import path that `model` is short for
    name: str
    is_base: bool
    config: Config
    recipe: Recipe
    user_keys: frozenset[GivenKey]  # those that the user set, as opposed to inherited ones
    varied: Settings  # its value of each key that the study varies
    levels: dict[str, str]  # its place in the design: each factor's level
    margin: float | None

    def refusal(self, problem: object) -> InputError:
        return InputError(f"{self.task}, variant '{self.name}': {problem}")


@dataclass(frozen=True)
class Grid:
    description: str
    variants: tuple[Variant, ...]
    seeds: tuple[int, ...]
    given_keys: tuple[GivenKey, ...]  # every key that the user set, anywhere in the study
    study: Study


class _Difference(NamedTuple):
    settings: Settings
    levels: dict[str, str]


def _data(settings: Settings) -> DataConfig:
    return DataConfig.parse({key[5:]: value for key, value in settings.items() if key.startswith("data.")}, "data.")


def resolve(task: Task, model: str, settings: Settings) -> Config:
    """Later layers win: level defaults, the model's preset, the task, its recipe for the model, the user."""
    defaults, preset = registry.level_defaults(), registry.preset(model)
    recipe = task.recipes.get(short_name(model), registry.Recipe())
    specific = task.set | recipe.set | settings
    check_keys(specific)
    data = _data(specific)
    if data.path is not None:
        from graphgauge.data.own.survey import survey

        specific |= survey(data)
        data = _data(specific)
    layers = [defaults.set, defaults.node, preset.set, preset.node] if data.is_one_graph else [defaults.set, preset.set]
    merged: Settings = {"train.loss": LOSSES[data.kind][0], "train.metric": METRICS[data.kind][0]}
    for layer in (*layers, specific):
        merged |= layer
    if "train.warmup_epochs" not in settings:
        # A shortened run keeps a whole schedule.
        epochs = TrainConfig.parse({"epochs": merged.get("train.epochs", TrainConfig().epochs)}, "train.").epochs
        merged["train.warmup_epochs"] = min(merged.get("train.warmup_epochs", 0), epochs // 10)
    return Config.from_settings(merged)


def _recipe(task: Task, model: str, config: Config) -> Recipe:
    if not task.recipes.get(short_name(model), registry.Recipe()).paper:
        return "default"
    ours, published = config.effective(), resolve(task, model, {}).effective()
    is_same = ours.keys() == published.keys() and all(ours[k] == published[k] for k in ours.keys() - OUTSIDE_THE_RECIPE)
    return "paper" if is_same else "paper-modified"


def _check_size(study: Study) -> None:
    """By arithmetic alone, before anything is expanded."""
    for key, values in study.vary.items():
        if not isinstance(values, list | tuple) or not values:
            raise InputError(f"To vary {key}, give a list of values, not {values!r}.")
    factors = {"tasks": len(study.tasks), "named variants": len(study.variants) or 1}
    factors |= {f"values of {key}": len(values) for key, values in study.vary.items()}
    seeds = {"seeds": study.seeds if isinstance(study.seeds, int) else len(study.seeds)}
    for counts, what, limit in ((factors, "variants", MAX_VARIANTS), (factors | seeds, "runs", MAX_RUNS)):
        if (size := math.prod(counts.values())) > limit:
            product = " x ".join(f"{count:,} {name}" for name, count in counts.items() if count > 1)
            raise InputError(
                f"This study has {size:,} {what} ({product}), and the limit is {limit:,}. "
                "Split it, or search the settings with `graphgauge tune`."
            )


def require_distinct(key: str, values: Sequence[Any]) -> None:
    if len(set(map(setting_text, values))) < len(values):
        raise InputError(f"The values of {key} repeat: {', '.join(map(setting_text, values))}.")


def _combinations(vary: Settings) -> dict[str, _Difference]:
    choices = []
    for key, values in vary.items():
        require_distinct(key, values)
        prefix = "" if key == MODEL_KEY else f"{key.partition('.')[2] or key}="
        levels = [setting_text(value) if prefix else short_name(value) for value in values]
        choices.append([(prefix + level, key, value, level) for value, level in zip(values, levels, strict=True)])
    return {
        ", ".join(name for name, *_ in picked): _Difference(
            {key: value for _, key, value, _ in picked}, {key: level for _, key, _, level in picked}
        )
        for picked in itertools.product(*choices)
    }


def _differences(study: Study) -> dict[str, _Difference]:
    """Each variant's name and own settings: the named variants, crossed with the varied values."""
    crossed = _combinations(study.vary)
    if clash := {key for settings in study.variants.values() for key in settings} & study.vary.keys():
        raise InputError(f"{', '.join(sorted(clash))} is both varied and set by a named variant.")
    return {
        ", ".join(filter(None, (name, combination))) or short_name(study.model or DEFAULT_MODEL): _Difference(
            own | values, ({"variant": name} if study.variants else {}) | levels
        )
        for name, own in (study.variants or {"": {}}).items()
        for combination, (values, levels) in crossed.items()
    }


def _task_variants(study: Study, reference: str, task: Task, design: dict[str, _Difference]) -> list[Variant]:
    differences = {name: difference.settings for name, difference in design.items()}
    task_name, base_model = short_name(reference), study.model or DEFAULT_MODEL
    shared = study.set | study.per_task.get(task_name, {})

    def configure(name: str, own: Settings, tuned: Settings | None = None) -> tuple[str, set[GivenKey], Config]:
        settings = shared | own
        model = str(settings.pop(MODEL_KEY, base_model))
        user_keys = {(key, key in own) for key in settings}
        try:
            return model, user_keys, resolve(task, model, (tuned or {}) | settings)
        except InputError as error:
            is_alone = len(differences) == len(study.tasks) == 1
            raise InputError(str(error) if is_alone else f"{task_name}, variant '{name}': {error}") from None

    configured = {name: configure(name, own) for name, own in differences.items()}
    base, names_models = study.base, any(MODEL_KEY in own for own in differences.values())
    if base is None and names_models and study.model is None:  # a comparison of models, not an ablation of one
        base = next(iter(configured))
    if base is None:
        try:
            unchanged = configure(base_model, {})
        except InputError:  # only its variants are complete
            unchanged = None
        same = [
            name for name, entry in configured.items() if unchanged and entry[2].effective() == unchanged[2].effective()
        ]
        if unchanged and not same and study.variants and not study.vary and not names_models:
            # The variants are differences from a model that is not among them, so it joins them.
            same = [short_name(base_model) if short_name(base_model) not in configured else "base"]
            configured = {same[0]: unchanged, **configured}
        base = same[0] if same else next(iter(configured))

    varied_keys = dict.fromkeys(key for own in differences.values() for key in own if key != MODEL_KEY)
    variants = []
    for name, (model, user_keys, config) in configured.items():
        # Only now, since the base is the variant that changes nothing before tuning.
        if entries := [entry for entry in study.tuned if entry.is_for(task_name, short_name(model), name)]:
            tuned = {key: value for entry in entries for key, value in entry.set.items()}
            config = configure(name, differences.get(name, {}), tuned)[2]
        effective = config.effective()
        variant = Variant(
            task=task_name,
            model=short_name(model),
            preset=model,
            name=name,
            is_base=name == base,
            config=config,
            recipe="tuned" if entries else _recipe(task, model, config),
            user_keys=frozenset(user_keys),
            varied={key: effective.get(key) for key in varied_keys},
            levels=design[name].levels if name in design else {"variant": name},
            margin=study.margin.get(task_name) if isinstance(study.margin, dict) else study.margin,
        )
        variants.append(variant)
    return variants


def is_unread_option(config: Config, key: str) -> bool:
    """A misspelt option would leave a user's part at its default, and make two variants the same."""
    if not key.startswith("model.options.") or is_import_path(config.model.architecture):  # it takes them as arguments
        return False
    return not any(plugins.may_read_option(path, key.split(".")[2]) for path in config.model.plugins())


def check_effects(grid: Grid, unread: Mapping[int, set[str]] | None = None) -> None:
    """An ablation that changes nothing is an error. `unread` has keys that a variant ignores, by its position."""
    seen: dict[str, str] = {}
    effective_keys: set[GivenKey] = set()
    for position, variant in enumerate(grid.variants):
        ignored = (unread or {}).get(position, set())
        effective = {key: value for key, value in variant.config.effective().items() if key not in ignored}
        twin = seen.setdefault(digest(variant.task, effective), variant.name)
        if twin != variant.name:
            raise InputError(
                f"On {variant.task}, the variants '{twin}' and '{variant.name}' come to the same effective "
                "config: what differs between them does not apply to this model or task."
            )
        effective_keys |= {given for given in variant.user_keys if given[0] in effective}
    for key, is_own in grid.given_keys:
        if (key, is_own) not in effective_keys:
            raise InputError(
                f"{key} affects no variant: no part of these models or tasks reads it, or every variant overrides it."
            )


def _given_keys(study: Study) -> tuple[GivenKey, ...]:
    layers = {False: [study.set, *study.per_task.values()], True: [study.vary, *study.variants.values()]}
    given = ((key, is_own) for is_own, group in layers.items() for layer in group for key in layer)
    return tuple(dict.fromkeys(entry for entry in given if entry[0] != MODEL_KEY))


def expand(study: Study) -> Grid:
    if not study.tasks:
        raise InputError("No task is named. Give a study, or --task; `graphgauge list` shows both.")
    check_keys(key for key, _ in _given_keys(study))
    _check_size(study)
    names = [short_name(reference) for reference in study.tasks]
    seeds = tuple(range(study.seeds)) if isinstance(study.seeds, int) else study.seeds
    for what, values in (("task", names), ("seed", seeds)):
        if len(set(values)) < len(values):
            raise InputError(f"A {what} is named twice: {', '.join(map(str, values))}.")
    for key, by_task in (("per_task", study.per_task), ("margin", study.margin)):
        for name in by_task.keys() - set(names) if isinstance(by_task, dict) else ():
            raise unknown(f"task in {key}", name, names)
    differences = _differences(study)
    if study.base is not None and study.base not in differences:
        raise unknown("base variant", study.base, differences)
    variants = [
        variant
        for reference in study.tasks
        for variant in _task_variants(study, reference, registry.task(reference), differences)
    ]
    for entry in study.tuned:
        if not any(entry.is_for(variant.task, variant.model, variant.name) for variant in variants):
            owner = f"the variant '{entry.variant}' ({entry.model})" if entry.variant else entry.model
            raise InputError(f"The tuned settings are for {owner} on {entry.task}, which is not in this study.")
    grid = Grid(study.description, tuple(variants), seeds, _given_keys(study), study)
    check_effects(grid)
    return grid
