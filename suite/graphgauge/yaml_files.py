"""Reading and writing YAML 1.2, in which `1e-3` is a number, `no` is a word and a repeated key is an error."""

import io
from pathlib import Path
from typing import Any, NamedTuple

from ruamel.yaml import YAML, YAMLError
from ruamel.yaml.events import AliasEvent, CollectionEndEvent, CollectionStartEvent, ScalarEvent

from graphgauge.errors import InputError

MAX_BYTES = 5 * 2**20
MAX_DEPTH = 32
MAX_VALUES = 500_000  # keys, values, lists and maps, with every alias written out


class _Extent(NamedTuple):
    values: int
    depth: int


def _check_extent(content: bytes | str) -> None:
    """From the parser's events, before anything is built: a few lines of aliases can stand for billions of values."""
    anchors: dict[str | None, _Extent] = {}
    enclosing: list[tuple[str | None, int]] = []  # each open collection's anchor, and the values before it
    depths = [0]  # of what each open collection holds so far
    values = 0
    for event in YAML(typ="safe", pure=True).parse(content):
        line = f"line {event.start_mark.line + 1}"
        if isinstance(event, CollectionStartEvent):
            enclosing.append((event.anchor, values))
            depths.append(0)
            values += 1
        elif isinstance(event, CollectionEndEvent):
            anchor, before = enclosing.pop()
            anchors[anchor] = _Extent(values - before, depths.pop() + 1)
            depths[-1] = max(depths[-1], anchors[anchor].depth)
        elif isinstance(event, ScalarEvent):
            anchors[event.anchor] = _Extent(1, 0)
            values += 1
        elif isinstance(event, AliasEvent):
            if any(anchor == event.anchor for anchor, _ in enclosing):
                raise ValueError(f"{line}: the alias *{event.anchor} stands inside what it names")
            named = anchors.get(event.anchor, _Extent(1, 0))  # the loader reports an unknown alias
            values, depths[-1] = values + named.values, max(depths[-1], named.depth)
        if len(enclosing) + depths[-1] > MAX_DEPTH:
            raise ValueError(f"{line}: lists and maps nest deeper than the limit of {MAX_DEPTH} levels")
        if values > MAX_VALUES:
            raise ValueError(f"{line}: with its aliases written out, it passes the limit of {MAX_VALUES:,} values")


def parse_yaml(source: Path | str, *, is_shipped: bool = False) -> Any:
    """The content of a file, or of a text. Only a user's is held to the limits, which takes a second pass."""
    try:
        if isinstance(source, Path) and source.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_BYTES // 2**20} MB")
        content = source.read_bytes() if isinstance(source, Path) else source
        if not is_shipped:
            _check_extent(content)
        return YAML(typ="safe", pure=True).load(content)
    except (YAMLError, OSError, ValueError) as error:
        raise InputError(f"Cannot read {source}: {str(error).replace('<byte string>', str(source))}") from None


def yaml_text(content: Any) -> str:
    """In block style, with keys in the order given."""
    writer, stream = YAML(pure=True), io.StringIO()
    writer.representer.ignore_aliases = lambda _: True
    writer.dump(content, stream)
    return stream.getvalue()
