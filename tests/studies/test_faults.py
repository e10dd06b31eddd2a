"""Kills, rivals, full disks and damaged files: no run is lost, done twice or harmed by another."""

import io
import json
import shlex
import subprocess

import pytest
from rich.console import Console

import graphgauge
from commands import COMMAND, ENVIRONMENT, PLANTED, cli, numbers, numbers_of, planted_run, started, wait_until
from graphgauge import locks
from graphgauge.api.composing import compose
from graphgauge.api.predicting import load_model
from graphgauge.api.running import status
from graphgauge.errors import StorageError, WorkerError
from graphgauge.results import Results
from graphgauge.studies.execute import Execution
from graphgauge.studies.options import Options
from graphgauge.studies.preparation import Preparation
from graphgauge.studies.workers import Workers
from kills import killed_study


@pytest.fixture(scope="module")
def workers():
    with Workers() as shared:
        yield shared


class Study:
    """Runs through one worker server, which saves seconds a command."""

    def __init__(self, folder, workers):
        self.folder, self.workers, self.results = folder, workers, Results(folder / "results/s")

    def run(self, faults=None, seeds=1, settings=(), **options):
        given = PLANTED | {"model.options.folder": str(self.folder)} | dict(settings)
        vary = {"model.options.fault": faults} if faults else None
        grid, output = compose(task="chembl-activity", set=given, vary=vary, seeds=seeds)[1], io.StringIO()
        preparation = Preparation(Options.of(**options), self.workers, Console(file=output))
        self.executed = Execution(grid, self.results, preparation).run()
        return output.getvalue()

    def outcomes(self):
        return [record.outcome for record in self.results.current()]

    def starts(self):
        """Of runs, since the last look."""
        return len([path.unlink() for path in list(self.folder.glob("started-*"))])


@pytest.fixture
def study(tmp_path, workers):
    return Study(tmp_path, workers)


def test_a_study_killed_at_random_ends_with_the_unbroken_scores(tmp_path, workers):
    longer = {"train.epochs": 50}
    arguments = [*planted_run(longer), "--seeds=3", "--jobs=2"]
    killed_study(tmp_path, arguments, kills=4, steps=100)
    (unbroken := Study(tmp_path / "results", workers)).run(seeds=3, settings=longer)
    assert numbers(tmp_path / "results/s") == numbers(unbroken.results.folder)


def test_two_commands_do_each_run_once_and_each_reports_its_own_grid(tmp_path):
    shared = [*planted_run({"model.options.folder": tmp_path}), "--seeds=1", "--jobs=1"]
    (tmp_path / "hold").touch()
    with started(tmp_path, *shared, "--vary=model.options.fault=a,b,first") as first:
        wait_until(lambda: list(tmp_path.glob("held-*")))
        with started(tmp_path, *shared, "--vary=model.options.fault=a,b,second") as second:
            wait_until(lambda: len(list(tmp_path.glob("held-*"))) == 2)
            (tmp_path / "hold").unlink()
            outputs = [process.communicate(timeout=180)[0] for process in (first, second)]
    assert (first.returncode, second.returncode) == (0, 0), outputs
    assert len(list(tmp_path.glob("started-*"))) == len(list(tmp_path.glob("results/s/records/*"))) == 4
    tables = [output.rpartition("[3/3]")[2].partition("\n")[2] for output in outputs]
    assert [("fault=first" in table, "fault=second" in table) for table in tables] == [(True, False), (False, True)]
    assert all("by another command" in output for output in outputs)


def test_a_kill_is_mended_but_a_run_that_does_not_fit_stays_a_row(study):
    faults = ["fine", "killed-once", "killed", "too-large", "nan"]
    (study.folder / "watchdog").touch()
    assert "too-large / seed 0 ran out of memory beside other runs" in study.run(faults, jobs=5)
    fine, once, killed, large, nan = study.outcomes()
    assert numbers_of(once) == numbers_of(fine) and fine.status == "ok" and study.executed.failed == 3
    assert (killed.status, killed.is_transient, large.status, large.is_transient) == ("oom", True, "oom", False)
    assert nan.status == "diverged" and "loss is nan in epoch 3" in nan.error

    study.starts()
    (study.folder / "watchdog").unlink()
    study.run(faults)
    assert study.starts() == 1 and numbers_of(study.outcomes()[2]) == numbers_of(fine)
    assert list(status(study.results.folder)["state"]) == ["done"] * 3 + ["failed"] * 2


def test_failed_runs_are_retried_alone(study):
    study.run(["fine", "nan"], seeds=2, shard="1/2")
    study.run(["fine", "nan"], seeds=2, only="failed")
    assert study.starts() == 3 and study.executed.left == 2
    table = status(study.results.folder)
    assert list(table["state"]) == ["done", "pending", "failed", "pending"]
    study.run(["fine", "nan"], seeds=2, only=table["run_id"][1][:6])
    assert (study.starts(), study.executed.failed, study.executed.left) == (1, 0, 1)
    with pytest.raises(graphgauge.InputError, match="0 of this study's runs have an id that starts with 'xyz'"):
        study.run(["fine", "nan"], seeds=2, only="xyz")


