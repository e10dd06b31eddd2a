import json

import pytest

from fake_records import fake_record
from graphgauge import InputError
from graphgauge.files import atomic_writer
from graphgauge.records import FORMAT_VERSION
from graphgauge.results import Results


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
