"""Published figures, to stand beside measured ones. They are never a result of this suite."""

import csv
import functools
from collections.abc import Iterator, Mapping
from typing import Any

import pandas as pd

from graphgauge import registry
from graphgauge.analysis.grouping import VariantRuns, differing_keys
from graphgauge.config.base import setting_text
from graphgauge.report.boards import Board, Row
from graphgauge.report.formats import amount, counted, listed, slug
from graphgauge.report.markup import Cell, Table
from graphgauge.studies.grid import OUTSIDE_THE_RECIPE, resolve

NEIGHBORS_MATCH_SOURCE = "Alon and Yahav 2021"
# Training accuracy by tree depth, from the README of github.com/tech-srl/bottleneck (up to 50,000 epochs).
NEIGHBORS_MATCH = {
    "gcn": {2: 1.0, 3: 1.0, 4: 0.70, 5: 0.19, 6: 0.14, 7: 0.09, 8: 0.08},
    "gin": {2: 1.0, 3: 1.0, 4: 0.77, 5: 0.29, 6: 0.20},
    "gat": {2: 1.0, 3: 1.0, 4: 1.0, 5: 0.41, 6: 0.21, 7: 0.15, 8: 0.11},
}

# By where the figure was read
CERTAINTY = {
    "authors": ("high", "the authors' repository"),
    "maintainers": ("high", "the benchmark's repository"),
    "paper": ("medium", "a text copy of a paper"),
    "notes": ("low", "someone's reading notes"),
    "extraction": ("low", "a machine extraction of a paper's tables"),
    "user": ("low", "a user's report"),
}
_PARTS = ("model.architecture", "model.local", "model.attention", "model.encodings")

Figure = dict[str, str]  # a row of the catalogue's published.csv


@functools.cache
def figures() -> list[Figure]:
    with (registry.CATALOG / "published.csv").open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream))


@functools.cache
def _shipped_config(task: str, model: str) -> dict[str, Any]:
    return resolve(registry.task(task), model, {}).effective()


def score_text(figure: Figure) -> str:
    return " ± ".join(filter(None, [figure["mean"], figure["std"]]))


def _settings(figure: Figure) -> dict[str, str]:
    return dict(setting.split("=") for setting in figure["settings"].split())


def _nearest(figure: Figure, variants: list[VariantRuns]) -> VariantRuns | None:
    """Our variant that is most like theirs: the same model and data, and the ablation if theirs is one."""
    shipped = _shipped_config(figure["task"], figure["model"])
    wanted = _settings(figure) | {key: setting_text(shipped.get(key)) for key in ("data.source", "data.name")}
    alike = [
        variant
        for variant in variants
        if variant.label.model == figure["model"]
        and all(setting_text(variant.config.get(key)) == value for key, value in wanted.items())
    ]
    return min(alike, key=lambda variant: len(differing_keys(variant.config, shipped)), default=None)


def _differences(figure: Figure, variant: VariantRuns, row: Row) -> Iterator[str]:
    """The data first, then the budget, then the rest."""
    ours, shipped = variant.config, _shipped_config(figure["task"], figure["model"])
    compared = (ours.keys() & shipped.keys()) - OUTSIDE_THE_RECIPE - _settings(figure).keys()
    changed = [key for key in differing_keys(ours, shipped) if key in compared]

    def stated(keys: list[str]) -> str:
        return listed([f"{key}={setting_text(ours[key])}" for key in keys])

    if data := [key for key in changed if key.startswith("data.")]:
        yield f"Ours is on other data ({stated(data)}), so the scores do not compare."
    epochs = counted(ours["train.epochs"], "epoch")
    if figure["is_recipe"] == "true":
        rest = [key for key in changed if not key.startswith("data.") and key != "train.epochs"]
        if "train.epochs" in changed:
            yield f"Ours trained for {epochs}, theirs for {shipped['train.epochs']:,}."
        if rest:
            pairs = [f"{key}={setting_text(ours[key])} (theirs {setting_text(shipped[key])})" for key in rest]
            yield f"Ours has {listed(pairs)}."
        if not changed:
            yield f"The same recipe and budget: {epochs}."
    else:
        yield f"Their recipe and budget are not on file; ours is the {variant.label.recipe} recipe, for {epochs}."
        if parts := [key for key in changed if key in _PARTS]:
            yield f"Ours has {stated(parts)}."
    if figure["params"] and row["params"]:
        yield f"Parameters: ours {amount(row['params'])}, theirs {amount(int(figure['params']))}."
    yield figure["protocol"]


def published_exhibit(board: Board, runs: Mapping[str, VariantRuns]) -> Table | None:
    """For the models that were run. None if nothing published matches."""
    scored = {row["variant"]: row for row in board.scored}
    variants, rows, data = [runs[name] for name in scored], [], []
    sought = {(board.task, board.metric, variant.label.model) for variant in variants}
    for figure in figures():
        if (figure["task"], figure["metric"], figure["model"]) not in sought:
            continue
        if (variant := _nearest(figure, variants)) is None:
            continue
        row, (certainty, place) = scored[variant.name], CERTAINTY[figure["read_in"]]
        source = f"{figure['described_as']}: {figure['source']}, {figure['table']}."
        reading = f"Certainty {certainty}: read in {place} ({figure['address']})."
        differences = " ".join(filter(None, _differences(figure, variant, row)))
        cells, theirs = board.cells(row), score_text(figure)
        texts = [variant.name, cells["runs"], cells["score_and_std"], theirs, f"{source} {reading}", differences]
        rows.append(list(map(Cell, texts)))
        data.append(
            {key: row[key] for key in ("task", "metric", "variant", "runs_ok", "runs_failed", "test_mean", "test_std")}
            | {f"published_{key}": float(figure[key]) if figure[key] else None for key in ("mean", "std")}
            | {key: figure[key] for key in ("described_as", "source", "table", "read_in", "address")}
            | {"certainty": certainty, "differences": differences}
        )
    if not rows:
        return None
    return Table(
        f"{slug(board.heading)}-published",
        f"{board.heading}: {board.score_name} beside published figures",
        ["variant", "ok", "ours", "published", "source", "how ours differs"],
        rows,
        pd.DataFrame(data),
        ["Papers mostly give the population standard deviation; ours is the sample's, which is larger."],
        prose=(4, 5),
    )
