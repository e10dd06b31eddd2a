"""Typed, frozen configs. A config is built from dotted keys, and is named by the keys that affect it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Literal, Self

from graphgauge.config.base import Section, nest
from graphgauge.config.data import DataConfig
from graphgauge.config.gpu import GpuConfig
from graphgauge.config.model import ModelConfig
from graphgauge.config.train import LOSSES, METRICS, TrainConfig
from graphgauge.errors import InputError, unknown

__all__ = ["Config", "DataConfig", "ModelConfig", "TrainConfig", "check_keys"]


class Config(Section):
    data: DataConfig = DataConfig(source="")
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    gpu: GpuConfig = GpuConfig()
    backend: Literal["fused", "reference"] = "fused"

    @classmethod
    def from_settings(cls, settings: Mapping[str, Any]) -> Self:
        check_keys(settings)
        config = cls.parse(nest(settings))
        return config.model_copy(update={"data": config.data.effective()})

    def effective(self) -> dict[str, Any]:
        """The settings that can change this run. Two configs are the same run when these are equal."""
        dropped = set()
        if self.data.kind != "regression":
            dropped.add("train.standardize_targets")
        is_graph_bert = self.model.architecture == "graph-bert"  # its batches are subgraphs already
        if is_graph_bert or not self.data.is_one_graph:
            dropped.add("train.fanout")
        elif not self.train.fanout:
            dropped.add("train.batch_size")
        keys = {
            "backend",
            *(f"data.{key}" for key in self.data.applicable()),
            *(f"model.{key}" for key in self.model.applicable(self.data.level)),
            *TrainConfig.dotted_keys("train."),
            *GpuConfig.dotted_keys("gpu."),
        }
        keys -= dropped
        return {key: value for key, value in self.dotted().items() if key in keys}

    def backend_on(self, device_type: str) -> Literal["fused", "reference"]:
        return self.backend if device_type == "cpu" or self.gpu.kernels else "reference"

    def require_device(self, device: str) -> None:
        if device == "cpu" and (changed := self.gpu.model_dump(exclude_defaults=True)):
            raise InputError(f"gpu.{next(iter(changed))} changes nothing on the CPU. It needs --device cuda.")

    def _problems(self) -> Iterator[str]:
        kind = self.data.kind
        for key, value, valid in (
            ("train.loss", self.train.loss, LOSSES[kind]),
            ("train.metric", self.train.metric, METRICS[kind]),
        ):
            if value not in valid:
                yield f"{key}={value} does not suit a {kind} task. Valid: {', '.join(valid)}"
        if self.gpu.kernels and self.backend == "reference":
            yield "gpu.kernels asks for the fused kernels, and backend=reference for none"
        if self.effective().get("train.fanout") and self.train.batch_size is None:
            yield "train.fanout samples a subgraph around each batch of nodes, so it needs train.batch_size"
        if self.train.diagnostic == "dirichlet-energy" and not self.model.has_node_states(self.data.level):
            yield "train.diagnostic=dirichlet-energy needs a model that predicts from a state for each node"
        if self.model.architecture == "graph-bert":
            bert = self.model.graph_bert
            if bert.pretrain != "none" and not self.data.is_one_graph:
                yield "Graph-BERT is pre-trained on one whole graph, so it needs a node-level task on one graph"
            if bert.cluster and (bert.pretrain == "none" or kind == "regression"):
                yield (
                    "model.graph_bert.cluster groups the pre-trained embeddings and scores the groups "
                    "against node classes, so it needs model.graph_bert.pretrain and a classification task"
                )


def check_keys(keys: Iterable[str]) -> None:
    valid = set(Config.dotted_keys()) - {"model.options"}
    for key in keys:
        if key not in valid and not key.startswith("model.options."):
            raise unknown("key", key, valid)
