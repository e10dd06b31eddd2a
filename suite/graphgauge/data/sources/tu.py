"""The TU collection (Morris et al. 2020). ENZYMES has the folds of Dwivedi et al.; the rest, stratified ones."""

import zipfile
from pathlib import Path

from graphgauge.data.downloads import fetch
from graphgauge.data.graphs import PARTS, Graphs
from graphgauge.data.own.tu import read_tu, tu_files
from graphgauge.data.sources import PublicSource
from graphgauge.data.splits import INDEX_FILES_URL, indexed_folds


class Tu(PublicSource):
    @property
    def place(self) -> Path:
        """PyG's folder if it is there, or else the archive."""
        unpacked = self.root / f"TUDataset/{self.name}/raw"
        return unpacked if tu_files(unpacked) else self.root / f"TUDataset/{self.name}.zip"

    def _indexes(self) -> list[Path]:
        parts = PARTS if self.name == "ENZYMES" else ()
        return [self.root / f"TUDataset/{self.name}/splits/{self.name}_{part}.index" for part in parts]

    def files(self) -> list[Path]:
        return [*(tu_files(self.place) or [self.place]), *self._indexes()]

    def download(self) -> None:
        fetch(f"https://www.chrsmrrs.com/graphkerneldatasets/{self.name}.zip", self.place)
        zipfile.ZipFile(self.place).close()  # its table of contents comes last, so this fails on half a file
        for path in self._indexes():
            fetch(f"{INDEX_FILES_URL}/TUs/{path.name}", path)

    def load(self) -> Graphs:
        draft = read_tu(self.place, self.config.kind, self.config.level)
        draft.splits = indexed_folds(self._indexes())
        return draft.pack(split=None, default_split="folds", directed=False)
