"""What kernels share in walking edges, reading `EdgeVectors` and summing their gradient."""

import numpy as np
import torch
from torch import Tensor

from graphgauge.data.structure import Edges
from graphgauge.ops.cpu.kernel import (
    Index,
    Kernel,
    Matrix,
    add_parts,
    helper,
    own_rows,
    parts_for,
    view_helper,
)
from graphgauge.ops.cpu.lanes import prefetch
from graphgauge.ops.cpu.llvm import LANES

_AHEAD = 16  # edges


def parts_for_edges(edges: Edges, width: int) -> int:
    # Each visit is a load from anywhere, which costs a few operations.
    return parts_for(4 * (len(edges) + edges.receiver_count) * -(-width // LANES))


@Kernel
def _count_sort(
    part: int, parts: int, ptr: Index, order: Index, others: Index, senders: Index, receivers: Index
) -> None:
    """`ptr` starts as zeros, with one entry to spare at its end."""
    for sender in senders:
        ptr[sender + 2] += 1
    for node in range(2, len(ptr)):
        ptr[node] += ptr[node - 1]
    for edge in range(len(senders)):
        position = ptr[senders[edge] + 1]
        order[position], others[position], ptr[senders[edge] + 1] = edge, receivers[edge], position + 1


def by_sender(edges: Edges) -> tuple[np.ndarray, ...]:
    """The edges grouped by sender: offsets [senders + 1], then each one's number and its receiver [edges]."""
    if "by_sender" not in vars(edges):
        ptr, (order, others) = np.zeros(edges.sender_count + 2, np.int64), np.empty((2, len(edges)), np.int64)
        _count_sort(1, ptr, order, others, edges.senders, edges.receivers)
        vars(edges)["by_sender"] = ptr[:-1], order, others
    return vars(edges)["by_sender"]


@helper
def through(lookup: Index, number: int) -> int:
    """lookup[number], where an absent lookup leaves numbers as they are."""
    return lookup[number] if len(lookup) else number


@helper
def fetch_ahead(x: Matrix, rows: Index, start: int, stop: int) -> None:
    """Asks for the rows of `x` that will be needed a little after rows[start:stop]. Gathers wait for memory."""
    for position in range(start + _AHEAD, min(stop + _AHEAD, len(rows), start + 4 * _AHEAD)):
        prefetch(x, rows[position])


@view_helper
def own_table(part: int, parts: int, d_table: Matrix, types: Index) -> Matrix:
    return own_rows(part, parts, d_table) if len(types) else d_table


class TableGradient:
    """Zeros to sum into. Edges of one type share a row, so then each part needs its own copy."""

    def __init__(self, table: Tensor, types: Tensor | None, parts: int) -> None:
        self.copies = parts if types is not None and len(types) else 1
        self.partial = torch.zeros(self.copies * table.shape[0], table.shape[1])

    def total(self) -> Tensor:
        return add_parts(self.partial, self.copies)
