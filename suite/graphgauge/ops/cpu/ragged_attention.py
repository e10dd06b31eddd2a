"""Softmax attention within each graph, in memory linear in the nodes.

The lanes run over queries and the rows over keys, so the softmax needs no sum across lanes. Scores exist
only as one cache-sized block at a time: the forward pass keeps a running maximum and total for each query,
and the backward pass rebuilds each block from those.
"""

import math
from typing import Any

from torch import Tensor

from graphgauge.data.structure import Segments
from graphgauge.ops.attention import PairBias
from graphgauge.ops.cpu import buffers, masks
from graphgauge.ops.cpu.buffers import empty
from graphgauge.ops.cpu.kernel import (
    Fused,
    Index,
    Kernel,
    Matrix,
    add_parts,
    helper,
    own_rows,
    parts_for,
    rows_adjacent,
    view_helper,
)
from graphgauge.ops.cpu.lanes import Lanes, add_to, exp, load, maximum, prefetch, splat, store
from graphgauge.ops.cpu.llvm import LANES
from graphgauge.ops.cpu.masks import kept, lane_keys
from graphgauge.ops.cpu.tiles import LOWEST, product, transpose, whole_vectors

_QUERIES, _KEYS = 64, 64


@view_helper
def head_columns(qkv: Matrix, head: int, size: int) -> tuple[Matrix, Matrix, Matrix]:
    """One head's queries, keys and values."""
    width, start = qkv.shape[1] // 3, head * size
    return (
        qkv[:, start : start + size],
        qkv[:, width + start : width + start + size],
        qkv[:, 2 * width + start : 2 * width + start + size],
    )


@helper
def _scale(x: Matrix, column: int, factor: Lanes) -> None:
    for row in range(len(x)):
        store(x, row, column, load(x, row, column) * factor)


@helper
def _fetch_next_block(keys: Matrix, values: Matrix, key: int, stop: int) -> None:
    """A head's rows lie far apart, so on a large graph the processor does not see them coming."""
    for row in range(key + _KEYS, min(key + 2 * _KEYS, stop)):
        prefetch(keys, row)
        prefetch(values, row)


@helper
def _scores(scores: Matrix, keys: Matrix, queries_t: Matrix, bias: Matrix, first_pair: int, nodes: int) -> None:
    """A block of scores [keys, queries]. `first_pair` is its corner in the head's row of the bias."""
    product(scores, keys, queries_t, False)
    if len(bias):
        for key in range(len(scores)):
            for column in range(0, scores.shape[1], LANES):
                # Lanes beyond the last query read a neighbour's bias, and are never written out.
                add_to(scores, key, column, load(bias, 0, first_pair + key * nodes + column))


@Kernel
def _forward(
    part: int, parts: int, out: Matrix, softmax: Matrix, qkv: Matrix, bias: Matrix, ptr: Index, pair_ptr: Index,
    scratch: Matrix, seed: int, threshold: int, survivor_scale: float,
) -> None:  # fmt: skip
    """`softmax` gets two rows for each head: each query's maximum score, and the inverse of its total."""
    heads = len(softmax) // 2
    size, scratch = out.shape[1] // heads, own_rows(part, parts, scratch)
    turn = -1
    for graph in range(len(ptr) - 1):
        start, stop = ptr[graph], ptr[graph + 1]
        for head in range(heads):
            queries, keys, values = head_columns(qkv, head, size)
            for first in range(start, stop, _QUERIES):
                turn += 1
                if turn % parts != part:
                    continue
                last = min(first + _QUERIES, stop)
                space = scratch[:, : whole_vectors(last - first)]
                queries_t, out_t, running = (
                    space[:size],
                    space[size : 2 * size],
                    space[2 * size : 2 * size + 2],
                )
                transpose(queries_t, queries[first:last])
                for column in range(0, space.shape[1], LANES):
                    _scale(queries_t, column, splat(size**-0.5))
                    store(running, 0, column, LOWEST)
                    store(running, 1, column, 0)

                for key in range(start, stop, _KEYS):
                    count = min(_KEYS, stop - key)
                    _fetch_next_block(keys, values, key, stop)
                    weights = space[2 * size + 2 : 2 * size + 2 + count]
                    corner = pair_ptr[graph] + (key - start) * (stop - start) + first - start
                    _scores(
                        weights,
                        keys[key : key + count],
                        queries_t,
                        bias[head : head + 1],
                        corner,
                        stop - start,
                    )
                    for column in range(0, space.shape[1], LANES):
                        peak = load(running, 0, column)
                        for row in range(count):
                            peak = maximum(peak, load(weights, row, column))
                        decay = exp(load(running, 0, column) - peak)
                        total, query_keys = load(running, 1, column) * decay, lane_keys(seed, first + column)
                        for row in range(count):
                            weight = exp(load(weights, row, column) - peak)
                            total += weight
                            if threshold:
                                weight = kept(weight, query_keys, seed, (key + row) * heads + head, threshold)
                            store(weights, row, column, weight)
                        store(running, 0, column, peak)
                        store(running, 1, column, total)
                        if key > start:
                            _scale(out_t, column, decay)
                    product(out_t, values[key : key + count].T, weights, key > start)

                for column in range(0, space.shape[1], LANES):
                    inverse = 1 / load(running, 1, column)
                    _scale(out_t, column, inverse * survivor_scale)
                    store(softmax[:, first:last], 2 * head, column, load(running, 0, column))
                    store(softmax[:, first:last], 2 * head + 1, column, inverse)
                transpose(out[first:last, head * size : (head + 1) * size], out_t)


