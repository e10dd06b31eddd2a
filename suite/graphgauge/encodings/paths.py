"""Shortest paths between all pairs of a batch. They are found per batch: stored, they would be quadratic."""

import numpy as np
import torch

from graphgauge.encodings.adjacency import Adjacency, breadth_first
from graphgauge.ops import PathSteps
from graphgauge.ops.cpu.kernel import Doubles, Index, IndexMatrix, Kernel, Vector, parts_for

UNREACHABLE = -1


@Kernel
def _distances(
    part: int,
    parts: int,
    out: Index,
    node_ptr: Index,
    ptr: Index,
    neighbours: Index,
    pair_ptr: Index,
    queues: IndexMatrix,
) -> None:
    for graph in range(len(node_ptr) - 1):
        start, size = node_ptr[graph], node_ptr[graph + 1] - node_ptr[graph]
        for source in range((part + graph) % parts, size, parts):
            row = pair_ptr[graph] + source * size
            breadth_first(start + source, start, ptr, neighbours, out[row : row + size], queues[part])


def distances(graph: Adjacency, pair_ptr: np.ndarray) -> np.ndarray:
    """[pairs]: hops, or UNREACHABLE."""
    parts, out = parts_for(2 * graph.all_sources_work()), np.full(pair_ptr[-1], UNREACHABLE, np.int64)
    _distances(parts, out, *graph.csr, pair_ptr, np.empty((parts, graph.sizes.max()), np.int64))
    return out


@Kernel
def _steps(
    part: int, parts: int, found: Index, out: IndexMatrix, share: Vector, hops: Index,
    node_ptr: Index, ptr: Index, neighbours: Index, pair_ptr: Index, queue: Index, paths: Doubles,
) -> None:  # fmt: skip
    """Counts the steps into found[0], and lists as many as `out` has room for: pair, previous pair, entry."""
    step = 0
    for graph in range(len(node_ptr) - 1):
        start, size = node_ptr[graph], node_ptr[graph + 1] - node_ptr[graph]
        for source in range(size):
            row = pair_ptr[graph] + source * size - start  # plus a node's number, this is its pair with the source
            queue[0], hops[row + start + source], paths[source] = start + source, 0, 1
            head, count, first_step = 0, 1, step
            while head < count:
                node = queue[head]
                head += 1
                for position in range(ptr[node], ptr[node + 1]):
                    other = neighbours[position]
                    if hops[row + other] < 0:
                        hops[row + other], paths[other - start], queue[count] = hops[row + node] + 1, 0, other
                        count += 1
                    if hops[row + other] == hops[row + node] + 1:
                        paths[other - start] += paths[node - start]
                        if step < len(share):
                            out[0, step], out[1, step], out[2, step] = row + other, row + node, position
                        step += 1
            for listed in range(first_step, min(step, len(share))):
                share[listed] = paths[out[1, listed] - row - start] / paths[out[0, listed] - row - start]
    found[0] = step


def shortest_paths(graph: Adjacency, pair_ptr: np.ndarray) -> tuple[np.ndarray, PathSteps]:
    """`distances`, and the steps of every shortest path from each pair's receiver to its sender."""
    pairs, largest, found = int(pair_ptr[-1]), graph.sizes.max(), np.zeros(1, np.int64)
    queue, paths = np.empty(largest, np.int64), np.empty(largest)
    room = pairs + pairs // 2  # enough for molecules, whose shortest paths seldom tie
    while True:
        out, share, hops = (
            np.empty((3, room), np.int64),
            np.empty(room, np.float32),
            np.full(pairs, UNREACHABLE),
        )
        _steps(1, found, out, share, hops, *graph.csr, pair_ptr, queue, paths)
        if found[0] <= room:
            break
        room = int(found[0])
    (pair, previous, entry), tensor = out[:, : found[0]], torch.from_numpy
    edge, shares = tensor(graph.origin[entry]), tensor(share[: found[0]])
    return hops, PathSteps(tensor(pair), tensor(previous), edge, shares, hops[pair], pairs)
