"""Which space each variant is searched in, the mistakes that are refused, and the study of the winners."""

import pytest

from graphgauge import InputError, registry
from graphgauge.api.composing import compose, compose_tuning
from graphgauge.spaces import Range
from graphgauge.studies.tuning import winners
from graphgauge.studies.tuning.space import changed, search_spaces


def grid_of(study=None, tune=None, **changes):
    return compose_tuning(study, tune or {}, **({} if study else {"task": "ogbg-molesol"}) | changes)[1]


def spaces_of(*study, **changes):
    grid = grid_of(*study, **changes)
    return dict(zip((variant.name for variant in grid.variants), search_spaces(grid), strict=True))


@pytest.mark.parametrize("task", ["zinc", "cora"])
def test_each_shipped_space_holds_its_recipe_and_only_keys_that_it_reads(task):
    grid = grid_of(task=task, model=registry.names("models"))
    for variant, space in zip(grid.variants, search_spaces(grid), strict=True):
        recipe = variant.config.effective()
        assert {"train.lr", "model.layers"} <= space.keys() <= recipe.keys()
        assert all(recipe[key] in dimension for key, dimension in space.items()), variant.name


def test_a_shipped_space_leaves_out_what_is_set_compared_or_impossible(tmp_path):
    variants = "variants: {shallow: {model.layers: 2}, local: {model.attention: none}}"
    (tmp_path / "s.yaml").write_text(f"tasks: zinc\nset: {{train.lr: 1e-3, model.heads: 32}}\n{variants}")
    spaces = spaces_of(tmp_path / "s.yaml")
    assert not any(key in space for space in spaces.values() for key in ("train.lr", "model.layers"))
    assert [name for name, space in spaces.items() if "model.attention_dropout" in space] == ["gps", "shallow"]
    assert (spaces["gps"]["model.width"], spaces["local"]["model.width"]) == ([64, 96, 128], [48, 64, 96, 128])


def test_a_variant_s_own_key_is_not_tuned_in_the_user_s_space_either(tmp_path):
    (tmp_path / "s.yaml").write_text("tasks: zinc\nvariants: {shallow: {model.layers: 2}}")
    spaces = spaces_of(tmp_path / "s.yaml", tune={"space": {"model.layers": [4, 6], "train.lr": [0.1, 0.2]}})
    assert (list(spaces["gps"]), list(spaces["shallow"])) == (["model.layers", "train.lr"], ["train.lr"])


def test_values_take_the_type_of_their_key(tmp_path):
    (tmp_path / "space.yaml").write_text(
        "Train: {weight_decay: {Low: 0, High: 1}, clip_norm: [none, 1]}\n"
        "model.layers: {low: 2.0, high: 6, step: 2}\n"
        "model.encodings: [none, rwse+lappe]\n"
        "model.lappe.vectors: [4, 8]\n"  # read by some trials only
    )
    (space,) = spaces_of(tune={"space": tmp_path / "space.yaml"}).values()
    assert repr(space) == repr(
        {
            "train.weight_decay": Range(low=0.0, high=1.0),
            "train.clip_norm": [None, 1.0],
            "model.layers": Range(low=2, high=6, step=2),
            "model.encodings": [[], ["lappe", "rwse"]],
            "model.lappe.vectors": [4, 8],
        }
    )