@Kernel
def _backward(
    part: int, parts: int, d_qkvs: Matrix, d_bias: Matrix, d_out: Matrix, out: Matrix, softmax: Matrix, qkv: Matrix,
    bias: Matrix, ptr: Index, pair_ptr: Index, scratch: Matrix, seed: int, threshold: int, survivor_scale: float,
) -> None:  # fmt: skip
    """No two parts sum into one key's gradient: those that share a head of a graph have a copy of `d_qkv` each."""
    heads, copies = len(softmax) // 2, len(d_qkvs) // len(qkv)
    size, scratch = out.shape[1] // heads, own_rows(part, parts, scratch)
    scale = splat(size**-0.5)
    for unit in range(part, (len(ptr) - 1) * heads * copies, parts):
        graph, head, copy = unit // copies // heads, unit // copies % heads, unit % copies
        start, stop = ptr[graph], ptr[graph + 1]
        queries, keys, values = head_columns(qkv, head, size)
        d_queries, d_keys, d_values = head_columns(own_rows(copy, copies, d_qkvs), head, size)
        # The forward pass's tensors have left the cache, and a small graph is over before the processor catches on.
        ahead = min(stop - start, _KEYS, len(qkv) - stop)
        for row in range(stop + ahead * head // heads, stop + ahead * (head + 1) // heads):
            prefetch(qkv, row)
            prefetch(out, row)
            prefetch(d_qkvs, row)
        for first in range(start + copy * _QUERIES, stop, copies * _QUERIES):
            last = min(first + _QUERIES, stop)
            space = scratch[:, : whole_vectors(last - first)]
            queries_t, d_out_t, d_queries_t = space[:size], space[size : 2 * size], space[2 * size : 3 * size]
            expected, blocks = space[3 * size : 3 * size + 1], space[3 * size + 1 :]
            upstream = d_out[first:last, head * size : (head + 1) * size]
            transpose(queries_t, queries[first:last])
            transpose(d_out_t, upstream)
            transpose(d_queries_t, out[first:last, head * size : (head + 1) * size])  # borrowed for a moment
            for column in range(0, space.shape[1], LANES):
                _scale(queries_t, column, scale)
                summed = splat(0)
                for row in range(size):
                    summed += load(d_out_t, row, column) * load(d_queries_t, row, column)
                store(expected, 0, column, summed)  # the weights' mean gradient, which softmax subtracts

            for key in range(start, stop, _KEYS):
                count = min(_KEYS, stop - key)
                _fetch_next_block(keys, values, key, stop)
                _fetch_next_block(d_keys, d_values, key, stop)
                weights, d_scores = blocks[:count], blocks[_KEYS : _KEYS + count]
                corner = pair_ptr[graph] + (key - start) * (stop - start) + first - start
                _scores(weights, keys[key : key + count], queries_t, bias[head : head + 1], corner, stop - start)
                product(d_scores, values[key : key + count], d_out_t, False)
                for column in range(0, space.shape[1], LANES):
                    peak = load(softmax[:, first:last], 2 * head, column)
                    inverse = load(softmax[:, first:last], 2 * head + 1, column)
                    mean, query_keys = load(expected, 0, column), lane_keys(seed, first + column)
                    for row in range(count):
                        used = weight = exp(load(weights, row, column) - peak) * inverse
                        if threshold:
                            used = kept(
                                weight * survivor_scale,
                                query_keys,
                                seed,
                                (key + row) * heads + head,
                                threshold,
                            )
                        d_score = used * load(d_scores, row, column) - weight * mean
                        store(weights, row, column, used)
                        store(d_scores, row, column, d_score * scale)
                        if len(d_bias):
                            pair = corner + row * (stop - start)
                            store(d_bias[:, pair : pair + last - first], head, column, d_score)
                real = last - first
                product(d_queries_t, keys[key : key + count].T, d_scores, key > start)
                product(d_keys[key : key + count], d_scores[:, :real], queries[first:last], first > start)
                product(d_values[key : key + count], weights[:, :real], upstream, first > start)
            transpose(d_queries[first:last], d_queries_t)


class _RaggedAttention(Fused):
    @staticmethod
    def forward(ctx: Any, qkv: Tensor, bias: Tensor | None, segments: Segments, heads: int, rate: float) -> Tensor:
        qkv = rows_adjacent(qkv)
        nodes, width = qkv.shape[0], qkv.shape[1] // 3
        out, softmax = empty(nodes, width), empty(2 * heads, nodes)
        parts = parts_for(segments.pair_count * (width + 20 * heads) / LANES)
        scratch = buffers.scratch(parts * (3 * width // heads + 1 + 2 * _KEYS), _QUERIES)
        ctx.parts, ctx.shared = parts, (segments.ptr, segments.pair_ptr, scratch, *masks.draw(rate))
        # Enough for the largest graph to get its share of the threads.
        ctx.copies = math.ceil(parts * segments.longest**2 / (heads * segments.pair_count))
        _forward(parts, out, softmax, qkv, bias, *ctx.shared)
        ctx.save_for_backward(out, softmax, qkv, bias)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        out, softmax, qkv, bias = ctx.saved_tensors
        d_qkv, d_bias = (
            empty(ctx.copies * len(qkv), qkv.shape[1]),
            empty(*bias.shape) if ctx.needs_input_grad[1] else None,
        )
        if ctx.copies > 1:
            d_qkv.zero_()
        _backward(ctx.parts, d_qkv, d_bias, rows_adjacent(d_out), out, softmax, qkv, bias, *ctx.shared)
        return add_parts(d_qkv, ctx.copies), d_bias, None, None, None


def ragged_attention(
    qkv: Tensor, segments: Segments, heads: int, bias: PairBias | None = None, dropout: float = 0.0
) -> Tensor:
    return _RaggedAttention.apply(qkv, None if bias is None else bias.sender_major, segments, heads, dropout)