def test_shards_cover_the_grid_once(study):
    for part, (starts, left) in enumerate([(2, 3), (2, 1), (1, 0)], 1):
        study.run(seeds=5, shard=f"{part}/3", settings={"train.epochs": 1})
        assert (study.starts(), study.executed.left) == (starts, left)


def test_damaged_files_cost_only_their_own_run(study):
    study.run(seeds=2)
    results, unbroken = study.results, numbers(study.results.folder)
    first, second = (record.run_id for record in results.current())
    results.record_path(first).write_bytes(results.record_path(first).read_bytes()[:200])
    results.checkpoint_path(first).write_bytes(b"PK\x03\x04 and no more")
    assert "is damaged" in status(results.folder)["detail"][0]
    # As a kill leaves them: a finished run's checkpoint, a free lock and half a file
    leftovers = [results.checkpoint_path(second), results.lock_path(second), results.folder / "records/.a.0.partial"]
    for path in leftovers:
        path.write_text("left")

    study.starts()
    assert f"{first}.json is damaged" in study.run(seeds=2)
    assert study.starts() == 1 and numbers(results.folder) == unbroken
    assert "is damaged, so the run starts again" in results.log_path(first).read_text()
    assert not any(path.exists() for path in leftovers)


def test_a_record_that_cannot_be_written_is_held_until_it_can(study, monkeypatch):
    write, refusals = Results.write_record, [StorageError("The disk is full.")]

    def full_at_first(results, record):
        if refusals:
            (study.folder / "hold").unlink()
            raise refusals.pop()
        write(results, record)

    monkeypatch.setattr(Results, "write_record", full_at_first)
    (study.folder / "hold").touch()  # the sound run is still going when the other ends
    assert "The disk is full. No run starts until" in study.run(["raises", "fine"], jobs=2)
    assert study.starts() == 2 and [outcome.status for outcome in study.outcomes()] == ["error", "ok"]


def test_no_run_starts_with_code_that_was_edited_meanwhile(study):
    part = study.folder / "mine.py"
    part.write_text(
        "import planted\n"
        "class Local(planted.Local):\n"
        "    def train(self, mode=True):\n"
        "        with open(__file__, 'a') as own: own.write('# edited\\n')\n"
        "        return super().train(mode)\n"
    )
    with pytest.raises(WorkerError, match="Local has changed since the study started"):
        study.run(seeds=2, jobs=1, settings={"model.local": f"{part}:Local"})
    assert list(status(study.results.folder)["state"]) == ["done", "pending"]


def test_a_full_disk_and_a_read_only_folder(tmp_path, study):
    private = ["unshare", "--map-root-user", "--mount", "bash", "-c"]
    (tmp_path / "disk").mkdir()
    mount = "mount -t tmpfs -o size=8m tmpfs disk"
    if subprocess.run([*private, mount], cwd=tmp_path, capture_output=True).returncode:
        pytest.skip("needs a mount namespace")
    run = shlex.join([*COMMAND, *planted_run(), "--seeds=2", "--out=disk"])
    script = f"""{mount}
        head -c $((8 * 1024 - 8))K /dev/zero >disk/ballast; {run} 2>full; echo $?
        rm disk/ballast; {run} >/dev/null; echo $?
        mount -o remount,bind,ro disk; {run} 2>read-only; echo $?; cp -r disk copy"""
    done = subprocess.run([*private, script], cwd=tmp_path, env=ENVIRONMENT, capture_output=True, text=True)
    full, read_only = ((tmp_path / name).read_text() for name in ("full", "read-only"))
    assert done.stdout.split() == ["1", "0", "2"], (full, done.stderr)
    assert "No space left on device. The runs recorded so far are safe" in full and "Traceback" not in full
    assert read_only == "Error: Cannot write to disk/results/s: Read-only file system.\n"
    study.run(seeds=2)
    assert numbers(tmp_path / "copy/results/s") == numbers(study.results.folder)


def test_a_finished_run_is_trained_again_to_keep_its_model(study):
    study.run(seeds=2)
    before, folder = numbers(study.results.folder), study.results.folder
    with pytest.raises(graphgauge.InputError, match="Add --keep-models"):
        load_model(folder)
    for starts in (4, 0):
        study.run(seeds=2, keep_models=True)
        assert study.starts() == starts
    assert numbers(folder) == before and not list(folder.glob("checkpoints/*"))
    best = min(study.results.current(), key=lambda record: record.outcome.val_score)
    assert load_model(folder, trust_code=True).scores["test"] == best.outcome.test_score

    (study.folder / "new.csv").write_text("name,smiles\nethanol,CCO\nnothing,?\n")
    assert "2 predictions" in cli(study.folder, "predict", "results/s", "new.csv", "--trust-code")
    assert (study.folder / "predictions.csv").read_text().endswith("\n?,\n")


def test_a_lock_keeps_others_out_and_dies_with_its_process(tmp_path):
    path = tmp_path / "locks/a.lock"
    code = f"from graphgauge.locks import *; lock(Path({json.dumps(str(path))})).note('me'); print(flush=True); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([COMMAND[0], "-c", code], env=ENVIRONMENT, **pipes) as other:
        other.stdout.readline()
        assert locks.try_lock(path) is None and locks.holder(path) == "me"
        other.kill()
    assert locks.holder(path) is None
    with locks.try_lock(path):
        assert locks.try_lock(path) is None
    assert not path.exists()
