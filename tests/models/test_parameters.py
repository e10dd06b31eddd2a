"""Parameter counts against the published ones. Every difference is spelt out."""

import dataclasses

import numpy as np
import pytest

from graphgauge import InputError, models, registry
from graphgauge.data.graphs import Info
from graphgauge.studies.grid import resolve

SIZES = {"splits": 1, "graphs": 1, "nodes": 1, "edges": 1, "largest_graph": 1}
ZINC = Info("graph", "regression", 1, (28,), 0, (4,), 0, **SIZES)
MOLHIV = Info("graph", "binary", 1, (119, 5, 12, 12, 10, 6, 6, 2, 2), 0, (5, 6, 2), 0, **SIZES)
PEPTIDES_FUNC, PEPTIDES_STRUCT = (dataclasses.replace(MOLHIV, outputs=outputs) for outputs in (10, 11))
ZINC_FACTS = {"degree.rows": 5, "diameter": 22}

# Some published counts predate OGB's 174th atom row. The last GatedGCN layer's edge norm gets no gradient.
PEPTIDES = {"model.encodings": "lappe", "model.lappe.vectors": 10, "model.lappe.width": 16, "model.head": "linear"}
GPS_PEPTIDES = PEPTIDES | {"model.layers": 4, "model.width": 96}
GCN_PLUS = {"model.head": "wide", "model.mpnn.ffn": False, "model.rwse.steps": 32, "model.rwse.width": 28}


def blueprint(task, model, info, settings=None):
    return models.Blueprint(resolve(registry.task(task), model, settings or {}).model, info, ZINC_FACTS)


@pytest.mark.parametrize(
    ("task", "model", "info", "settings", "expected"),
    [
        ("zinc", "gps", ZINC, {}, 423_717),
        ("zinc", "gps", ZINC, {"model.attention": "performer"}, 913_317),
        ("ogbg-molhiv", "gps", MOLHIV, {}, 558_625 + 48 - 2 * 64),
        ("ogbg-molhiv", "gps", PEPTIDES_FUNC, GPS_PEPTIDES, 504_362 + 80 - 2 * 96),
        ("ogbg-molhiv", "gps", PEPTIDES_STRUCT, GPS_PEPTIDES, 504_459 + 80 - 2 * 96),
        ("ogbg-molhiv", "gatedgcn-plus", MOLHIV, {}, 1_076_633 - 2 * 256),
        # The reference keeps the norm of the missing branch, and the vector of the missing expander edges.
        ("zinc", "gps", ZINC, {"model.attention": "none"}, 423_717 - 10 * 16_640 - 10 * 2 * 64),
        (
            "ogbg-molhiv", "exphormer", PEPTIDES_FUNC,
            PEPTIDES | {"model.layers": 8, "model.expander.random_edges": "none"},
            445_866 + 48 - 2 * 64 - 64,
        ),
        (
            "ogbg-molhiv", "exphormer", PEPTIDES_STRUCT,
            PEPTIDES | {"model.width": 88, "model.expander.random_edges": "none", "model.expander.virtual_nodes": 6},
            425_899 + 72 - 2 * 88 - 88,
        ),
        # 28 atom rows for 21; the last layer's pair update gets no gradient.
        ("zinc", "grit", ZINC, {}, 473_473 + 7 * 64 - (64 * 64 + 64) - 2 * 64),
        # Tables are sized from the data: atoms, bonds, both degrees, distances; and only 20 of the 40 W_t are read.
        (
            "zinc", "graphormer", ZINC, {},
            489_481 - (64 - 28) * 80 - (64 - 4) * 8 - 2 * (64 - 5) * 80 - (40 - 24) * 8 - 20 * 8 * 8,
        ),
        (
            "ogbg-molhiv", "gcn-plus", PEPTIDES_FUNC,
            GCN_PLUS | {"model.layers": 3, "model.width": 275, "model.head_layers": 4},
            507_351,
        ),
        # The reference embeds the bonds that this model never reads.
        (
            "ogbg-molhiv", "gcn-plus", PEPTIDES_STRUCT,
            GCN_PLUS | {"model.local": "gcn", "model.layers": 5, "model.width": 255},
            506_127 - 13 * 255,
        ),
    ],
)  # fmt: skip
def test_published_counts(task, model, info, settings, expected):
    assert models.count_parameters(models.build(blueprint(task, model, info, settings))) == expected


@pytest.mark.parametrize("model", ["gps", "graphormer", "grit", "gcn", "exphormer"])
def test_a_budget_gives_the_widest_model_within_it(model):
    budgeted = blueprint("zinc", model, ZINC, {"model.budget": 300_000})
    width, step = models.fit_width(budgeted), budgeted.config.width_step
    fitted, wider = (
        models.count_parameters(models.build(models.with_width(budgeted, w))) for w in (width, width + step)
    )
    assert width % step == 0 and fitted <= 300_000 < wider


def test_a_budget_that_no_width_meets_is_refused():
    with pytest.raises(InputError, match="least width, 32"):
        models.fit_width(blueprint("zinc", "gps", ZINC, {"model.budget": 1000}))


def test_zinc_has_the_sizes_assumed_here(real_data):
    from graphgauge.data import datasets
    from graphgauge.encodings import Encoded

    config = resolve(registry.task("zinc"), "graphormer", {})
    encoded = Encoded.cached(datasets.prepare(config.data, real_data("ZINC")), config.model, 0)
    assert encoded.facts == ZINC_FACTS
    assert (encoded.graphs.info.node_vocabulary, encoded.graphs.info.edge_vocabulary) == ((28,), (4,))
    assert np.isfinite(encoded.graphs.y).all()
