"""What is measured, and the ratio that each row has to reach."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from graphgauge import registry


@dataclass(frozen=True)
class Row:
    name: str
    target: float
    goal: float | None = None
    kind: Literal["Training", "Encoding", "LargeLayer", "Ablation"] = "Training"
    task: str = "zinc"
    model: str = "gps"
    settings: dict[str, Any] = field(default_factory=dict)
    encoding: str | None = None
    memory: tuple[int, int] | None = None  # the target and the goal: the baseline's peak over ours
    rounds: int = 3  # at least
    only_largest: bool = False  # every batch is the dataset's largest graph
    skipped: str | None = None  # why


def _encoding_rows() -> Iterator[Row]:
    settings = {"model.encodings": "none", "model.rwse.steps": 20, "train.batch_size": 128}
    for encoding, target, goal in (("random-walk", 5, 20), ("laplacian", 2, 5), ("shortest-path", 2, 10)):
        for short, task in (("zinc", "zinc"), ("peptides", "peptides-func")):
            yield Row(f"{encoding}-{short}", target, goal, "Encoding", task, settings=settings, encoding=encoding)


MAIN = [
    Row("gps-zinc", 3, 5),
    Row("gps-molhiv", 3, 6, task="ogbg-molhiv"),
    Row("gps-peptides", 10, 25, task="peptides-func", memory=(4, 8)),
    Row("performer-zinc", 2.5, 4, settings={"model.attention": "performer"}),
    Row("graphormer-zinc", 4, 8, model="graphormer"),
    Row("exphormer-layer", 6, 12, "LargeLayer", memory=(10, 20), rounds=2),
    *(Row(f"{model}-zinc", 1.5, 3, model=model) for model in ("gine", "gatedgcn", "gcn")),
    *_encoding_rows(),
    Row("ablation-zinc", 4, 10, "Ablation"),
]

_ALL_PAIRS = ("graphormer", "grit")
_PAIRS = {"dd-largest": "33 million", "tolokers": "138 million", "coauthor-physics": "1.2 billion"}
_NO_SLOWER = 1 / 1.05


def _held_out_rows() -> Iterator[Row]:
    models = {name: (name, {}) for name in registry.names("models")}
    models |= {f"gps-{name}": ("gps", {"model.attention": name}) for name in ("performer", "bigbird", "expander")}
    for place in ("proteins", "dd", *_PAIRS):
        for name, (model, settings) in models.items():
            # Padded or pair states for 32 of DD's graphs take many gigabytes.
            batch = {"train.batch_size": 2 if model in _ALL_PAIRS else 8} if place == "dd" else {}
            is_too_large = model in _ALL_PAIRS and place in _PAIRS
            yield Row(
                f"{place}/{name}",
                _NO_SLOWER,
                task=place.removesuffix("-largest"),
                model=model,
                settings=settings | batch,
                rounds=1 if place in ("tolokers", "coauthor-physics") else 3,
                only_largest=place == "dd-largest",
                skipped=f"a state for each of {_PAIRS[place]} pairs fits on neither side" if is_too_large else None,
            )
    for name in ("gps", "gps-bigbird", "exphormer", "gat", "graph-bert", *_ALL_PAIRS):
        for size in (7, 22):
            model, settings = models[name]
            odd = settings | {"model.heads": 3, "model.width": 3 * size}
            yield Row(f"head-size-{size}/{name}", _NO_SLOWER, task="proteins", model=model, settings=odd)


_FAST = {"gpu.kernels": True, "gpu.replay": True}
GPU = [
    replace(row, target=2, goal=5, memory=None, settings=row.settings | _FAST)
    for row in MAIN
    if row.kind in ("Training", "LargeLayer")
]
GROUPS = {"main": MAIN, "held-out": list(_held_out_rows())}
