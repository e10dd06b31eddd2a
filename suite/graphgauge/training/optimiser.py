"""The recipes' optimiser, gradient clipping and learning-rate schedule."""

import math
from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn

from graphgauge.config import TrainConfig

_ALMOST_ZERO = 1e-6


def learning_rate(config: TrainConfig, epoch: int) -> float:
    """For an epoch counted from 0: a linear warm-up from almost zero, then decay that ends with the run."""
    if epoch < config.warmup_epochs:
        return config.lr * max(_ALMOST_ZERO, epoch / config.warmup_epochs)
    progress = (epoch - config.warmup_epochs) / (config.epochs - config.warmup_epochs)
    factors = {"cosine": (1 + math.cos(math.pi * progress)) / 2, "linear": 1 - progress, "constant": 1.0}
    return config.lr * factors[config.schedule]


def _views(flat: Tensor, parameters: list[nn.Parameter]) -> list[Tensor]:
    pieces = flat.split([parameter.numel() for parameter in parameters])
    return [piece.view(parameter.shape) for piece, parameter in zip(pieces, parameters, strict=True)]


def _flattened(parameters: list[nn.Parameter]) -> Tensor:
    """Moves the parameters into one tensor, of which they become views."""
    flat = torch.cat([parameter.detach().reshape(-1) for parameter in parameters])
    for parameter, view in zip(parameters, _views(flat, parameters), strict=True):
        parameter.data = view
    return flat


class Optimiser:
    """Adam or AdamW on one flat tensor: over hundreds of small ones, the loop would cost more than the maths."""

    def __init__(self, model: nn.Module, config: TrainConfig, decays: Mapping[nn.Parameter, float]) -> None:
        by_decay = defaultdict(list)
        # Whole cache lines first, so that the weight matrices stay aligned.
        for parameter in sorted(model.parameters(), key=lambda parameter: parameter.numel() % 16 != 0):
            if parameter.requires_grad:
                by_decay[decays.get(parameter, config.weight_decay)].append(parameter)
        self.clip_norm = config.clip_norm
        self.parameters = [parameter for group in by_decay.values() for parameter in group]
        sizes = [sum(parameter.numel() for parameter in group) for group in by_decay.values()]
        flat = _flattened(self.parameters)
        self.gradient, groups = torch.zeros_like(flat), []
        for decay, values, gradient in zip(by_decay, flat.split(sizes), self.gradient.split(sizes), strict=True):
            values.grad = gradient
            groups.append({"params": [values], "weight_decay": decay})
        self.gradient_views = _views(self.gradient, self.parameters)
        kind = torch.optim.AdamW if config.optimizer == "adamw" else torch.optim.Adam
        # A recorded step reads the rate from the device.
        self.rate = flat.new_tensor(config.lr) if flat.is_cuda else None
        self.inner = kind(groups, lr=config.lr if self.rate is None else self.rate, fused=True, capturable=flat.is_cuda)
        self.hooks = [part.after_step for part in model.modules() if hasattr(part, "after_step")]

    def set_learning_rate(self, rate: float) -> None:
        for group in self.inner.param_groups:
            group["lr"] = rate if self.rate is None else self.rate.fill_(rate)

    def step(self, loss: Tensor) -> None:
        self.update(loss)
        self.after_step()

    def update(self, loss: Tensor) -> None:
        """The part of a step that is on the device."""
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        torch._foreach_copy_(self.gradient_views, gradients)
        if self.clip_norm is not None:
            self.gradient *= (self.clip_norm / (self.gradient.norm() + 1e-6)).clamp(max=1)
        self.inner.step()

    def after_step(self) -> None:
        for hook in self.hooks:
            hook()  # type: ignore[operator]
