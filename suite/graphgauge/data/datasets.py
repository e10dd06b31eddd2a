"""From a data config to packed graphs in the cache. Finding a packed dataset needs no torch."""

import dataclasses
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil

from graphgauge import plugins
from graphgauge.config import DataConfig
from graphgauge.data import archives, cache
from graphgauge.data.codebook import Codebook
from graphgauge.data.graphs import Graphs, Info
from graphgauge.data.readers import SOURCES
from graphgauge.data.sources import DAMAGE, Source
from graphgauge.errors import InputError, unknown
from graphgauge.identity import digest, files_digest, source_digest

_SHELF = "datasets"
_CODEBOOK = "codebook"  # as JSON among the arrays, since it can be large and `facts` goes along with every job


@dataclass(frozen=True)
class Dataset:
    """A handle on packed graphs, cheap to send to another process."""

    entry: cache.Entry

    @property
    def info(self) -> Info:
        return Info.from_json(self.entry.facts)

    @property
    def content_hash(self) -> str:
        hashes = {name: value for name, value in self.entry.hashes.items() if name != _CODEBOOK}
        return digest(hashes, self.info.node_vocabulary, self.info.edge_vocabulary)

    @property
    def structure_hash(self) -> str:
        """Equal for datasets that differ only in features, labels or splits."""
        return digest([self.entry.hashes[name] for name in ("node_ptr", "edge_ptr", "senders", "receivers")])

    def graphs(self) -> Graphs:
        arrays = self.entry.arrays()
        codebook = Codebook.model_validate_json(arrays.pop(_CODEBOOK).tobytes())
        return dataclasses.replace(Graphs.from_arrays(self.info, arrays), codebook=codebook)


def source(config: DataConfig, root: Path) -> Source:
    if config.source not in SOURCES:
        raise unknown("data.source", config.source, SOURCES)
    return plugins.load_object(SOURCES[config.source])(config, root)


def find(config: DataConfig, root: Path) -> Dataset | None:
    """The dataset, if the raw files as they are now have been packed."""
    origin = source(config, root)
    entry = cache.find(_SHELF, key(origin)) if origin.is_present() else None
    return Dataset(entry) if entry else None


def prepare(config: DataConfig, root: Path) -> Dataset:
    """The dataset, downloaded and packed if need be."""
    origin = source(config, root)
    origin.ensure_present()

    def build() -> tuple[cache.Arrays, dict[str, Any]]:
        if config.limit is None:
            with guarded_reading(origin):
                graphs = origin.load()
            graphs = graphs.standardized() if config.standardize_features else graphs
        else:
            graphs = prepare(config.model_copy(update={"limit": None}), root).graphs().limited(config.limit)
        if (graphs.info.level, graphs.info.kind) != (config.level, config.kind):
            raise InputError(
                f"This dataset is a {graphs.info.level}-level {graphs.info.kind} task, "
                f"but data.level={config.level} and data.kind={config.kind}."
            )
        codebook = np.frombuffer(graphs.codebook.model_dump_json().encode(), np.uint8)
        return graphs.arrays() | {_CODEBOOK: codebook}, dataclasses.asdict(graphs.info)

    title = " ".join(f"{name}={value}" for name, value in config.model_dump(exclude_defaults=True).items())
    return Dataset(cache.ensure(_SHELF, key(origin), build, title))


@contextmanager
def guarded_reading(origin: Source) -> Iterator[None]:
    """Refuses a user's file that would expand beyond bounds, and says so plainly if a file is damaged."""
    try:
        for path in origin.files() if origin.config.path else ():
            archives.require_modest_file(path, psutil.virtual_memory().total, "memory")
        yield
    except DAMAGE as error:
        if isinstance(error, InputError) or not (files := origin.files()):
            raise
        raise InputError(
            f"Cannot read {os.path.commonpath(files)}: a file is damaged or not in the expected format "
            f"({type(error).__name__}: {error})."
        ) from error


def key(origin: Source) -> str:
    return digest(origin.config.dotted(), files_digest(origin.files()), origin.versions(), source_digest("data"))
