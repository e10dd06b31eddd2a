"""Studies and tuning on a real Slurm, which tests/slurm.sh starts on loopback."""

import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import pytest

from commands import ENVIRONMENT, PLANTED, cli, numbers, numbers_of, planted_run, started, wait_until
from graphgauge.training import loop
from tasks_in_process import train

SCRIPT = Path(__file__).parents[1] / "slurm.sh"


class Cluster:
    def __init__(self, folder):
        self.environment = ENVIRONMENT | {"SLURM_CONF": f"{folder}/slurm.conf"}

    def __call__(self, *command):
        return subprocess.run(command, env=self.environment, capture_output=True, text=True, check=True).stdout

    def states(self):
        return dict(map(str.split, self("squeue", "--noheader", "--array", "--format=%i %T").splitlines()))

    def cli(self, folder, *arguments, expect=0):
        return cli(folder, *arguments, expect=expect, environment=self.environment)


@pytest.fixture
def cluster():
    """One for each test, so that tests can run side by side."""
    programs = ("slurmctld", "slurmd", "sbatch", "munged")
    if os.geteuid() or not all(shutil.which(name, path=f"{os.environ['PATH']}:/usr/sbin") for name in programs):
        report = pytest.fail if os.environ.get("GRAPHGAUGE_TEST_SLURM") else pytest.skip
        report("needs root, and Debian's slurmctld, slurmd, slurm-client and munge")
    with tempfile.TemporaryDirectory() as folder:  # pytest's folders are too long for a socket's path
        subprocess.run([SCRIPT, "start", folder], check=True)
        try:
            yield Cluster(folder)
        finally:
            subprocess.run([SCRIPT, "stop", folder], check=True)


def test_requeued_jobs_go_on_from_their_checkpoints_to_the_scores_of_a_local_run(tmp_path, cluster, monkeypatch):
    study = [*planted_run({"model.options.folder": tmp_path}), "--seeds=2"]
    asked = "--slurm=partition=main,memory=1.5G,time=1h,concurrency=2"
    (tmp_path / "hold").touch()
    assert "(tasks: 2)" in cluster.cli(tmp_path, *study, f"{asked},wait=false")
    wait_until(lambda: len(list(tmp_path.glob("held-*"))) == 2)
    assert "0 done, 2 running" in cluster.cli(tmp_path, "status")
    jobs = sorted(cluster.states())
    shown = cluster("scontrol", "show", "job", jobs[0])
    assert all(text in shown for text in ("MinMemoryNode=1.50G", "TimeLimit=01:00:00", "ArrayTaskThrottle=2"))

    with started(tmp_path, *study, asked, environment=cluster.environment) as waiting:
        assert any("queue already: 2" in line for line in waiting.stdout)
        # One gets the warning that comes before a time limit. The other is pre-empted by a job that takes the node.
        cluster("scancel", "--signal=USR2", jobs[0])
        wait_until(lambda: cluster.states()[jobs[0]] == "PENDING")
        cluster("sbatch", "--partition=urgent", "--cpus-per-task=2", "--output=/dev/null", "--wrap=true")
        wait_until(lambda: cluster.states() == dict.fromkeys(jobs, "PENDING"))
        assert "0 running, 0 failed, 2 pending" in cluster.cli(tmp_path, "status")
        (tmp_path / "hold").unlink()
        for job in jobs:  # Slurm makes a requeued job wait
            cluster("scontrol", "update", f"JobId={job}", "StartTime=now")
        output = waiting.communicate(timeout=240)[0]
    assert waiting.returncode == 0 and "Report:" in output, output
    assert all("Restarts=1" in cluster("scontrol", "show", "job", job) for job in jobs)
    logs = [log.read_text() for log in tmp_path.glob("results/s/logs/*.log")]
    assert logs == ["Going on from the checkpoint after epoch 2.\n"] * 2

    monkeypatch.setattr(loop, "CHECKPOINT_EVERY_S", loop.CHECKPOINT_EVERY_S)  # the planted layer changes it
    settings = {key.replace(".", "_"): value for key, value in PLANTED.items()}
    local = [("gps", seed, numbers_of(train("chembl-activity", "gps", seed=seed, **settings))) for seed in (0, 1)]
    assert numbers(tmp_path / "results/s") == local


def test_refused_failed_and_interrupted_jobs_are_explained(tmp_path, cluster):
    study = [*planted_run(), "--seeds=2"]
    output = cluster.cli(tmp_path, *study, "--slurm=partition=nowhere", expect=2)
    assert "invalid partition" in output

    output = cluster.cli(tmp_path, *study, "--slurm=setup=echo no such module; exit 1", expect=1)
    assert "ended early: no such module" in output and "without 2 of 2 runs" in output
    assert "2 failed" in (shown := cluster.cli(tmp_path, "status")) and "log: " in shown

    with started(tmp_path, *study, "--slurm=sbatch.hold=true", environment=cluster.environment) as waiting:
        assert any("2 PENDING" in line for line in waiting.stdout)
        waiting.send_signal(signal.SIGINT)
        assert "Cancelled Slurm job" in waiting.communicate(timeout=60)[0]
    assert not cluster.states()


def test_tuning_workers_and_the_winner_s_runs_go_through_slurm(tmp_path, cluster):
    small = ["--set=train.epochs=2", "--set=data.limit=48", "--set=model.layers=1"]
    tune = ["tune", "--task=chembl-activity", "--name=s", "--trials=4", "--seeds=1", *small]
    cluster.cli(tmp_path, *tune, "--slurm=concurrency=2")
    assert "4 trials in" in cluster.cli(tmp_path, "status")
    assert len(pd.read_csv(tmp_path / "results/s/trials.csv")) == 4
    assert set(pd.read_csv(tmp_path / "results/s/runs.csv")["status"]) == {"ok"}
    assert cluster("scontrol", "show", "job").count("JobState=COMPLETED") >= 3
