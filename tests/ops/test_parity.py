"""Every fused kernel against its op's plain definition, run in float64: outputs and all gradients."""

import copy

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgauge import ops
from graphgauge.data.structure import Edges, Segments
from graphgauge.ops import cpu

# Around the vector width and the block sizes, and one-node graphs.
graph_sizes = st.lists(st.sampled_from([1, 1, 2, 5, 16, 17, 23, 64, 65, 131]), min_size=1, max_size=4)
head_sizes = st.sampled_from([1, 3, 6, 10, 16, 22, 24, 70])
widths = st.sampled_from([1, 7, 16, 36, 64, 83])
head_counts = st.integers(1, 3)
threads = st.sampled_from([1, 3])


@pytest.fixture(autouse=True)
def every_kernel_and_any_thread_count(monkeypatch):
    monkeypatch.setitem(cpu.KERNELS, "linear", cpu.linear.linear)
    monkeypatch.setattr(cpu.kernel, "_GRAIN", 1)
    yield
    torch.set_num_threads(1)


def assert_parity(function, shapes, thread_count=1, tolerance=2e-5):
    """`function` takes one random tensor for each shape."""
    torch.set_num_threads(thread_count)
    generator = torch.Generator().manual_seed(0)
    inputs = [torch.randn(shape, generator=generator) for shape in shapes]
    results = {}
    for backend, dtype in (("fused", torch.float32), ("reference", torch.float64)):
        leaves = [x.to(dtype, copy=True).requires_grad_() for x in inputs]
        with ops.backend(backend) as used:
            outputs = function(*leaves)
        assert set(used.values()) == {backend}
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        generator.manual_seed(1)
        loss = sum((out * torch.randn(out.shape, generator=generator)).sum() for out in outputs)
        results[backend] = [*outputs, *torch.autograd.grad(loss, leaves, materialize_grads=True)]
    for fused, plain in zip(results["fused"], results["reference"], strict=True):
        size = max(1.0, plain.abs().max().item()) if plain.numel() else 1.0
        torch.testing.assert_close(fused.double(), plain, rtol=0, atol=tolerance * size)


@st.composite
def edge_sets(draw):
    """With isolated nodes, hubs, repeated edges and self-loops, and sometimes with no edge at all."""
    nodes, count = draw(st.sampled_from([1, 3, 17, 40])), draw(st.sampled_from([0, 1, 30, 200]))
    ends = torch.randint(nodes, (2, count), generator=torch.Generator().manual_seed(draw(st.integers(0, 99))))
    return Edges.sorted(*ends, nodes)[0]


def typed(edges, has_types):
    """The number of rows of an edge table, and each edge's row."""
    return (3, torch.arange(len(edges)) % 3) if has_types else (len(edges), None)


@given(graph_sizes, head_counts, head_sizes, st.booleans(), threads)
def test_ragged_attention(sizes, heads, size, biased, thread_count):
    segments = Segments(np.array(sizes))

    def attend(qkv, bias):
        return ops.ragged_attention(qkv, segments, heads, ops.PairBias(bias, segments) if biased else None)

    assert_parity(attend, [(sum(sizes), 3 * heads * size), (int(segments.pair_ptr[-1]), heads)], thread_count)


def test_ragged_attention_with_huge_scores():
    segments = Segments(np.array([70, 1, 9]))
    assert_parity(lambda qkv: ops.ragged_attention(qkv * 12, segments, 2), [(80, 48)], tolerance=2e-4)


@given(graph_sizes, head_counts, head_sizes, st.sampled_from([5, 32, 266]), threads)
def test_linear_attention(sizes, heads, size, features, thread_count):
    segments = Segments(np.array(sizes))
    projection = torch.randn(features, size, generator=torch.Generator().manual_seed(2))
    assert_parity(
        lambda qkv: ops.linear_attention(qkv, segments, heads, projection.to(qkv.dtype)),
        [(sum(sizes), 3 * heads * size)],
        thread_count,
    )


@given(edge_sets(), head_counts, head_sizes, st.sampled_from([None, True, False]), st.booleans(), threads)
def test_sparse_attention(edges, heads, size, has_types, clamped, thread_count):
    rows, types = typed(edges, has_types)

    def attend(qkv, table):
        vectors = None if has_types is None else ops.EdgeVectors(table, types)
        return ops.sparse_attention(qkv, edges, heads, vectors, *((1.0, 1e-2) if clamped else ()))

    assert_parity(attend, [(edges.receiver_count, 3 * heads * size), (rows, heads * size)], thread_count)


@given(edge_sets(), st.sampled_from([1, 8, 19]), st.sampled_from([None, 5]))
def test_edge_softmax_with_many_heads_and_huge_scores(edges, heads, clamp):
    assert_parity(lambda scores: ops.edge_softmax(scores * 60, edges, clamp), [(len(edges), heads)], tolerance=2e-4)


