"""A formula of gathered values, evaluated for each edge and then stored, summed by head, or reduced by group.

Every op along edges, and every gradient of one, is a few of these three.
"""

import math
from typing import Any, NamedTuple

import torch
import triton
import triton.language as tl
from torch import Tensor

from graphgauge.data.structure import Edges, Grouping

# A constant, a tensor with a row for each edge, or a tensor and each edge's row in it. A tensor that is narrower
# than the result has each of its columns repeated. None stands for 1.
Term = float | Tensor | tuple[Tensor, Tensor | None] | None


class _Operand(NamedTuple):
    table: Any
    rows: Any
    # The rest are compile-time constants.
    is_gathered: Any
    stride: Any
    repeats: Any  # 0 for a constant
    constant: Any


@triton.jit
def _fetch(operand: _Operand, edges: tl.tensor, is_edge: tl.tensor, columns: tl.tensor, is_column: tl.tensor) -> Any:
    if operand.repeats == 0:
        values = tl.full([1, 1], operand.constant, tl.float32)
    else:
        if operand.is_gathered:
            edges = tl.load(operand.rows + edges, is_edge, 0)
        cells = edges[:, None] * operand.stride + (columns // operand.repeats)[None, :]
        values = tl.load(operand.table + cells, is_edge[:, None] & is_column[None, :], 0.0)
    return values


@triton.jit
def _evaluate(
    FORMULA: tl.constexpr, operands: tl.tuple, edges: tl.tensor, is_edge: tl.tensor, columns: tl.tensor,
    is_column: tl.tensor,
) -> Any:  # fmt: skip
    return FORMULA(*[_fetch(operand, edges, is_edge, columns, is_column) for operand in operands])


@triton.jit(do_not_specialize=["count"])
def _each(
    out: tl.tensor, count: tl.tensor, operands: tl.tuple, FORMULA: tl.constexpr,
    WIDTH: tl.constexpr, STRIDE: tl.constexpr, EDGES: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    edges = tl.program_id(0).to(tl.int64) * EDGES + tl.arange(0, EDGES)
    columns = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS)
    is_edge, is_column = edges < count, columns < WIDTH
    values = _evaluate(FORMULA, operands, edges, is_edge, columns, is_column)
    tl.store(out + edges[:, None] * STRIDE + columns[None, :], values, is_edge[:, None] & is_column[None, :])


@triton.jit(do_not_specialize=["count"])
def _by_head(
    out: tl.tensor, count: tl.tensor, operands: tl.tuple, FORMULA: tl.constexpr,
    HEADS: tl.constexpr, SIZE: tl.constexpr, EDGES: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    head = tl.program_id(0) % HEADS
    edges = (tl.program_id(0) // HEADS).to(tl.int64) * EDGES + tl.arange(0, EDGES)
    total = tl.zeros([EDGES, COLUMNS], tl.float32)
    for first in tl.static_range(0, SIZE, COLUMNS):
        within = first + tl.arange(0, COLUMNS)
        values = _evaluate(FORMULA, operands, edges, edges < count, head * SIZE + within, within < SIZE)
        total += tl.where((within < SIZE)[None, :], values, 0.0)
    tl.store(out + edges * HEADS + head, tl.sum(total, 1), edges < count)


@triton.jit
def _join(total: tl.tensor, values: tl.tensor, is_row: tl.tensor, IS_MAX: tl.constexpr) -> Any:
    joined = tl.maximum(total, values, tl.PropagateNan.ALL) if IS_MAX else total + values
    return tl.where(is_row[:, None], joined, total)


@triton.jit(do_not_specialize=["chunk"])
def _reduce(
    out: tl.tensor, added: tl.tensor, partials: tl.tensor, ptr: tl.tensor, order: tl.tensor, groups: tl.tensor,
    chunk: tl.tensor, operands: tl.tuple, FORMULA: tl.constexpr, IS_MAX: tl.constexpr, OF_CHUNKS: tl.constexpr,
    WIDTH: tl.constexpr, STRIDE: tl.constexpr, EDGES: tl.constexpr, COLUMNS: tl.constexpr,
) -> None:  # fmt: skip
    """So that no hub is left to one program, the edges are cut into chunks, whatever their groups.

    A first launch reduces each chunk that lies within one group into `partials`. In the second, each group takes
    those in place of their edges.
    """
    # Backwards, since virtual nodes come last and take longest.
    row = (tl.num_programs(0) - 1 - tl.program_id(0)).to(tl.int64)
    columns, lanes = tl.program_id(1) * COLUMNS + tl.arange(0, COLUMNS), tl.arange(0, EDGES)
    total = tl.full([EDGES, COLUMNS], -float("inf") if IS_MAX else 0.0, tl.float32)
    if OF_CHUNKS:
        start = row * chunk
        is_whole = tl.load(groups + start) == tl.load(groups + start + chunk - 1)
        stop = tl.where(is_whole, start + chunk, start)
        skip_from, skipped = stop, stop * 0
    else:
        start, stop = tl.load(ptr + row), tl.load(ptr + row + 1)
        whole, last = tl.cdiv(start, chunk), stop // chunk
        skip_from, skipped = whole * chunk, tl.maximum(last - whole, 0) * chunk
        while whole < last:
            is_chunk = whole + lanes < last
            cells = (whole + lanes)[:, None] * WIDTH + columns[None, :]
            values = tl.load(partials + cells, is_chunk[:, None] & (columns < WIDTH)[None, :], 0.0)
            total = _join(total, values, is_chunk, IS_MAX)
            whole += EDGES
    has_edges = start < stop
    while start < stop - skipped:
        edges = start + lanes + tl.where(start + lanes < skip_from, 0, skipped)
        is_edge = edges < stop
        if order is not None:
            edges = tl.load(order + edges, is_edge, 0)
        total = _join(total, _evaluate(FORMULA, operands, edges, is_edge, columns, columns < WIDTH), is_edge, IS_MAX)
        start += EDGES
    result = tl.where(has_edges, tl.max(total, 0), 0.0) if IS_MAX else tl.sum(total, 0)
    if added is not None:
        result += tl.load(added + row * WIDTH + columns, columns < WIDTH, 0.0)
    tl.store(out + row * STRIDE + columns, result, columns < WIDTH)


def _operands(terms: tuple[Term, ...], width: int, unused: Tensor) -> tuple[_Operand, ...]:
    """`unused` stands in for absent tensors, since Triton 3.6 cannot compile a tuple that holds None."""
    operands = []
    for term in terms:
        table, rows = term if isinstance(term, tuple) else (term, None)
        if isinstance(table, Tensor):
            table = table if table.stride(1) == 1 else table.contiguous()
            constants = rows is not None, table.stride(0), width // table.shape[1], 0.0
        else:
            constants = False, 0, 0, 1.0 if table is None else table
            table = unused
        operands.append(_Operand(table, unused if rows is None else rows.contiguous(), *map(tl.constexpr, constants)))
    return tuple(operands)


def _tile(width: int, cells: int) -> tuple[int, int]:
    columns = min(triton.next_power_of_2(width), 128)
    return max(4, min(cells // columns, 128)), columns


def empty(like: Tensor, rows: int, width: int) -> Tensor:
    return torch.empty(rows, width, device=like.device)


def each(out: Tensor, formula: Any, *terms: Term) -> Tensor:
    """Fills `out` [edges, width]."""
    count, width = out.shape
    edges, columns = _tile(width, 1024)
    grid = triton.cdiv(count, edges), triton.cdiv(width, columns)
    _each[grid](out, count, _operands(terms, width, out), formula, width, out.stride(0), edges, columns)
    return out


def by_head(out: Tensor, width: int, formula: Any, *terms: Term) -> Tensor:
    """Fills `out` [edges, heads] with the sums of each head's share of `width` columns."""
    count, heads = out.shape
    edges, columns = _tile(width // heads, 1024)
    _by_head[(triton.cdiv(count, edges) * heads,)](
        out, count, _operands(terms, width, out), formula, heads, width // heads, edges, columns
    )
    return out


def reduced(
    out: Tensor, grouping: Grouping, formula: Any, *terms: Term, is_max: bool = False, added: Tensor | None = None
) -> Tensor:
    """Fills `out` [groups, width] with each group's sum or maximum, or zero if it has no edge, plus `added`."""
    count, (rows, width) = len(grouping.groups), out.shape
    chunk = max(32, math.isqrt(count // 2))  # a hub then has as many chunks to read as edges left over
    partials, operands = empty(out, max(1, count // chunk), width), _operands(terms, width, out)
    edges, columns = _tile(width, 256)
    for target, programs, extra in ((partials, count // chunk, None), (out, rows, added)):
        _reduce[(programs, triton.cdiv(width, columns))](
            target, None if extra is None else extra.contiguous(), partials, grouping.ptr, grouping.order,
            grouping.groups, chunk, operands, formula, is_max, target is partials,
            width, target.stride(0), edges, columns, num_warps=1,
        )  # fmt: skip
    return out


def table_gradient(table: Tensor, types: Tensor | None, edges: Edges, formula: Any, *terms: Term) -> Tensor:
    """Each edge's value, summed into its row of `EdgeVectors.table`."""
    out = empty(table, *table.shape)
    if types is None:
        return each(out, formula, *terms)
    return reduced(out, edges.grouped_by(types, len(table)), formula, *terms)


@triton.jit
def product(a: tl.tensor, b: tl.tensor = 1.0, c: tl.tensor = 1.0) -> Any:
    return a * b * c
