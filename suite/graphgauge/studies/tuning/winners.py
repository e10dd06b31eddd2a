"""From the winners to the study that retrains them, which is also `best.yaml`."""

import dataclasses
import math
from collections.abc import Sequence

from graphgauge.registry import Study, Tuned, short_name
from graphgauge.studies.grid import MODEL_KEY, Grid, Settings, Variant, expand
from graphgauge.studies.tuning.space import changed
from graphgauge.yaml_files import yaml_text

Winners = Sequence[Settings | None]  # for each variant of the grid; None where no trial finished


def with_fresh_seeds(grid: Grid, splits: Sequence[int]) -> Grid:
    """A count of seeds stays on the split that was tuned on: another's test examples were its validation examples."""
    stride = math.lcm(*splits) if isinstance(grid.study.seeds, int) else 1
    return dataclasses.replace(grid, seeds=tuple(seed * stride for seed in grid.seeds))


def is_one_variant(grid: Grid) -> bool:
    return len(grid.variants) == len(grid.study.tasks)


def tuned_name(variant: str) -> str:
    return f"{variant} tuned"


def tuned_study(grid: Grid, winners: Winners) -> Study:
    study, pairs = grid.study, list(zip(grid.variants, winners, strict=True))
    entries = [
        Tuned(task=variant.task, model=variant.model, variant=None if is_one_variant(grid) else variant.name, set=won)
        for variant, won in pairs
        if won is not None
    ]
    # The winners may have dropped the part that a fixed setting was for, and an idle setting is an error.
    read = {MODEL_KEY, *(key for variant, won in pairs for key in changed(variant.config, won or {}).effective())}

    def still_read(settings: Settings) -> Settings:
        return {key: value for key, value in settings.items() if key in read}

    per_task = {task: still_read(settings) for task, settings in study.per_task.items()}
    changes = {"tune": None, "tuned": (*study.tuned, *entries), "set": still_read(study.set), "per_task": per_task}
    return study.model_copy(update=changes | {"seeds": grid.seeds})


def lone_study(grid: Grid, variant: Variant, settings: Settings) -> Study:
    """One variant of one task, with these settings."""
    effective = changed(variant.config, settings).effective()
    inherited = {
        key: value
        for entry in grid.study.tuned
        if entry.is_for(variant.task, variant.model, variant.name)
        for key, value in entry.set.items()
    }
    return Study(
        tasks=tuple(task for task in grid.study.tasks if short_name(task) == variant.task),
        model=variant.preset,
        seeds=grid.seeds,
        set={key: effective[key] for key, _ in sorted(variant.user_keys) if key in effective},
        tuned=(Tuned(task=variant.task, model=variant.model, set=inherited | settings),),
    )


def study_text(study: Study) -> str:
    return yaml_text(study.model_dump(mode="json", exclude_defaults=True))


def final_grid(grid: Grid, winners: Winners) -> Grid:
    """Several variants are compared with each other, all tuned. A single one is compared with its own recipe."""
    tuned = expand(tuned_study(grid, winners))
    if not is_one_variant(grid):
        return tuned
    searched = dict.fromkeys(key for won in winners for key in won or ())

    def showing_searched(variant: Variant) -> Variant:
        effective = variant.config.effective()
        return dataclasses.replace(variant, varied={key: effective.get(key) for key in searched}, levels={})

    variants = []
    for recipe, won in zip(grid.variants, tuned.variants, strict=True):
        if won.config.effective() == recipe.config.effective():
            variants.append(won)
        else:
            variants += [recipe, dataclasses.replace(won, name=tuned_name(won.name), is_base=False)]
    return dataclasses.replace(tuned, variants=tuple(map(showing_searched, variants)))
