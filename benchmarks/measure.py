"""Timing the two sides of a row in turn, on the same batches."""

import contextlib
import itertools
import os
import pickle
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import export
from benchmarks.host import Host, environment
from benchmarks.rows import Row
from graphgauge import registry
from graphgauge.config import Config
from graphgauge.data import datasets
from graphgauge.data.graphs import Graphs
from graphgauge.encodings import Encoded
from graphgauge.files import cache_folder, data_folder
from graphgauge.studies.grid import resolve

_BATCHES, _ROUNDS, _ABLATION_CORES = 16, 7, 2
_ABLATIONS = {
    "gps": {},
    "no-attention": {"model.attention": "none"},
    "no-mpnn": {"model.local": "none"},
    "no-encoding": {"model.encodings": "none"},
}


@dataclass
class Side:
    step_s: list[float] = field(default_factory=list)  # one for each round
    peak_mb: float | None = None  # the whole process's, or on a GPU the allocator's
    oom: bool = False


@dataclass
class Measurement:
    ours: Side = field(default_factory=Side)
    baseline: Side = field(default_factory=Side)
    flops: list[float] = field(default_factory=list)  # a step's, for each round


def _batches(row: Row, config: Config, graphs: Graphs) -> list[np.ndarray]:
    sizes, items = np.diff(graphs.node_ptr), graphs.splits[0].train
    if row.only_largest:
        return [np.array([sizes.argmax()])]
    if row.encoding == "laplacian":  # PyG's transform fails on smaller graphs
        items = items[sizes[items] >= config.model.lappe.vectors]
    size = min(config.effective().get("train.batch_size") or len(items), len(items))
    return list(np.random.default_rng(0).permutation(items)[: len(items) // size * size].reshape(-1, size)[:_BATCHES])


def _arguments(row: Row, folder: Path) -> tuple[list[Any], list[Any], int]:
    """What each side is built from, and the number of batches."""
    if row.kind == "LargeLayer":
        return [], [], 1
    config = resolve(registry.task(row.task), row.model, row.settings)
    dataset = datasets.prepare(config.data, data_folder())
    encoded = Encoded.cached(dataset, config.model, 0)
    batches = _batches(row, config, encoded.graphs)
    used = [0] if config.data.is_one_graph else np.concatenate(batches).tolist()
    arrays = {number: export.graph_arrays(encoded, number) for number in used}
    with (exported := folder / "graphs.pickle").open("wb") as stream:
        content = export.namespace(config.model_dump()), export.sizes(dataset.info, encoded.facts), arrays, batches
        pickle.dump(content, stream, protocol=5)
    extra = [row.encoding] if row.encoding else []
    return [config, dataset, batches, *extra], [exported, *extra], len(batches)


def alternate(row: Row, ours: Host, baseline: Host, seconds: float, device: str) -> Measurement:
    result = Measurement()
    sides, timed = {ours: result.ours, baseline: result.baseline}, []

    def ask(host: Host, *request: Any) -> Any:
        if not sides[host].oom:
            with contextlib.suppress(MemoryError):
                return host.ask(*request)
            sides[host].oom = True
        return 0

    with tempfile.TemporaryDirectory() as folder:
        *arguments, count = _arguments(row, Path(folder))
        for host, given in zip(sides, arguments, strict=True):
            ask(host, "start", row.kind, device, *given)
    if device != "cpu":  # every shape is compiled for and recorded
        for host in sides:
            ask(host, "time", [*range(count)] * 2)
    step_s = sum(ask(host, "time", [0]) for host in sides)
    if step_s < seconds:  # the first step also loads kernels, so it overstates a short one
        step_s = sum(ask(host, "time", [0]) for host in sides)
    steps = max(1, int(seconds / _ROUNDS / (step_s or seconds)))
    numbers, deadline = itertools.cycle(range(count)), time.monotonic() + seconds
    while (len(timed) < row.rounds or time.monotonic() < deadline) and not all(side.oom for side in sides.values()):
        timed.append(list(itertools.islice(numbers, steps)))
        for host in list(sides)[:: 1 if len(timed) % 2 else -1]:
            sides[host].step_s.append(ask(host, "time", timed[-1]) / steps)
    for host, side in sides.items():
        side.peak_mb = ask(host, "peak") or None
    if row.kind != "Encoding" and device == "cpu":
        flops = {number: ask(ours, "flops", number) for number in set(itertools.chain(*timed))}
        result.flops = [sum(flops[number] for number in chosen) / steps for chosen in timed]
    for host, side in sides.items():
        ask(host, "stop")
        if side.oom:
            side.step_s.clear()
    return result


def _wall_time(arguments: list[str], **variables: str) -> Side:
    cores, started = sorted(os.sched_getaffinity(0))[:_ABLATION_CORES], time.perf_counter()
    done = subprocess.run(
        [sys.executable, "-m", *arguments],
        env=environment(**variables),
        capture_output=True,
        text=True,
        preexec_fn=lambda: os.sched_setaffinity(0, cores),
    )
    if done.returncode:
        raise RuntimeError(done.stdout + done.stderr)
    return Side([time.perf_counter() - started])


def ablation(row: Row, epochs: int) -> Measurement:
    """Both sides start from the raw files. Compiled kernels are kept, like any other part of an installation."""
    shared = {"train.epochs": epochs}
    configs = {name: resolve(registry.task(row.task), row.model, shared | own) for name, own in _ABLATIONS.items()}
    variants = {name: export.namespace(config.model_dump()) for name, config in configs.items()}
    info = export.sizes(datasets.prepare(configs["gps"].data, data_folder()).info, {})
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "cache").mkdir()
        (folder / "cache/kernels").symlink_to(cache_folder() / "kernels")
        (folder / "raw").symlink_to(data_folder() / "ZINC/raw")
        (folder / "variants.pickle").write_bytes(pickle.dumps((variants, info)))
        study = {"tasks": [row.task], "model": row.model, "seeds": 1, "set": shared, "variants": _ABLATIONS}
        (folder / "study.yaml").write_text(str(study))
        command = ["graphgauge", "run", str(folder / "study.yaml"), "--out", name]
        return Measurement(
            _wall_time(command, GRAPHGAUGE_CACHE=str(folder / "cache")),
            _wall_time(["benchmarks.baselines.training", name], OMP_NUM_THREADS=str(_ABLATION_CORES)),
        )
