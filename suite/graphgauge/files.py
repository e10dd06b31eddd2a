"""Where graphgauge keeps files, and how it writes one without ever exposing half of it."""

import fcntl
import os
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import platformdirs

from graphgauge.errors import InputError, StorageError
from graphgauge.locks import holder


def cache_folder() -> Path:
    """Packed datasets, encodings and compiled kernels: all of it can be rebuilt."""
    return _chosen(os.environ.get("GRAPHGAUGE_CACHE") or platformdirs.user_cache_dir("graphgauge"))


def data_folder(given: str | Path | None = None) -> Path:
    """Raw datasets."""
    return _chosen(given or os.environ.get("GRAPHGAUGE_DATA") or platformdirs.user_data_dir("graphgauge"))


def _chosen(folder: str | Path) -> Path:
    return Path(folder).expanduser().resolve()


def require_writable(folder: Path) -> None:
    """Without creating it."""
    existing = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    try:
        with tempfile.TemporaryFile(dir=existing, buffering=0) as probe:
            probe.write(b"?")
    except OSError as error:
        raise InputError(f"Cannot write to {folder}: {error.strerror}.") from None


@contextmanager
def atomic_writer(path: Path) -> Iterator[BinaryIO]:
    """Readers of `path` see the old content or the whole new content, even after a crash."""
    partial = path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with partial.open("wb") as stream:
            with suppress(OSError):  # it only tells `remove_partials` that the writer lives
                fcntl.flock(stream, fcntl.LOCK_EX)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
            partial.replace(path)
    except OSError as error:
        raise StorageError(f"Cannot write {path}: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def remove_partials(folder: Path) -> None:
    """What killed writers left behind, at any depth."""
    for partial in folder.rglob(".*.partial"):
        with suppress(OSError):
            found = partial.stat()
            is_about_to_be_locked = not found.st_size and time.time() - found.st_mtime < 60
            if not is_about_to_be_locked and holder(partial) is None:
                partial.unlink()


def write_text(path: Path, text: str) -> None:
    with atomic_writer(path) as stream:
        stream.write(text.encode())
