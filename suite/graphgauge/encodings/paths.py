"""Shortest paths between all pairs of a batch. They are found per batch: stored, they would be quadratic."""

import numpy as np
import torch

from graphgauge.encodings.adjacency import Adjacency, breadth_first
from graphgauge.ops import PathSteps
from graphgauge.ops.cpu.kernel import Doubles, Index, IndexMatrix, Kernel, ShortIndex, Vector, parts_for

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
    part: int, parts: int, first: Index, pair: ShortIndex, previous: ShortIndex, edge: ShortIndex, share: Vector,
    hops: Index, node_ptr: Index, ptr: Index, neighbours: Index, origin: Index, pair_ptr: Index,
    queue: Index, paths: Doubles,
) -> None:  # fmt: skip
    """Counts the steps, noting each source's first, and lists as many as there is room for."""
    step, last = 0, len(share) - 1
    for graph in range(len(node_ptr) - 1):
        start, size = node_ptr[graph], node_ptr[graph + 1] - node_ptr[graph]
        for source in range(start, start + size):
            row = pair_ptr[graph] + (source - start) * size - start  # plus a node, this is its pair with the source
            for node in range(start, start + size):
                hops[row + node] = UNREACHABLE
            queue[0], hops[row + source], paths[source], first[source] = source, 0, 1, step
            head, count, first_step, has_ties = 0, 1, step, False
            while head < count:
                node = queue[head]
                head += 1
                level = hops[row + node] + 1
                for position in range(ptr[node], ptr[node + 1]):
                    other = neighbours[position]
                    if hops[row + other] == UNREACHABLE:
                        hops[row + other], paths[other], queue[count] = level, paths[node], other
                        count += 1
                    elif hops[row + other] == level:
                        paths[other] += paths[node]
                        has_ties = True
                    else:
                        continue
                    slot = min(step, last)
                    pair[slot], previous[slot], edge[slot], share[slot] = row + other, row + node, origin[position], 1
                    step += 1
            for listed in range(first_step, min(step, last + 1) if has_ties else first_step):
                share[listed] = paths[previous[listed] - row] / paths[pair[listed] - row]
    first[len(first) - 1] = step


def shortest_paths(graph: Adjacency, pair_ptr: np.ndarray) -> tuple[np.ndarray, PathSteps]:
    """`distances`, and the steps of every shortest path from each pair's receiver to its sender."""
    if (pairs := int(pair_ptr[-1])) >= 2**31:
        raise MemoryError(f"the shortest paths of {pairs:,} pairs do not fit")
    hops, first = np.empty(pairs, np.int64), np.empty(graph.nodes + 1, np.int64)
    queue, paths = np.empty(graph.nodes, np.int64), np.empty(graph.nodes)
    room = pairs + pairs // 2  # enough for molecules, whose shortest paths seldom tie
    while True:
        steps = [np.empty(room, kind) for kind in (np.int32, np.int32, np.int32, np.float32)]
        _steps(1, first, *steps, hops, *graph.csr, graph.origin, pair_ptr, queue, paths)
        if first[-1] <= room:
            break
        room = int(first[-1])
    pair, previous, edge, share = (torch.from_numpy(array[: first[-1]]) for array in steps)
    return hops, PathSteps(pair, previous, edge, share, torch.from_numpy(first), torch.from_numpy(hops))
