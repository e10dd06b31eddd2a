"""From a study to its grid, and the mistakes that are refused on the way."""

import pydantic
import pytest

from graphgauge import InputError, registry
from graphgauge.api.composing import compose, compose_sweep
from graphgauge.config import Config


def variants(*study, **changes):
    return {variant.name: variant for variant in compose(*study, **changes)[1].variants}


def only(**changes):
    (variant,) = variants(**changes).values()
    return variant


def study_file(tmp_path, text):
    (tmp_path / "mine.yaml").write_text(text)
    return tmp_path / "mine.yaml"


def test_zinc_gps_is_the_paper_s_recipe():
    variant = only(task="zinc", model="gps")
    expected = {
        "model.layers": 10, "model.width": 64, "model.heads": 4, "model.dropout": 0, "model.attention_dropout": 0.5,
        "model.rwse.steps": 20, "model.rwse.width": 28, "model.pool": "sum", "model.head": "halving",
        "train.lr": 1e-3, "train.epochs": 2000, "train.warmup_epochs": 50, "train.batch_size": 32,
        "train.weight_decay": 1e-5, "train.loss": "l1", "train.clip_norm": 1, "train.schedule": "cosine",
    }  # fmt: skip
    assert variant.recipe == "paper" and expected.items() <= variant.config.effective().items()
    with pytest.raises(pydantic.ValidationError, match="frozen"):
        variant.config.model.layers = 3


@pytest.mark.parametrize(
    ("task", "settings", "recipe"),
    [
        ("zinc", {"train.epochs": 20}, "paper-modified"),
        ("zinc", {"backend": "reference"}, "paper"),
        ("zinc", {"gpu.kernels": True, "gpu.replay": True, "model.recompute": True}, "paper"),
        ("zinc", {"gpu.precision": "bf16"}, "paper-modified"),
        ("nci-computed", {}, "default"),
    ],
)
def test_a_row_says_which_recipe_it_got(task, settings, recipe):
    assert only(task=task, set=settings).recipe == recipe


@pytest.mark.parametrize(
    ("settings", "warm_up"),
    [({"epochs": 20}, 2), ({"epochs": 5}, 0), ({"epochs": 900}, 50), ({"epochs": 20, "warmup_epochs": 7}, 7)],
)
def test_a_shortened_run_keeps_its_schedule_whole(settings, warm_up):
    assert only(task="zinc", set={"train": settings}).config.train.warmup_epochs == warm_up


def test_varying_two_keys_gives_every_combination_with_the_unchanged_one_as_base():
    found = variants(task="zinc", vary={"model.local": ["gcn", "gine"], "model.encodings": [[], "rwse"]})
    assert {name: variant.is_base for name, variant in found.items()} == {
        "local=gcn, encodings=none": False,
        "local=gcn, encodings=rwse": False,
        "local=gine, encodings=none": False,
        "local=gine, encodings=rwse": True,
    }


def test_several_models_are_compared_with_the_first():
    assert [variant.is_base for variant in variants(task="zinc", model=["gcn", "gps"]).values()] == [True, False]


def test_one_model_replaces_those_that_a_study_compares_or_is_refused():
    assert list(variants("ci", model="gin")) == ["gin"]
    with pytest.raises(InputError, match="names its own model"):
        variants("under-reach", model="gat")


def test_the_unchanged_model_joins_named_variants_as_their_base(tmp_path):
    found = variants(study_file(tmp_path, "tasks: zinc\nvariants:\n  no-mpnn: {model.local: none}\n"))
    assert [(name, variant.is_base, variant.varied) for name, variant in found.items()] == [
        ("gps", True, {"model.local": "gine"}),
        ("no-mpnn", False, {"model.local": "none"}),
    ]