@pytest.mark.parametrize(
    ("tune", "message"),
    [
        ({"space": {"lr": [1, 2]}}, "Did you mean 'train.lr'"),
        ({"space": {"train.lr": 0.1}}, "a list of values or a range"),
        ({"space": {"train.lr": {"min": 1, "max": 2}}}, "a list of values or a range"),
        ({"space": {"train.lr": {"low": 2, "high": 1}}}, "train.lr: low .* less than high"),
        ({"space": {"train.lr": {"low": 1}}}, "train.lr: high"),
        ({"space": {"train.weight_decay": {"low": 0, "high": 1, "log": True}}}, "above 0"),
        ({"space": {"model.layers": {"low": 1, "high": 4, "step": 2}}}, "must lead from"),
        ({"space": {"model.layers": {"low": 1, "high": 4, "step": 0.5}}}, "whole numbers"),
        ({"space": {"model.dropout": {"low": 0, "high": 1}}}, "no trial can use. model.dropout: .* less than 1"),
        ({"space": {"model.width": [64, 70]}}, r"model.width \(70\) must be a multiple"),
        ({"space": {"model.local": ["gine", "gnie"]}}, "Did you mean 'gine'"),
        ({"space": {"model.stem": {"low": 0, "high": 1}}}, "not a number"),
        ({"space": {"train.lr": [0.001, "1e-3"]}}, "repeat"),
        ({"space": {"model.performer.features": [8, 16]}}, "model.performer.features in the search space affects no"),
        ({"space": {"model.heads": [2, 4]}}, "it is also set"),
        ({"space": {"data.limit": [50, 60]}}, "same data"),
        ({"space": {"train.metric": ["mae", "rmse"]}}, "same metric"),
        ({"space": {"train.epochs": [5, 9]}}, "budget"),
        ({"space": {}}, "empty"),
        ({"space": "missing.yaml"}, "Cannot read missing.yaml"),
        ({"trials": 0}, "trials"),
        ({"time": 90}, "with a unit"),
        ({"against": "speed"}, "Valid: memory, throughput"),
        ({"against": "memory", "prune_after": 3}, "is not pruned"),
        ({"prune": False, "prune_after": 3}, "no effect"),
        ({"prune_after": 100}, "no trial could be pruned"),
    ],
    ids=str,
)
def test_mistakes_are_refused_by_name(tune, message):
    with pytest.raises(InputError, match=message):
        grid_of(tune=tune, set={"model.heads": 4})


@pytest.mark.parametrize(
    ("tune", "budget"),
    [({}, (30, None)), ({"time": "1h 30m"}, (None, 5400)), ({"time": "0.5d", "trials": 7}, (7, 43200))],
)
def test_the_budget(tune, budget):
    found = grid_of(tune=tune).study.tune
    assert (found.trial_budget, found.seconds) == budget


def reread(grid, tmp_path, **changes):
    (tmp_path / "best.yaml").write_text(winners.study_text(grid.study))
    return compose(tmp_path / "best.yaml", **changes)[1].variants


def test_a_single_winner_is_compared_with_its_recipe_and_best_yaml_holds_it(tmp_path):
    grid, won = grid_of(set={"train.epochs": 20, "model.heads": 2}), {"train.lr": 0.1 + 0.2, "model.attention": "none"}
    final = winners.final_grid(grid, [won])
    assert [(v.name, v.is_base, v.recipe) for v in final.variants] == [
        ("gps", True, "default"),
        ("gps tuned", False, "tuned"),
    ]
    (best,) = reread(final, tmp_path)  # although the winner no longer reads model.heads
    trained = changed(grid.variants[0].config, won).effective()
    assert best.recipe == "tuned" and best.config.effective() == final.variants[1].config.effective() == trained
    ablated = reread(final, tmp_path, vary={"model.local": ["gcn", "gine"]}, set={"train.lr": 0.5})
    assert [(v.is_base, v.config.model.attention, v.config.train.lr) for v in ablated] == [
        (False, "none", 0.5),
        (True, "none", 0.5),
    ]
    with pytest.raises(InputError, match="tuned settings are for gps on ogbg-molesol"):
        reread(final, tmp_path, model="gcn")


def test_several_variants_are_compared_with_each_other_each_with_its_own_winner(tmp_path):
    grid = grid_of(task=["zinc", "csl"], vary={"model.local": ["gcn", "gine"]})
    final = winners.final_grid(grid, [{"train.lr": 0.1}, {"train.lr": 0.2}, None, {"train.lr": 0.4}])
    for variants in (final.variants, reread(final, tmp_path)):
        assert [v.config.train.lr for v in variants] == [0.1, 0.2, 0.001, 0.4]
        assert [v.recipe for v in variants] == ["tuned", "tuned", "default", "tuned"]
        assert [(v.name, v.is_base, v.levels) for v in variants] == [
            (v.name, v.is_base, v.levels) for v in grid.variants
        ]


def test_a_count_of_seeds_stays_on_the_split_that_was_tuned_on():
    assert winners.with_fresh_seeds(grid_of(seeds=3), [1, 10, 5]).seeds == (0, 10, 20)
    assert winners.with_fresh_seeds(grid_of(seeds=[0, 1]), [10]).seeds == (0, 1)
