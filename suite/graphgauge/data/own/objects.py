"""PyG `Data` objects and datasets, as named arrays; and any object in memory as a file that workers can read."""

import hashlib
import io
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.data.graphs import PARTS, offsets
from graphgauge.data.own.arrays import ArrayFile
from graphgauge.data.own.split_columns import SPELLINGS
from graphgauge.errors import InputError
from graphgauge.files import atomic_writer, cache_folder

_EXPECTED = "a PyG Data object, a list or dataset of them, or a dict of those by train, val and test"


def pyg_arrays(given: Any, place: str) -> dict[str, np.ndarray]:
    from torch_geometric.data import Batch, Data

    if isinstance(given, Mapping):
        keys = [next((key for key in given if str(key).lower() in SPELLINGS[part]), None) for part in PARTS]
        if None in keys or len(given) > len(keys):
            raise InputError(f"{place} has the keys {', '.join(map(str, given))}. Expected {_EXPECTED}.")
        parts = [_graphs(given[key], place) for key in keys]
        ptr = offsets([len(part) for part in parts])
        split = {f"{part}_idx": np.arange(ptr[number], ptr[number + 1]) for number, part in enumerate(PARTS)}
        return _joined([graph for part in parts for graph in part], place) | split
    graphs = given.to_data_list() if isinstance(given, Batch) else [given] if isinstance(given, Data) else given
    return _joined(_graphs(graphs, place), place)


def _graphs(given: Any, place: str) -> list[Any]:
    from torch_geometric.data import Data

    graphs = list(given) if isinstance(given, Iterable) or hasattr(given, "__getitem__") else []
    if not graphs or not all(isinstance(graph, Data) for graph in graphs):
        raise InputError(f"{place} holds a {type(given).__name__}. Expected {_EXPECTED}.")
    return graphs


def _array(value: Any) -> np.ndarray:
    if hasattr(value, "to_dense"):
        value = value.detach().cpu().to_dense()
        value = value.float() if value.is_floating_point() and value.element_size() < 4 else value
    return np.asarray(value)


def _joined(graphs: list[Any], place: str) -> dict[str, np.ndarray]:
    """The graphs' tensors end to end, with nodes numbered across all of them."""
    counts = np.array([graph.num_nodes or 0 for graph in graphs])
    if not counts.all():
        raise InputError(f"{place}, graph {counts.argmin()}: it has no nodes.")
    arrays, starts = {"node_graph": np.repeat(np.arange(len(graphs)), counts)}, offsets(counts)
    for name, first in graphs[0].to_dict().items():
        if name != "y" and not hasattr(first, "shape"):
            continue
        if lacking := [number for number, graph in enumerate(graphs) if name not in graph]:
            raise InputError(f"{place}, graph {lacking[0]}: it has no {name}, which graph 0 has.")
        values = [np.atleast_1d(_array(graph[name])) for graph in graphs]
        if name in ("edge_index", "edge_label_index"):
            for number, pairs in enumerate(values):
                if pairs.ndim != 2 or len(pairs) != 2 or ((pairs < 0) | (pairs >= counts[number])).any():
                    raise InputError(
                        f"{place}, graph {number}: {name} must be [2, edges] and name no unknown node; "
                        f"the nodes are numbered 0 to {counts[number] - 1}."
                    )
            arrays[name] = np.concatenate([pairs + start for pairs, start in zip(values, starts, strict=False)], axis=1)
            continue
        if name == "y":
            is_per_node = all(len(y) == count for y, count in zip(values, counts, strict=True)) and counts.max() > 1
            name, values = (
                ("node_labels", values) if is_per_node else ("graph_labels", [y.reshape(1, -1) for y in values])
            )
        if len({value.shape[1:] for value in values}) == 1:
            arrays[name] = np.concatenate(values)
        elif name in ("x", "edge_attr", "node_labels", "graph_labels"):
            raise InputError(f"{place}: the graphs differ in the number of columns of {name}.")
    return arrays


class PygFile(ArrayFile):
    def arrays(self) -> dict[str, np.ndarray]:
        from graphgauge.data.pickles import load_torch

        return pyg_arrays(load_torch(self.path), str(self.path))


def as_file(given: Any) -> Path:
    """A DataFrame of SMILES or PyG's objects, saved in the cache under a hash of the content."""
    if hasattr(given, "to_csv"):
        name, content = "table.csv", given.to_csv(index=False).encode()
    else:
        stream, arrays = io.BytesIO(), dict[str, Any](sorted(pyg_arrays(given, "The task").items()))
        np.savez(stream, **{name: array for name, array in arrays.items() if array.dtype != object})
        title = getattr(given, "name", None)
        name = f"{Path(title).name if isinstance(title, str) and title else 'graphs'}.npz"
        content = stream.getvalue()
    path = cache_folder() / "objects" / hashlib.sha256(content).hexdigest()[:16] / name
    with atomic_writer(path) as saved:
        saved.write(content)
    return path
