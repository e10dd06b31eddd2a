"""ZINC: the 12,000-molecule subset, or with `data.name: full`, all of it."""

from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.config import DataConfig
from graphgauge.data.downloads import fetch, fetch_folder
from graphgauge.data.graphs import PARTS, Graphs, pack_each
from graphgauge.data.sources import PublicSource
from graphgauge.data.splits import INDEX_FILES_URL, consecutive, index_lines
from graphgauge.errors import InputError, unknown

ATOM_TYPES, BOND_TYPES = 28, 4  # of the full set; the subset's training split holds 21 of the atom types


class Zinc(PublicSource):
    def __init__(self, config: DataConfig, root: Path) -> None:
        super().__init__(config, root)
        if config.name not in (None, "full"):
            raise unknown("data.name", self.name, ["full"])

    @property
    def folder(self) -> Path:
        return self.root / "ZINC/raw"

    def files(self) -> list[Path]:
        return [self.folder / f"{part}.{suffix}" for part in PARTS for suffix in ("pickle", "index")]

    def download(self) -> None:
        fetch_folder("https://www.dropbox.com/s/feo9qle74kg48gy/molecules.zip?dl=1", "molecules", self.folder)
        for part in PARTS:
            fetch(f"{INDEX_FILES_URL}/molecules/{part}.index", self.folder / f"{part}.index")

    def availability(self) -> str:
        return "subset only" if self._lacks_the_rest() else super().availability()

    def load(self) -> Graphs:
        if self._lacks_the_rest():
            raise InputError(
                f"{self.folder} holds only the subset of ZINC. For the full set, name another folder with --data."
            )
        parts = [self._part(part) for part in PARTS]
        return pack_each(
            [molecule for part in parts for molecule in part],
            level="graph",
            kind="regression",
            splits=[consecutive(*map(len, parts))],
            node_vocabulary=[ATOM_TYPES],
            edge_vocabulary=[BOND_TYPES],
        )

    def _lacks_the_rest(self) -> bool:
        """Copies that are cut down to the subset have the same file names, and an index that leaves nothing out."""
        if self.name != "full" or not self.is_present():
            return False
        (subset,) = index_lines(self.folder / "train.index")
        return bool(subset.max() + 1 == len(subset))

    def _part(self, part: str) -> list[dict[str, Any]]:
        from graphgauge.data.pickles import load_pickle

        molecules = load_pickle(self.folder / f"{part}.pickle")
        if self.name != "full":
            molecules = [molecules[number] for number in index_lines(self.folder / f"{part}.index")[0]]
        return [_graph(molecule) for molecule in molecules]


def _graph(molecule: dict[str, Any]) -> dict[str, Any]:
    bonds = molecule["bond_type"]
    return {
        "nodes": len(bonds),
        "edges": np.stack(bonds.nonzero()),
        "node_categories": molecule["atom_type"].reshape(-1),
        "edge_categories": bonds[bonds != 0],
        "y": molecule["logP_SA_cycle_normalized"].reshape(1),
    }
