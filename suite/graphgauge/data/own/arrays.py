"""Named arrays, as an .npz file holds them. PyG's names and those of the heterophilous benchmark both work."""

import zipfile
from collections.abc import Mapping

import numpy as np

from graphgauge.config.data import Kind, Level
from graphgauge.data.graphs import PARTS, Graphs, Split
from graphgauge.data.own import OwnSource
from graphgauge.data.own.draft import Draft, Locate, finite_features, refuse_any
from graphgauge.data.own.labels import Labels, Target, first_of, read_labels
from graphgauge.data.own.split_columns import SPELLINGS
from graphgauge.errors import InputError

_LABELS: dict[str, Level | None] = {
    "y": None, "labels": None, "node_labels": "node", "graph_labels": "graph", "edge_label": "link",
}  # fmt: skip
EDGES, OWNERS = ("edges", "edge_index"), ("node_graph", "batch")
NODE_COLUMNS, EDGE_COLUMNS = ("node_features", "x", "features"), ("edge_features", "edge_attr", "edge_weight")
_MOST_CATEGORIES = 1000


class Arrays:
    def __init__(self, arrays: Mapping[str, np.ndarray], place: str) -> None:
        self.left, self.place, self.notes = {name.lower(): array for name, array in arrays.items()}, place, list[str]()

    def locate(self, name: str) -> Locate:
        return lambda row: f"{self.place}, {name}[{row}]"

    def take(self, *names: str) -> tuple[str, np.ndarray] | None:
        """The first of these that is there, and its name."""
        name = next((name for name in names if name in self.left), None)
        return None if name is None else (name, self.left.pop(name))

    def require(self, *names: str) -> tuple[str, np.ndarray]:
        if (found := self.take(*names)) is None:
            raise InputError(f"{self.place} needs an array named {' or '.join(names)}.")
        return found

    def whole(self, name: str, values: np.ndarray, count: int, noun: str) -> np.ndarray:
        """Numbers of nodes or graphs."""
        if values.dtype.kind not in "iuf":
            raise InputError(f"{self.place}: {name} must hold {noun} numbers, not {values.dtype}.")
        refuse_any(
            ~((values >= 0) & (values < count) & (values == values.round())),
            self.locate(name),
            lambda row: f"{values[row].tolist()} names an unknown {noun}; they are numbered 0 to {count - 1:,}",
        )
        return values.astype(np.int64)

    def pairs(self, name: str, values: np.ndarray, nodes: int) -> np.ndarray:
        """[pairs, 2]. Where both axes have length 2, the name decides."""
        if values.ndim != 2 or 2 not in values.shape:
            raise InputError(f"{self.place}: {name} has shape {list(values.shape)}, not [edges, 2] or [2, edges].")
        is_rows = values.shape[1] == 2 and (values.shape[0] != 2 or not name.endswith("index"))
        return self.whole(name, values if is_rows else values.T, nodes, "node")

    def links(self, graph_of_node: np.ndarray) -> np.ndarray:
        """[links, 2]"""
        name, ends = self.require("edge_label_index")
        links = self.pairs(name, ends, len(graph_of_node))
        heads, tails = graph_of_node[links].T
        refuse_any(heads != tails, self.locate(name), lambda _: "the pair spans two graphs")
        return links

    def features(self, owner: str, found: tuple[str, np.ndarray] | None, rows: int) -> dict[str, np.ndarray]:
        """As in PyG, integers are categories and floats are amounts. Columns of 0 and 1 are both."""
        if found is None:
            return {}
        name, values = found
        if values.ndim not in (1, 2) or len(values) != rows or values.dtype.kind not in "biuf":
            raise InputError(
                f"{self.place}: {name} must be numbers with a row for each of the {rows:,} {owner}s, "
                f"not {values.dtype} of shape {list(values.shape)}."
            )
        values = values[:, None] if values.ndim == 1 else values
        if values.dtype.kind in "iu" and values.min(initial=0) >= 0 and 1 < values.max(initial=0) < _MOST_CATEGORIES:
            self.notes.append(f"{name} holds integers, which are taken as categories. Save amounts as floats.")
            return {f"{owner}_categories": values}
        if values.dtype.kind in "iu" and not np.isin(values, (0, 1)).all():
            self.notes.append(f"{name} holds negative or large integers, which are taken as amounts.")
        return {f"{owner}_features": finite_features(values, self.locate(name))}

    def labels(self, name: str, values: np.ndarray, kind: Kind | None) -> Labels:
        targets = []
        for number, column in enumerate(values.reshape(len(values), -1).T):
            title = name if values.size == len(values) else f"{name}[:, {number}]"
            if column.dtype.kind in "US":
                words, codes = np.unique(column.astype(str), return_inverse=True)
                targets.append(Target(title, codes.astype(float), True, words.tolist()))
                continue
            refuse_any(np.isinf(column), self.locate(name), lambda _: "the target is not finite")
            known = column.astype(float)
            distinct = np.unique(known[~np.isnan(known)])
            if kind != "regression" and distinct[:3].tolist() == [-1, 0, 1] and not (distinct % 1).any():
                known[known == -1], distinct = np.nan, distinct[1:]
                if not any("-1" in note for note in self.notes):
                    self.notes.append(f"In {name}, -1 is taken as a missing label.")
            is_classes = column.dtype.kind in "iu" and np.array_equal(distinct, np.arange(len(distinct)))
            targets.append(Target(title, known, is_classes))
        return read_labels(targets, kind, self.place)

    def splits(self, items: int, noun: str) -> list[Split]:
        forms = ("{}_mask", "{}_masks", "{}_idx", "{}_index", "idx_{}", "{}")
        names = [[form.format(word) for word in SPELLINGS[part] for form in forms] for part in PARTS]
        if not any(name in self.left for spellings in names for name in spellings):
            return []
        found = [entry for spellings in names if (entry := self.take(*spellings))]
        if len(found) < len(PARTS):
            raise InputError(
                f"{self.place} has only {' and '.join(name for name, _ in found)}. A split needs train_mask, val_mask "
                "and test_mask: add what is missing, or set data.split=random."
            )
        masks = [self._mask(name, values, items, noun) for name, values in found]
        # Some datasets have one test mask for all their splits.
        if len({len(mask) for mask in masks} - {1}) > 1:
            raise InputError(f"{self.place}: {', '.join(name for name, _ in found)} hold different numbers of splits.")
        stacked = np.stack(np.broadcast_arrays(*masks))
        problem = f"the splits overlap: this {noun} is in more than one of {', '.join(name for name, _ in found)}"
        refuse_any((stacked.sum(0) > 1).T, lambda row: f"{self.place}, {noun} {row}", lambda _: problem)
        return [Split(*map(np.flatnonzero, split)) for split in stacked.swapaxes(0, 1)]

    def _mask(self, name: str, values: np.ndarray, items: int, noun: str) -> np.ndarray:
        """[splits, items]"""
        if values.dtype != bool and "mask" not in name:
            mask = np.zeros((len(np.atleast_2d(values)), items), bool)
            np.put_along_axis(mask, np.atleast_2d(self.whole(name, values, items, noun)), True, axis=1)
            return mask
        if values.ndim > 2 or items not in values.shape or not np.isin(values, (0, 1)).all():
            raise InputError(f"{self.place}: {name} must be true or false for each of the {items:,} {noun}s.")
        return np.atleast_2d(values if values.shape[-1] == items else values.T).astype(bool)


