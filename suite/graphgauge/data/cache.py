"""Folders of arrays that are built once, published whole, and then memory-mapped by every process."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from graphgauge.files import atomic_writer, cache_folder, write_text
from graphgauge.identity import digest

Arrays = dict[str, np.ndarray]
_MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Entry:
    folder: Path
    facts: dict[str, Any]
    hashes: dict[str, str]  # of each array's content
    sizes: dict[str, int]  # of each array's file, to notice truncation
    build_s: float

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


def ensure(shelf: str, key: str, build: Callable[[], tuple[Arrays, dict[str, Any]]]) -> Entry:
    """The entry, built if need be. Of several processes that ask at once, one builds and the rest wait."""
    if entry := find(shelf, key):
        return entry
    folder = cache_folder() / shelf / key
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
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
        }
        # The manifest comes last: without it the folder is no entry.
        write_text(folder / _MANIFEST, json.dumps(manifest))
    return Entry(folder, **json.loads(json.dumps(manifest)))


def _array_hash(array: np.ndarray) -> str:
    content = hashlib.sha256(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
    return digest(array.dtype.str, array.shape, content.hexdigest())
