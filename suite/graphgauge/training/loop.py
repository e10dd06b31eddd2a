"""The one training loop. The test split is read once, at the end, with the best validation epoch's weights."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from graphgauge import models, ops
from graphgauge.config import Config
from graphgauge.config.train import higher_is_better
from graphgauge.encodings import Encoded
from graphgauge.identity import stream_seed
from graphgauge.models.graph_bert import GraphBert
from graphgauge.ops import dispatch
from graphgauge.predictions import Predictions
from graphgauge.records import Epoch, Outcome
from graphgauge.training import checkpoint, diagnostics
from graphgauge.training.device import Mark, event, prepare, seconds_between
from graphgauge.training.feed import Feed, Step
from graphgauge.training.memory import MemoryMeter
from graphgauge.training.metrics import Score
from graphgauge.training.objective import Objective
from graphgauge.training.optimiser import Optimiser, learning_rate
from graphgauge.training.pretrain import pretrain
from graphgauge.training.replay import FixedStep, Replay, obstacle

CHECKPOINT_EVERY_S = 15.0

# Told the share of the run that is done, after every step.
Listener = Callable[[float], None]


class Diverged(ArithmeticError):
    pass


def _snapshot(model: torch.nn.Module) -> dict[str, object]:
    return {name: value.clone() if isinstance(value, Tensor) else value for name, value in model.state_dict().items()}


class Trainer:
    def __init__(
        self,
        config: Config,
        encoded: Encoded,
        seed: int,
        device: torch.device,
        checkpoint_path: Path | None = None,
    ) -> None:
        """`config.model.width` must be fitted to the budget already."""
        device = prepare(device, config.gpu)
        self.config, self.seed, self.device, self.checkpoint_path = config, seed, device, checkpoint_path
        info = encoded.graphs.info
        self.split, self.feed = encoded.graphs.splits[seed % info.splits], Feed(encoded, config, device)
        self.objective = Objective(config.train, info, self.feed.labels(self.split.train))
        models.import_user_parts(config.model)
        self.replay = Replay(self.feed) if device.type == "cuda" and not obstacle(config, self.feed) else None
        self.meter, self.is_warm = MemoryMeter(device), False

        torch.manual_seed(stream_seed(seed, "weights"))
        self.blueprint = models.Blueprint(config.model, info, encoded.facts)
        self.model = models.build(self.blueprint).to(device)
        self.progress = checkpoint.Progress(details=dict(encoded.facts.get("details", {})))
        saved = checkpoint.load(checkpoint_path) if checkpoint_path else None
        if saved is None and isinstance(self.model, GraphBert) and config.model.graph_bert.pretrain != "none":
            started = self.now()
            with self.backend():
                self.progress.details |= pretrain(self.model, self.blueprint, self.feed, seed)
            self.progress.details["pretrain_s"] = self.now() - started
        self.optimiser = Optimiser(self.model, config.train, self.model.weight_decays())
        if saved is not None:
            self.model.load_state_dict(saved["model"])
            self.optimiser.inner.load_state_dict(saved["optimiser"])
            self.progress = checkpoint.Progress(**saved["progress"])

    def run(self, listener: Listener = lambda done: None) -> Outcome:
        return self._outcome(listener, lambda epoch: False, self._final_scores)

    def validate(self, listener: Listener, should_stop: Callable[[Epoch], bool]) -> Outcome:
        """Like `run`, but it never reads the test split, and ends early once `should_stop` says so after an epoch."""
        return self._outcome(listener, should_stop, self._best)

    def _outcome(
        self, listener: Listener, should_stop: Callable[[Epoch], bool], scores: Callable[[], dict[str, object]]
    ) -> Outcome:
        with self.backend() as used:
            try:
                self._fit(listener, should_stop)
                ending = scores()
            except Diverged as error:
                ending = {"status": "diverged", "error": str(error)}
        return Outcome.model_validate(ending | self.costs(used) | self._clocks())

    def backend(self) -> AbstractContextManager[dict[str, str]]:
        return ops.backend(self.config.backend_on(self.device.type), self.config.gpu.precision)

    def steps(self, items: np.ndarray) -> Iterator[Step | FixedStep]:
        return (self.replay or self.feed).steps(items)

    def step(self, step: Step | FixedStep) -> Tensor:
        loss = step.run(self._learn, self.objective.targets(step.y))
        self.optimiser.after_step()
        return loss

    def _learn(self, step: Step, targets: Tensor | None) -> Tensor:
        assert targets is not None
        loss = self.objective.loss(step.outputs(self.model), targets)
        self.optimiser.update(loss)
        return loss.detach()

    def predict(self, step: Step | FixedStep) -> Tensor:
        """The model must be in evaluation mode."""
        return step.run(self._predict)

    @torch.no_grad()
    def _predict(self, step: Step, targets: Tensor | None) -> Tensor:
        return step.outputs(self.model)

    def first_uses(self) -> int:
        """It rises in a step that compiles, tries or records something, whose time says nothing of the others'."""
        return len(dispatch.trials) + (self.replay.recorder.first_uses if self.replay else 0)

    def outputs(self, items: np.ndarray) -> Tensor:
        self.model.eval()
        outputs = torch.cat([self.predict(step) for step in self.steps(items)]).cpu()
        if not outputs.isfinite().all():
            raise Diverged(f"The predictions are not finite after epoch {len(self.progress.epochs) + 1}.")
        return outputs

    def evaluate(self, items: np.ndarray) -> tuple[float, Score | None]:
        """The loss and the score."""
        outputs, y = self.outputs(items), self.feed.labels(items)
        return self.objective.loss(outputs, self.objective.targets(y)).item(), self.objective.score(outputs, y)

    def _fit(self, listener: Listener, should_stop: Callable[[Epoch], bool]) -> None:
        progress, last_saved = self.progress, time.monotonic()
        sign = 1 if higher_is_better(self.config.train.metric) else -1
        for epoch in range(len(progress.epochs), self.config.train.epochs):
            started = self.now()
            train_loss = self._train_epoch(epoch, listener)
            trained = self.now()
            val_loss, val = self.evaluate(self.split.val)
            assert val is not None, "the validation split was checked before training"
            if progress.best_score is None or sign * val.value > sign * progress.best_score:
                progress.best_epoch, progress.best_score = epoch + 1, val.value
                progress.best_weights = _snapshot(self.model)
            row = Epoch(
                epoch=epoch + 1,
                lr=learning_rate(self.config.train, epoch),
                train_loss=train_loss,
                val_loss=val_loss,
                val_score=val.value,
                train_s=trained - started,
                eval_s=self.now() - trained,
            )
            progress.epochs.append(row.model_dump())
            if should_stop(row):
                return
            if self.checkpoint_path and time.monotonic() - last_saved >= CHECKPOINT_EVERY_S:
                self._note_peaks()
                checkpoint.save(self.checkpoint_path, self.model, self.optimiser, progress)
                last_saved = time.monotonic()

    def _train_epoch(self, epoch: int, listener: Listener) -> float:
        progress, items = self.progress, self.split.train
        torch.manual_seed(stream_seed(self.seed, "dropout", epoch))
        order = np.random.default_rng(stream_seed(self.seed, "order", epoch)).permutation(items)
        self.model.train()
        self.optimiser.set_learning_rate(learning_rate(self.config.train, epoch))
        marks, losses, count, first_uses = [self.mark()], [], self.feed.count(items), self.first_uses()
        cold = []
        for step in self.steps(order):
            losses.append(self.step(step))
            marks.append(self.mark())
            # A process's first step allocates and loads what the others reuse.
            if self.is_warm and first_uses == self.first_uses():
                progress.graphs, progress.nodes = progress.graphs + step.graphs, progress.nodes + step.nodes
            else:
                self.is_warm, first_uses = True, self.first_uses()
                cold.append(marks[-2:])
            listener((epoch + len(losses) / count) / self.config.train.epochs)
        warmup_s = sum(seconds_between(*pair) for pair in cold)
        progress.warmup_s += warmup_s
        progress.steady_s += max(0.0, seconds_between(marks[0], marks[-1]) - warmup_s)
        loss = torch.stack(losses).mean().item()
        if not math.isfinite(loss):
            raise Diverged(f"The training loss is {loss} in epoch {epoch + 1}. A lower train.lr may help.")
        return loss

    def _best(self) -> dict[str, object]:
        return {"status": "ok", "best_epoch": self.progress.best_epoch, "val_score": self.progress.best_score}

    def _final_scores(self) -> dict[str, object]:
        if self.config.train.diagnostic == "training-fit" and (last := self.evaluate(self.split.train)[1]):
            losses = [epoch["train_loss"] for epoch in self.progress.epochs]
            self.progress.details |= diagnostics.training_fit(last.value, losses, self.feed.count(self.split.train))
        self.model.load_state_dict(self.progress.best_weights)
        if self.config.train.diagnostic == "dirichlet-energy":
            self.progress.details |= diagnostics.dirichlet_energy(self.model, self.feed.steps(self.split.val))
        train = self.evaluate(self.split.train)[1]
        outputs, y = self.outputs(self.split.test), self.feed.labels(self.split.test)
        test, constant = self.objective.score(outputs, y), self.objective.constant_score(y)
        values = self.objective.values(outputs)
        if self.objective.kind == "multiclass":
            values = values.argmax(1, keepdims=True)
        assert test is not None, "the test split was checked before training"
        return self._best() | {
            "train_score": train.value if train else None,
            "test_predictions": Predictions(self.feed.owners(self.split.test), y, values).encode(),
            "test_score": test.value,
            "targets_scored": test.columns,
            "constant_score": constant.value if constant else None,
        }

    def costs(self, ops_used: dict[str, str]) -> dict[str, Any]:
        """The fields of an outcome that say what was run, and in how much memory."""
        model, progress, nvml = self.config.model, self.progress, self._note_peaks()
        user_parts = {f"user {role}": "reference" for role in model.plugins().values() if role != "encoding"}
        means = {
            "fitted_width": model.budget and model.width,
            "recompute": model.recompute and "each layer",
            "fanout": "+".join(map(str, self.feed.fanout or ())),
        }
        if self.device.type == "cuda":
            means["replay"] = self.replay.describe() if self.replay else f"no: {obstacle(self.config, self.feed)}"
        return {
            "params": models.count_parameters(self.model),
            "peak_memory_mb": progress.peak_mb,
            "process_peak_mb": progress.process_peak_mb,
            "nvml_peak_mb": nvml,
            "ops": dict(sorted(ops_used.items())) | user_parts,
            "details": progress.details | {name: value for name, value in means.items() if value},
        }

    def _clocks(self) -> dict[str, object]:
        progress = self.progress
        return {
            "graphs_per_s": progress.graphs / progress.steady_s if progress.graphs else None,
            "nodes_per_s": progress.nodes / progress.steady_s if progress.nodes else None,
            "warmup_s": progress.warmup_s,
            "train_s": progress.steady_s,
            "eval_s": sum(epoch["eval_s"] for epoch in progress.epochs) if progress.epochs else None,
            "epochs": progress.epochs,
        }

    def _note_peaks(self) -> float | None:
        """Folds this process's peaks into the run's, and returns NVML's."""
        progress, peaks = self.progress, self.meter.peaks()
        progress.peak_mb = max(progress.peak_mb, peaks.run)
        progress.process_peak_mb = max(progress.process_peak_mb, peaks.process)
        return peaks.nvml

    def now(self) -> float:
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)
        return time.perf_counter()

    def mark(self) -> Mark:
        """The present point in the device's work. Unlike `now`, it does not wait for that work."""
        return event() if self.device.type == "cuda" else self.now()
