"""Graphormer's sums along shortest paths, and GRIT's pair states."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphgauge.data.structure import Edges, Grouping, Segments
from graphgauge.ops.cuda.edgewise import each, empty, product, reduced
from graphgauge.ops.pairs import PathSteps

_NODES = 16


@triton.jit(do_not_specialize=["count"])
def _walk(
    sums: tl.tensor, terms: tl.tensor, rows: tl.tensor, pair: tl.tensor, previous: tl.tensor, share: tl.tensor,
    ptr: tl.tensor, count: tl.tensor, BACKWARD: tl.constexpr, WIDTH: tl.constexpr, NODES: tl.constexpr,
    COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """Each node's steps in turn, since they build on each other, and several nodes side by side.

    Backward, `sums` holds their gradient, and `terms` gets a row for each step.
    """
    nodes, columns = tl.program_id(0) * NODES + tl.arange(0, NODES), tl.arange(0, COLUMNS)[None, :]
    first, stop = tl.load(ptr + nodes, nodes < count, 0), tl.load(ptr + nodes + 1, nodes < count, 0)
    turn = tl.max(stop - first)
    while turn > 0:
        steps = (first + turn - 1 if BACKWARD else stop - turn)[:, None]
        is_step = (turn <= stop - first)[:, None]
        is_cell = is_step & (columns < WIDTH)
        here = sums + tl.load(pair + steps, is_step, 0).to(tl.int64) * WIDTH + columns
        before = sums + tl.load(previous + steps, is_step, 0).to(tl.int64) * WIDTH + columns
        weight, at_pair, at_previous = tl.load(share + steps, is_step), tl.load(here, is_cell), tl.load(before, is_cell)
        tl.debug_barrier()  # the thread that writes a cell need not be the one that reads it
        if BACKWARD:
            tl.store(before, at_previous + weight * at_pair, is_cell)
            tl.store(terms + steps * WIDTH + columns, weight * at_pair, is_cell)
        else:
            term = tl.load(terms + tl.load(rows + steps, is_step, 0) * WIDTH + columns, is_cell)
            tl.store(here, at_pair + weight * (at_previous + term), is_cell)
        tl.debug_barrier()
        turn -= 1


def _walked(sums: Tensor, terms: Tensor, rows: Tensor, steps: PathSteps, backward: bool) -> None:
    nodes, width = len(steps.ptr) - 1, sums.shape[1]
    _walk[(triton.cdiv(nodes, _NODES),)](
        sums, terms, rows, steps.pair, steps.previous, steps.share, steps.ptr, nodes, backward,
        width, _NODES, triton.next_power_of_2(width), num_warps=1,
    )  # fmt: skip


class _PathSums(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, rows: Tensor, steps: PathSteps) -> Tensor:
        sums = table.new_zeros(steps.pairs, table.shape[1])
        ctx.table_rows, ctx.rows, ctx.steps = len(table), rows, steps
        _walked(sums, table.contiguous(), rows, steps, backward=False)
        return sums

    @staticmethod
    def backward(ctx: Any, d_sums: Tensor) -> tuple[Tensor | None, ...]:
        d_steps = d_sums.new_zeros(len(ctx.rows), d_sums.shape[1])
        _walked(d_sums.clone(memory_format=torch.contiguous_format), d_steps, ctx.rows, ctx.steps, backward=True)
        d_table = empty(d_sums, ctx.table_rows, d_sums.shape[1])
        return reduced(d_table, Grouping.of(ctx.rows, ctx.table_rows), product, d_steps), None, None


def path_sums(table: Tensor, rows: Tensor, steps: PathSteps) -> Tensor:
    return _PathSums.apply(table, rows.long().contiguous(), steps)


@triton.jit
def _state(query: tl.tensor, key: tl.tensor, gain: tl.tensor, shift: tl.tensor) -> Any:
    x = (query + key) * gain
    state = tl.where(x < 0, -1.0, 1.0) * tl.sqrt(tl.abs(x)) + shift
    return tl.where(state < 0, 0.0, state)


@triton.jit
def _through_relu(state: tl.tensor, upstream: tl.tensor) -> Any:
    return tl.where(state > 0, upstream, 0.0)


@triton.jit
def _to_gain(query: tl.tensor, key: tl.tensor, gain: tl.tensor, d_shift: tl.tensor) -> Any:
    return _through_root(query + key, gain, d_shift)


@triton.jit
def _to_ends(query: tl.tensor, key: tl.tensor, gain: tl.tensor, d_shift: tl.tensor) -> Any:
    return _through_root(gain, query + key, d_shift)


@triton.jit
def _through_root(other: tl.tensor, own: tl.tensor, upstream: tl.tensor) -> Any:
    """The gradient of one factor under the signed square root of a product, which is taken as flat at zero."""
    size = tl.abs(other * own)
    return tl.where(size == 0, 0.0, upstream * other / (2 * tl.sqrt(tl.where(size == 0, 1.0, size))))


def _terms(qk: Tensor, gain_and_shift: Tensor, pairs: Edges) -> tuple[Any, ...]:
    queries, keys = qk.chunk(2, dim=1)
    return (queries, pairs.receivers), (keys, pairs.senders), *gain_and_shift.chunk(2, dim=1)


class _GritPairs(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, qk: Tensor, gain_and_shift: Tensor, pairs: Edges) -> Tensor:
        out, ctx.pairs = empty(qk, len(pairs), qk.shape[1] // 2), pairs
        ctx.save_for_backward(qk, gain_and_shift, out)
        return each(out, _state, *_terms(qk, gain_and_shift, pairs))

    @staticmethod
    def backward(ctx: Any, d_out: Tensor) -> tuple[Tensor | None, ...]:
        (qk, gain_and_shift, out), pairs = ctx.saved_tensors, ctx.pairs
        d_qk, d_gain_and_shift = empty(qk, *qk.shape), empty(qk, *gain_and_shift.shape)
        (d_queries, d_keys), (d_gain, d_shift) = d_qk.chunk(2, dim=1), d_gain_and_shift.chunk(2, dim=1)
        terms = *_terms(qk, gain_and_shift, pairs)[:3], each(d_shift, _through_relu, out, d_out)
        each(d_gain, _to_gain, *terms)
        reduced(d_queries, pairs.of_receivers, _to_ends, *terms)
        reduced(d_keys, pairs.of_senders, _to_ends, *terms)
        return d_qk, d_gain_and_shift, None


def grit_pairs(qk: Tensor, gain_and_shift: Tensor, segments: Segments) -> Tensor:
    return _GritPairs.apply(qk, gain_and_shift, segments.pairs)
