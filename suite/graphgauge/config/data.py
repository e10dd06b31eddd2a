"""Which graphs, and what is predicted on them."""

from typing import Literal

from graphgauge.config.base import Count, Section

Level = Literal["graph", "node"]
# `binary` is any number of yes/no columns, each of which may have missing labels.
Kind = Literal["regression", "binary", "multiclass"]


class DataConfig(Section):
    source: str  # a key of `registry.SOURCES`
    name: str | None = None  # which of the source's datasets
    level: Level = "graph"
    kind: Kind = "regression"
    inductive: bool = False  # a node-level task whose splits are sets of graphs, not of one graph's nodes
    limit: Count | None = None  # keep the first N graphs of each split

    @property
    def is_one_graph(self) -> bool:
        return self.level == "node" and not self.inductive

    def applicable(self) -> set[str]:
        keys = {"source", "name", "level", "kind"}
        if self.level == "node":
            keys.add("inductive")
        return keys if self.is_one_graph else keys | {"limit"}

    def effective(self) -> "DataConfig":
        """With every key that does not apply back at its default."""
        return DataConfig(**{key: getattr(self, key) for key in self.applicable()})
