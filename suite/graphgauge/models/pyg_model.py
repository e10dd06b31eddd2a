"""An ordinary PyG model, whose `forward` takes a `Data`, as a model of the suite."""

import inspect
from typing import Any

from torch import Tensor

from graphgauge.data.batch import Batch
from graphgauge.data.pyg import to_pyg
from graphgauge.errors import InputError
from graphgauge.models.base import Blueprint, Model
from graphgauge.models.inputs import raw_features, raw_width

# The constructor arguments that are filled in if the class has them, by the config key behind each.
_SETTINGS = {"hidden_channels": "width", "num_layers": "layers", "heads": "heads", "dropout": "dropout"}


class PygModel(Model):
    def __init__(self, blueprint: Blueprint, user_class: Any) -> None:
        super().__init__(blueprint)
        config, self.data = blueprint.config, blueprint.data
        offered = {argument: getattr(config, key) for argument, key in _SETTINGS.items()} | {
            "in_channels": raw_width(self.data.node_vocabulary, self.data.node_features),
            "edge_dim": raw_width(self.data.edge_vocabulary, self.data.edge_features),
            "out_channels": self.data.outputs,
        }
        signature = inspect.signature(user_class)
        self.arguments = {name: offered[name] for name in signature.parameters if name in offered} | config.options
        try:
            signature.bind(**self.arguments)
        except TypeError as error:
            raise InputError(
                f"Cannot build {config.architecture}: {error}. These arguments are filled in by name: "
                f"{', '.join(offered)}. Give any other as model.options.NAME."
            ) from None
        self.model = user_class(**self.arguments)

    def unread_keys(self) -> set[str]:
        return {f"model.{key}" for argument, key in _SETTINGS.items() if argument not in self.arguments}

    def forward(self, batch: Batch) -> Tensor:
        data = to_pyg(batch)
        # A model that asks for its input's width expects real numbers; any other embeds the categories itself.
        if "in_channels" in self.arguments:
            data.x = raw_features(batch.node_categories, self.data.node_vocabulary, batch.node_features)
        if "edge_dim" in self.arguments:
            categories = batch.type_categories[batch.edge_types]
            data.edge_attr = raw_features(categories, self.data.edge_vocabulary, batch.edge_features)
        data.encodings = batch.encodings
        out = self.model(data)
        out = out[:, None] if out.dim() == 1 else out
        rows = len(batch.segments) if self.data.level == "graph" else batch.nodes
        if out.shape != (rows, self.data.outputs):
            raise InputError(
                f"{self.config.architecture} returned shape {list(out.shape)}; this {self.data.level}-level "
                f"task needs [{rows}, {self.data.outputs}], a row for each {self.data.level}."
            )
        return out if batch.targets is None else out.index_select(0, batch.targets)
