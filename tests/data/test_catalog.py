"""The shipped tasks and their recipes."""

import dataclasses

import pytest
from typer.testing import CliRunner

from graphgauge import models, registry
from graphgauge.api.composing import compose
from graphgauge.cli import app
from graphgauge.data.molecules import vocabularies
from graphgauge.data.probes import probe_graphs
from tasks_in_process import config_of

MOLECULES = {name: tuple(sizes) for name, sizes in vocabularies().items()}
SHAPES = {
    "peptides-func": {**MOLECULES, "outputs": 10},
    "peptides-struct": {**MOLECULES, "outputs": 11},
    "pattern": {"level": "node", "node_vocabulary": (), "node_features": 3, "edge_vocabulary": (), "outputs": 1},
    "cluster": {"level": "node", "node_vocabulary": (), "node_features": 7, "edge_vocabulary": (), "outputs": 6},
}


@pytest.mark.parametrize(
    ("task", "model", "published", "unused", "atom_width"),
    [
        # Nothing reads GatedGCN's last edge norm, or the vector of absent expander edges. OGB has gained an atom row.
        ("peptides-func", "gps", 504_362, 2 * 96, 80),
        ("peptides-struct", "gps", 504_459, 2 * 96, 80),
        ("peptides-func", "exphormer", 445_866, 3 * 64, 48),
        ("peptides-struct", "exphormer", 425_899, 3 * 88, 72),
        ("peptides-func", "gcn-plus", 507_351, 0, 0),
        ("peptides-struct", "gcn-plus", 506_127, 13 * 255, 0),  # a bond table, though it reads no edge features
        ("pattern", "gps", 337_201, 2 * 64, 0),
        ("cluster", "gps", 502_054, 2 * 48, 0),
    ],
)
def test_recipes_have_the_papers_parameter_counts(task, model, published, unused, atom_width):
    assert count(task, model) == published - unused + atom_width


@pytest.mark.parametrize(
    ("task", "model", "thousands", "unused"),
    [
        ("peptides-func", "grit", 443, 99 * 96),
        ("peptides-func", "gcn-tuned", 486, 13 * 235),
        ("peptides-struct", "gcn-tuned", 488, 13 * 235),
    ],
)
def test_recipes_have_the_papers_rounded_parameter_counts(task, model, thousands, unused):
    """Unused are GRIT's last update of the pair states, and GCN's bond table."""
    assert round((count(task, model) + unused) / 1000) == thousands


def count(task, model):
    info = dataclasses.replace(probe_graphs("graph").info, **SHAPES[task])
    return models.count_parameters(models.build(models.Blueprint(config_of(task, model).model, info)))


@pytest.mark.parametrize("task", registry.names("tasks"))
def test_every_setting_of_a_recipe_takes_effect(task):
    for model, recipe in registry.task(task).recipes.items():
        (variant,) = compose(task=task, model=model)[1].variants
        assert variant.recipe == ("paper" if recipe.paper else "default")
        assert recipe.set.keys() <= variant.config.effective().keys()


def test_the_list_of_tasks_says_size_metric_and_where_the_data_is(tmp_path):
    (tmp_path / "TUDataset").mkdir()
    (tmp_path / "TUDataset/DD.zip").touch()
    output = CliRunner().invoke(app, ["list", "tasks", "--data", str(tmp_path)]).output
    rows = {line.split()[0]: line.split()[1:5] for line in output.splitlines() if line[:1].strip()}
    assert rows["dd"] == ["1,178", "graphs", "accuracy", "here"]
    assert rows["pcqm-contact"] == ["529,434", "graphs", "mrr-raw", "download"]
    assert rows["sparse-graph"] == ["10,000", "nodes", "accuracy", "generated"]
    assert all(name in rows and registry.task(name).size for name in registry.names("tasks"))
