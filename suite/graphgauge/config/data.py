"""Which graphs, and what is predicted on them."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from graphgauge.config.base import Count, Natural, Positive, Section, as_list

Level = Literal["graph", "node", "link"]
# `binary` is any number of yes/no columns, each of which may have missing labels. Links are `ranking`.
Kind = Literal["regression", "binary", "multiclass", "ranking"]
Columns = Annotated[tuple[str, ...] | None, BeforeValidator(as_list)]

_OWN_GRAPHS = {"path", "split", "directed", "standardize_features"}
_READ_BY_SOURCE = {
    "smiles-table": {"path", "split", "smiles", "targets", "decimal"},
    "node-edge-tables": {*_OWN_GRAPHS, "edges", "targets", "features", "categories", "decimal"},
    "tu-files": _OWN_GRAPHS,
    "arrays": _OWN_GRAPHS,
    "pyg-file": _OWN_GRAPHS,
    "tu": {"standardize_features"},
    "superpixels": {"standardize_features"},
    "sparse-graph": {"seed", "nodes", "degree"},
    "block-model": {"seed", "nodes", "degree", "classes", "homophily"},
    "block-pattern": {"seed", "graphs", "nodes"},
    "block-cluster": {"seed", "graphs", "nodes"},
    "neighbors-match": {"seed", "depth"},
    "distant-label": {"seed", "graphs", "nodes", "classes", "distance"},
    "csl": {"seed"},
    "ring-pair": {"seed"},
}


class DataConfig(Section):
    source: str = ""  # a key of `data.readers.SOURCES`
    name: str | None = None  # which of the source's datasets
    level: Level = "graph"
    kind: Kind = "regression"
    inductive: bool = False  # a node-level task whose splits are sets of graphs, not of one graph's nodes
    limit: Count | None = None  # keep the first N graphs of each split
    standardize_features: bool = False  # each continuous column, over the whole dataset

    # The user's own files. None leaves the choice to what the files hold.
    path: str | None = None
    edges: str | None = None  # the edge table, when `path` is the node table
    smiles: str | None = None
    targets: Columns = None
    features: Columns = None
    categories: Columns = None  # feature columns whose numbers are codes, not amounts
    split: str | None = None  # scaffold, random, folds or a column
    directed: bool = False
    decimal: Literal["point", "comma"] | None = None

    # Generators
    seed: Annotated[Natural, Field(lt=2**32)] = 0
    graphs: Annotated[int, Field(ge=12)] = 1200
    nodes: Annotated[int, Field(ge=5)] = 10_000  # in a graph; on average, where sizes vary
    degree: Positive = 8.0  # on average
    classes: Annotated[int, Field(ge=2)] = 4
    homophily: Annotated[float, Field(ge=0, le=1)] = 0.7  # the share of edges within a class
    depth: Annotated[int, Field(ge=2, le=10)] = 3
    distance: Count = 4

    @property
    def is_one_graph(self) -> bool:
        return self.level == "node" and not self.inductive

    def applicable(self) -> set[str]:
        keys = {"source", "name", "level", "kind", *_READ_BY_SOURCE.get(self.source, ())}
        if self.level == "node":
            keys.add("inductive")
        return keys if self.is_one_graph else keys | {"limit"}

    def effective(self) -> "DataConfig":
        """With every key that does not apply back at its default."""
        return DataConfig(**{key: getattr(self, key) for key in self.applicable()})
