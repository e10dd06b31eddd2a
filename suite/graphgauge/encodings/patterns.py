"""Which pairs of a batch attend to each other, in Exphormer and in BigBird."""

import functools

import numpy as np
import torch
from torch import Tensor

from graphgauge.config import parts
from graphgauge.data.batch import Batch
from graphgauge.data.structure import Edges
from graphgauge.encodings.expanders import EMPTY


def learned_edge_kinds(settings: parts.Expander) -> int:
    """Random edges and self-loops have a learned vector each, and a virtual node has one for each direction."""
    return (settings.random_edges != "none") + settings.self_loops + 2 * settings.virtual_nodes


def exphormer_edges(batch: Batch, settings: parts.Expander) -> tuple[Edges, Tensor]:
    """The attention edges, and each one's row in a table of the learned kinds followed by the input edges' vectors.

    Virtual nodes are numbered after the batch's real ones, graph by graph.
    """
    segments, nodes = batch.segments, torch.arange(batch.nodes)
    kinds: list[tuple[Tensor, Tensor]] = []
    if settings.random_edges != "none":
        table = batch.encodings["random-neighbours"]
        receivers, slots = (table != EMPTY).nonzero(as_tuple=True)
        kinds.append((table[receivers, slots] + segments.first_row[receivers], receivers))
    if settings.self_loops:
        kinds.append((nodes, nodes))
    for number in range(settings.virtual_nodes):
        virtual = batch.nodes + segments.graph * settings.virtual_nodes + number
        kinds += [(nodes, virtual), (virtual, nodes)]
    rows = [torch.full((len(senders),), kind) for kind, (senders, _) in enumerate(kinds)]
    if settings.input_edges:
        rows.append(len(kinds) + (torch.arange(len(batch.edges)) if batch.edge_features.shape[1] else batch.edge_types))
        kinds.append((batch.edges.senders, batch.edges.receivers))
    senders, receivers = (torch.cat(ends) for ends in zip(*kinds, strict=True))
    edges, order = Edges.sorted(senders, receivers, batch.nodes + len(segments) * settings.virtual_nodes)
    return edges, torch.cat(rows)[order]


def visible_blocks(blocks: int, random_blocks: int, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """BigBird's pattern for one head, as distinct (attending, attended) blocks."""
    everything, middle = np.arange(blocks), np.arange(1, blocks - 1)
    seen = [np.zeros_like(middle), np.full_like(middle, blocks - 1), middle - 1, middle, middle + 1]
    for _ in range(random_blocks):
        # The pick-th block that is not seen yet: step over each seen one at or below it, in ascending order.
        taken = np.sort(np.stack(seen), axis=0)
        is_new = np.diff(taken, axis=0, prepend=-1) > 0
        free = blocks - is_new.sum(axis=0)
        pick = random.integers(np.maximum(free, 1))
        for block, counts in zip(taken, is_new, strict=True):
            pick += counts & (block <= pick)
        seen.append(np.where(free > 0, pick, middle))
    cells = [everything, (blocks - 1) * blocks + everything, *(middle * blocks + block for block in seen)]
    return np.divmod(np.unique(np.concatenate(cells)), blocks)


@functools.lru_cache(maxsize=1024)
def _bigbird_pattern(size: int, heads: int, settings: parts.BigBird, seed: int) -> np.ndarray:
    """[2, edges]. It depends on the graph's size alone, so no graph's pattern depends on its batch."""
    random, block, within = (
        np.random.default_rng([seed, size]),
        settings.block_size,
        np.arange(settings.block_size),
    )
    ends = []
    for head in range(heads):
        attending, attended = visible_blocks(-(-size // block), settings.random_blocks, random)
        receivers, senders = np.broadcast_arrays(
            attending[:, None, None] * block + within[:, None], attended[:, None, None] * block + within
        )
        real = (receivers < size) & (senders < size)
        ends.append(np.stack([senders[real], receivers[real]]) * heads + head)
    edges = np.concatenate(ends, axis=1)
    return edges[:, np.argsort(edges[1], kind="stable")].astype(np.int32)


def bigbird_edges(batch: Batch, heads: int, settings: parts.BigBird, seed: int) -> Edges:
    """Each head has its own pattern, so the edges run between (node, head) slots, numbered node * heads + head."""
    patterns = [_bigbird_pattern(size, heads, settings, seed) for size in batch.segments.sizes.tolist()]
    first_slot = np.repeat(batch.segments.ptr[:-1] * heads, [pattern.shape[1] for pattern in patterns])
    senders, receivers = torch.from_numpy(np.concatenate(patterns, axis=1) + first_slot)
    return Edges(senders, receivers, batch.nodes * heads, batch.nodes * heads)
