"""The kernels' dropout stores no mask, so the masks are read back through what the ops compute."""

import itertools

import numpy as np
import pytest
import torch

from graphgauge import ops
from graphgauge.data.structure import Segments

NODES, HEADS = 150, 3


def attention_mask(rate, graphs=1):
    """[graphs, heads, queries, keys]. With equal scores and one-hot values, the output is the dropped weights."""
    values = torch.eye(NODES).repeat(graphs, HEADS)
    qkv = torch.cat([torch.zeros(graphs * NODES, 2 * HEADS * NODES), values], dim=1)
    out = ops.ragged_attention(qkv, Segments(np.full(graphs, NODES)), HEADS, dropout=rate)
    return (out * NODES * (1 - rate)).view(graphs, NODES, HEADS, NODES).transpose(1, 2)


def assert_uncorrelated(a, b):
    correlation = np.corrcoef(a.flatten(), b.flatten())[0, 1]
    assert abs(correlation) < 4.5 / a.numel() ** 0.5


@pytest.mark.parametrize("rate", [0.05, 0.5, 0.9])
def test_rate_and_scale(rate):
    torch.manual_seed(0)
    for mask in attention_mask(rate), ops.dropout(torch.ones(300, 225), rate) * (1 - rate):
        torch.testing.assert_close(mask, mask.round(), atol=1e-5, rtol=0)
        assert set(mask.round().unique().tolist()) == {0, 1}
        assert abs(1 - mask.mean() - rate) < 4 * (rate * (1 - rate) / mask.numel()) ** 0.5


def test_masks_are_independent_across_heads_graphs_layers_and_steps():
    torch.manual_seed(0)
    # Each call is what a layer does in a step.
    masks = [mask for _ in range(3) for mask in attention_mask(0.5, graphs=2).flatten(0, 1)]
    for a, b in itertools.combinations(masks, 2):
        assert_uncorrelated(a, b)


def test_a_mask_has_no_structure():
    torch.manual_seed(1)
    for mask in attention_mask(0.5)[0, 0], ops.dropout(torch.ones(NODES, NODES), 0.5):
        signs = (mask > 0) * 2.0 - 1
        assert_uncorrelated(signs[1:], signs[:-1])
        assert_uncorrelated(signs[:, 1:], signs[:, :-1])
        assert_uncorrelated(signs[:, 16:], signs[:, :-16])
        assert_uncorrelated(signs.triu(1), signs.T.triu(1))
        # A mask made of row bits and column bits passes the above, but has a large singular value.
        assert torch.linalg.matrix_norm(signs, 2) < 2.15 * NODES**0.5


def test_torch_seeds_the_mask_whatever_the_thread_count(monkeypatch):
    monkeypatch.setattr("graphgauge.ops.cpu.kernel._GRAIN", 1)
    masks = []
    for threads in (3, 1):
        torch.set_num_threads(threads)
        torch.manual_seed(5)
        masks.append(attention_mask(0.5))
    assert torch.equal(*masks)


def test_attention_backward_uses_the_forward_mask():
    torch.manual_seed(3)
    mask = attention_mask(0.5)[0].round().double()
    segments = Segments(np.array([NODES]))
    qkv, bias = torch.randn(NODES, 3 * HEADS * 10, requires_grad=True), torch.randn(NODES**2, HEADS, requires_grad=True)
    upstream = torch.randn(NODES, HEADS * 10)

    torch.manual_seed(3)
    fused = ops.ragged_attention(qkv, segments, HEADS, ops.PairBias(bias, segments), dropout=0.5)
    queries, keys, values = qkv.double().view(NODES, 3, HEADS, 10).permute(1, 2, 0, 3)
    weights = (queries @ keys.mT / 10**0.5 + bias.T.view(HEADS, NODES, NODES)).softmax(-1) * mask * 2
    plain = (weights @ values).transpose(0, 1).flatten(1).float()

    torch.testing.assert_close(fused, plain)
    torch.testing.assert_close(*(torch.autograd.grad(out, (qkv, bias), upstream) for out in (fused, plain)))


def test_dropout_backward_uses_the_forward_mask():
    x, residual = torch.ones(40, 37, requires_grad=True), torch.full((40, 37), 3.0, requires_grad=True)
    out = ops.dropout(x, 0.5, residual)
    out.sum().backward()
    assert torch.equal(x.grad, out - 3)
    assert torch.equal(residual.grad, torch.ones(40, 37))


def test_sparse_attention_backward_uses_the_forward_mask():
    pairs, one_hot = Segments(np.array([30])).pairs, torch.eye(30).repeat(1, 2)
    torch.manual_seed(4)
    mask = ops.sparse_attention(torch.cat([torch.zeros(30, 120), one_hot], dim=1), pairs, 2, dropout=0.25)
    mask = (mask * 30).view(30, 2, 30).transpose(0, 1)
    assert (mask > 0).float().mean() == pytest.approx(0.75, abs=0.04) and mask.max() == pytest.approx(1 / 0.75)
    qkv, upstream = torch.randn(30, 30, requires_grad=True), torch.randn(30, 10)

    torch.manual_seed(4)
    fused = ops.sparse_attention(qkv, pairs, 2, dropout=0.25)
    queries, keys, values = qkv.view(30, 3, 2, 5).permute(1, 2, 0, 3)
    plain = ((queries @ keys.mT / 5**0.5).softmax(-1) * mask @ values).transpose(0, 1).flatten(1)
    torch.testing.assert_close(*([out, *torch.autograd.grad(out, qkv, upstream)] for out in (fused, plain)))
