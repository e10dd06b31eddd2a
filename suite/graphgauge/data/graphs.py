"""A dataset as a few flat arrays with offsets."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from graphgauge.config.data import Kind, Level
from graphgauge.data.codebook import Codebook

PARTS = ("train", "val", "test")
LINK_WIDTH = 64  # on a link-level task a model gives each node a vector, and a link's score is a dot product


@dataclass(frozen=True)
class Info:
    """What a model has to know of a dataset before it sees any of it."""

    level: Level
    kind: Kind
    outputs: int  # target columns, classes, or the width of the node vectors that score links
    node_vocabulary: tuple[int, ...]  # the number of categories in each categorical column
    node_features: int
    edge_vocabulary: tuple[int, ...]
    edge_features: int
    splits: int
    graphs: int
    nodes: int
    edges: int  # directed: an undirected edge counts twice
    largest_graph: int
    blank_category: bool = False  # in each categorical node column, 0 means that the node holds nothing
    notes: tuple[str, ...] = ()  # what the user should be told about how the data was read

    def describe(self) -> list[str]:
        """Lines for the user to check before training starts."""
        graphs = "1 graph" if self.graphs == 1 else f"{self.graphs:,} graphs"
        noun = {"multiclass": "classes", "ranking": "numbers a node"}.get(self.kind)
        noun = noun or ("targets" if self.outputs > 1 else "target")
        size = f"{graphs}, {self.nodes:,} nodes, {self.edges:,} directed edges"
        return [f"{size}; {self.level}-level {self.kind}, {self.outputs} {noun}.", *self.notes]

    @classmethod
    def from_json(cls, content: dict[str, Any]) -> Self:
        fields: dict[str, Any] = {k: tuple(v) if isinstance(v, list) else v for k, v in content.items()}
        return cls(**fields)


@dataclass(frozen=True)
class Split:
    """Graph numbers; or node numbers, on a node-level task that is not inductive."""

    train: np.ndarray
    val: np.ndarray
    test: np.ndarray


@dataclass(frozen=True)
class Graphs:
    """Edges are directed, sorted by receiver, and numbered from their own graph's first node.

    Repeated edges and self-loops stay as the source gives them.
    """

    info: Info
    node_ptr: np.ndarray  # [graphs + 1]
    edge_ptr: np.ndarray  # [graphs + 1]
    senders: np.ndarray  # [edges]
    receivers: np.ndarray  # [edges]
    node_categories: np.ndarray  # [nodes, columns]
    node_features: np.ndarray  # [nodes, features]
    # Molecules have millions of bonds of a few dozen types, so models embed the types, not the edges.
    edge_types: np.ndarray  # [edges]: a row of type_categories
    type_categories: np.ndarray  # [types, columns]
    edge_features: np.ndarray  # [edges, features]
    y: np.ndarray  # [graphs, nodes or links, columns], float64. NaN is a missing label; a class is its number
    splits: tuple[Split, ...] = field(default=())
    link_ptr: np.ndarray | None = None  # [graphs + 1], on a link-level task
    links: np.ndarray | None = None  # [links, 2]: the head and the tail of each labelled pair
    codebook: Codebook = field(default_factory=Codebook)

    def arrays(self) -> dict[str, np.ndarray]:
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        for number, split in enumerate(self.splits):
            arrays |= {f"{part}_{number}": getattr(split, part) for part in PARTS}
        return arrays

    @classmethod
    def from_arrays(cls, info: Info, arrays: dict[str, np.ndarray]) -> Self:
        rest: dict[str, Any] = dict(arrays)
        splits = tuple(Split(*(rest.pop(f"{part}_{i}") for part in PARTS)) for i in range(info.splits))
        return cls(info=info, splits=splits, **rest)

    def global_edges(self) -> tuple[np.ndarray, np.ndarray]:
        """Senders and receivers, numbered across the whole dataset."""
        first_node = np.repeat(self.node_ptr[:-1], np.diff(self.edge_ptr))
        return self.senders + first_node, self.receivers + first_node

    def limited(self, limit: int) -> "Graphs":
        """Only the first `limit` graphs of each split. Vocabularies stay whole, so the model is the same."""
        heads = [[getattr(split, part)[:limit] for part in PARTS] for split in self.splits]
        kept = np.unique(np.concatenate([part for split in heads for part in split]))
        nodes, node_ptr = spans(self.node_ptr, kept)
        edges, edge_ptr = spans(self.edge_ptr, kept)
        labelled, link_ptr = (kept if self.info.level == "graph" else nodes), None
        if self.link_ptr is not None:
            labelled, link_ptr = spans(self.link_ptr, kept)
        return dataclasses.replace(
            self,
            info=dataclasses.replace(self.info, **_sizes(node_ptr, edge_ptr)),
            node_ptr=node_ptr,
            edge_ptr=edge_ptr,
            senders=self.senders[edges],
            receivers=self.receivers[edges],
            node_categories=self.node_categories[nodes],
            node_features=self.node_features[nodes],
            edge_types=self.edge_types[edges],
            edge_features=self.edge_features[edges],
            y=self.y[labelled],
            link_ptr=link_ptr,
            links=None if self.links is None else self.links[labelled],
            splits=tuple(Split(*(np.searchsorted(kept, part) for part in split)) for split in heads),
        )

    def standardized(self) -> "Graphs":
        """Each continuous feature column with mean 0 and spread 1. No label plays a part."""
        book = self.codebook
        fitted = {"node": book.node.fitted(self.node_features), "edge": book.edge.fitted(self.edge_features)}
        return dataclasses.replace(self, codebook=book.model_copy(update=fitted)).scaled()

    def scaled(self) -> "Graphs":
        """With raw features scaled as the codebook says."""
        nodes, edges = self.codebook.node.scaled(self.node_features), self.codebook.edge.scaled(self.edge_features)
        return dataclasses.replace(self, node_features=nodes, edge_features=edges)


def offsets(counts: np.ndarray | Sequence[int]) -> np.ndarray:
    ptr = np.zeros(len(counts) + 1, np.int64)
    np.cumsum(counts, out=ptr[1:])
    return ptr


def spans(ptr: np.ndarray, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows of the chosen segments, end to end, and their new offsets."""
    starts = ptr[chosen]
    counts = ptr[chosen + 1] - starts
    new_ptr = offsets(counts)
    return np.arange(new_ptr[-1]) + np.repeat(starts - new_ptr[:-1], counts), new_ptr


