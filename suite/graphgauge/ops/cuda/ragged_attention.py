"""Softmax attention within each graph, a block of queries against a block of keys at a time.

No score and no dropout mask is stored: the backward pass finds the first from each row's log-sum, and the second
from a hash of the seed and the pair.
"""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphgauge.data.structure import Segments
from graphgauge.ops.attention import PairBias
from graphgauge.ops.cuda.tiles import block_rows, dot, load, padded_size, place, product_kind, require_small, store


@triton.jit
def _mix(x: tl.tensor) -> Any:
    x = (x ^ (x >> 16)) * 0x21F0AAAD
    x = (x ^ (x >> 15)) * 0x735A2D97
    return x ^ (x >> 15)


@triton.jit
def _kept(seed: tl.tensor, slots: tl.tensor, keys: tl.tensor, RATE: tl.constexpr) -> Any:
    """[slots, keys]: dropout's factor. A slot is a query's row in the batch times the heads, plus its head."""
    salt = _mix(tl.load(seed).to(tl.uint32) ^ slots.to(tl.uint32))
    draw = _mix(salt[:, None] + keys.to(tl.uint32)[None, :] * 0x61C88647)
    return tl.where((draw >> 8).to(tl.float32) >= RATE * 2.0**24, 1 / (1 - RATE), 0.0)


@triton.jit
def _scores(
    q: tl.tensor, k: tl.tensor, bias: tl.tensor, first_pair: tl.tensor, queries: tl.tensor, keys: tl.tensor,
    count: tl.tensor, SIZE: tl.constexpr, KIND: tl.constexpr,
) -> Any:  # fmt: skip
    scores = dot(q, tl.trans(k), KIND) * SIZE**-0.5
    if bias is not None:
        cells = first_pair + queries[:, None].to(tl.int64) * count + keys[None, :]
        scores += tl.load(bias + cells, (queries < count)[:, None] & (keys < count)[None, :], 0.0)
    return tl.where((keys < count)[None, :], scores, -float("inf"))


@triton.jit(do_not_specialize=["blocks", "pairs"])
def _forward(
    out: tl.tensor, log_sums: tl.tensor, qkv: tl.tensor, bias: tl.tensor, seed: tl.tensor,
    starts: tl.tensor, counts: tl.tensor, pair_starts: tl.tensor, blocks: tl.tensor, pairs: tl.tensor,
    RATE: tl.constexpr, HEADS: tl.constexpr, SIZE: tl.constexpr, PADDED: tl.constexpr, BLOCK: tl.constexpr,
    KIND: tl.constexpr,
) -> None:  # fmt: skip
    WIDTH: tl.constexpr = HEADS * SIZE
    graph, block, head, start, count = place(starts, counts, blocks, HEADS)
    if block * BLOCK < count:
        first_pair = 0 if bias is None else head.to(tl.int64) * pairs + tl.load(pair_starts + graph)
        qkv += start * 3 * WIDTH + head * SIZE
        queries = block * BLOCK + tl.arange(0, BLOCK)
        slots = (start + queries) * HEADS + head
        q = load(qkv, queries, count, 3 * WIDTH, SIZE, PADDED)
        peak, total = tl.full([BLOCK], -1e38, tl.float32), tl.zeros([BLOCK], tl.float32)
        summed, first = tl.zeros([BLOCK, PADDED], tl.float32), count * 0
        while first < count:
            keys = first + tl.arange(0, BLOCK)
            k = load(qkv + WIDTH, keys, count, 3 * WIDTH, SIZE, PADDED)
            v = load(qkv + 2 * WIDTH, keys, count, 3 * WIDTH, SIZE, PADDED)
            scores = _scores(q, k, bias, first_pair, queries, keys, count, SIZE, KIND)
            new_peak = tl.maximum(peak, tl.max(scores, 1))
            weights, shrink = tl.exp(scores - new_peak[:, None]), tl.exp(peak - new_peak)
            peak, total = new_peak, total * shrink + tl.sum(weights, 1)
            if RATE > 0:
                weights *= _kept(seed, slots, keys, RATE)
            summed = summed * shrink[:, None] + dot(weights, v, KIND)
            first += BLOCK
        store(out + start * WIDTH + head * SIZE, summed / total[:, None], queries, count, WIDTH, SIZE)
        tl.store(log_sums + slots, peak + tl.log(total), queries < count)


