"""The limits on what a YAML file may stand for."""

import pytest

from graphgauge import InputError, yaml_files
from graphgauge.yaml_files import parse_yaml, yaml_text


def chain(link, length):
    """Each line holds `link`, in which `*` is an alias of the line before."""
    lines = (f"a{n}: &a{n} {link.replace('*', f'*a{n - 1} ')}" for n in range(1, length))
    return "\n".join(["a0: &a0 {x: 1}", *lines])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (chain("[*, *, *, *, *, *, *, *, *]", 12), "line 7: .* limit of 500,000 values"),
        (chain("{<<: [*, *, *, *, *, *, *, *, *]}", 12), "limit of 500,000 values"),
        (chain("[*]", 40), "line 32: .* limit of 32 levels"),
        ("[" * 100_000, "limit of 32 levels"),
        ("set: &me {model: *me}", r"\*me stands inside what it names"),
        ("set: *nothing", "undefined alias"),
        ("#" * 6_000_000, "limit of 5 MB"),
        ("when: 2024-13-45", "month"),
    ],
    ids=lambda text: text[:20],
)
def test_a_file_beyond_a_limit_is_refused_by_name(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=f"mine.yaml: .*{message}"):
        parse_yaml(tmp_path / "mine.yaml")


def test_the_limits_are_exact(monkeypatch):
    assert parse_yaml("[" * 32 + "]" * 32)
    with pytest.raises(InputError, match="levels"):
        parse_yaml("[" * 33 + "]" * 33)
    monkeypatch.setattr(yaml_files, "MAX_VALUES", 7)
    assert parse_yaml("[&a [1, 2], *a]") == [[1, 2], [1, 2]]
    with pytest.raises(InputError, match="values"):
        parse_yaml("[&a [1, 2], *a, 3]")


def test_what_is_written_reads_back_the_same():
    content = {"z": [1e-5, 0.1 + 0.2, None, True], "a": {"no": "no", "1e3": "1e3", "x: #y": "=ü"}, "empty": []}
    assert list(parse_yaml(yaml_text(content)).items()) == list(content.items())
