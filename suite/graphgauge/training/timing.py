"""Timing a model's steps, for one point of a scaling curve."""

import itertools
from collections.abc import Iterator

import numpy as np

from graphgauge.config.sweep import Mode
from graphgauge.errors import InputError
from graphgauge.records import Outcome
from graphgauge.training.device import seconds_between
from graphgauge.training.feed import Step
from graphgauge.training.loop import Trainer
from graphgauge.training.replay import FixedStep

# After the warm-up, steps are repeated until there are this many and they have taken this long.
REPEATS, SECONDS = 3, 1.0


def _full_steps(trainer: Trainer) -> Iterator[Step | FixedStep]:
    """Without end, and without the short last batch of each pass."""
    items, size = trainer.split.train, trainer.feed.batch_size
    if size is not None and size > len(items):
        raise InputError(f"train.batch_size ({size:,}) is more than the training split holds ({len(items):,}).")
    for turn in itertools.count():
        order = np.random.default_rng(turn).permutation(items)
        yield from trainer.steps(order[: len(order) - len(order) % (size or 1)])


def time_steps(trainer: Trainer, mode: Mode) -> Outcome:
    """A training step is batching, forward, backward, clipping and optimiser; inference is the first two."""
    trainer.model.train(mode == "training")
    steps, sizes, warmup_s = _full_steps(trainer), [], 0.0
    seconds: list[float] = []
    with trainer.backend() as used:
        while len(seconds) < REPEATS or sum(seconds) < SECONDS:
            first_uses, started, step = trainer.first_uses(), trainer.mark(), next(steps)
            result = trainer.step(step) if mode == "training" else trainer.predict(step)
            taken = seconds_between(started, trainer.mark())
            if warmup_s and first_uses == trainer.first_uses():
                seconds.append(taken)
                sizes.append((step.graphs, step.nodes, *step.size))
            else:
                warmup_s += taken
            if not result.isfinite().all():  # arithmetic on NaN can run at another speed
                return Outcome(status="diverged", error="A step gave numbers that are not finite.")
            del result, step
    low, median, high = np.percentile(seconds, [25, 50, 75]).tolist()
    graphs, nodes_done, nodes, edges = np.mean(sizes, axis=0).tolist()
    measured = trainer.costs(used)
    timing = {"step_s": median, "step_s_low": low, "step_s_high": high, "steps": len(seconds)}
    return Outcome.model_validate(
        measured
        | {
            "status": "ok",
            "graphs_per_s": graphs / median,
            "nodes_per_s": nodes_done / median,
            "warmup_s": warmup_s,
            "details": measured["details"] | timing | {"nodes": round(nodes), "edges": round(edges)},
        }
    )
