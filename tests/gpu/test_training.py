"""Training on a GPU. Without a card, torch's `meta` device stands in: it has no values, so any host sync fails."""

import subprocess
import sys

import numpy as np
import pytest
import torch

import graphgauge
from graphgauge import ops, registry
from graphgauge.config.model import ATTENTIONS
from graphgauge.data.probes import probe_graphs
from graphgauge.data.transfer import on_sync
from graphgauge.encodings import Encoded
from graphgauge.models.blocks import Dropout
from graphgauge.ops import dispatch
from graphgauge.training.loop import Trainer
from small_graphs import built, config_for

CASES = [*((name, {}) for name in registry.names("models")), *(("gps", {"model.attention": a}) for a in ATTENTIONS)]
FAST, PLAIN = {"gpu.kernels": True, "gpu.replay": True}, {"gpu.kernels": False, "gpu.replay": False}
LEFT_TO_TORCH = {"linear", "embed", "gelu", "dropout", "matrix_attention"}
CUDA = torch.device("cuda")
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


@pytest.mark.parametrize(("model", "settings"), CASES, ids=str)
def test_a_step_stays_on_its_device(model, settings):
    network, encoded = built(config_for(model, {"model.layers": 2} | settings), probe_graphs("graph"))
    with ops.backend("fused") as used:
        out = network.to("meta")(encoded.batch(np.arange(4)).to(torch.device("meta")))
        out.sum().backward()
    assert out.shape == (4, 2) and set(used.values()) == {"reference"}
    assert all(parameter.grad.is_meta for parameter in network.parameters())


def test_a_gpu_setting_is_refused_on_the_cpu(tmp_path):
    with pytest.raises(graphgauge.InputError, match=r"gpu\.precision changes nothing on the CPU"):
        graphgauge.run(task="csl", set={"gpu.precision": "bf16"}, out=tmp_path)


def test_it_runs_without_triton():
    script = (
        "import sys, torch; sys.modules['triton'] = None; from graphgauge.training import loop; "
        "from graphgauge.ops.dispatch import _kernels; assert _kernels(torch.device('cuda'), torch.float32) == {}"
    )
    subprocess.run([sys.executable, "-c", f"import sys; sys.path[:0] = {sys.path}; {script}"], check=True)


def trainer_for(model, settings, device=CUDA, graphs=None, drops=True, checkpoint=None):
    config = config_for(model, {"model.layers": 2, "train.epochs": 3, "train.batch_size": 5} | FAST | settings)
    trainer = Trainer(config, Encoded.of(graphs or probe_graphs("graph"), config.model), 0, device, checkpoint)
    for part in trainer.model.modules():
        if isinstance(part, Dropout) and not drops:
            part.rate = 0.0
    return trainer


def gradients(trainer):
    """Of three batches, each taken three times, so that the last are replays. The weights do not move."""
    trainer.optimiser.set_learning_rate(0.0)
    found = []
    with trainer.backend() as used:
        for _ in range(3):
            for step in trainer.steps(trainer.split.train):
                trainer.step(step)
                found.append(trainer.optimiser.gradient.clone())
        return torch.stack(found).cpu(), trainer.outputs(trainer.split.train), used


def distance(found, expected):
    return ((found - expected).norm() / expected.norm()).item()


@needs_gpu
@pytest.mark.parametrize(("model", "settings"), CASES, ids=str)
def test_steps_on_a_card_equal_the_cpus_and_never_wait_for_it(model, settings):
    if "lappe" in config_for(model, settings).model.encodings:  # its signs are drawn on the device
        settings = settings | {"model.encodings": "rwse"}
    expected = gradients(trainer_for(model, settings, torch.device("cpu"), drops=False))
    for changes in ({}, {"gpu.replay": False}, {"gpu.kernels": False}, PLAIN):
        trainer = trainer_for(model, settings | changes, drops=False)
        found = gradients(trainer)
        assert distance(found[0], expected[0]) < 5e-3 and distance(found[1], expected[1]) < 1e-3, changes
        with trainer.backend(), on_sync(CUDA, "error"):
            trainer.model.train()
            for step in trainer.steps(trainer.split.train):
                trainer.step(step)
        if not changes:
            assert {op for op, ran in found[2].items() if ran != "fused"} <= LEFT_TO_TORCH
            assert model == "graph-bert" or trainer.replay.recorder.recordings
    assert all(dispatch.trials.values())


@needs_gpu
@pytest.mark.parametrize("model", ["gps", "graphormer", "exphormer", "pna", "grit"])
def test_deterministic_runs_agree_also_when_resumed(model, tmp_path, monkeypatch):
    monkeypatch.setattr("graphgauge.training.loop.CHECKPOINT_EVERY_S", 0)
    settings, path = {"gpu.deterministic": True, "train.epochs": 6}, tmp_path / "checkpoint.pt"
    whole = trainer_for(model, settings).run()
    trainer_for(model, settings, checkpoint=path).validate(lambda done: None, lambda epoch: epoch.epoch == 4)
    resumed = trainer_for(model, settings, checkpoint=path).run()
    assert [epoch.train_loss for epoch in resumed.epochs] == [epoch.train_loss for epoch in whole.epochs]
    assert resumed.test_score == whole.test_score and "recorded" in whole.details["replay"]


@needs_gpu
def test_a_replay_draws_new_dropout_and_follows_the_learning_rate():
    trainer = trainer_for("gps", {"train.batch_size": 100})
    first, second, third = gradients(trainer)[0]
    assert distance(third, second) > 1e-3 and distance(second, first) > 1e-3
    before = [parameter.clone() for parameter in trainer.model.parameters()]
    trainer.optimiser.set_learning_rate(0.01)
    trainer.model.train()
    trainer.step(next(trainer.steps(trainer.split.train)))
    moves = [(now - old).abs().max().item() for now, old in zip(trainer.model.parameters(), before, strict=True)]
    assert max(moves) == pytest.approx(0.01, rel=0.2)


@needs_gpu
def test_lower_precision_is_used_only_on_request():
    settings = {"model.norm": "layer"}
    exact = gradients(trainer_for("gps", settings, torch.device("cpu"), drops=False))[1]
    errors = {}
    for precision in ("bf16", "tf32", "float32"):  # the last has to undo what the others set
        errors[precision] = distance(
            gradients(trainer_for("gps", settings | {"gpu.precision": precision}, drops=False))[1], exact
        )
    assert errors["float32"] < 5e-6 < errors["tf32"] < errors["bf16"] < 0.05


@needs_gpu
def test_studies_on_a_card(tmp_path):
    small = {"data.nodes": 300, "train.epochs": 6} | FAST
    runs = graphgauge.run(
        task="scaling-graph", model="gps", set=small, seeds=1, device="cuda", out=tmp_path, quiet=True
    )
    assert list(runs["status"]) == ["ok"] and "ragged_attention" in runs["fused_ops"][0]
    assert runs["graphs_per_s"][0] > 0 and 0 < runs["peak_memory_mb"][0] < runs["nvml_peak_mb"][0]
    points = graphgauge.scale(
        set={"model.attention": "dense-matrix"}, sizes=[256, 16384, 32768], modes=["training"], memory_limit="4G",
        device="cuda", out=tmp_path, quiet=True,
    )  # fmt: skip
    assert list(points["status"]) == ["ok", "oom", "skipped"]