@given(edge_sets(), widths, threads)
def test_propagate(edges, width, thread_count):
    shapes = [(edges.sender_count, 3 * width), (len(edges), 3)]
    assert_parity(lambda x, weights: ops.propagate(x, edges, weights), shapes, thread_count)
    assert_parity(lambda x: ops.propagate(x, edges), [(edges.sender_count, width)], thread_count)


@given(edge_sets(), widths, st.booleans(), st.booleans(), st.booleans(), threads)
def test_relu_sum(edges, width, has_types, scaled, add_self, thread_count):
    rows, types = typed(edges, has_types)

    def aggregate(x, table, scale):
        return ops.relu_sum(x, edges, ops.EdgeVectors(table, types), scale if scaled else None, add_self)

    assert_parity(aggregate, [(edges.sender_count, width), (rows, width), (len(edges), 1)], thread_count)


@given(edge_sets(), widths, st.booleans(), threads)
def test_message_max(edges, width, has_types, thread_count):
    rows, types = typed(edges, has_types)
    assert_parity(
        lambda x, table: ops.message_max(x, edges, ops.EdgeVectors(table, types)),
        [(edges.sender_count, width), (rows, width)],
        thread_count,
    )


@given(edge_sets(), widths, st.booleans(), st.sampled_from([slice(0, 1), slice(0, 2), slice(1, 2)]), threads)
def test_gated_mean(edges, width, scaled, outputs, thread_count):
    def aggregate(projected, edge_term, scale):
        return ops.gated_mean(projected, edges, edge_term, scale.sigmoid() if scaled else None)[outputs]

    shapes = [(edges.sender_count, 4 * width), (len(edges), width), (len(edges), 1)]
    assert_parity(aggregate, shapes, thread_count)


@given(st.sampled_from([0, 1, 5, 97, 300]), widths | st.just(300), widths | st.just(290), st.booleans(), threads)
def test_linear(rows, inputs, outputs, relu, thread_count):
    shapes = [(rows, inputs), (outputs, inputs), (outputs,)]
    assert_parity(lambda x, weight, bias: ops.linear(x, weight, bias, relu), shapes, thread_count)
    assert_parity(lambda x, weight: ops.linear(x.T, weight), [(inputs, rows), (outputs, inputs)], thread_count)


@given(st.sampled_from([0, 1, 300]), st.integers(1, 4), widths, threads)
def test_embed(items, columns, width, thread_count):
    rows = torch.randint(9, (items, columns), generator=torch.Generator().manual_seed(0))
    assert_parity(lambda table: ops.embed(table, rows), [(9, width)], thread_count)


@given(st.sampled_from([1, 9, 64, 333]), widths, st.booleans(), st.booleans(), st.booleans(), threads)
def test_batch_norm(rows, width, has_residual, relu, training, thread_count):
    template = torch.nn.BatchNorm1d(width).train(training)
    del template.weight, template.bias

    def normalise(x, residual, weight, bias):
        norm = copy.deepcopy(template).to(x.dtype)
        norm.weight, norm.bias = weight, bias
        y = ops.batch_norm(x + 10, norm, residual if has_residual else None, relu)
        return y, norm.running_mean, norm.running_var

    assert_parity(normalise, [(rows, width), (rows, width), (width,), (width,)], thread_count)


@given(st.lists(st.integers(1, 12), min_size=1, max_size=4), widths, threads)
def test_grit_pairs(sizes, width, thread_count):
    segments = Segments(np.array(sizes))
    shapes = [(sum(sizes), 2 * width), (int(segments.pair_ptr[-1]), 2 * width)]
    assert_parity(lambda qk, pairs: ops.grit_pairs(qk, pairs, segments), shapes, thread_count, tolerance=2e-4)


@given(widths, st.sampled_from([0.01, 1, 8]), threads)
def test_gelu(width, spread, thread_count):
    assert_parity(lambda x: ops.gelu(x * spread), [(50, width)], thread_count, tolerance=1e-6)


def test_a_nan_survives_the_kernels():
    segments, x = Segments(np.array([3])), torch.ones(3, 12)
    x[1, 5] = torch.nan
    assert ops.ragged_attention(x, segments, 1).isnan().all()
    assert ops.linear(x, torch.ones(2, 12), relu=True)[1].isnan().all()
    assert ops.batch_norm(x, torch.nn.BatchNorm1d(12), relu=True)[:, 5].isnan().all()


def test_wrong_shapes_never_reach_a_kernel():
    edges = Edges.sorted(torch.tensor([0, 4]), torch.tensor([4, 0]), 5)[0]
    with pytest.raises(ValueError, match=r"shape \[3, 8\], not \[5, any\]"):
        ops.propagate(torch.ones(3, 8), edges)
    with pytest.raises(ValueError, match="qkv has shape"):
        ops.ragged_attention(torch.ones(3, 12), Segments(np.array([5])), 1)
    with pytest.raises(IndexError, match="table of 2"):
        ops.embed(torch.ones(2, 4), torch.tensor([[2]]))
