import pytest

import graphgauge
from commands import PLANTED
from graphgauge.plugins import may_read_option


@pytest.mark.parametrize(
    ("source", "answers"),
    [
        ("config.options['slots']", [True, False]),
        ("self.config.options.get('slots', 4)", [True, False]),
        ("config.options['slots'], Inner(**config.options)", [True, True]),
        ("config.options.get(name)", [True, True]),
        ("import math, torch.nn; config.width", [False, False]),
        ("from a_library import Base", [True, True]),
    ],
)
def test_which_options_a_part_may_read(tmp_path, source, answers):
    (tmp_path / "part.py").write_text("import helper")
    (tmp_path / "helper.py").write_text(source)
    assert [may_read_option(f"{tmp_path}/part.py:Part", name) for name in ("slots", "slotz")] == answers


def test_a_misspelt_option_is_refused(tmp_path):
    given = {"task": "chembl-activity", "set": PLANTED, "out": tmp_path, "quiet": True}
    with pytest.raises(graphgauge.InputError, match="same effective config"):
        graphgauge.run(vary={"model.options.falt": ["a", "b"]}, **given)
    with pytest.raises(graphgauge.InputError, match=r"model\.options\.falt in the search space affects no variant"):
        graphgauge.tune(space={"model.options.falt": ["a", "b"]}, **given)