@triton.jit(do_not_specialize=["blocks", "pairs"])
def _backward(
    d_qkv: tl.tensor, d_bias: tl.tensor, d_out: tl.tensor, means: tl.tensor, log_sums: tl.tensor, qkv: tl.tensor,
    bias: tl.tensor, seed: tl.tensor, starts: tl.tensor, counts: tl.tensor, pair_starts: tl.tensor,
    blocks: tl.tensor, pairs: tl.tensor, RATE: tl.constexpr, HEADS: tl.constexpr, SIZE: tl.constexpr,
    PADDED: tl.constexpr, BLOCK: tl.constexpr, KIND: tl.constexpr, OWNS_KEYS: tl.constexpr,
) -> None:  # fmt: skip
    """A program owns a block of keys and values, or one of queries and their bias, and walks the other side."""
    WIDTH: tl.constexpr = HEADS * SIZE
    graph, block, head, start, count = place(starts, counts, blocks, HEADS)
    if block * BLOCK < count:
        first_pair = 0 if bias is None else head.to(tl.int64) * pairs + tl.load(pair_starts + graph)
        qkv, d_qkv = qkv + start * 3 * WIDTH + head * SIZE, d_qkv + start * 3 * WIDTH + head * SIZE
        own, first = block * BLOCK + tl.arange(0, BLOCK), count * 0
        d_own, d_values = tl.zeros([BLOCK, PADDED], tl.float32), tl.zeros([BLOCK, PADDED], tl.float32)
        while first < count:
            others = first + tl.arange(0, BLOCK)
            queries, keys = others if OWNS_KEYS else own, own if OWNS_KEYS else others
            slots = (start + queries) * HEADS + head
            q = load(qkv, queries, count, 3 * WIDTH, SIZE, PADDED)
            k = load(qkv + WIDTH, keys, count, 3 * WIDTH, SIZE, PADDED)
            v = load(qkv + 2 * WIDTH, keys, count, 3 * WIDTH, SIZE, PADDED)
            upstream = load(d_out + start * WIDTH + head * SIZE, queries, count, WIDTH, SIZE, PADDED)
            scores = _scores(q, k, bias, first_pair, queries, keys, count, SIZE, KIND)
            weights = tl.exp(scores - tl.load(log_sums + slots, queries < count, 0.0)[:, None])
            kept = _kept(seed, slots, keys, RATE) if RATE > 0 else 1.0
            d_weights = dot(upstream, tl.trans(v), KIND) * kept
            d_scores = weights * (d_weights - tl.load(means + slots, queries < count, 0.0)[:, None])
            if OWNS_KEYS:
                d_own += dot(tl.trans(d_scores), q, KIND)
                d_values += dot(tl.trans(weights * kept), upstream, KIND)
            else:
                d_own += dot(d_scores, k, KIND)
                if d_bias is not None:
                    cells = first_pair + queries[:, None].to(tl.int64) * count + keys[None, :]
                    tl.store(d_bias + cells, d_scores, (queries < count)[:, None] & (keys < count)[None, :])
            first += BLOCK
        store(d_qkv + (WIDTH if OWNS_KEYS else 0), d_own * SIZE**-0.5, own, count, 3 * WIDTH, SIZE)
        if OWNS_KEYS:
            store(d_qkv + 2 * WIDTH, d_values, own, count, 3 * WIDTH, SIZE)


def _draw_seed(device: torch.device) -> Tensor:
    """On the device, so that a replayed step draws a new one."""
    return torch.randint(2**31, (1,), device=device)


class _RaggedAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, qkv: Tensor, bias: Tensor | None, segments: Segments, heads: int, rate: float) -> Tensor:
        qkv, size = qkv.contiguous(), qkv.shape[1] // (3 * heads)
        out, log_sums = qkv.new_empty(len(qkv), heads * size), qkv.new_empty(len(qkv), heads)
        block = block_rows(segments.longest, size)
        blocks = triton.cdiv(segments.longest, block)
        pair_starts, pairs = (None, 0) if bias is None else (segments.pair_starts, bias.shape[1])
        ctx.grid, ctx.warps = (len(segments) * blocks * heads,), block // 16 if size <= 32 else 4
        ctx.shared = (
            _draw_seed(qkv.device) if rate else None, segments.starts, segments.counts, pair_starts, blocks, pairs,
            float(rate), heads, size, padded_size(size), block, product_kind(qkv),
        )  # fmt: skip
        _forward[ctx.grid](out, log_sums, qkv, bias, *ctx.shared, num_warps=ctx.warps)
        ctx.save_for_backward(out, log_sums, qkv, bias)
        return out

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (out, log_sums, qkv, bias), d_out = ctx.saved_tensors, d_out.contiguous()
        # Zeros, since a filled batch has pairs that belong to no graph.
        d_qkv, d_bias = torch.empty_like(qkv), torch.zeros_like(bias) if ctx.needs_input_grad[1] else None
        means = (d_out * out).view(*log_sums.shape, -1).sum(2)
        for owns_keys in (True, False):
            _backward[ctx.grid](
                d_qkv, d_bias, d_out, means, log_sums, qkv, bias, *ctx.shared, owns_keys, num_warps=ctx.warps
            )
        return d_qkv, d_bias, None, None, None


def ragged_attention(
    qkv: Tensor, segments: Segments, heads: int, bias: PairBias | None = None, dropout: float = 0.0
) -> Tensor:
    require_small(qkv.shape[1] // (3 * heads))
    return _RaggedAttention.apply(qkv, None if bias is None else bias.by_head, segments, heads, dropout)


@triton.jit
def _reveal(out: tl.tensor, seed: tl.tensor, RATE: tl.constexpr, HEADS: tl.constexpr, KEYS: tl.constexpr) -> None:
    keys = tl.arange(0, KEYS)
    for head in tl.static_range(HEADS):
        slot = tl.program_id(0) * HEADS + head + tl.arange(0, 1)
        tl.store(out + slot[:, None] * KEYS + keys[None, :], _kept(seed, slot, keys, RATE))


def next_dropout_factors(segments: Segments, heads: int, rate: float) -> Tensor:
    """[pairs, heads]: what `ragged_attention` would multiply the weights by, from the present random state."""
    keys, pairs = triton.next_power_of_2(segments.longest), segments.pairs
    out = torch.empty(segments.rows, heads, keys, device=segments.device)
    _reveal[(segments.rows,)](out, _draw_seed(segments.device), float(rate), heads, keys)
    return out[pairs.receivers, :, segments.position[pairs.senders]]
