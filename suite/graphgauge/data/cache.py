"""Folders of arrays that are built once, published whole, and then memory-mapped by every process."""

import fcntl
import hashlib
import json
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.errors import InputError
from graphgauge.files import atomic_writer, cache_folder, write_text
from graphgauge.identity import digest
from graphgauge.locks import lock

Arrays = dict[str, np.ndarray]
_MANIFEST = "manifest.json"
_IN_USE = "in-use.lock"
# The cache's folders. Nothing else in it is ours to remove: the user may have named a folder that holds more.
SHELVES = {
    "datasets": "packed graphs",
    "encodings": "node encodings and expanders",
    "kernels": "compiled kernels",
    "surveys": "what your own files were found to hold",
    "objects": "copies of data passed from Python",
}


@dataclass(frozen=True)
class Entry:
    folder: Path
    facts: dict[str, Any]
    hashes: dict[str, str]  # of each array's content
    sizes: dict[str, int]  # of each array's file, to notice truncation
    build_s: float
    title: str = ""  # for `graphgauge cache`

    def arrays(self) -> Arrays:
        # Copy-on-write: the pages are shared, yet torch and numba get the writable arrays that they insist on.
        return {name: np.asarray(np.load(self.folder / f"{name}.npy", mmap_mode="c")) for name in self.sizes}


def find(shelf: str, key: str) -> Entry | None:
    """The entry, unless it is absent or any part of it is missing or cut short."""
    folder = cache_folder() / shelf / key
    try:
        entry = Entry(folder, **json.loads((folder / _MANIFEST).read_bytes()))
        whole = all((folder / f"{name}.npy").stat().st_size == size for name, size in entry.sizes.items())
    except (FileNotFoundError, ValueError):
        return None
    return entry if whole else None


def ensure(shelf: str, key: str, build: Callable[[], tuple[Arrays, dict[str, Any]]], title: str = "") -> Entry:
    """The entry, built if need be. Of several processes that ask at once, one builds and the rest wait."""
    if entry := find(shelf, key):
        return entry
    folder = cache_folder() / shelf / key
    with lock(folder.with_suffix(".lock")):
        if entry := find(shelf, key):
            return entry
        shutil.rmtree(folder, ignore_errors=True)
        started = time.perf_counter()
        arrays, facts = build()
        for name, array in arrays.items():
            with atomic_writer(folder / f"{name}.npy") as stream:
                np.save(stream, array, allow_pickle=False)
        manifest: dict[str, Any] = {
            "facts": facts,
            "hashes": {name: _array_hash(array) for name, array in arrays.items()},
            "sizes": {name: (folder / f"{name}.npy").stat().st_size for name in arrays},
            "build_s": time.perf_counter() - started,
        } | ({"title": title} if title else {})
        # The manifest comes last: without it the folder is no entry.
        write_text(folder / _MANIFEST, json.dumps(manifest))
    return Entry(folder, **json.loads(json.dumps(manifest)))


@contextmanager
def in_use() -> Iterator[None]:
    """Keeps `clear` away. Any number of commands can hold this."""
    with ExitStack() as held:
        with suppress(OSError):  # a read-only cache can be used, and cannot be cleared
            cache_folder().mkdir(parents=True, exist_ok=True)
            fcntl.flock(held.enter_context((cache_folder() / _IN_USE).open("a+b")), fcntl.LOCK_SH)
        yield


def entries(shelf: str) -> dict[Path, int]:
    """Each entry's folder, and its size in bytes."""
    sizes = dict.fromkeys((cache_folder() / shelf).glob("*/"), 0)
    for folder in sizes:
        for path in folder.rglob("*"):
            with suppress(FileNotFoundError):  # it is being built
                sizes[folder] += path.stat().st_size if path.is_file() else 0
    return sizes


def title(folder: Path) -> str:
    """What an entry holds, for a person."""
    if entry := find(folder.parent.name, folder.name):
        return entry.title or ", ".join(entry.sizes)
    return ", ".join(path.name for path in folder.glob("*") if path.is_file())


def clear(shelves: list[str]) -> None:
    if not cache_folder().exists():
        return
    with (cache_folder() / _IN_USE).open("a+b") as marker:
        try:
            fcntl.flock(marker, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(f"A running command is using {cache_folder()}. Clear it once that has ended.") from None
        for shelf in shelves:
            with suppress(FileNotFoundError):
                shutil.rmtree(cache_folder() / shelf)


def _array_hash(array: np.ndarray) -> str:
    content = hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest(array.dtype.str, array.shape, content.hexdigest())
