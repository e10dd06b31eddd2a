"""Timing a model's steps, for one point of a scaling curve."""

import itertools
from collections.abc import Iterator

import numpy as np
import torch

from graphgauge import ops
from graphgauge.config.sweep import Mode
from graphgauge.errors import InputError
from graphgauge.records import Outcome
from graphgauge.training.feed import Step
from graphgauge.training.loop import Trainer

# After one step of warm-up, steps are repeated until there are this many and they have taken this long.
REPEATS, SECONDS = 3, 1.0


def _full_steps(trainer: Trainer) -> Iterator[Step]:
    """Without end, and without the short last batch of each pass."""
    items, size = trainer.split.train, trainer.feed.batch_size
    if size is not None and size > len(items):
        raise InputError(f"train.batch_size ({size:,}) is more than the training split holds ({len(items):,}).")
    for turn in itertools.count():
        order = np.random.default_rng(turn).permutation(items)
        yield from trainer.feed.steps(order[: len(order) - len(order) % (size or 1)])


def time_steps(trainer: Trainer, mode: Mode) -> Outcome:
    """A training step is batching, forward, backward, clipping and optimiser; inference is the first two."""
    trainer.model.train(mode == "training")
    steps, sizes = _full_steps(trainer), []
    seconds: list[float] = []
    with ops.backend(trainer.config.backend) as used, torch.set_grad_enabled(mode == "training"):
        while len(seconds) <= REPEATS or sum(seconds[1:]) < SECONDS:
            started, step = trainer.now(), next(steps)
            result = trainer.step(step) if mode == "training" else step.outputs(trainer.model)
            seconds.append(trainer.now() - started)
            sizes.append((step.graphs, step.nodes, step.batch.nodes, len(step.batch.edges)))
            if not result.isfinite().all():  # arithmetic on NaN can run at another speed
                return Outcome(status="diverged", error=f"Step {len(seconds)} gave numbers that are not finite.")
            del result, step
    low, median, high = np.percentile(seconds[1:], [25, 50, 75]).tolist()
    graphs, nodes_done, nodes, edges = np.mean(sizes[1:], axis=0).tolist()
    measured = trainer.costs(used)
    timing = {"step_s": median, "step_s_low": low, "step_s_high": high, "steps": len(seconds) - 1}
    return Outcome.model_validate(
        measured
        | {
            "status": "ok",
            "graphs_per_s": graphs / median,
            "nodes_per_s": nodes_done / median,
            "warmup_s": seconds[0],
            "details": measured["details"] | timing | {"nodes": round(nodes), "edges": round(edges)},
        }
    )
