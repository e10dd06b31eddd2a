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
    limit: Count | None = None  # keep the first N graphs of each split

    def applicable(self) -> set[str]:
        keys = {"source", "name", "level", "kind"}
        return keys | {"limit"} if self.level == "graph" else keys
