"""Where graphgauge keeps files, and how it writes one without ever exposing half of it."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

import platformdirs


def cache_folder() -> Path:
    """Packed datasets, encodings and compiled kernels: all of it can be rebuilt."""
    return _chosen(os.environ.get("GRAPHGAUGE_CACHE") or platformdirs.user_cache_dir("graphgauge"))


def data_folder(given: str | Path | None = None) -> Path:
    """Raw datasets."""
    return _chosen(given or os.environ.get("GRAPHGAUGE_DATA") or platformdirs.user_data_dir("graphgauge"))


def _chosen(folder: str | Path) -> Path:
    return Path(folder).expanduser().resolve()


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """Readers of `path` see the old content or the whole new content, even after a crash."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        with partial.open("wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomic_writer(path) as stream:
        stream.write(text.encode())