def _sizes(node_ptr: np.ndarray, edge_ptr: np.ndarray) -> dict[str, Any]:
    return {
        "graphs": len(node_ptr) - 1,
        "nodes": int(node_ptr[-1]),
        "edges": int(edge_ptr[-1]),
        "largest_graph": int(np.diff(node_ptr).max()),
    }


def _columns(values: np.ndarray | None, rows: int, dtype: type) -> np.ndarray:
    if values is None:
        return np.zeros((rows, 0), dtype)
    values = np.asarray(values)
    return np.ascontiguousarray(values[:, None] if values.ndim == 1 else values, dtype)


def pack(
    *,
    level: Level,
    kind: Kind,
    node_counts: np.ndarray | Sequence[int],
    edge_counts: np.ndarray | Sequence[int],
    senders: np.ndarray,
    receivers: np.ndarray,
    y: np.ndarray,
    splits: Sequence[Split],
    node_categories: np.ndarray | None = None,
    node_features: np.ndarray | None = None,
    edge_categories: np.ndarray | None = None,
    edge_features: np.ndarray | None = None,
    node_vocabulary: Sequence[int] | None = None,
    edge_vocabulary: Sequence[int] | None = None,
    link_counts: np.ndarray | Sequence[int] | None = None,
    links: np.ndarray | None = None,
    blank_category: bool = False,
    notes: Sequence[str] = (),
    codebook: Codebook | None = None,
) -> Graphs:
    """Graphs from arrays that hold them end to end, each with its own node numbers from 0.

    A vocabulary that is not given is sized from all splits, so a category seen only in testing has a row.
    """
    node_ptr, edge_ptr = offsets(node_counts), offsets(edge_counts)
    nodes, edges = int(node_ptr[-1]), int(edge_ptr[-1])
    order = np.argsort(receivers + np.repeat(node_ptr[:-1], edge_counts), kind="stable")
    node_categories = _columns(node_categories, nodes, np.int32)
    node_features = _columns(node_features, nodes, np.float32)
    edge_categories = _columns(edge_categories, edges, np.int32)[order]
    edge_features = _columns(edge_features, edges, np.float32)[order]
    edge_types, type_categories = _distinct_rows(edge_categories)
    y = _columns(y, 0, np.float64)
    outputs = int(np.nanmax(y)) + 1 if kind == "multiclass" else y.shape[1]
    info = Info(
        level=level,
        kind=kind,
        outputs=LINK_WIDTH if level == "link" else outputs,
        node_vocabulary=tuple(node_vocabulary or _vocabulary(node_categories)),
        node_features=node_features.shape[1],
        edge_vocabulary=tuple(edge_vocabulary or _vocabulary(type_categories)),
        edge_features=edge_features.shape[1],
        splits=len(splits),
        blank_category=blank_category,
        notes=tuple(notes),
        **_sizes(node_ptr, edge_ptr),
    )
    return Graphs(
        info=info,
        node_ptr=node_ptr,
        edge_ptr=edge_ptr,
        senders=senders[order].astype(np.int32),
        receivers=receivers[order].astype(np.int32),
        node_categories=node_categories,
        node_features=node_features,
        edge_types=edge_types,
        type_categories=type_categories,
        edge_features=edge_features,
        y=y,
        splits=tuple(Split(*(np.asarray(getattr(s, part), np.int64) for part in PARTS)) for s in splits),
        link_ptr=None if link_counts is None else offsets(link_counts),
        links=None if links is None else links.astype(np.int32),
        codebook=codebook or Codebook(),
    )


