"""Admission by memory, spreading over GPUs, estimates, archive limits, the cache, and the options behind them."""

import gzip
import io
import itertools
import re
import signal
import zipfile

import numpy as np
import pytest
from rich.console import Console
from typer.testing import CliRunner

from graphgauge import InputError
from graphgauge.api.composing import compose
from graphgauge.cli import app
from graphgauge.data import archives, cache, datasets
from graphgauge.data.graphs import Info
from graphgauge.records import Outcome
from graphgauge.results import Results
from graphgauge.studies import estimates, headroom, server
from graphgauge.studies.admission import Admission, Need
from graphgauge.studies.execute import Execution
from graphgauge.studies.options import Options
from graphgauge.studies.plan import Rehearsal
from graphgauge.studies.preparation import Preparation
from graphgauge.studies.workers import Advance, Ending, Workers
from tasks_in_process import config_of, load

MB = 2**20


def test_runs_are_admitted_by_measured_need_and_what_the_others_may_still_take():
    free = [3000]
    admission, small, large = Admission(["cpu"], 8, lambda: free[0]), Need("small", 100), Need("large", 100)
    admission.enter(0, large)
    assert not admission.admits(large) and admission.admits(small)  # until it has been measured
    admission.note(0, Advance(0.1, memory_mb=400, peak_mb=1200))
    assert admission.admits(large)  # 1200 + 800 of 3000
    admission.enter(1, large)
    assert not admission.admits(large) and admission.admits(small)  # 1200 + 800 + 1200
    assert not admission.admits(Need("small", 100, is_alone=True))
    free[0] = 0
    assert [admission.leave(number).company for number in (0, 1)] == [2, 2] and admission.admits(large)


@pytest.fixture
def groups(tmp_path, monkeypatch):
    def lay_out(membership, files):
        for name, content in (files | {"membership": membership}).items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(f"{content}\n")

    monkeypatch.setattr(headroom, "_GROUPS", tmp_path)
    monkeypatch.setattr(headroom, "_MEMBERSHIP", tmp_path / "membership")
    return lay_out


V2 = {"max": 900 * MB, "current": 800 * MB, "stat": f"anon 1\ninactive_file {150 * MB}\nactive_file {50 * MB}"}
V1 = {"limit_in_bytes": 900 * MB, "usage_in_bytes": 800 * MB}
V1["stat"] = f"inactive_file 0\ntotal_inactive_file {200 * MB}"


@pytest.mark.parametrize(
    ("membership", "place", "files"),
    [
        ("0::/", "", V2),  # a container
        ("0::/slurm/job/step", "slurm/job/", V2),
        ("5:cpu:/\n4:memory:/docker/abc\n0::/", "memory/", V1),  # a container that sees the host's names
        ("4:memory:/slurm/job/step", "memory/slurm/job/", V1),
    ],
)
def test_a_limit_on_any_group_above_counts(groups, membership, place, files):
    unlimited = {"slurm/job/step/memory.max": "max", "slurm/job/step/memory.current": 1}
    groups(membership, unlimited | {f"{place}memory.{name}": content for name, content in files.items()})
    assert (headroom.usable_memory_mb(), headroom.available_memory_mb()) == (900, 300)


def test_only_the_system_s_own_kill_makes_a_lasting_oom(groups):
    groups("0::/", {"memory.events": "oom 3\noom_kill 3"})
    killer = server._OomKiller()
    numbers = (signal.SIGKILL, signal.SIGTERM, signal.SIGSEGV)
    endings = [server._silent_ending(-number, killer) for number in numbers]
    groups("0::/", {"memory.events": "oom 4\noom_kill 4"})
    endings.append(server._silent_ending(-signal.SIGKILL, killer))
    expected = [("oom", True), ("error", True), ("error", False), ("oom", False)]
    assert [(ending.how, ending.is_transient) for ending in endings] == expected


class FakeCards(Workers):
    """Three GPUs. Each run takes a step, and runs end one by one, in the order in which they started."""

    def __init__(self):
        super().__init__()
        self.events, self.training, self.loads, self.functions = [], {}, [], set()

    def start(self, number, job):
        self.functions.add(job.function)
        if job.function == "train":
            self.training[number] = job.arguments[3]
            self.loads.append(sorted(self.training.values()))
            self.events.append((number, Advance(0.5, 1, 1)))
            return
        answers = {
            "prepare_dataset": datasets.prepare,
            "find_gpus": lambda device: {f"cuda:{card}": 1000.0 for card in range(3)},
            "describe_environment": lambda device: {"gpu": device},
            "rehearse": lambda config, *_: Rehearsal(config, 0.0, set(), None, 1),
        }
        self.events.append((number, Ending("done", answers[job.function](*job.arguments))))

    def receive(self, seconds=None):
        if self.events:
            return self.events.pop(0)
        del self.training[number := next(iter(self.training))]
        return number, Ending("done", Outcome(status="ok", test_score=1.0))


def on_fake_cards(folder, settings, **options):
    cards, grid = FakeCards(), compose(task="sparse-graph", set=settings, seeds=9)[1]
    preparation = Preparation(Options.of(device="cuda", **options), cards, Console(file=io.StringIO()))
    Execution(grid, Results(folder), preparation).run()
    return cards


