"""Settings and graphs as plain objects, so that the baseline's process never imports graphgauge.

Per-node encodings and sampled attention patterns go along as data: they are found before the clock starts.
"""

import dataclasses
from types import SimpleNamespace
from typing import Any

import numpy as np

from graphgauge.data.graphs import Info
from graphgauge.encodings import Encoded, patterns


def namespace(settings: dict[str, Any]) -> SimpleNamespace:
    return SimpleNamespace(**{key: namespace(v) if isinstance(v, dict) else v for key, v in settings.items()})


def sizes(info: Info, facts: dict[str, Any]) -> SimpleNamespace:
    return SimpleNamespace(**dataclasses.asdict(info), facts=facts)


def graph_arrays(encoded: Encoded, number: int) -> dict[str, np.ndarray]:
    graphs, model = encoded.graphs, encoded.model
    nodes, edges = (slice(*ptr[number : number + 2]) for ptr in (graphs.node_ptr, graphs.edge_ptr))
    bonds = graphs.type_categories[graphs.edge_types[edges]].astype(np.int64)
    given = {"x": graphs.node_features[nodes], "categories": graphs.node_categories[nodes].astype(np.int64)}
    arrays = {name: array for name, array in given.items() if array.shape[1]} | {
        "edge_index": np.stack([graphs.senders[edges], graphs.receivers[edges]]).astype(np.int64),
        "edge_attr": bonds if bonds.shape[1] else np.zeros((len(bonds), 1), np.int64),
        "y": graphs.y[[number] if graphs.info.level == "graph" else nodes].astype(np.float32),
        **{name.replace("-", "_"): array[nodes] for name, array in encoded.arrays.items()},
    }
    if (table := arrays.pop("random_neighbours", None)) is not None:
        receivers, slots = np.nonzero(table != patterns.EMPTY)
        arrays["random_index"] = np.stack([table[receivers, slots], receivers])
    if model.attention_in_use == "bigbird":
        pattern = encoded.batch(np.array([number])).encodings["attention-edges"]
        ends = np.stack([pattern.senders, pattern.receivers])
        arrays["pattern_index"], arrays["pattern_head"] = ends // model.heads, ends[0] % model.heads
    return arrays
