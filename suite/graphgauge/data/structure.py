"""The two index structures that every op is written over."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from graphgauge.data.graphs import offsets


def _row_ptr(rows: Tensor, count: int) -> Tensor:
    """[count + 1] offsets of sorted row numbers."""
    return torch.searchsorted(rows, torch.arange(count + 1, device=rows.device))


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
        return Edges(self.senders.to(device), self.receivers.to(device), self.sender_count, self.receiver_count)

    @cached_property
    def ptr(self) -> Tensor:
        """[receivers + 1]: node i receives the edges from ptr[i] to ptr[i + 1]."""
        return _row_ptr(self.receivers, self.receiver_count)

    @cached_property
    def by_sender(self) -> tuple[Tensor, Tensor, Tensor]:
        """The edges grouped by sender: offsets [senders + 1], then each one's number and its receiver [edges]."""
        senders, order = torch.sort(self.senders, stable=True)
        return _row_ptr(senders, self.sender_count), order, self.receivers[order]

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


@dataclass(frozen=True, eq=False)
class Segments:
    """Which rows belong to which graph. Sizes stay on the host, so that no shape waits for a device."""

    sizes: np.ndarray  # [graphs]
    device: torch.device = torch.device("cpu")  # noqa: RUF009 (a device is immutable)

    def __len__(self) -> int:
        return len(self.sizes)

    def to(self, device: torch.device) -> "Segments":
        return Segments(self.sizes, device)

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)

    @cached_property
    def ptr(self) -> np.ndarray:
        """[graphs + 1]"""
        return offsets(self.sizes)

    @property
    def rows(self) -> int:
        return int(self.ptr[-1])

    @cached_property
    def longest(self) -> int:
        return int(self.sizes.max())

    @cached_property
    def counts(self) -> Tensor:
        """`sizes` on the device."""
        return self.tensor(self.sizes)

    @cached_property
    def graph(self) -> Tensor:
        """[rows]: each row's graph."""
        return self.tensor(np.repeat(np.arange(len(self)), self.sizes))

    @cached_property
    def first_row(self) -> Tensor:
        """[rows]: the first row of each row's graph."""
        return self.tensor(np.repeat(self.ptr[:-1], self.sizes))

    @cached_property
    def position(self) -> Tensor:
        """[rows]: each row's number within its graph."""
        return torch.arange(self.rows, device=self.device) - self.first_row

    @cached_property
    def membership(self) -> Edges:
        """An edge from each row to its graph."""
        return Edges(torch.arange(self.rows, device=self.device), self.graph, self.rows, len(self))

    @cached_property
    def pair_ptr(self) -> np.ndarray:
        """[graphs + 1]. In a graph of n nodes, receiver i and sender j are its pair number i * n + j."""
        return offsets(self.sizes**2)

    @cached_property
    def pairs(self) -> Edges:
        """Every ordered pair of rows within a graph, a row with itself included."""
        row_sizes = np.repeat(self.sizes, self.sizes)
        row_ptr = offsets(row_sizes)
        receivers = np.repeat(np.arange(self.rows), row_sizes)
        shift = np.repeat(self.ptr[:-1], self.sizes) - row_ptr[:-1]
        senders = np.arange(row_ptr[-1]) + np.repeat(shift, row_sizes)
        return Edges(self.tensor(senders), self.tensor(receivers), self.rows, self.rows)