def graph_numbers(owners: tuple[str, np.ndarray] | None, nodes: int) -> np.ndarray:
    return np.zeros(nodes, int) if owners is None else np.unique(owners[1], return_inverse=True)[1].reshape(-1)


def read_arrays(
    given: Mapping[str, np.ndarray], place: str, kind: Kind | None, level: Level | None, with_splits: bool
) -> Draft:
    arrays = Arrays(given, place)
    edge_name, edges = arrays.require(*EDGES)
    label_name, y = arrays.require(*(name for name, of in _LABELS.items() if None in (of, level) or of == level))
    x, owners = arrays.take(*NODE_COLUMNS), arrays.take(*OWNERS)
    if not y.size or y.ndim not in (1, 2):
        raise InputError(f"{place}: {label_name} has shape {list(y.shape)}, not a row for each node or graph.")
    nodes = len((owners or x or (label_name, y))[1])
    graph = graph_numbers(owners, nodes)
    graphs, pairs = int(graph.max(initial=0)) + 1, arrays.pairs(edge_name, edges, nodes)
    level = _LABELS[label_name] or level or ("graph" if len(y) == graphs else "node")

    links = None
    if level == "link":
        links = arrays.links(graph)
        refuse_any(~np.isin(y, (0, 1)), arrays.locate(label_name), lambda _: "a link's label is 0 or 1")
    if level != "node" and graphs == 1:
        raise InputError(f"{place} holds one graph, but a {level}-level task is split by graphs. Add node_graph.")
    if len(y) != (rows := len(links) if links is not None else graphs if level == "graph" else nodes):
        raise InputError(f"{place}: {label_name} has {len(y):,} rows, but there are {rows:,} {level}s.")

    draft = Draft(
        place=place,
        level=level,
        graph_of_node=graph,
        edges=pairs.T,
        locate_edge=arrays.locate(edge_name),
        labels=Labels(y.reshape(-1, 1), "ranking") if level == "link" else arrays.labels(label_name, y, kind),
        node_arrays=arrays.features("node", x, nodes),
        edge_arrays=arrays.features("edge", arrays.take(*EDGE_COLUMNS), len(pairs)),
        splits=arrays.splits(*((nodes, "node") if graphs == 1 else (graphs, "graph"))) if with_splits else [],
        links=links,
        notes=arrays.notes,
    )
    if arrays.left:
        draft.notes.append(f"Arrays that are not used: {first_of(list(arrays.left))}.")
    return draft


class ArrayFile(OwnSource):
    def arrays(self) -> dict[str, np.ndarray]:
        if not zipfile.is_zipfile(self.path):
            raise InputError(f"{self.path} is not an .npz file as numpy.savez writes it, or is cut short.")
        arrays = {}
        with np.load(self.path, allow_pickle=False) as archive:
            for name in archive:
                try:
                    arrays[name] = archive[name]
                except ValueError:
                    raise InputError(
                        f"{self.path}: '{name}' holds Python objects, and unpickling them can run code. "
                        "Save it as a plain array of numbers."
                    ) from None
        return arrays

    def load(self) -> Graphs:
        draft = read_arrays(self.arrays(), str(self.path), self.kind, self.level, self.config.split is None)
        return draft.pack(split=self.config.split, default_split="random", directed=self.config.directed)
