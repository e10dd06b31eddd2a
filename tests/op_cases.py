"""Cases that hold a fused kernel against its op's plain definition, run in float64: outputs and all gradients."""

import copy

import networkx as nx
import numpy as np
import torch
from hypothesis import strategies as st

from graphgauge import ops
from graphgauge.data.structure import Edges, Segments
from graphgauge.encodings.adjacency import Adjacency
from graphgauge.encodings.paths import shortest_paths
from small_graphs import from_networkx

# Around the vector width and the block sizes, and one-node graphs.
graph_sizes = st.lists(st.sampled_from([1, 1, 2, 5, 16, 17, 23, 64, 65, 131]), min_size=1, max_size=4)
head_sizes = st.sampled_from([1, 3, 6, 10, 16, 22, 24, 70])
widths = st.sampled_from([1, 7, 16, 36, 64, 83])
head_counts = st.integers(1, 3)
CASES = {}


def case(*strategies):
    """Lists a function as one that draws its arguments from hypothesis's `data`."""
    return lambda function: CASES.setdefault(function.__name__, lambda data: function(*map(data.draw, strategies)))


def assert_parity(function, shapes, tolerance=2e-5):
    """`function` takes one random tensor for each shape."""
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


@case(graph_sizes, head_counts, head_sizes, st.booleans())
def ragged_attention(sizes, heads, size, biased):
    segments = Segments(np.array(sizes))

    def attend(qkv, bias):
        return ops.ragged_attention(qkv, segments, heads, ops.PairBias(bias, segments) if biased else None)

    assert_parity(attend, [(sum(sizes), 3 * heads * size), (int(segments.pair_ptr[-1]), heads)])


@case(st.just(12))
def ragged_attention_with_huge_scores(spread):
    segments = Segments(np.array([70, 1, 9]))
    assert_parity(lambda qkv: ops.ragged_attention(qkv * spread, segments, 2), [(80, 48)], tolerance=2e-4)


@case(graph_sizes, head_counts, head_sizes, st.sampled_from([5, 32, 266]))
def linear_attention(sizes, heads, size, features):
    segments = Segments(np.array(sizes))
    projection = torch.randn(features, size, generator=torch.Generator().manual_seed(2))
    assert_parity(
        lambda qkv: ops.linear_attention(qkv, segments, heads, projection.to(qkv.dtype)),
        [(sum(sizes), 3 * heads * size)],
    )


@case(edge_sets(), head_counts, head_sizes, st.sampled_from([None, True, False]), st.booleans())
def sparse_attention(edges, heads, size, has_types, clamped):
    rows, types = typed(edges, has_types)

    def attend(qkv, table):
        vectors = None if has_types is None else ops.EdgeVectors(table, types)
        return ops.sparse_attention(qkv, edges, heads, vectors, *((1.0, 1e-2) if clamped else ()))

    assert_parity(attend, [(edges.receiver_count, 3 * heads * size), (rows, heads * size)])


@case(edge_sets(), st.sampled_from([1, 8, 19]), st.sampled_from([None, 5]))
def edge_softmax_with_many_heads_and_huge_scores(edges, heads, clamp):
    assert_parity(lambda scores: ops.edge_softmax(scores * 60, edges, clamp), [(len(edges), heads)], tolerance=2e-4)


@case(edge_sets(), widths)
def propagate(edges, width):
    shapes = [(edges.sender_count, 3 * width), (len(edges), 3)]
    assert_parity(lambda x, weights: ops.propagate(x, edges, weights), shapes)
    assert_parity(lambda x: ops.propagate(x, edges), [(edges.sender_count, width)])


@case(edge_sets(), widths, st.booleans(), st.booleans(), st.booleans())
def relu_sum(edges, width, has_types, scaled, add_self):
    rows, types = typed(edges, has_types)

    def aggregate(x, table, scale):
        return ops.relu_sum(x, edges, ops.EdgeVectors(table, types), scale if scaled else None, add_self)

    assert_parity(aggregate, [(edges.sender_count, width), (rows, width), (len(edges), 1)])


@case(edge_sets(), widths, st.booleans())
def message_max(edges, width, has_types):
    rows, types = typed(edges, has_types)
    assert_parity(
        lambda x, table: ops.message_max(x, edges, ops.EdgeVectors(table, types)),
        [(edges.sender_count, width), (rows, width)],
    )


@case(edge_sets(), widths, st.booleans(), st.sampled_from([slice(0, 1), slice(0, 2), slice(1, 2)]))
def gated_mean(edges, width, scaled, outputs):
    def aggregate(projected, edge_term, scale):
        return ops.gated_mean(projected, edges, edge_term, scale.sigmoid() if scaled else None)[outputs]

    shapes = [(edges.sender_count, 4 * width), (len(edges), width), (len(edges), 1)]
    assert_parity(aggregate, shapes)


@case(st.sampled_from([0, 1, 5, 97, 300]), widths | st.just(300), widths | st.just(290), st.booleans())
def linear(rows, inputs, outputs, relu):
    shapes = [(rows, inputs), (outputs, inputs), (outputs,)]
    assert_parity(lambda x, weight, bias: ops.linear(x, weight, bias, relu), shapes)
    assert_parity(lambda x, weight: ops.linear(x.T, weight), [(inputs, rows), (outputs, inputs)])


@case(st.sampled_from([0, 1, 300]), st.integers(1, 4), widths)
def embed(items, columns, width):
    rows = torch.randint(9, (items, columns), generator=torch.Generator().manual_seed(0))
    assert_parity(lambda table: ops.embed(table, rows), [(9, width)])


@case(st.sampled_from([1, 9, 64, 333]), widths, st.booleans(), st.booleans(), st.booleans())
def batch_norm(rows, width, has_residual, relu, training):
    template = torch.nn.BatchNorm1d(width).train(training)
    del template.weight, template.bias

    def normalise(x, residual, weight, bias):
        norm = copy.deepcopy(template).to(x.dtype)
        norm.weight, norm.bias = weight, bias
        y = ops.batch_norm(x + 10, norm, residual if has_residual else None, relu)
        return y, norm.running_mean.cpu(), norm.running_var.cpu()

    assert_parity(normalise, [(rows, width), (rows, width), (width,), (width,)])


@case(st.lists(st.integers(1, 12), min_size=1, max_size=4), widths)
def grit_pairs(sizes, width):
    segments = Segments(np.array(sizes))
    shapes = [(sum(sizes), 2 * width), (int(segments.pair_ptr[-1]), 2 * width)]
    assert_parity(lambda qk, pairs: ops.grit_pairs(qk, pairs, segments), shapes, tolerance=2e-4)


@case(widths, st.sampled_from([0.01, 1, 8]))
def gelu(width, spread):
    assert_parity(lambda x: ops.gelu(x * spread), [(50, width)], tolerance=1e-6)


@case(st.sampled_from([2, 17]), st.sampled_from([1, 8]))
def path_sums(nodes, width):
    graphs = from_networkx(nx.cycle_graph(nodes), nx.empty_graph(2), nx.petersen_graph(), nx.cubical_graph())
    steps = shortest_paths(Adjacency.of(graphs), Segments(np.diff(graphs.node_ptr)).pair_ptr)[1]
    assert_parity(lambda table: ops.path_sums(table, steps.edge.long() % 7, steps), [(7, width)])
