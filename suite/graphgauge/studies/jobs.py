"""What worker processes do. Arguments and results need no torch, since the caller has none."""

import platform
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path

import torch

from graphgauge import models
from graphgauge.config import Config, DataConfig
from graphgauge.config.sweep import Mode
from graphgauge.data import datasets
from graphgauge.encodings import Encoded
from graphgauge.errors import InputError
from graphgauge.findings import Finding
from graphgauge.ops import cpu
from graphgauge.records import Outcome
from graphgauge.studies import git, machine
from graphgauge.studies.grid import is_unread_option
from graphgauge.studies.plan import Rehearsal
from graphgauge.training import checks, memory, metrics
from graphgauge.training.feed import Feed
from graphgauge.training.loop import Listener, Trainer
from graphgauge.training.timing import time_steps

_LIBRARIES = ("graphgauge", "torch", "numba", "numpy", "scipy", "scikit-learn")


def compile_kernels(part: int, parts: int) -> None:
    cpu.compile_all(part, parts)


def prepare_dataset(config: DataConfig, root: Path) -> datasets.Dataset:
    return datasets.prepare(config, root)


def find_gpus(device: str) -> dict[str, float]:
    """The cards that `cuda` or `cuda:N` stands for, and the memory of each in MB."""
    count, index = torch.cuda.device_count(), torch.device(device).index
    if (index or 0) >= count:
        raise InputError(f"--device {device} is not available: torch {torch.__version__} sees {count} GPUs.")
    numbers = range(count) if index is None else [index]
    return {f"cuda:{number}": torch.cuda.get_device_properties(number).total_memory / memory.MB for number in numbers}


def describe_environment(device: str) -> dict[str, str]:
    found = {name: version(name) for name in _LIBRARIES}
    found |= {"python": platform.python_version(), "system": platform.system()}
    found |= machine.describe() | git.describe_commit(Path.cwd())
    if device != "cpu":
        found |= {"gpu": torch.cuda.get_device_name(device), "cuda": str(torch.version.cuda)}
    return found


def rehearse(config: Config, dataset: datasets.Dataset, seeds: Sequence[int]) -> Rehearsal:
    """Everything that comes before training and could fail: scorable splits, encodings, building the model."""
    for seed in seeds:
        encoded = Encoded.cached(dataset, config.model, seed)
        feed, split = (
            Feed(encoded, config, torch.device("cpu")),
            encoded.graphs.splits[seed % dataset.info.splits],
        )
        metrics.require_scorable(config.train.metric, feed.labels(split.val), "validation")
        metrics.require_scorable(config.train.metric, feed.labels(split.test), "test")
    blueprint = models.Blueprint(config.model, dataset.info, encoded.facts)
    width = models.fit_width(blueprint)
    model = models.build(models.with_width(blueprint, width))
    return Rehearsal(
        config=config.model_copy(update={"model": model.config}),
        preprocess_s=dataset.entry.build_s + encoded.build_s,
        unread_keys=model.unread_keys() | {key for key in config.effective() if is_unread_option(config, key)},
        order_exemption=models.order_exemption(model),
        params=models.count_parameters(model),
    )


def check(config: Config) -> list[Finding]:
    return checks.check(config)


def trainer_for(
    config: Config, dataset: datasets.Dataset, seed: int, device: str, checkpoint: Path | None = None
) -> Trainer:
    """For a process that does nothing else: it changes how the heap is kept."""
    memory.keep_freed_memory()
    return Trainer(config, Encoded.cached(dataset, config.model, seed), seed, torch.device(device), checkpoint)


def train(
    config: Config,
    dataset: datasets.Dataset,
    seed: int,
    device: str,
    checkpoint: Path,
    model_path: Path | None,
    listener: Listener,
) -> Outcome:
    trainer = trainer_for(config, dataset, seed, device, checkpoint)
    outcome = machine.with_conditions(lambda: trainer.run(listener))
    if model_path is not None and outcome.status == "ok":
        from graphgauge.studies.trained import keep  # it brings in every reader

        keep(model_path, trainer, outcome)
    return outcome


def time_point(config: Config, dataset: datasets.Dataset, mode: Mode, device: str, memory_limit_mb: float) -> Outcome:
    if device != "cpu":
        share = memory_limit_mb * memory.MB / torch.cuda.get_device_properties(device).total_memory
        torch.cuda.set_per_process_memory_fraction(min(share, 1.0), torch.device(device).index)
    return time_steps(trainer_for(config, dataset, 0, device), mode)
