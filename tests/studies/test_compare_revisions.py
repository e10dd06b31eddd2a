"""`graphgauge compare --git`, on repositories that the tests make."""

import itertools
import os
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from fake_records import fake_variant
from graphgauge.api.comparing import compare
from graphgauge.api.composing import compose
from graphgauge.data import datasets
from graphgauge.errors import InputError
from graphgauge.results import Results
from graphgauge.studies import machine, sprint
from graphgauge.studies.alternation import alternate
from graphgauge.studies.checkouts import Repository
from graphgauge.studies.git import describe_commit

PART = """
import time
import torch
from mine.knobs import FAULTY

class Part(torch.nn.Module):
    def __init__(self, config):
        super().__init__()
        self.linear = torch.nn.Linear(config.width, config.width)
        self.kept = torch.ones(FAULTY * 2**24)

    def forward(self, h, context):
        if FAULTY and self.training:
            time.sleep(0.05)
        return self.linear(h)
"""
STUDY = """
tasks: [data/molecules.csv]
seeds: 3
set: {model.attention: "mine.part:Part", model.layers: 1, train.epochs: 2, train.batch_size: 8, data.split: random}
"""
MOLECULES = "smiles,y\n" + "".join(f"{'C' * size}{end},{size / 7}\n" for size in range(1, 16) for end in "ON")


def git(*arguments, folder="."):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid", "-c", "protocol.file.allow=always"]
    return subprocess.run(["git", *identity, *arguments], cwd=folder, check=True, capture_output=True, text=True).stdout


def write(files, folder="."):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def commit(files, folder="."):
    write(files, folder)
    git("init", folder=folder)
    git("add", "--all", folder=folder)
    git("commit", "--message=change", folder=folder)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    (folder := tmp_path / "my repository").mkdir()
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def project(repository, monkeypatch):
    """A package that is installed in editable mode, and data that git ignores."""
    files = {"lib/mine/__init__.py": "", "lib/mine/part.py": PART, "lib/mine/knobs.py": "FAULTY = 0"}
    commit(files | {"study.yaml": STUDY, ".gitignore": "data/", "data/molecules.csv": MOLECULES})
    monkeypatch.syspath_prepend(repository / "lib")
    return repository


def test_each_side_runs_its_own_code_and_the_repository_is_untouched(project, tmp_path):
    write({"staged.txt": "staged"})
    git("add", "staged.txt")
    write({"lib/mine/knobs.py": "FAULTY = 1"})
    before = contents(project)
    comparison = compare("HEAD", git=True, study=project / "study.yaml", rounds=6, out=tmp_path, quiet=True)
    verdicts = {check.measure: check.verdict for check in comparison.checks}
    assert verdicts == {"runs": "ok", "score": "ok", "throughput": "regression", "memory": "regression"}
    assert comparison.checks[-1].new - comparison.checks[-1].old == pytest.approx(64, abs=8)
    assert contents(project) == before
    head = git("rev-parse", "HEAD")[:12]
    for folder, name in ((f"{head}-old", head), (f"{head}+edits-new", f"{head}+edits")):
        records = Results(tmp_path / "results" / folder).current()
        assert [record.environment["commit"] for record in records] == [name] * 3
        assert all(0 <= record.outcome.waited_share < 1 and record.outcome.probe_ms for record in records)


def test_a_revision_that_cannot_run_is_a_regression_if_new_and_a_refusal_if_old(project):
    commit({"study.yaml": STUDY.replace("model.layers", "model.lairs")})
    comparison = compare("HEAD~", "HEAD", git=True, study="study.yaml", seeds=1, quiet=True)
    assert not comparison and "missing" in comparison.checks[0].reason and "model.lairs" in comparison.notes[0]
    with pytest.raises(InputError, match=r"old revision cannot run the study.*model\.lairs"):
        compare("HEAD", "HEAD", git=True, study="study.yaml", quiet=True)


def test_a_part_that_is_named_into_the_working_tree_is_refused(project):
    commit({"study.yaml": STUDY.replace("mine.part", str(project / "lib/mine/part.py"))})
    with pytest.raises(InputError, match="leads into the working tree"):
        compare("HEAD", git=True, study="study.yaml", quiet=True)


def test_bad_revisions_are_refused(project):
    for name in ("nonsense", "--output=x", "HEAD:study.yaml"):
        with pytest.raises(InputError, match="is no revision"):
            compare(name, git=True)
    with pytest.raises(InputError, match="at least 6"):
        compare("HEAD", git=True, rounds=2)


def run_in(checkout, code):
    done = subprocess.run(
        [sys.executable, "-P", "-c", code],
        cwd=checkout.here,
        env=checkout.environment(),
        capture_output=True,
        text=True,
    )
    return (done.stdout + done.stderr).splitlines()[-1]


