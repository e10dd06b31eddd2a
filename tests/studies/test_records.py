import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

import graphgauge
from fake_records import fake_record
from graphgauge import InputError
from graphgauge.api.running import status
from graphgauge.files import atomic_writer
from graphgauge.records import FORMAT_VERSION, Epoch, Index, Label, Outcome, Point, Record
from graphgauge.results import Results

SAMPLES = Path(__file__).parents[1] / "samples"


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "record.json"
    path.write_text("old")
    with pytest.raises(OSError, match="disk full"), atomic_writer(path) as stream:
        stream.write(b"half of the n")
        raise OSError("disk full")
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("record.json", "old")]


def test_a_record_round_trips_and_a_newer_format_is_refused_by_name(tmp_path):
    results, record = Results(tmp_path), fake_record()
    results.write_record(record)
    assert results.current() == [record]
    path = results.record_path(record.run_id)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": FORMAT_VERSION + 1}))
    with pytest.raises(InputError, match=f"{path.name} has format {FORMAT_VERSION + 1}"):
        results.record(record.run_id)


@pytest.mark.parametrize("sample", sorted(SAMPLES.glob("*/*")), ids=lambda path: f"{path.parent.name}-{path.name}")
def test_folders_that_earlier_versions_wrote_give_the_tables_they_gave_then(tmp_path, sample):
    folder = shutil.copytree(sample, tmp_path / "results" / sample.name)
    (table,) = sample.glob("*.csv")
    graphgauge.summarise(folder)
    then, now = pd.read_csv(table), pd.read_csv(folder / table.name)
    pd.testing.assert_frame_equal(now[then.columns], then)
    assert list(status(folder)["state"] == "done") == list(then["status"] == "ok")


def test_every_stored_field_is_documented():
    page = (SAMPLES.parents[1] / "docs/records.md").read_text()
    fields = [name for kind in (Record, Label, Point, Outcome, Epoch, Index) for name in kind.model_fields]
    assert not [name for name in fields if f"`{name}`" not in page]


def test_a_record_of_another_age_opens_and_a_copied_or_stray_file_adds_no_row(tmp_path):
    results = Results(shutil.copytree(SAMPLES / "first/study", tmp_path / "study"))
    path = results.record_path(results.current()[0].run_id)
    content = json.loads(path.read_text())
    path.write_text(json.dumps(content | {"later_field": 1, "config": content["config"] | {"model.gone": 1}}))
    shutil.copy(path, path.with_stem(f"{path.stem} (copy)"))
    path.with_stem("superseded").write_text("{")
    with pytest.warns(match="superseded.json is damaged"):
        assert len(results.current()) == 4 and results.current()[0].config["model.gone"] == 1
    path.write_text("{")
    with pytest.raises(InputError, match=f"{path.name} is damaged"):
        results.current()
