import pytest
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.utils.flop_counter import FlopCounterMode

from benchmarks.arithmetic import step_flops
from graphgauge import ops
from oracles.examples import SHAPES, examples, prepared


@pytest.mark.parametrize(
    ("name", "settings"), [("gps", {}), ("gps", {"attention": "performer"}), ("graphormer", {}), ("sgformer", {})]
)
def test_flops_agree_with_torchs_counter_on_an_unpadded_graph(name, settings):
    model, batch = prepared(name, settings, examples(shapes={0: SHAPES["rings with a tail"]}))
    with ops.backend("reference"), sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        model(batch).sum().backward()
    assert step_flops(lambda: model(batch)) == pytest.approx(counter.get_total_flops(), rel=0.02)
