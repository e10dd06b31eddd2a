"""The recipes' optimiser, gradient clipping and learning-rate schedule."""

import math
from collections import defaultdict
from collections.abc import Mapping

import torch
from torch import Tensor, nn
from torch.optim.adam import adam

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


class Adam(nn.Module):
    """Adam on runs of one flat tensor, each with its own decay. Its buffers are its state.

    It calls torch's function, since building one of torch's optimisers imports the compiler: a second and 100 MB.
    """

    means: Tensor
    squares: Tensor
    steps: Tensor

    def __init__(self, values: Tensor, sizes: Mapping[float, int], config: TrainConfig) -> None:
        super().__init__()
        self.gradient, self.is_decoupled = torch.zeros_like(values), config.optimizer == "adamw"
        self.register_buffer("means", torch.zeros_like(values))
        self.register_buffer("squares", torch.zeros_like(values))
        self.register_buffer("steps", values.new_zeros(len(sizes), dtype=torch.float32))
        runs = [x.split(list(sizes.values())) for x in (values, self.gradient, self.means, self.squares)]
        self.runs = dict(zip(sizes, zip(*runs, self.steps, strict=True), strict=True))
        # A recorded step reads the rate from the device.
        self.rate: float | Tensor = values.new_tensor(config.lr) if values.is_cuda else config.lr

    def step(self) -> None:
        for decay, (*tensors, steps) in self.runs.items():
            values, gradient, means, squares = ([x] for x in tensors)
            adam(
                values, gradient, means, squares, [], [steps], fused=True, decoupled_weight_decay=self.is_decoupled,
                amsgrad=False, beta1=0.9, beta2=0.999, lr=self.rate, weight_decay=decay, eps=1e-8, maximize=False,
            )  # fmt: skip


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
        sizes = {decay: sum(parameter.numel() for parameter in group) for decay, group in by_decay.items()}
        self.inner = Adam(_flattened(self.parameters), sizes, config)
        self.gradient = self.inner.gradient
        self.gradient_views = _views(self.gradient, self.parameters)
        self.hooks = [part.after_step for part in model.modules() if hasattr(part, "after_step")]

    def set_learning_rate(self, rate: float) -> None:
        self.inner.rate = self.inner.rate.fill_(rate) if isinstance(self.inner.rate, Tensor) else rate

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
