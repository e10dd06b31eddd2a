"""Readers of raw datasets. A source imports torch, PyG, OGB or RDKit only inside `load`."""

import http.client
import tarfile
import tempfile
import zipfile
import zlib
from abc import ABC, abstractmethod
from pathlib import Path
from typing import ClassVar

from graphgauge.config import DataConfig
from graphgauge.data.graphs import Graphs
from graphgauge.errors import InputError, unknown
from graphgauge.locks import lock

# What a file that is cut short, or is not the file at all, makes a library raise.
DAMAGE = (OSError, EOFError, ValueError, LookupError, zipfile.BadZipFile, tarfile.TarError, zlib.error)
_FILES_NAMED = 12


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

    def availability(self) -> str:
        return "here" if self.is_present() else "missing"

    def ensure_present(self) -> None:
        if not self.is_present():
            raise InputError(f"Missing: {', '.join(str(p) for p in self.files() if not p.is_file())}")


class PublicSource(Source):
    """A dataset under the data folder, downloaded if it is not there."""

    names: ClassVar[tuple[str, ...]] = ()  # the values of `data.name`, where only some will do

    def __init__(self, config: DataConfig, root: Path) -> None:
        super().__init__(config, root)
        self.name = str(config.name)
        if self.names and self.name not in self.names:
            raise unknown("data.name", self.name, self.names)

    @abstractmethod
    def download(self) -> None:
        """Fetches `files()`. It is called on a twin of this source, whose root is a scratch folder."""

    def availability(self) -> str:
        return "here" if self.is_present() else "download"

    def ensure_present(self) -> None:
        if self.is_present():
            return
        try:
            with lock(self.root / ".download.lock"):
                if not self.is_present():
                    self._download_whole()
        except (*DAMAGE, http.client.HTTPException) as error:
            wanted = [str(path.relative_to(self.root)) for path in self.files() if not path.is_file()]
            more = f" and {len(wanted) - _FILES_NAMED:,} more" if len(wanted) > _FILES_NAMED else ""
            raise InputError(
                f"Could not download the dataset ({error}). Put these files under {self.root}, "
                f"or name another folder with --data: {', '.join(wanted[:_FILES_NAMED])}{more}"
            ) from error

    def _download_whole(self) -> None:
        with tempfile.TemporaryDirectory(dir=self.root, prefix=".download-") as staging:
            twin = type(self)(self.config, Path(staging))
            twin.download()
            if not twin.is_present():
                raise OSError("the download lacks some of its files")
            for fetched in twin.files():
                path = self.root / fetched.relative_to(staging)
                if not path.is_file():
                    path.parent.mkdir(parents=True, exist_ok=True)
                    fetched.replace(path)
