"""`--task` and `--set` as they are typed."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from graphgauge import InputError, registry
from graphgauge.cli import options


def test_a_list_of_tasks_may_be_longer_than_a_file_name_and_a_file_keeps_its_commas(tmp_path):
    assert options.names([",".join(registry.names("tasks"))]) == registry.names("tasks")
    (tmp_path / "a,b.csv").touch()
    assert options.names([str(tmp_path / "a,b.csv")]) == [str(tmp_path / "a,b.csv")]


def test_column_names_with_brackets():
    assert options.settings(["data.targets=logS [mol/L]"]) == {"data.targets": "logS [mol/L]"}
    assert options.settings(['data.targets=["logS [mol/L]", b (c)]']) == {"data.targets": ["logS [mol/L]", "b (c)"]}
    with pytest.raises(InputError, match="Put quotes around"):
        options.settings(["data.targets=[logS [mol/L]]"])


def test_planning_a_run_on_ones_own_table_needs_no_torch(tmp_path):
    (tmp_path / "table.csv").write_text("smiles,y\nCC,0.5\nCO,1.5\n")
    script = (
        "import sys; from graphgauge.api.composing import compose; "
        "print(compose(task='table.csv')[1].variants[0].config.data.kind, 'torch' in sys.modules)"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(registry.__file__).parents[1])}
    output = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, env=environment, text=True)
    assert output.split() == ["regression", "False"]
