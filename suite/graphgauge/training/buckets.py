"""Filling a batch up to one of a few fixed shapes, so that one recorded step serves many batches.

The filler is extra graphs at the end. No graph sees another, so only batch norm and the loss have to know of it.
"""

import dataclasses
import math
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from graphgauge.data.batch import Batch
from graphgauge.data.resident import Resident
from graphgauge.data.structure import Edges, FixedSegments
from graphgauge.encodings import Encoded
from graphgauge.ops import PathSteps

_RUNGS_PER_DOUBLING = 4
_LEAST_FILLER = 0.02  # of the nodes, so that the filler's edges have some to spread over
_OF_STEPS = ("pair", "previous", "edge", "share", "ptr", "hops")


class Bucket(NamedTuple):
    """A size that is None is one that the model does not depend on."""

    graphs: int
    nodes: int
    edges: int
    longest: int | None
    pairs: int | None
    derived: int | None  # attention edges, or steps of shortest paths


class Filled(NamedTuple):
    bucket: Bucket
    inputs: dict[str, Tensor]  # on the host; their shapes depend on the bucket alone
    nodes: int  # real ones
    edges: int


def _rung(value: float, per_doubling: int = _RUNGS_PER_DOUBLING) -> float:
    """The next number of a geometric ladder."""
    return 2 ** (math.ceil(math.log2(value) * per_doubling) / per_doubling)


def _room(count: int, base: int, base_room: int) -> int:
    """Counts rise and fall together, so it is their ratio that is rounded up: that gives fewer buckets."""
    return math.ceil(base_room * _rung(max(count, 1) / base))


def _padded(x: Tensor, rows: int, value: int = 0) -> Tensor:
    return F.pad(x, (0, 0) * (x.dim() - 1) + (0, rows - len(x)), value=value)


class Filler:
    def __init__(self, encoded: Encoded, resident: Resident, batch_size: int) -> None:
        self.encoded, self.resident, self.model = encoded, resident, encoded.model
        self.graphs = batch_size + max(2, batch_size // 4)
        is_mpnn = self.model.architecture == "mpnn" or (
            self.model.architecture == "gps" and self.model.attention in ("none", "expander", "bigbird")
        )
        self.reads_longest = not is_mpnn

    def fill(self, chosen: np.ndarray) -> Filled | None:
        """None for a batch with under two edges or nodes, which batch norm treats differently."""
        spans, extra = self.resident.spans(chosen), self.graphs - len(chosen)
        nodes, edges, pairs = int(spans[1].sum()), int(spans[3].sum()), int(spans[1] @ spans[1])
        if min(nodes, edges) < 2:
            return None
        node_room = math.ceil(_rung(nodes + max(extra, _LEAST_FILLER * nodes)))
        # Batch norm tells nodes, edges and pairs apart by their lengths.
        edge_room = _room(edges, nodes, node_room)
        edge_room += edge_room % node_room == 0
        filler = np.zeros((4, extra), np.int64)
        filler[1], filler[3, -1] = np.diff(np.arange(extra + 1) * (node_room - nodes) // extra), edge_room - edges
        spans = np.concatenate([spans, filler], axis=1)
        longest = math.ceil(_rung(spans[1].max(), 2)) if self.reads_longest else None
        pair_room = None
        if self.model.has_pair_states:
            pair_room = _room(int(spans[1] @ spans[1]), node_room, node_room)
            while pair_room % node_room == 0 or pair_room == edge_room:
                pair_room += 1
        bucket = Bucket(self.graphs, node_room, edge_room, longest, pair_room, None)
        inputs = {"plan": torch.from_numpy(np.append(spans, [nodes, edges, pairs]))}
        if self.encoded.derives:
            bucket, derived = self._derived(self.encoded.batch(chosen), bucket)
            inputs |= derived
        return Filled(bucket, inputs, nodes, edges)

    def _derived(self, batch: Batch, bucket: Bucket) -> tuple[Bucket, dict[str, Tensor]]:
        """What the host finds for each batch, with entries for the filler that are valid and touch nothing real."""
        given, room = batch.encodings, None
        inputs: dict[str, Tensor] = {}
        if bucket.pairs is not None:
            inputs = {name: _padded(given[name], bucket.pairs, 1) for name in ("hops", "rrwp") if name in given}
            if (steps := given.get("path-steps")) is not None:
                room = _room(len(steps.pair), steps.pairs, bucket.pairs)
                inputs |= {name: _padded(getattr(steps, name), room, bucket.pairs - 1) for name in ("pair", "previous")}
                inputs |= {name: _padded(getattr(steps, name), room) for name in ("edge", "share")}
                inputs["ptr"] = _padded(steps.ptr, bucket.nodes + 1, len(steps.pair))
        if (pattern := given.get("attention-edges")) is not None:
            room, ends = (
                _room(len(pattern), batch.nodes, bucket.nodes),
                torch.stack([pattern.senders, pattern.receivers]),
            )
            if "attention-edge-rows" in given:  # virtual nodes are numbered after the filler's nodes too
                ends += (ends >= batch.nodes) * (bucket.nodes - batch.nodes)
                inputs["attention-edge-rows"] = _padded(given["attention-edge-rows"], room)
            inputs["ends"] = F.pad(ends, (0, room - len(pattern)), value=self._attending(bucket) - 1)
        return bucket._replace(derived=room), inputs

    def _attending(self, bucket: Bucket) -> int:
        if self.model.attention == "bigbird":
            return bucket.nodes * self.model.heads
        return bucket.nodes + bucket.graphs * self.model.expander.virtual_nodes

    def batch(self, bucket: Bucket, inputs: dict[str, Tensor]) -> tuple[Batch, dict[int, Tensor]]:
        """From a `Filled`'s inputs on the device: the batch, and its counts of real rows for `ops.filler`."""
        spans, (nodes, edges, pairs) = inputs["plan"][:-3].view(4, -1), inputs["plan"][-3:]
        segments = FixedSegments(spans[1], bucket.nodes, bucket.longest, bucket.pairs)
        batch = self.resident.gather(spans, segments, bucket.edges)
        # All filler edges leave one node that receives none. Around a cycle, sums could grow until they overflow.
        place = torch.arange(bucket.edges, device=segments.device) - edges
        spread = nodes + 1 + place * (bucket.nodes - 1 - nodes) // (bucket.edges - edges).clamp(min=1)
        ends = batch.edges.senders.where(place < 0, nodes), batch.edges.receivers.where(place < 0, spread)
        derived: dict[str, Any] = {
            name: inputs[name] for name in ("hops", "rrwp", "attention-edge-rows") if name in inputs
        }
        if "ptr" in inputs:
            derived["path-steps"] = PathSteps(**{name: inputs[name] for name in _OF_STEPS}, on_host=None)
        if "ends" in inputs:
            derived["attention-edges"] = Edges(inputs["ends"][0], inputs["ends"][1], *[self._attending(bucket)] * 2)
        real = {bucket.nodes: nodes, bucket.edges: edges} | ({} if bucket.pairs is None else {bucket.pairs: pairs})
        filled = Edges(*ends, bucket.nodes, bucket.nodes)
        return dataclasses.replace(batch, edges=filled, encodings=batch.encodings | derived), real