def test_inherited_keys_that_do_not_apply_are_dropped():
    effective = only(task="zinc", set={"model.attention": "none", "model.encodings": "none"}).config.effective()
    assert not {"model.heads", "model.attention_dropout", "model.rwse.steps"} & effective.keys()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task": "zink"}, "Did you mean 'zinc'"),
        ({"model": "graphormor"}, "Did you mean 'graphormer'"),
        ({"set": {"epochs": 3}}, "Did you mean 'train.epochs'"),
        ({"set": {"model.atention": "none"}}, "Did you mean 'model.attention'"),
        ({"set": {"model.attention": "performr"}}, "Did you mean 'performer'"),
        ({"set": {"model.encodings": ["rwse", "lap"]}}, "Did you mean 'lappe'"),
        ({"set": {"model.pool": "summ"}}, "Did you mean 'sum'"),
        ({"set": {"train.epochs": 0}}, "train.epochs: .* greater than or equal to 1"),
        ({"set": {"train.lr": "fast"}}, "train.lr: .*number.*'fast'"),
        ({"set": {"train.lr": float("nan")}}, "train.lr: .*finite"),
        ({"set": {"model.layers": True}}, "model.layers"),
        ({"set": {"train.metric": "accuracy"}}, "does not suit a regression task"),
        ({"set": {"train.epochs": 5, "train.warmup_epochs": 5}}, "must be less than"),
        ({"set": {"model.performer.features": 32}}, "model.performer.features affects no variant"),
        ({"set": {"model.budget": 10**6, "model.width": 96}}, "model.width affects no variant"),
        ({"set": {"model.local": "gcn"}, "vary": {"model.local": ["gine", "pna"]}}, "every variant overrides it"),
        ({"set": {"model.attention": "none"}, "vary": {"model.heads": [2, 4]}}, "same effective config"),
        ({"vary": {"model.encodings": ["rwse+lappe", "lappe+rwse"]}}, "same effective config"),
        ({"vary": {"model.layers": [2, 2]}}, "repeat"),
        ({"seeds": [1, 1]}, "named twice"),
        ({"seeds": 0}, "^seeds: give a count"),
        ({"seeds": True}, "^seeds: "),
        ({"margin": "1%"}, "^margin: give a margin greater than 0 .* not .1%.$"),
        ({"task": None}, "No task is named"),
    ],
    ids=str,
)
def test_mistakes_are_refused_by_name(changes, message):
    with pytest.raises(InputError, match=message):
        compose(**({"task": "zinc"} | changes))


def test_a_task_a_preset_and_a_study_are_each_one_short_file(tmp_path):
    (tmp_path / "small-zinc.yaml").write_text("extends: zinc\nset: {data.limit: 50}\n")
    (tmp_path / "deep-gcn.yaml").write_text("set:\n  model: {architecture: mpnn, local: gcn, layers: 9}\n")
    text = f"tasks: {tmp_path}/small-zinc.yaml\nmodel: {tmp_path}/deep-gcn.yaml\nset: {{train.lr: 1e-4}}\n"
    variant = variants(study_file(tmp_path, text))["deep-gcn"]
    assert (variant.task, variant.config.data.limit, variant.config.model.layers) == ("small-zinc", 50, 9)
    assert variant.config.train.lr == 1e-4


def test_a_class_that_workers_cannot_import_is_refused_with_the_fix():
    notebook = {"__name__": "__main__"}
    exec("class Mine: pass", notebook)
    with pytest.raises(InputError, match=r"%%writefile my_parts.py.*my_parts.py:Mine"):
        compose(task="zinc", model=notebook["Mine"])


@pytest.mark.parametrize("study", registry.names("studies"))
def test_shipped_studies_expand_and_their_effective_configs_rebuild(study):
    is_sweep = registry.study(study).sweep is not None
    grid = next(iter(compose_sweep(study, {})[1].grids.values())) if is_sweep else compose(study)[1]
    assert sum(variant.is_base for variant in grid.variants) == len({variant.task for variant in grid.variants})
    for variant in grid.variants:
        assert Config.from_settings(variant.config.effective()).effective() == variant.config.effective()


def test_variants_know_their_levels_and_their_task_s_margin(tmp_path):
    text = "tasks: [zinc, csl]\nmargin: {zinc: 0.01, csl: 0.2}\nvariants: {a: {}, b: {model.local: pna}}\n"
    file = study_file(tmp_path, text)
    variant = variants(file, task="zinc", vary={"model.layers": [2, 3]})["b, layers=3"]
    assert (variant.levels, variant.margin) == ({"variant": "b", "model.layers": "3"}, 0.01)
    assert [variant.margin for variant in compose(file)[1].variants] == [0.01, 0.01, 0.2, 0.2]
    assert variants(file, margin="0.5")["a"].margin == 0.5
    with pytest.raises(InputError, match="task in margin 'zink'"):
        compose(file, margin={"zink": 1})


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"seeds": 10**12}, "1,000,000,000,000 runs .* limit is 200,000"),
        (
            {"vary": {key: range(1, 1001) for key in ("model.layers", "train.epochs", "train.batch_size")}},
            "1,000,000,000 variants .1,000 values of model.layers x .* limit is 10,000",
        ),
    ],
)
def test_a_huge_grid_is_refused_before_it_is_expanded(changes, message):
    with pytest.raises(InputError, match=message):
        compose(task="zinc", **changes)