@pytest.mark.parametrize(
    ("options", "busiest"), [({}, "012"), ({"per_gpu": 2}, "001122"), ({"jobs": 2}, "01"), ({"jobs": 4}, "0012")]
)
def test_runs_spread_evenly_over_the_gpus(tmp_path, options, busiest):
    cards = on_fake_cards(tmp_path, {"data.nodes": 100}, **options)
    assert (
        max(cards.loads, key=len) == [f"cuda:{card}" for card in busiest] and "compile_kernels" not in cards.functions
    )
    assert {record.environment["gpu"] for record in Results(tmp_path).current()} == {f"cuda:{n}" for n in busiest}


def test_what_does_not_fit_the_card_is_refused_before_the_folder_changes(tmp_path):
    settings = {"data.nodes": 5000, "model.attention": "dense-matrix", "model.layers": 3}
    with pytest.raises(InputError, match=r"25,000,000 pairs .* at least 1\.5 GB; there is 1,000 MB of GPU memory"):
        on_fake_cards(tmp_path, settings)
    assert not list(tmp_path.iterdir()) and on_fake_cards(tmp_path, settings, ignore_estimates=True).loads


@pytest.mark.parametrize(
    ("model", "settings", "message"),
    [
        ("graphormer", {}, "TB; there is 24.0 GB of memory. GPS .* the nodes. --ignore"),
        ("grit", {}, "GRIT's pair states.*train.fanout"),
        ("gps", {"model_attention": "dense", "model_encodings": "rrwp"}, "the encoding 'rrwp' would take"),
        ("exphormer", {"model_encodings": "betweenness"}, "hours of one core.*'degree'"),
        ("exphormer", {"model_encodings": "rwse"}, "'rwse'.* hours"),
        ("exphormer", {"model_encodings": "rwse", "model.rwse.steps": 4}, None),
        ("grit", {"train_fanout": [5, 5], "train_batch_size": 8}, None),
    ],
)
def test_all_pairs_of_a_million_nodes_are_refused_with_an_alternative(model, settings, message):
    info = Info("node", "multiclass", 4, (), 16, (), 0, 1, graphs=1, nodes=10**6, edges=10**7, largest_graph=10**6)
    problem = estimates.misfit(config_of("sparse-graph", model, **settings), info, "cpu", lambda: 24 * 1024)
    assert problem is None if message is None else re.search(message, problem)


def test_a_user_s_file_that_expands_too_far_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(archives, "FREE_BYTES", MB)
    np.savez_compressed(tmp_path / "zeros.npz", x=np.zeros(MB))
    with zipfile.ZipFile(tmp_path / "tu.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("X_A.txt", "\n" * 8 * MB)
    (tmp_path / "table.csv.gz").write_bytes(gzip.compress(b"smiles,y\n") + gzip.compress(b"\n" * 8 * MB))
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=f"{path.name} expands to at least .* 500 times"):
            load(path)


def test_the_cache_is_listed_and_cleared_by_shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHGAUGE_CACHE", str(tmp_path))
    (tmp_path / "thesis.tex").touch()
    for shelf in ("datasets", "encodings"):
        cache.ensure(shelf, "key", lambda: ({"rwse": np.zeros(3 * MB, np.uint8)}, {}))

    def output(*arguments):
        return " ".join(CliRunner().invoke(app, ["cache", *arguments], catch_exceptions=False).output.split())

    assert "6.0 MB datasets 1 3.0 MB" in output() and "key 3.0 MB rwse" in output("list", "encodings")
    assert "Removed 3.0 MB" in output("clear", "encodings")
    assert cache.find("datasets", "key") and not cache.find("encodings", "key")
    output("clear")
    assert not cache.find("datasets", "key") and (tmp_path / "thesis.tex").exists()


def test_slurm_settings_come_typed_from_a_file_or_from_python(tmp_path):
    (tmp_path / "c.yaml").write_text("partition: [a, b]\nmemory: 1.5 GB\ntime: 1-12:00:00\nsbatch: {mail-type: END}")
    typed = "partition=a,b, memory=1536m,time=1d12h,sbatch.mail-type=END"
    given = {"partition": ["a", "b"], "memory": "1.5G", "time": 2160, "sbatch": {"mail-type": "END"}}
    for one, other in itertools.pairwise(Options.of(slurm=s).slurm for s in (tmp_path / "c.yaml", typed, given)):
        assert one == other and (one.partition, one.memory, one.time) == (("a", "b"), 1536, 2160)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"shard": "0/4"}, "counts from 1"),
        ({"shard": "3"}, "such as 1/4"),
        ({"slurm": "gpu"}, "KEY=VALUE"),
        ({"slurm": "partiton=gpu"}, "Did you mean 'partition'"),
        ({"slurm": "memory=16"}, "such as 8G"),
        ({"slurm": "time=4:00"}, "such as 90m"),
        ({"slurm": "gpus=1"}, "Add --device cuda"),
        ({"slurm": "default", "device": "cuda:1"}, "Slurm chooses"),
        ({"per_gpu": 0, "device": "cuda"}, "at least 1"),
        ({"job": 2}, "Did you mean 'jobs'"),
    ],
)
def test_bad_options_are_named(given, message):
    with pytest.raises(InputError, match=message):
        Options.of(**given)
