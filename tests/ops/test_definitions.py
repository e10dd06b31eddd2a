"""Properties of the ops that hold on every back end."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from graphgauge import ops
from graphgauge.data.structure import Segments
from graphgauge.models.attention import orthogonal_features


@pytest.mark.parametrize("backend", ["fused", "reference"])
def test_performer_approaches_softmax_attention_as_features_grow(backend):
    torch.manual_seed(0)
    segments, qkv = Segments(np.array([60, 25])), torch.randn(85, 3 * 64) * 0.5
    with ops.backend(backend):
        exact, errors = ops.ragged_attention(qkv, segments, 1), []
        for count in (266, 1024, 4096):
            draws = [ops.linear_attention(qkv, segments, 1, orthogonal_features(count, 64)) for _ in range(5)]
            errors.append(np.mean([(draw - exact).norm() / exact.norm() for draw in draws]))
    assert errors[0] > 1.3 * errors[1] > 1.3**2 * errors[2]
    assert errors[2] < 0.16


def test_random_features_are_orthogonal_within_blocks_and_as_long_as_gaussians():
    torch.manual_seed(0)
    features = orthogonal_features(266, 64)
    directions = torch.nn.functional.normalize(features[64:128])
    torch.testing.assert_close(directions @ directions.T, torch.eye(64), atol=1e-5, rtol=0)
    assert features.square().sum(1).mean() == pytest.approx(64, rel=0.04)


def test_materialised_attention_is_the_same_function():
    torch.manual_seed(0)
    segments = Segments(np.array([1, 9, 4]))
    qkv, bias = torch.randn(14, 36), ops.PairBias(torch.randn(98, 2), segments)
    for given in (None, bias):
        torch.testing.assert_close(
            *(op(qkv, segments, 2, given) for op in (ops.matrix_attention, ops.ragged_attention))
        )


def test_fused_attention_saves_memory_linear_in_the_nodes():
    def saved_elements(nodes):
        sizes = []
        with torch.autograd.graph.saved_tensors_hooks(lambda x: sizes.append(x.numel()) or x, lambda x: x):
            ops.ragged_attention(torch.randn(nodes, 24, requires_grad=True), Segments(np.array([nodes])), 2, None, 0.5)
        return sum(sizes)

    assert saved_elements(1000) == 10 * saved_elements(100) > 0


def test_the_kernels_also_hold_without_avx512():
    """Other CPUs get narrower vectors, smaller tiles and branches in place of masks."""
    from graphgauge.ops.cpu.llvm import HAS_AVX512

    if not HAS_AVX512:
        pytest.skip("the other tests have just covered this CPU")
    environment = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": "+avx2,+fma"}
    parity = Path(__file__).with_name("test_parity.py")
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", parity], env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout
