"""The 12,000-molecule ZINC subset, through PyG's loader."""

from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.data.graphs import PARTS, Graphs, Split, offsets
from graphgauge.data.sources import PublicSource

ATOM_TYPES, BOND_TYPES = 28, 4  # of the full set; the subset's training split holds 21 of the atom types


class Zinc(PublicSource):
    def files(self) -> list[Path]:
        return [self.root / "ZINC/raw" / f"{part}.{suffix}" for part in PARTS for suffix in ("pickle", "index")]

    def download(self, staging: Path) -> None:
        _loader(staging, "train")

    def load(self) -> Graphs:
        from graphgauge.data.pyg import from_pyg

        with self.staged() as staging:
            parts = [list(_loader(staging, part)) for part in PARTS]
        ptr = offsets([len(part) for part in parts])
        return from_pyg(
            [molecule for part in parts for molecule in part],
            level="graph",
            kind="regression",
            splits=[Split(*(np.arange(ptr[i], ptr[i + 1]) for i in range(len(PARTS))))],
            node_vocabulary=[ATOM_TYPES],
            edge_vocabulary=[BOND_TYPES],
        )


def _loader(root: Path, part: str) -> Any:
    from torch_geometric.datasets import ZINC

    return ZINC(str(root / "ZINC"), subset=True, split=part)
