"""Tests that any model should pass, on small generated graphs: `graphgauge check`."""

import dataclasses
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from graphgauge import models, ops
from graphgauge.config import Config
from graphgauge.data import probes
from graphgauge.data.graphs import Graphs
from graphgauge.encodings import Encoded
from graphgauge.errors import InputError
from graphgauge.findings import Finding

# Encodings that involve an arbitrary choice (a sign, a draw, a tie), and so have to move with their nodes.
_ARBITRARY = ("eigenvectors", "eigenvalues", "context-hops")
_ARBITRARY_NODE_NUMBERS = ("random-neighbours", "context")
_TOLERANCE = 1e-3


class _Subject:
    """A model with its weights jittered: a fault must not hide behind a zero initialisation."""

    def __init__(self, config: Config) -> None:
        torch.manual_seed(0)
        self.graphs = probes.probe_graphs(config.data.level)
        self.encoded = Encoded.of(self.graphs, config.model)
        blueprint = models.Blueprint(config.model, self.graphs.info, self.encoded.facts)
        self.model = models.build(models.with_width(blueprint, models.fit_width(blueprint)))
        self.ordinary = np.arange(probes.ORDINARY)
        self.model.train()
        with torch.no_grad():
            self.model(self.encoded.batch(self.ordinary))  # lazy modules take their shapes
            for parameter in self.model.parameters():
                fan_in = parameter.numel() // len(parameter) if parameter.dim() else 1
                parameter.add_(torch.randn_like(parameter), alpha=0.3 / fan_in**0.5)
            for _ in range(30):  # so that running statistics describe these graphs
                self.model(self.encoded.batch(self.ordinary))

    def predict(self, chosen: np.ndarray, encoded: Encoded | None = None) -> Tensor:
        with torch.no_grad():
            return self.model.eval()((encoded or self.encoded).batch(chosen))

    def gap(self, one: Tensor, other: Tensor) -> float:
        """Their largest difference, as a share of how much predictions differ between graphs or nodes."""
        typical = self.predict(self.ordinary)
        return float((one - other).abs().max() / (typical.std(0).max() + 1e-2 * typical.abs().max() + 1e-12))


def _leakage(subject: _Subject) -> str | None:
    alone = torch.cat([subject.predict(np.array([graph])) for graph in subject.ordinary])
    before, after = (len(subject.predict(np.array([graph]))) for graph in (probes.LARGE, 0))
    together = subject.predict(np.array([probes.LARGE, *subject.ordinary, 0]))[before:-after]
    if not (gap := subject.gap(alone, together)) <= _TOLERANCE:
        return f"a graph's prediction moves by {gap:.1%} of the predictions' spread when other graphs share its batch"
    return None


def _renumbered(subject: _Subject) -> tuple[Encoded, np.ndarray]:
    """The graphs with their nodes shuffled, and each new node's old number."""
    graphs: Graphs = subject.graphs
    shuffled, old = probes.renumbered(graphs, np.random.default_rng(0))
    encoded = Encoded.of(shuffled, subject.encoded.model)
    first = np.repeat(graphs.node_ptr[:-1], np.diff(graphs.node_ptr))[:, None]
    new, carried = np.argsort(old), {}
    for name, array in subject.encoded.arrays.items():
        if name in _ARBITRARY:
            carried[name] = array[old]
        elif name in _ARBITRARY_NODE_NUMBERS:
            carried[name] = np.where(array < 0, array, new[array + first] - first)[old]
    return dataclasses.replace(encoded, arrays=encoded.arrays | carried), old


def _node_order(subject: _Subject) -> str | None:
    (encoded, old), chosen = _renumbered(subject), np.arange(probes.LARGE + 1)
    expected, found = subject.predict(chosen), subject.predict(chosen, encoded)
    if subject.graphs.info.level == "node":
        expected = expected[old[: len(expected)]]
    if not (gap := subject.gap(expected, found)) <= _TOLERANCE:
        return f"a prediction moves by {gap:.1%} of the predictions' spread when the nodes are renumbered"
    return None


def _gradients(subject: _Subject, chosen: np.ndarray) -> dict[str, Tensor | None]:
    named = {name: parameter for name, parameter in subject.model.named_parameters() if parameter.requires_grad}
    loss = subject.model.train()(subject.encoded.batch(chosen)).square().mean()
    return dict(zip(named, torch.autograd.grad(loss, list(named.values()), allow_unused=True), strict=True))


def _dead_parameters(subject: _Subject) -> str | None:
    dead = [name for name, gradient in _gradients(subject, subject.ordinary).items() if gradient is None]
    return f"no gradient reaches {', '.join(dead)}" if dead else None


def _odd_graphs(subject: _Subject) -> str | None:
    problems = []
    for number, name in enumerate(probes.ODD, probes.LARGE + 1):
        chosen = np.array([number])
        try:
            values = [subject.predict(chosen), *_gradients(subject, chosen).values()]
            if not all(value is None or value.isfinite().all() for value in values):
                problems.append(f"{name}: the prediction or a gradient is not finite")
        except Exception as error:
            problems.append(f"{name}: {_summary(error)}")
    return "; ".join(problems) or None


def _summary(error: Exception) -> str:
    return f"{type(error).__name__}: {error}".partition("\n")[0]


_CHECKS: dict[str, Callable[[_Subject], str | None]] = {
    "leakage between graphs": _leakage,
    "node order": _node_order,
    "dead parameters": _dead_parameters,
    "odd graphs": _odd_graphs,  # last, since a NaN here would spoil the running statistics
}


def check(config: Config) -> list[Finding]:
    findings, level = [], config.data.level
    with ops.backend(config.backend):
        subject = _Subject(config)
        for name, test in _CHECKS.items():
            if test is _node_order and (reason := models.order_exemption(subject.model)):
                findings.append(Finding(level, name, "exempt", reason))
                continue
            try:
                problem = test(subject)
            except InputError:
                raise
            except Exception as error:
                problem = _summary(error)
            findings.append(Finding(level, name, "failed" if problem else "passed", problem or ""))
    return findings
