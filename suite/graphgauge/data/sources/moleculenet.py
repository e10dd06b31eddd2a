"""MoleculeNet's own SMILES tables (Wu et al. 2018), read like a user's and split by scaffold."""

from pathlib import Path

from graphgauge.config import DataConfig
from graphgauge.data.downloads import fetch, fetch_gzipped
from graphgauge.data.graphs import Graphs
from graphgauge.data.own.smiles import SmilesTable
from graphgauge.data.sources import PublicSource

_URL = "https://deepchemdata.s3-us-west-1.amazonaws.com/datasets"
# Each table's file, and its targets where the table does not make them evident.
_TABLES = {
    "esol": ("delaney-processed.csv", ("measured log solubility in mols per litre",)),
    "tox21": ("tox21.csv", None),
}


class MoleculeNet(PublicSource):
    names = tuple(_TABLES)
    depends_on = SmilesTable.depends_on

    def files(self) -> list[Path]:
        return [self.root / f"MoleculeNet/{self.name}/raw" / _TABLES[self.name][0]]

    def download(self) -> None:
        (path,) = self.files()
        if self.name == "tox21":  # served only in compressed form
            fetch_gzipped(f"{_URL}/{path.name}.gz", path)
        else:
            fetch(f"{_URL}/{path.name}", path)

    def load(self) -> Graphs:
        config = DataConfig(path=str(self.files()[0]), targets=_TABLES[self.name][1], kind=self.config.kind)
        return SmilesTable(config, self.root).load()
