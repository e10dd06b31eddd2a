"""The architectures, built from shared inputs, local layers, attentions and heads."""

import dataclasses
import importlib

from torch import nn

from graphgauge import plugins
from graphgauge.config import ModelConfig
from graphgauge.config.base import is_import_path
from graphgauge.errors import InputError
from graphgauge.models.base import Blueprint, Context, Model, order_exemption
from graphgauge.models.gps import Gps
from graphgauge.models.graph_bert import GraphBert
from graphgauge.models.graphormer import Graphormer
from graphgauge.models.grit import Grit
from graphgauge.models.mpnn import BareMpnn, Mpnn
from graphgauge.models.recompute import recompute_each
from graphgauge.models.sgformer import SgFormer

__all__ = [
    "Blueprint",
    "Context",
    "Model",
    "build",
    "count_parameters",
    "fit_width",
    "import_user_parts",
    "order_exemption",
    "with_width",
]

_SHIPPED: dict[str, type[Model]] = {
    "gps": Gps,
    "mpnn": Mpnn,
    "graphormer": Graphormer,
    "graph-bert": GraphBert,
    "grit": Grit,
    "sgformer": SgFormer,
}
_WIDEST = 8192


def import_user_parts(config: ModelConfig) -> None:
    """Ahead of building, so that the libraries they load are not measured as the model's memory."""
    for path in config.plugins():
        plugins.load_object(path)
    if is_import_path(config.architecture):
        importlib.import_module("graphgauge.models.pyg_model")
    if config.recompute:
        importlib.import_module("torch._dynamo")  # torch's checkpointing does so on first use


def build(blueprint: Blueprint) -> Model:
    name = blueprint.config.architecture
    if not is_import_path(name):
        model = (_SHIPPED[name] if blueprint.config.has_linear_ends else BareMpnn)(blueprint)
        if blueprint.config.recompute and isinstance(layers := getattr(model, "layers", None), nn.ModuleList):
            recompute_each(layers)
        return model
    user_class = plugins.load_object(name)
    if isinstance(user_class, type) and issubclass(user_class, Model):
        return user_class(blueprint)
    # Imported late: PyG takes seconds to load, and no shipped model needs it.
    from graphgauge.models.pyg_model import PygModel

    return PygModel(blueprint, user_class)


def count_parameters(model: nn.Module) -> int:
    return sum(parameter.numel() for parameter in model.parameters() if parameter.requires_grad)


def with_width(blueprint: Blueprint, width: int) -> Blueprint:
    return dataclasses.replace(blueprint, config=blueprint.config.model_copy(update={"width": width}))


def fit_width(blueprint: Blueprint) -> int:
    """The config's width or, under a budget, the largest valid width whose model stays within it."""
    config = blueprint.config
    if config.budget is None:
        return config.width
    step = config.heads if is_import_path(config.architecture) else config.width_step

    def size(steps: int) -> int:
        return count_parameters(build(with_width(blueprint, steps * step)))

    low = -(-config.min_width // step)
    if (smallest := size(low)) > config.budget:
        raise InputError(
            f"model.budget is {config.budget:,}, but at its least width, {low * step}, "
            f"this model already has {smallest:,} parameters."
        )
    high = 2 * low
    while size(high) <= config.budget:
        if high * step > _WIDEST:
            raise InputError(f"No width up to {_WIDEST:,} brings this model to model.budget ({config.budget:,}).")
        low, high = high, 2 * high
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if size(middle) <= config.budget else (low, middle)
    return low * step
