"""Ops on a value for every ordered pair of nodes, in the order of `Segments.pairs`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from graphgauge.data.structure import Segments
from graphgauge.data.transfer import moved
from graphgauge.ops.dispatch import op


@dataclass(frozen=True, eq=False)
class PathSteps:
    """The last edge of every shortest path, listed so that a pair's steps follow those of the pairs it extends.

    Step s reaches the pair `pair[s]` from `previous[s]` over the batch's edge `edge[s]`.
    """

    pair: Tensor
    previous: Tensor
    edge: Tensor
    share: Tensor  # of the pair's shortest paths that end with this step
    ptr: Tensor  # [nodes + 1]: the steps of the pairs that each node receives
    hops: Tensor  # [pairs]
    on_host: "PathSteps | None" = None  # what these were copied from

    @property
    def pairs(self) -> int:
        return len(self.hops)

    def tensors(self) -> dict[str, Tensor]:
        return {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}

    def to(self, device: torch.device) -> "PathSteps":
        return PathSteps(**{name: moved(value, device) for name, value in self.tensors().items()}, on_host=self)

    @cached_property
    def by_length(self) -> tuple[Tensor, ...]:
        known = self.on_host or self
        length = known.hops[known.pair].cpu().numpy()
        order = moved(np.argsort(length, kind="stable"), self.pair.device)
        return order.split(np.bincount(length, minlength=1).tolist())


@op
def path_sums(table: Tensor, rows: Tensor, steps: PathSteps) -> Tensor:
    """[pairs, width]: the sum of table[rows[s]] along a shortest path, averaged over all of the pair's."""
    sums = table.new_zeros(steps.pairs, table.shape[1])
    for chosen in steps.by_length:
        extended = sums.index_select(0, steps.previous[chosen]) + table.index_select(0, rows[chosen])
        sums.index_add_(0, steps.pair[chosen], extended * steps.share[chosen, None])
    return sums


@op
def grit_pairs(qk: Tensor, gain_and_shift: Tensor, segments: Segments) -> Tensor:
    """[pairs, width]: ReLU(rho((q_i + k_j) * gain_ij) + shift_ij), where rho is the signed square root."""
    (queries, keys), (gain, shift) = qk.chunk(2, dim=1), gain_and_shift.chunk(2, dim=1)
    x = (queries.index_select(0, segments.pairs.receivers) + keys.index_select(0, segments.pairs.senders)) * gain
    return (x.relu().sqrt() - (-x).relu().sqrt() + shift).relu()