FINDER = """
import importlib.util, sys
class Editable:  # as setuptools installs a project
    def find_spec(name, path=None, target=None):
        if name == "mine":
            return importlib.util.spec_from_file_location(name, {folder!r} + "/mine/__init__.py")
sys.meta_path.append(Editable)
"""


@pytest.mark.parametrize("install", ["import sys; sys.path.insert(0, {folder!r})\n", FINDER])
def test_an_editable_install_does_not_leak_into_a_revision(repository, tmp_path, install):
    commit({"lib/mine/__init__.py": "", "lib/mine/a.py": "X = 'old'", "lib/loose/b.py": "X = 'old'"})
    commit({"lib/mine/a.py": "X = 'new'", "lib/loose/b.py": "X = 'new'", "lib/mine/later.py": "", "lib/later.py": ""})
    found = Repository.around(repository)
    old, start = (
        found.check_out(found.commit("HEAD~"), tmp_path / "old"),
        install.format(folder=str(repository / "lib")),
    )
    assert run_in(old, start + "import mine.a; print(mine.a.X)") == "old"
    for module in ("later", "mine.later"):
        assert run_in(old, start + f"import {module}").startswith("ModuleNotFoundError")
    if install != FINDER:
        assert run_in(old, start + "import loose.b; print(loose.b.X)") == "old"


def test_a_revision_of_graphgauge_itself_comes_before_the_installed_one(repository, tmp_path):
    commit({"suite/graphgauge/__init__.py": "X = 'old'"})
    found = Repository.around(repository)
    old = found.check_out(found.commit("HEAD"), tmp_path / "checkout")
    assert run_in(old, "import graphgauge; print(graphgauge.X)") == "old"
    with pytest.raises(InputError, match=r"lacks graphgauge\.api\.revision_server"):
        compare("HEAD", git=True, quiet=True)


def test_a_checkout_holds_its_revision_and_borrows_data_but_no_code(repository, tmp_path):
    commit({"x.py": "first"}, tmp_path / "library")
    git("init")
    git("submodule", "add", str(tmp_path / "library"), "sub")
    commit({"a/net.py": "1", "gone.py": "", ".gitattributes": "a export-ignore", ".gitignore": "*.csv\nbuilt.py"})
    commit({"x.py": "second"}, "sub")
    write({"a/net.py": "2", "a/new.py": "", "a/data.csv": "data", "built.py": "", ".venv/x.txt": ""})
    Path("gone.py").unlink()
    found = Repository.around(repository / "a")
    old, new = found.check_out(found.commit("HEAD"), tmp_path / "old"), found.check_out(None, tmp_path / "new")
    write({"a/net.py": "3"})
    held = [{str(p.relative_to(c.root)): text for p, text in contents(c.root).items() if p.suffix} for c in (old, new)]
    assert held[0] == {"a/net.py": b"1", "gone.py": b"", "sub/x.py": b"first", "a/data.csv": b"data"}
    assert held[1] == {"a/net.py": b"2", "a/new.py": b"", "sub/x.py": b"second", "a/data.csv": b"data"}
    assert old.here == old.root / "a"


def test_rounds_alternate_until_they_are_settled():
    order = []

    def revision(name):
        return SimpleNamespace(ask=lambda request, **what: order.append((name, what["seed"])) or len(order))

    runs = list(zip(*[fake_variant("gps", [1, 1])] * 2, strict=True))
    rounds = alternate(revision("old"), revision("new"), runs, lambda rounds: len(rounds.old) > 6, 60)
    assert order[:6] == [("old", 0), ("new", 0), ("new", 0), ("old", 0), ("old", 1), ("new", 1)]
    assert rounds.old == [1, 4, 5, 8, 9, 12, 13, 16] and len(rounds.new) == 8
    assert len(alternate(revision("old"), revision("new"), runs, lambda rounds: False, 11).new) == 11


def test_a_turn_leaves_out_the_time_spent_waiting_for_a_core(monkeypatch, tmp_path):
    """All but 100 seconds between two looks at the clock are waiting, so each step takes just that long."""
    looks = itertools.count()
    monkeypatch.setattr(sprint, "waited_s", lambda: time.perf_counter() - 100 * next(looks))
    monkeypatch.setattr(sprint.memory, "keep_freed_memory", lambda: None)
    settings = {"data.limit": 20, "train.batch_size": 8, "model.layers": 1}
    config = compose(task="chembl-activity", model="gcn", set=settings)[1].variants[0].config
    rate = sprint.graphs_per_s(config, datasets.prepare(config.data, tmp_path), 0, "cpu", 50)
    assert rate == pytest.approx(8 / 100, rel=0.02)


def test_records_name_the_commit_and_the_machine(repository):
    assert describe_commit(repository) == {}
    commit({"a.py": ""})
    assert describe_commit(repository)["commit"] == git("rev-parse", "HEAD")[:12]
    write({"a.py": "edited"})
    assert describe_commit(repository)["commit"].endswith("+edits")
    assert 1 <= int(machine.describe()["cores"]) <= os.cpu_count()
