"""Scaling studies: the curves' analysis on known laws, and the sweep with real workers and limits."""

import numpy as np
import pytest

import graphgauge
from fake_records import fake_record
from graphgauge.analysis.scaling import crossings, curves_of
from graphgauge.api.composing import compose, compose_sweep
from graphgauge.records import Outcome, Point

SIZES = (100, 1000, 10_000, 100_000)


def points(variant, law, spread=0.01):
    record = fake_record()
    for size in SIZES:
        label = {"variant": variant, "point": Point(mode="training", axis="data.nodes", size=size)}
        details = {"step_s": law(size), "step_s_low": law(size) * (1 - spread), "step_s_high": law(size) * (1 + spread)}
        outcome = Outcome(status="ok", peak_memory_mb=size / 10, details=details)
        yield record.model_copy(update={"label": record.label.model_copy(update=label), "outcome": outcome})


def test_exponents_come_from_the_large_end():
    (curve,) = curves_of(list(points("dense", lambda n: max(n, 1000) ** 2 / 1e9)))
    assert (curve.exponent("step_s"), curve.exponent("peak_memory_mb")) == pytest.approx((2, 1))


def test_curves_cross_where_their_laws_meet_and_noise_crosses_nothing():
    dense, sparse = points("dense", lambda n: n**2 / 1e9), points("sparse", lambda n: 5000 * n / 1e9)
    (crossing,) = crossings(curves_of([*dense, *sparse]))
    assert (crossing.faster, crossing.slower) == ("sparse", "dense")
    assert (crossing.size, crossing.step_s) == pytest.approx((5000, 0.025))
    wobbly = points("wobbly", lambda n: n * (1 + 0.05 * (-1) ** np.log10(n)), spread=0.1)
    assert not list(crossings(curves_of([*points("steady", float), *wobbly])))


@pytest.mark.parametrize(
    ("sweep", "changes", "message"),
    [
        ({"memory_limit": "8"}, {}, "such as 8G"),
        ({"sizes": [0]}, {}, "sizes"),
        ({"axis": "data.node"}, {}, "Did you mean 'data.nodes'"),
        ({}, {"set": {"data.nodes": 50}}, "cannot also be set"),
        ({"axis": "model.expander.degree"}, {"vary": {"model.attention": ["dense", "expander"]}}, "would be flat"),
    ],
)
def test_mistakes_are_refused(sweep, changes, message):
    with pytest.raises(graphgauge.InputError, match=message):
        compose_sweep(None, sweep, **changes)


def test_a_setting_for_one_task_cannot_hold_the_axis_still(tmp_path):
    (tmp_path / "s.yaml").write_text("sweep: {sizes: [10, 20]}\nper_task: {scaling-graph: {data.nodes: 50}}")
    with pytest.raises(graphgauge.InputError, match="cannot also be set"):
        compose_sweep(tmp_path / "s.yaml", {})


def test_each_kind_of_study_points_to_its_own_command():
    with pytest.raises(graphgauge.InputError, match="graphgauge scale scale-attention"):
        compose("scale-attention")
    with pytest.raises(graphgauge.InputError, match="graphgauge run quick"):
        compose_sweep("quick", {})


def test_the_default_point_is_4_layers_of_64_without_encodings_at_degree_10():
    for variant in compose_sweep("scale-architectures", {})[1].grids[256].variants:
        model = variant.config.model
        assert (model.layers, model.width, model.encodings, variant.config.data.degree) == (4, 64, (), 10)


PLANTED = """
import time, numpy, torch

class Attention(torch.nn.Linear):
    def __init__(self, config):
        super().__init__(config.width, config.width)
        self.vice = config.options["vice"]

    def forward(self, h, context):
        if self.vice == "hungry" and len(h) > 50:
            hoard = [numpy.ones(2**27, "uint8") for _ in range(40) if not time.sleep(0.01)]
        if self.vice == "slow":
            time.sleep(0.3 if len(h) <= 50 else 600)
        return super().forward(h)
"""


def test_points_that_do_not_fit_become_rows_and_end_their_curve(tmp_path):
    (tmp_path / "planted.py").write_text(PLANTED)
    study = {
        "set": {"model.attention": f"{tmp_path}/planted.py:Attention", "model.layers": 1},
        "vary": {"model.options.vice": ["hungry", "slow"]},
        "sizes": [50, 60, 70],
        "modes": ["training"],
        "memory_limit": "1.5G",
        "time_limit": 8,
        "threads": 1,
        "out": tmp_path,
        "name": "s",
    }
    table = graphgauge.scale(**study)
    assert list(table["status"]) == ["ok", "ok", "oom", "timeout", "skipped", "skipped"]
    assert list(table["nodes"]) == [50, 50, 60, 60, 70, 70] and table["step_s"][2:].isna().all()
    slow = table.iloc[1]
    assert slow["steps"] >= 3 and 0.3 <= slow["step_s_low"] <= slow["step_s"] <= slow["step_s_high"]
    assert slow["nodes_per_s"] == pytest.approx(50 / slow["step_s"])
    page = (tmp_path / "reports/s/index.html").read_text()
    assert "oom at 60" in page and "timeout at 60" in page and (tmp_path / "reports/s/training-time.png").exists()

    measured = [tmp_path / f"results/s/records/{run_id}.json" for run_id in table["run_id"][:4]]
    before = [path.read_text() for path in measured]
    assert list(graphgauge.scale(**study | {"memory_limit": "1.6G"})["status"]) == list(table["status"])
    # Only the point that a higher limit could save was tried again.
    assert [path.read_text() == text for path, text in zip(measured, before, strict=True)] == [True, True, False, True]
