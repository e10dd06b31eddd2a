"""The Triton kernels against the plain definitions: on a card if there is one, and otherwise in the interpreter."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

pytest.importorskip("triton")

from graphgauge import ops
from graphgauge.data.structure import Edges, Segments
from graphgauge.ops import cuda, dispatch
from graphgauge.ops.cuda import trials
from graphgauge.ops.cuda.ragged_attention import next_dropout_factors
from op_cases import CASES, assert_parity

DEVICE = torch.device("cuda", 0) if torch.cuda.is_available() else torch.device("cpu")
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")  # the interpreter computes masked lanes too


def there(value):
    if isinstance(value, ops.EdgeVectors):
        return ops.EdgeVectors(*map(there, value))
    if isinstance(value, ops.PairBias):
        return ops.PairBias(there(value.values), there(value.segments))
    if isinstance(value, torch.nn.Module):
        value.to(DEVICE)
        value.weight, value.bias = there(value.weight), there(value.bias)
        return value
    return value.to(DEVICE) if hasattr(value, "to") else value


def use(monkeypatch, kernels):
    """Ops on the CPU's float32 tensors then run these kernels, on DEVICE."""

    def carried(kernel):
        def call(*args, **kwargs):
            out = kernel(*map(there, args), **{name: there(value) for name, value in kwargs.items()})
            return (
                out if out is NotImplemented else tuple(x.cpu() for x in out) if isinstance(out, tuple) else out.cpu()
            )

        return call

    table = {name: carried(kernel) for name, kernel in kernels.items()}
    monkeypatch.setattr(dispatch, "_kernels", lambda device, dtype: table if dtype == torch.float32 else {})


@pytest.fixture(autouse=True)
def triton_kernels(monkeypatch):
    use(monkeypatch, cuda.UNTRIED)
    monkeypatch.setattr(dispatch, "trials", {})


@pytest.mark.parametrize("name", [name for name in CASES if name.startswith(tuple(cuda.KERNELS))])
@settings(max_examples=5)
@given(st.data())
def test_a_kernel_equals_its_definition(name, data):
    CASES[name](data)


def test_hubs_on_both_sides_and_edges_of_few_types():
    ends = torch.randint(6, (2, 3000), generator=torch.Generator().manual_seed(0))
    ends[0, :2000], ends[1, 500:] = 1, 4
    edges = Edges.sorted(*ends, 6)[0]

    def attend(qkv, table):
        return ops.sparse_attention(qkv, edges, 2, ops.EdgeVectors(table, edges.senders % 2))

    assert_parity(attend, [(6, 18), (2, 6)], tolerance=1e-4)


def test_linear_attention_sums_a_long_graph_in_pieces():
    segments, projection = Segments(np.array([3, 1100])), torch.randn(9, 5, generator=torch.Generator().manual_seed(0))
    assert_parity(lambda qkv: ops.linear_attention(qkv, segments, 1, projection.to(qkv.dtype)), [(1103, 15)])


def test_batch_norm_leaves_filler_out():
    x, upstream = torch.randn(2, 100, 7, generator=torch.Generator().manual_seed(0))
    x[60:], results = torch.nan, []
    for rows, real in ((100, {100: torch.tensor(60, device=DEVICE)}), (60, None)):
        leaf, norm = x[:rows].clone().requires_grad_(), torch.nn.BatchNorm1d(7).to(DEVICE)
        with ops.filler(real):
            y = cuda.UNTRIED["batch_norm"](there(leaf), norm, relu=True) if real else norm(there(leaf)).relu()
        dx, *others = torch.autograd.grad(y, [leaf, *norm.parameters()], there(upstream[:rows]))
        assert not dx[60:].any()
        results.append([y[:60], dx[:60], *others, norm.running_mean, norm.running_var])
    torch.testing.assert_close(*results)


def test_attention_dropout_is_independent_and_at_its_rate():
    segments = Segments(np.array([60, 60]), DEVICE)
    first, second = (next_dropout_factors(segments, 2, 0.3).cpu().view(2, 60, 60, 2) for _ in range(2))
    assert first.unique().tolist() == pytest.approx([0, 1 / 0.7]) and first.mean() == pytest.approx(1, abs=0.02)
    for other in (second, *(first.roll(1, axis) for axis in range(4)), first.transpose(1, 2)):
        assert abs(np.corrcoef(first.flatten(), other.flatten())[0, 1]) < 0.05


def calls():
    """One call of each kernel, with all its options."""
    segments, edges = Segments(np.array([40])), Edges.sorted(torch.arange(40), torch.arange(40), 40)[0]
    x, per_edge, typed = torch.zeros(40, 6), torch.zeros(40, 1), ops.EdgeVectors(torch.zeros(2, 6), edges.senders % 2)
    return {
        "ragged_attention": (x.repeat(1, 3), segments, 2, ops.PairBias(torch.zeros(1600, 2), segments), 0.5),
        "linear_attention": (x.repeat(1, 3), segments, 2, torch.ones(5, 3)),
        "sparse_attention": (x.repeat(1, 3), edges, 2, typed, 5.0, 1e-6, 0.5),
        "propagate": (x, edges, per_edge),
        "edge_softmax": (x, edges),
        "relu_sum": (x, edges, typed, per_edge, True),
        "message_max": (x, edges, typed),
        "gated_mean": (x.repeat(1, 4), edges, x, per_edge),
        "batch_norm": (x, torch.nn.BatchNorm1d(6).to(DEVICE), x, True),
        "grit_pairs": (x, torch.zeros(1600, 6), segments),
        "path_sums": (x, torch.zeros(40, dtype=torch.long), trials._ladder(8, torch.float32)),
    }


@pytest.mark.parametrize("name", cuda.KERNELS)
def test_a_kernel_passes_its_trial_once_and_draws_no_random_number_for_it(monkeypatch, name):
    use(monkeypatch, cuda.KERNELS)
    outputs = []
    for _ in range(2):
        torch.manual_seed(0)
        with ops.backend("fused") as used:
            getattr(ops, name)(*calls()[name])
        outputs.append(torch.rand(1, device=DEVICE))
    assert used == {name: "fused"} and list(dispatch.trials.values()) == [True] and outputs[0] == outputs[1]


def wrong_gradient(out):
    return out.detach() + 1.01 * (out - out.detach())


@pytest.mark.parametrize("fault", [wrong_gradient, lambda out: out * torch.nan, lambda out: out.no_such_kernel])
def test_a_faulty_kernel_gives_way_to_the_definition(monkeypatch, caplog, fault):
    def propagate(x, edges, weights=None):
        return fault(cuda.UNTRIED["propagate"](x, edges, weights))

    use(monkeypatch, {"propagate": trials.tried_first(propagate)})
    with ops.backend("fused") as used:
        out = ops.propagate(torch.ones(40, 6), calls()["propagate"][1])
    assert used == {"propagate": "reference"} and (out == 1).all() and "propagate runs unfused" in caplog.text


@pytest.mark.parametrize("capability", [80, 90])
def test_every_kernel_compiles(capability):
    environment = {name: value for name, value in os.environ.items() if name != "TRITON_INTERPRET"}
    environment |= {"PYTHONPATH": os.pathsep.join(sys.path), "CUDA_VISIBLE_DEVICES": ""}
    script = Path(__file__).with_name("compile_kernels.py")
    done = subprocess.run([sys.executable, script, str(capability)], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    launched = {"_each", "_by_head", "_reduce", "_walk", "_forward", "_backward", "_peaks", "_summarise", "_read"}
    assert set(done.stdout.split()) >= launched | {"_moments", "_normalise"}
