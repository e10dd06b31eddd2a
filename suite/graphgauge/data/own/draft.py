"""What every reader of graph files arrives at, and the steps that they share from there to packed graphs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from graphgauge.config.data import Level
from graphgauge.data.codebook import Inputs
from graphgauge.data.edges import unmatched
from graphgauge.data.graphs import PARTS, Graphs, Split, offsets, pack
from graphgauge.data.own.labels import Labels
from graphgauge.data.splits import NODE_SHARES, folds, random_split
from graphgauge.errors import InputError, unknown

_LARGEST_FEATURE = np.finfo(np.float32).max

# Names the file and the row of an item, given its number.
Locate = Callable[[int], str]


def refuse_any(is_bad: np.ndarray, locate: Locate, problem: Callable[[int], str]) -> None:
    """`is_bad` is [items] or [items, columns]. The message is about the first bad item."""
    bad = np.flatnonzero(is_bad if is_bad.ndim == 1 else is_bad.any(1))
    if len(bad):
        others = f" Rows like it: {len(bad) - 1:,} more." if len(bad) > 1 else ""
        raise InputError(f"{locate(int(bad[0]))}: {problem(int(bad[0]))}.{others}")


def finite_features(values: np.ndarray, locate: Locate) -> np.ndarray:
    is_bad = ~(np.abs(values) <= _LARGEST_FEATURE)
    refuse_any(is_bad, locate, lambda row: f"a feature is {values[row][is_bad[row]][0]}, not a finite 32-bit number")
    return values


def made_splits(name: str, labels: Labels, is_nodes: bool, items: int) -> list[Split]:
    """`random` or `folds`. Nodes without any label stay out of every part."""
    kept = np.flatnonzero(~np.isnan(labels.y).all(1)) if is_nodes else np.arange(items)
    classes = labels.classes() if len(labels.y) == items else None
    classes = None if classes is None else classes[kept]
    if name == "folds":
        splits = folds(len(kept), classes)
    else:
        splits = [random_split(len(kept), 0, *(NODE_SHARES if is_nodes else (0.8, 0.1)), classes)]
    return [Split(*(kept[getattr(split, part)] for part in PARTS)) for split in splits]


def split_note(splits: Sequence[Split], how: str, place: str) -> str:
    """Refuses a split with an empty part."""
    for split in splits:
        for part in PARTS:
            if not len(getattr(split, part)):
                raise InputError(
                    f"{place}: the split ({how}) leaves nothing for '{part}'. All three parts are needed: give more "
                    "data, mark some for each part, or choose another data.split."
                )
    sizes = " / ".join(f"{len(getattr(splits[0], part)):,}" for part in PARTS)
    several = f"; seed i uses split i mod {len(splits)}" if len(splits) > 1 else ""
    return f"Split: {how}, {sizes}{several}."


@dataclass
class Draft:
    """Nodes are numbered across the whole dataset, in any order."""

    place: str
    level: Level
    graph_of_node: np.ndarray  # [nodes]: graphs are numbered from 0, and each has a node
    edges: np.ndarray  # [2, edges]
    locate_edge: Locate
    labels: Labels
    node_arrays: dict[str, np.ndarray]  # `node_categories` and `node_features`, if there are any
    edge_arrays: dict[str, np.ndarray]
    splits: list[Split] = field(default_factory=list)  # those that the files hold
    links: np.ndarray | None = None  # [links, 2]
    notes: list[str] = field(default_factory=list)
    inputs: dict[str, Inputs] = field(default_factory=dict)  # for `node` and `edge`, if their columns were recoded

    def pack(self, *, split: str | None, default_split: str, directed: bool) -> Graphs:
        splits, note = self._splits(split, default_split, int(self.graph_of_node.max()) + 1)
        return self.pack_split(splits, note, directed=directed)

    def pack_split(self, splits: list[Split], note: str, *, directed: bool) -> Graphs:
        graph, counts = self.graph_of_node, np.bincount(self.graph_of_node)
        refuse_any(
            graph[self.edges[0]] != graph[self.edges[1]], self.locate_edge, lambda _: "the edge joins two graphs"
        )
        (senders, receivers), rows, edge_note = self._directed() if directed else self._undirected()
        node_order, edge_order = np.argsort(graph, kind="stable"), np.argsort(graph[receivers], kind="stable")
        local = np.empty(len(graph), np.int32)
        local[node_order] = np.arange(len(graph)) - np.repeat(offsets(counts)[:-1], counts)

        arrays: dict[str, Any] = {name: values[node_order] for name, values in self.node_arrays.items()}
        arrays |= {name: values[rows[edge_order]] for name, values in self.edge_arrays.items()}
        arrays["y"] = self.labels.y[node_order] if self.level == "node" else self.labels.y
        if self.links is not None:
            owner = graph[self.links[:, 0]]
            order = np.argsort(owner, kind="stable")
            link_counts = np.bincount(owner, minlength=len(counts))
            arrays |= {"y": self.labels.y[order], "links": local[self.links[order]], "link_counts": link_counts}
        return pack(
            level=self.level,
            kind=self.labels.kind,
            node_counts=counts,
            edge_counts=np.bincount(graph[receivers], minlength=len(counts)),
            senders=local[senders[edge_order]],
            receivers=local[receivers[edge_order]],
            splits=splits,
            notes=[*self.labels.notes, *self.notes, edge_note, note],
            codebook=self.labels.codebook.model_copy(update=self.inputs),
            **arrays,
        )

    def _directed(self) -> tuple[np.ndarray, np.ndarray, str]:
        return (
            self.edges,
            np.arange(self.edges.shape[1]),
            "Edges keep their direction: messages go from source to target.",
        )

    def _undirected(self) -> tuple[np.ndarray, np.ndarray, str]:
        """The edges, the row that each came from, and a note."""
        senders, receivers = self.edges.astype(np.int64)
        lacking, repeats = unmatched(senders, receivers, len(self.graph_of_node))
        note = "Edges are undirected as given."
        if len(lacking):
            note = f"Edges are made undirected: {len(lacking):,} got a reverse. data.directed=true keeps them as given."
        if repeats:
            note += f" Repeated edges are kept: {repeats:,}."
        edges = np.concatenate([self.edges, self.edges[::-1, lacking]], axis=1)
        return edges, np.r_[np.arange(len(senders)), lacking], note

    def _splits(self, name: str | None, default: str, graphs: int) -> tuple[list[Split], str]:
        if name is None and self.splits:
            return self.splits, split_note(self.splits, "as in the files", self.place)
        name = (name or default).lower()
        if name not in ("random", "folds"):
            raise unknown("data.split", name, ("random", "folds"))
        is_nodes = self.level == "node" and graphs == 1
        splits = made_splits(name, self.labels, is_nodes, len(self.graph_of_node) if is_nodes else graphs)
        return splits, split_note(splits, name, self.place)
