"""The two index structures that every op is written over."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphgauge.data.graphs import offsets
from graphgauge.data.transfer import CPU, moved


def _row_ptr(rows: Tensor, count: int) -> Tensor:
    """[count + 1] offsets of sorted row numbers."""
    return torch.searchsorted(rows, torch.arange(count + 1, device=rows.device))


class Grouping(NamedTuple):
    """Edges listed group by group."""

    ptr: Tensor  # [groups + 1]
    order: Tensor | None  # [edges]: each listed edge's number; None if they are in order already
    groups: Tensor  # [edges]: each listed edge's group

    @classmethod
    def of(cls, groups: Tensor, count: int) -> "Grouping":
        groups, order = torch.sort(groups, stable=True)
        return cls(_row_ptr(groups, count), order, groups)


@dataclass(frozen=True, eq=False)
class Edges:
    """Directed edges, sorted by receiver. Senders and receivers may be different sets."""

    senders: Tensor  # [edges]
    receivers: Tensor  # [edges]
    sender_count: int
    receiver_count: int

    def __post_init__(self) -> None:
        # The rows of an `edge_index` may be strided, which the kernels do not take.
        object.__setattr__(self, "senders", self.senders.contiguous())
        object.__setattr__(self, "receivers", self.receivers.contiguous())

    @classmethod
    def sorted(cls, senders: Tensor, receivers: Tensor, nodes: int) -> tuple["Edges", Tensor]:
        """Edges from any order, and where each of them stood before."""
        receivers, order = torch.sort(receivers, stable=True)
        return cls(senders[order], receivers, nodes, nodes), order

    def __len__(self) -> int:
        return len(self.senders)

    def to(self, device: torch.device) -> "Edges":
        return Edges(moved(self.senders, device), moved(self.receivers, device), self.sender_count, self.receiver_count)

    @cached_property
    def ptr(self) -> Tensor:
        """[receivers + 1]: node i receives the edges from ptr[i] to ptr[i + 1]."""
        return _row_ptr(self.receivers, self.receiver_count)

    @property
    def of_receivers(self) -> Grouping:
        return Grouping(self.ptr, None, self.receivers)

    @cached_property
    def of_senders(self) -> Grouping:
        return Grouping.of(self.senders, self.sender_count)

    def grouped_by(self, types: Tensor, count: int) -> Grouping:
        """The latest answer is kept, since every layer asks the same."""
        latest = vars(self).get("_grouped")
        if latest is None or latest[0] is not types or len(latest[1].ptr) != count + 1:
            latest = vars(self)["_grouped"] = types, Grouping.of(types, count)
        return latest[1]

    @cached_property
    def in_degree(self) -> Tensor:
        return self.ptr.diff()

    @cached_property
    def mean_weights(self) -> Tensor:
        """[edges, 1]: weights that turn a sum over senders into a mean."""
        return (1 / self.in_degree[self.receivers])[:, None]

    @cached_property
    def with_self_loops(self) -> "Edges":
        """One more edge from each node to itself."""
        nodes = torch.arange(self.receiver_count, device=self.senders.device)
        return Edges.sorted(torch.cat([self.senders, nodes]), torch.cat([self.receivers, nodes]), len(nodes))[0]

    @cached_property
    def symmetric_weights(self) -> Tensor:
        """[edges, 1]: the entries of D^-1/2 A D^-1/2."""
        scale = self.in_degree.clamp(min=1) ** -0.5
        return (scale[self.senders] * scale[self.receivers])[:, None]


class Segments:
    """Which rows belong to which graph. Sizes stay on the host, so that no shape waits for a device."""

    def __init__(self, sizes: np.ndarray, device: torch.device = CPU) -> None:
        self.sizes, self.device = sizes, device

    def __len__(self) -> int:
        return len(self.sizes)

    def to(self, device: torch.device) -> "Segments":
        return Segments(self.sizes, device)

    def with_one_more(self) -> "Segments":
        """One more row in each graph."""
        return Segments(self.sizes + 1, self.device)

    @cached_property
    def ptr(self) -> np.ndarray:
        """[graphs + 1]"""
        return offsets(self.sizes)

    @cached_property
    def pair_ptr(self) -> np.ndarray:
        """[graphs + 1]. In a graph of n nodes, receiver i and sender j are its pair number i * n + j."""
        return offsets(self.sizes**2)

    @cached_property
    def rows(self) -> int:
        return int(self.ptr[-1])

    @cached_property
    def pair_count(self) -> int:
        return int(self.pair_ptr[-1])

    @cached_property
    def longest(self) -> int:
        return int(self.sizes.max())

    @cached_property
    def counts(self) -> Tensor:
        """`sizes` on the device."""
        return moved(self.sizes, self.device)

    @cached_property
    def starts(self) -> Tensor:
        """[graphs]: each graph's first row."""
        return self.counts.cumsum(0) - self.counts

    @cached_property
    def pair_starts(self) -> Tensor:
        """[graphs]: each graph's first pair."""
        squares = self.counts.square()
        return squares.cumsum(0) - squares

    @cached_property
    def graph(self) -> Tensor:
        """[rows]: each row's graph."""
        return torch.repeat_interleave(self.counts, output_size=self.rows)

    @cached_property
    def first_row(self) -> Tensor:
        """[rows]: the first row of each row's graph."""
        return self.starts.index_select(0, self.graph)

    @cached_property
    def position(self) -> Tensor:
        """[rows]: each row's number within its graph."""
        return torch.arange(self.rows, device=self.device) - self.first_row

    @cached_property
    def membership(self) -> Edges:
        """An edge from each row to its graph."""
        return Edges(torch.arange(self.rows, device=self.device), self.graph, self.rows, len(self))

    @cached_property
    def pairs(self) -> Edges:
        """Every ordered pair of rows within a graph, a row with itself included.

        Any pairs that `pair_count` has beyond those join the last row to itself.
        """
        each = self.counts.index_select(0, self.graph)
        first_pair = each.cumsum(0) - each
        each[-1:] = self.pair_count - first_pair[-1:]
        receivers = torch.repeat_interleave(each, output_size=self.pair_count)
        senders = (self.first_row - first_pair).index_select(0, receivers)
        senders += torch.arange(self.pair_count, device=self.device)
        return Edges(senders.clamp_(max=self.rows - 1), receivers, self.rows, self.rows)


class FixedSegments(Segments):
    """For a step that is replayed on other batches: the sizes are on the device alone, under fixed bounds.

    `counts` add up to `rows`. A bound that is None is one that the model does not read.
    """

    def __init__(self, counts: Tensor, rows: int, longest: int | None, pair_count: int | None) -> None:
        self.device = counts.device
        vars(self).update(counts=counts, rows=rows, longest=longest, pair_count=pair_count)

    def __len__(self) -> int:
        return len(self.counts)

    def with_one_more(self) -> "FixedSegments":
        pair_count = self.pair_count and self.pair_count + 2 * self.rows + len(self)
        return FixedSegments(self.counts + 1, self.rows + len(self), self.longest and self.longest + 1, pair_count)
