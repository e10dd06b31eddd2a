import pytest

from fake_records import fake_record
from graphgauge.analysis.grouping import group_by_task
from graphgauge.report.diagnostics import draw_diagnostics, series


def task_of(source, key, places, details=lambda place, seed: {}):
    records = [
        fake_record(
            f"{line}, {key.partition('.')[2]}={place}",
            seed,
            0.5 + seed / 10,
            metric="accuracy",
            model=line,
            varied={key: place},
            config={"data.source": source},
            details=details(place, seed),
        )
        for line in ("gin", "gps")
        for place in places
        for seed in range(2)
    ]
    return group_by_task(records)[0]


def fit(depth, seed):
    return {"last_train_score": 1 / depth, "steps": 3000, "converged": int(depth == 2 or seed == 0)}


def test_a_line_joins_the_variants_that_differ_in_one_key_and_one_unconverged_seed_marks_its_point():
    task = task_of("neighbors-match", "data.depth", (4, 2), fit)
    lines = series(task, "data.depth", lambda record: record.outcome.details["last_train_score"])
    assert list(lines) == ["gin", "gps"]
    points = [(point.x, point.values.tolist(), point.is_converged) for point in lines["gin"]]
    assert points == [(2, [0.5, 0.5], True), (4, [0.25, 0.25], False)]


@pytest.mark.parametrize(
    ("task", "kinds"),
    [
        (task_of("neighbors-match", "data.depth", (2, 3), fit), ["over-squashing"]),
        (task_of("distant-label", "model.layers", (1,)), ["under-reach"]),
        (task_of("csl", "model.encodings", ("none", "rwse")), ["expressiveness"]),
        (
            task_of("planetoid", "model.layers", (1, 32), lambda layers, _: {"dirichlet_energy": float(layers == 1)}),
            ["dirichlet-energy", "over-smoothing"],
        ),
        (task_of("zinc", "model.layers", (1, 2)), []),
    ],
)
def test_the_records_decide_which_diagnostic_is_drawn(task, kinds):
    assert [plot.kind for plot in draw_diagnostics(task) if plot.png.startswith(b"\x89PNG")] == kinds
