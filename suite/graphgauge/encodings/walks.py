"""Random-walk encodings: return probabilities (RWSE) and all-pairs landing probabilities (RRWP)."""

import numpy as np
import torch

from graphgauge.encodings.adjacency import Adjacency, Computed
from graphgauge.ops.cpu.kernel import Index, IndexMatrix, Kernel, Matrix, Vector, helper, own_rows, parts_for
from graphgauge.ops.cpu.lanes import load, splat, store
from graphgauge.ops.cpu.llvm import LANES
from graphgauge.ops.cpu.tiles import fill


@helper
def _add_ring(
    active: Index, is_active: Index, inner: int, count: int, start: int, ptr: Index, neighbours: Index
) -> int:
    """Appends the unlisted neighbours of active[inner:count], and returns the new count."""
    for listed in range(inner, count):
        for position in range(ptr[start + active[listed]], ptr[start + active[listed] + 1]):
            other = neighbours[position] - start
            if not is_active[other]:
                is_active[other], active[count] = 1, other
                count += 1
    return count


@Kernel
def _returns(
    part: int, parts: int, out: Matrix, node_ptr: Index, ptr: Index, neighbours: Index, scale: Vector,
    scratch: Matrix, lists: IndexMatrix,
) -> None:  # fmt: skip
    """`out` is [steps, nodes]. The lanes carry the walks of LANES sources, over only the nodes they have reached.

    D^-1 A has the diagonal powers of the symmetric S = D^-1/2 A D^-1/2, and with x_t = S^t e_i those are
    x_t . x_t for step 2t and x_t . x_(t-1) for step 2t - 1. So half the steps suffice.
    """
    scratch, active, is_active = own_rows(part, parts, scratch), lists[2 * part], lists[2 * part + 1]
    turn = -1
    for graph in range(len(node_ptr) - 1):
        start, stop = node_ptr[graph], node_ptr[graph + 1]
        for first in range(start, stop, LANES):
            turn += 1
            if turn % parts != part:
                continue
            before, after = scratch[:, :LANES], scratch[:, LANES:]
            inner, count = 0, min(LANES, stop - first)
            for lane in range(count):
                active[lane], is_active[first - start + lane] = first - start + lane, 1
                before[first - start + lane, lane] = 1
            for step in range(0, len(out), 2):
                inner, count = count, _add_ring(active, is_active, inner, count, start, ptr, neighbours)
                odd, even = splat(0), splat(0)
                for listed in range(count):
                    node, value = start + active[listed], splat(0)
                    for position in range(ptr[node], ptr[node + 1]):
                        value += load(before, neighbours[position] - start, 0) * scale[neighbours[position]]
                    value *= scale[node]
                    store(after, node - start, 0, value)
                    odd += value * load(before, node - start, 0)
                    even += value * value
                store(out[:, :stop], step, first, odd)
                if step + 1 < len(out):
                    store(out[:, :stop], step + 1, first, even)
                before, after = after, before
            for listed in range(count):
                is_active[active[listed]] = 0
                fill(scratch[active[listed] : active[listed] + 1], 0)


def return_probabilities(graph: Adjacency, steps: int) -> Computed:
    """[nodes, steps]: the diagonals of (D^-1 A)^t for t = 1..steps. Memory is linear in the nodes."""
    parts, largest = parts_for(graph.all_sources_work() * steps / LANES), int(graph.sizes.max())
    out = np.empty((steps, graph.nodes), np.float32)
    scale = (np.maximum(graph.degree, 1) ** -0.5).astype(np.float32)
    scratch, lists = torch.zeros(parts * largest, 2 * LANES), np.zeros((2 * parts, largest), np.int64)
    _returns(parts, out, *graph.csr, scale, scratch, lists)
    return {"rwse": np.ascontiguousarray(out.T)}, {}


@Kernel
def _powers(
    part: int, parts: int, out: Matrix, node_ptr: Index, ptr: Index, neighbours: Index, pair_ptr: Index
) -> None:
    """`out` is [steps, pairs], and zero. Row i of M^t is the mean of its neighbours' rows of M^(t-1)."""
    for graph in range(part, len(node_ptr) - 1, parts):
        start, size, corner = node_ptr[graph], node_ptr[graph + 1] - node_ptr[graph], pair_ptr[graph]
        for node in range(size):
            out[0, corner + node * size + node] = 1
        for step in range(1, len(out)):
            for node in range(size):
                first, last = ptr[start + node], ptr[start + node + 1]
                row = out[:, corner + node * size : corner + (node + 1) * size]
                for column in range(0, size if last > first else 0, LANES):
                    summed = splat(0)
                    for position in range(first, last):
                        summed += load(out, step - 1, corner + (neighbours[position] - start) * size + column)
                    store(row, step, column, summed / (last - first))


def landing_probabilities(graph: Adjacency, pair_ptr: np.ndarray, steps: int) -> torch.Tensor:
    """[pairs, steps]: the entries of I, M, ..., M^(steps - 1), with M = D^-1 A."""
    out = torch.zeros(steps, int(pair_ptr[-1]))
    _powers(parts_for(graph.all_sources_work() * steps / LANES), out, *graph.csr, pair_ptr)
    return out.T.contiguous()
