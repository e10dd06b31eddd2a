"""The portable path. Without a card, torch's `meta` device stands in: it has no values, so any host sync fails."""

import numpy as np
import pytest
import torch

from graphgauge import ops, registry
from graphgauge.config.model import ATTENTIONS
from graphgauge.data.probes import probe_graphs
from graphgauge.encodings import Encoded
from graphgauge.training.loop import Trainer
from small_graphs import built, config_for

CASES = [*((name, {}) for name in registry.names("models")), *(("gps", {"model.attention": a}) for a in ATTENTIONS)]
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


# Graph-BERT reads its sequences' lengths back once a step.
@pytest.mark.parametrize(("model", "settings"), [case for case in CASES if case[0] != "graph-bert"], ids=str)
def test_a_step_stays_on_its_device(model, settings):
    network, encoded = built(config_for(model, {"model.layers": 2} | settings), probe_graphs("graph"))
    with ops.backend("fused") as used:
        out = network.to("meta")(encoded.batch(np.arange(4)).to(torch.device("meta")))
        out.sum().backward()
    assert out.shape == (4, 2) and set(used.values()) == {"reference"}
    assert all(parameter.grad.is_meta for parameter in network.parameters())


@needs_gpu
@pytest.mark.parametrize(("model", "settings"), CASES, ids=str)
def test_cuda_predicts_as_the_cpu_does_and_trains(model, settings):
    config, graphs, cuda = (
        config_for(model, {"train.epochs": 2} | settings),
        probe_graphs("graph"),
        torch.device("cuda"),
    )
    network, encoded = built(config, graphs)
    batch = encoded.batch(np.arange(graphs.info.graphs))
    expected = network.eval()(batch)
    torch.testing.assert_close(network.to(cuda)(batch.to(cuda)).cpu(), expected, atol=1e-3, rtol=1e-3)
    outcome = Trainer(config, Encoded.of(graphs, config.model), 0, cuda).run()
    assert outcome.status == "ok" and outcome.peak_memory_mb > 0
