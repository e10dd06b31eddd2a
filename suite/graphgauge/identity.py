"""Content hashes and seeds: what makes two things the same thing."""

import functools
import hashlib
import json
from collections.abc import Iterable
from pathlib import Path

# A change to any of these can change a number. A change elsewhere (a plot, the CLI) discards no result.
NUMERIC_SOURCE = ("config", "data", "encodings", "ops", "models", "training")


def digest(*parts: object) -> str:
    """A short hash of JSON-like values that ignores the order of dictionary keys."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()[:16]


def files_digest(paths: Iterable[Path]) -> str:
    """A hash of the files' contents, in order. Names and dates play no part."""
    hashes = []
    for path in paths:
        with path.open("rb") as stream:
            hashes.append(hashlib.file_digest(stream, "sha256").hexdigest())
    return digest(hashes)


@functools.cache
def source_digest(*subpackages: str) -> str:
    root = Path(__file__).parent
    return files_digest(path for name in subpackages for path in sorted((root / name).rglob("*.py")))


def stream_seed(seed: int, *purpose: str | int) -> int:
    """The seed of one named random stream of a run. Streams of different purposes are independent."""
    return int(digest(seed, *purpose), 16) >> 1
