"""What a config will cost on a dataset, from sizes alone.

`misfit` refuses work, so it counts only the memory that is certain to be needed.
`host_mb` only decides how many runs start before the first has been measured, so it errs on the high side.
"""

import math
from collections.abc import Callable

from graphgauge.config import Config, ModelConfig
from graphgauge.config.model import PAIR_ENCODINGS
from graphgauge.data.graphs import Info

_MB = 2**20
_FLOAT, _INDEX = 4, 8
_PROCESS_MB = {"cpu": 150, "cuda": 2000}  # what a worker takes before any model
_TENSORS_IN_A_LAYER = {"nodes": 24, "edges": 4}
# These search from every node of a graph. One core takes about this many steps of a search in a second.
_SEARCHING = ("closeness", "betweenness", "centre-distance", "shortest-path")
_SEARCH_STEPS_PER_S = 3e8
_WALK_STEPS_PER_S = 7e8
_SEARCH_LIMIT_H = 4


def _per_step(config: Config, info: Info) -> tuple[float, float]:
    """The nodes of a training step, and at least how many pairs of them share a graph."""
    effective = config.effective()
    if config.data.is_one_graph:
        if effective.get("train.fanout"):  # how small a subgraph may be is not known
            nodes = reach = float(min(config.train.batch_size or 1, info.nodes))
            for neighbours in config.train.fanout or ():
                reach *= min(neighbours, info.edges / info.nodes)
                nodes += reach
            return min(nodes, info.nodes), 0
        return info.nodes, info.nodes**2
    # The training split may be as little as half of the graphs.
    graphs, size = min(config.train.batch_size or info.graphs, info.graphs / 2), info.nodes / info.graphs
    return max(graphs * size, info.largest_graph), max(graphs * size**2, info.largest_graph**2)


def _pair_bytes(config: Config) -> dict[str, float]:
    """For each part that keeps something for every pair of nodes, at least how much."""
    model, parts = config.model, dict[str, float]()
    layers, bias = 1 if model.recompute else model.layers, _FLOAT * model.heads
    for name in set(model.encodings) & set(PAIR_ENCODINGS):
        parts[f"the encoding '{name}'"] = bias + (_FLOAT * model.rrwp.steps if name == "rrwp" else _INDEX)
    if model.attention_in_use == "dense-matrix":
        parts["dense-matrix attention"] = bias * (layers + 1)
    if model.architecture == "graphormer" and (model.graphormer.spatial or model.graphormer.edge_paths):
        parts["Graphormer's attention bias"] = _INDEX + 2 * bias
    if model.architecture == "grit":
        width = model.heads if model.budget else model.width  # a budget's width is not known yet
        parts["GRIT's pair states"] = _FLOAT * width * (3 * layers + 1)
    return parts


def host_mb(config: Config, info: Info, device: str) -> float:
    if device != "cpu":
        return _PROCESS_MB["cuda"]
    (nodes, pairs), model = _per_step(config, info), config.model
    rows = nodes * (_TENSORS_IN_A_LAYER["nodes"] + _TENSORS_IN_A_LAYER["edges"] * info.edges / info.nodes)
    states = _FLOAT * rows * model.width * (2 if model.recompute else model.layers)
    return _PROCESS_MB["cpu"] + (states + 2 * pairs * sum(_pair_bytes(config).values())) / _MB


def size_text(mb: float) -> str:
    for unit, size in (("TB", 2**20), ("GB", 2**10)):
        if mb >= size:
            return f"{mb / size:,.1f} {unit}"
    return f"{mb:,.0f} MB" if mb >= 10 else f"{mb:.1f} MB"


def misfit(config: Config, info: Info, device: str, memory_mb: Callable[[], float | None]) -> str | None:
    """Why the run cannot be done, and what could be done instead."""
    problem = _too_large(config, info, device, memory_mb) or _too_slow(config.model, info)
    return problem and f"{problem} --ignore-estimates tries it all the same."


def _too_large(config: Config, info: Info, device: str, memory_mb: Callable[[], float | None]) -> str | None:
    parts, pairs = _pair_bytes(config), _per_step(config, info)[1]
    if not (parts and (limit := memory_mb()) and (needed := pairs * sum(parts.values()) / _MB) > limit):
        return None
    return (
        f"a step has {pairs:,.0f} pairs of nodes, for which {' and '.join(sorted(parts))} would take at least "
        f"{size_text(needed)}; there is {size_text(limit)} of {'memory' if device == 'cpu' else 'GPU memory'}. "
        f"{_instead(config, info)}"
    )


def _too_slow(model: ModelConfig, info: Info) -> str | None:
    size, degree = info.largest_graph, info.edges / info.nodes
    rates = {f"the encoding '{name}'": _SEARCH_STEPS_PER_S for name in model.encodings if name in _SEARCHING}
    if model.architecture == "graphormer" and model.graphormer.spatial:
        rates["Graphormer's spatial encoding"] = _SEARCH_STEPS_PER_S
    # A walk visits only what it can reach in half its steps.
    if "rwse" in model.encodings and math.log(max(degree - 1, 1)) * model.rwse.steps / 2 > math.log(size):
        rates["the encoding 'rwse', unless the graph is a mesh or the like,"] = _WALK_STEPS_PER_S
    for name, rate in rates.items():
        if (hours := size * size * (1 + degree) / rate / 3600) > _SEARCH_LIMIT_H:
            return (
                f"{name} searches the whole graph from each of {size:,} nodes, which would take about {hours:,.1f} "
                f"hours of one core; the limit is {_SEARCH_LIMIT_H}. The encodings 'degree' and 'wl' take linear time."
            )
    return None


def _instead(config: Config, info: Info) -> str:
    linear = (
        "GPS with model.attention=dense, performer or expander and no encoding of pairs needs memory in proportion to "
        "the nodes."
    )
    if config.data.is_one_graph and not _too_slow(config.model, info):  # subgraphs keep the whole graph's encodings
        return f"{linear} Or train on subgraphs: --set 'train.fanout=[10,10]' --set train.batch_size=64."
    if _per_step(config, info)[1] > info.largest_graph**2:
        return f"Lower train.batch_size. Or: {linear}"
    return linear
