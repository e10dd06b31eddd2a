"""The CPU's kernels against the plain definitions."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from graphgauge import ops
from graphgauge.data.structure import Edges, Segments
from graphgauge.ops import cpu
from op_cases import CASES, assert_parity


@pytest.fixture(autouse=True)
def every_kernel_and_any_thread_count(monkeypatch):
    monkeypatch.setitem(cpu.KERNELS, "linear", cpu.linear.linear)
    monkeypatch.setattr(cpu.kernel, "_GRAIN", 1)
    yield
    torch.set_num_threads(1)


@pytest.mark.parametrize("name", CASES)
@given(st.data(), st.sampled_from([1, 3]))
def test_a_kernel_equals_its_definition(name, data, threads):
    torch.set_num_threads(threads)
    CASES[name](data)


def test_attention_in_one_large_graph_spreads_over_more_threads_than_heads():
    torch.set_num_threads(7)
    segments, projection = (
        Segments(np.array([3, 410, 70])),
        torch.randn(20, 6, generator=torch.Generator().manual_seed(0)),
    )
    assert cpu.linear_attention._Plan(segments, 2, 20, 6).slots > 7

    def attend(qkv, bias):
        dense = ops.ragged_attention(qkv, segments, 2, ops.PairBias(bias, segments))
        return dense, ops.linear_attention(qkv, segments, 2, projection.to(qkv.dtype))

    assert_parity(attend, [(segments.rows, 36), (segments.pair_count, 2)])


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
