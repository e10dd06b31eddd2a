import multiprocessing
import os
import time
from pathlib import Path

import numpy as np
import pytest

from graphgauge.api.composing import compose
from graphgauge.data import cache, datasets
from graphgauge.studies.plan import Run, Version
from tasks_in_process import config_of

pytestmark = pytest.mark.usefixtures("own_cache")


def ring(path, first_label=0.5):
    edges = [(node, (node + 1) % 20) for node in range(20)]
    np.savez(path, edges=edges, y=np.r_[first_label, np.arange(19) / 7])
    return path


def run_ids(task):
    grid = compose(task=task, model="gcn")[1]
    variant = grid.variants[0]
    version = Version.of(variant, datasets.prepare(variant.config.data, Path()), "cpu", 1)
    return {run.id for run in Run.all_of(version, grid.seeds)}


def test_editing_a_data_file_changes_the_run_ids_even_if_its_size_and_date_stay(tmp_path):
    path = ring(tmp_path / "ring.npz")
    before, stat = run_ids(path), path.stat()
    os.utime(ring(path, 0.25), ns=(stat.st_atime_ns, stat.st_mtime_ns))
    assert path.stat().st_size == stat.st_size
    assert run_ids(path).isdisjoint(before)
    assert run_ids(ring(path)) == before


@pytest.mark.parametrize("name", ["senders.npy", "manifest.json"])
@pytest.mark.parametrize("kept", [0, 0.5, None])
def test_a_truncated_entry_is_rebuilt(tmp_path, name, kept):
    config = config_of(ring(tmp_path / "ring.npz")).data
    whole = datasets.prepare(config, Path())
    senders, part = whole.graphs().senders.tolist(), whole.entry.folder / name
    if kept is None:
        part.unlink()
    else:
        os.truncate(part, int(kept * part.stat().st_size))
    assert datasets.find(config, Path()) is None
    assert datasets.prepare(config, Path()).graphs().senders.tolist() == senders


def test_a_failed_build_leaves_no_entry():
    with pytest.raises(ValueError, match="Object arrays"):
        cache.ensure("shelf", "key", lambda: ({"fine": np.arange(3), "not": np.array([None])}, {}))
    assert cache.find("shelf", "key") is None


def _prepare_slowly(log, together):
    def build():
        with log.open("a") as stream:
            stream.write("built\n")
        time.sleep(0.3)
        return {"values": np.arange(1000)}, {}

    together.wait()
    assert cache.ensure("shelf", "key", build).arrays()["values"].sum() == 499_500


def test_of_two_processes_that_want_one_entry_one_builds_and_both_read_it_whole(tmp_path):
    context, log = multiprocessing.get_context("fork"), tmp_path / "log"
    together = context.Barrier(2)
    processes = [context.Process(target=_prepare_slowly, args=(log, together)) for _ in range(2)]
    for process in processes:
        process.start()
    for process in processes:
        process.join(30)
    assert [process.exitcode for process in processes] == [0, 0]
    assert log.read_text() == "built\n"
