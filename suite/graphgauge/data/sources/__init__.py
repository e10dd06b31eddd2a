"""Readers of raw datasets. A source imports torch, PyG, OGB or RDKit only inside `download` and `load`."""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

from filelock import FileLock

from graphgauge.config import DataConfig
from graphgauge.data.graphs import Graphs
from graphgauge.errors import InputError
from graphgauge.files import cache_folder


class Source(ABC):
    # Distributions whose version can change the graphs, as RDKit's does for SMILES.
    depends_on: ClassVar[tuple[str, ...]] = ()

    def __init__(self, config: DataConfig, root: Path) -> None:
        self.config = config
        self.root = root

    @abstractmethod
    def files(self) -> list[Path]:
        """Every file that `load` reads."""

    @abstractmethod
    def load(self) -> Graphs: ...

    def versions(self) -> list[str]:
        from importlib.metadata import version

        return [version(name) for name in self.depends_on]

    def is_present(self) -> bool:
        return all(path.is_file() for path in self.files())

    def ensure_present(self) -> None:
        if not self.is_present():
            raise InputError(f"Missing: {', '.join(str(p) for p in self.files() if not p.is_file())}")


class PublicSource(Source):
    """A dataset under the data folder, downloaded if it is not there."""

    @abstractmethod
    def download(self, staging: Path) -> None:
        """Fetches the files into `staging`, laid out like the data folder."""

    def ensure_present(self) -> None:
        if self.is_present():
            return
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            with FileLock(self.root / ".download.lock"):
                if not self.is_present():
                    self._download_whole()
        except (OSError, RuntimeError) as error:
            wanted = ", ".join(str(path.relative_to(self.root)) for path in self.files() if not path.is_file())
            raise InputError(
                f"Could not download the dataset ({error}). Put these files under {self.root}, "
                f"or name another folder with --data: {wanted}"
            ) from error

    def _download_whole(self) -> None:
        with tempfile.TemporaryDirectory(dir=self.root, prefix=".download-") as staging:
            self.download(Path(staging))
            for path in self.files():
                if not path.is_file():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    (staging / path.relative_to(self.root)).replace(path)

    @contextmanager
    def staged(self) -> Iterator[Path]:
        """A scratch data folder of links to the files: PyG's loaders write beside what they read."""
        cache_folder().mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder(), prefix="staging-") as staging:
            for path in self.files():
                link = staging / path.relative_to(self.root)
                link.parent.mkdir(parents=True, exist_ok=True)
                link.symlink_to(path)
            yield Path(staging)