def pack_one_graph(edges: np.ndarray, y: np.ndarray, **rest: Any) -> Graphs:
    """A node-level task on the graph whose `edges` are [2, edges]."""
    senders, receivers = edges
    sizes: dict[str, Any] = {"node_counts": [len(y)], "edge_counts": [len(senders)]}
    return pack(level="node", senders=senders, receivers=receivers, y=y, **sizes, **rest)


def pack_each(graphs: Sequence[Mapping[str, Any]], **rest: Any) -> Graphs:
    """Each graph has `nodes`, `edges` [2, edges], and its own rows of any of `pack`'s arrays."""
    senders, receivers = np.concatenate([graph["edges"] for graph in graphs], axis=1)
    for name in graphs[0].keys() - {"nodes", "edges"}:
        rest[name] = np.concatenate([graph[name] for graph in graphs])
    if "links" in rest:
        rest["link_counts"] = [len(graph["links"]) for graph in graphs]
    return pack(
        node_counts=[graph["nodes"] for graph in graphs],
        edge_counts=[graph["edges"].shape[1] for graph in graphs],
        senders=senders,
        receivers=receivers,
        **rest,
    )


def _vocabulary(categories: np.ndarray) -> list[int]:
    return (categories.max(axis=0, initial=0) + 1).tolist()


def _distinct_rows(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's number among the distinct rows, and those rows (at least one)."""
    if rows.size == 0:
        return np.zeros(len(rows), np.int32), np.zeros((1, rows.shape[1]), np.int32)
    numbers = np.zeros(len(rows), np.int64)
    # Column by column, since np.unique(axis=0) is some twenty times slower.
    for column in rows.T:
        _, first, numbers = np.unique(
            numbers * (int(column.max()) + 1) + column, return_index=True, return_inverse=True
        )
    return numbers.astype(np.int32), rows[first]
