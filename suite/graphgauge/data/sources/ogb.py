"""The Open Graph Benchmark, from its raw files.

OGB's dataset classes are bypassed: they prompt, may delete the dataset's folder, and load their own cache
with a `torch.load` that fails since torch 2.6.
"""

import csv
import importlib.util
from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.data.downloads import fetch_folder
from graphgauge.data.edges import simple_undirected
from graphgauge.data.graphs import Graphs, Split, pack_one_graph
from graphgauge.data.molecules import Molecules, pack_bonds
from graphgauge.data.sources import PublicSource
from graphgauge.data.splits import random_split
from graphgauge.errors import unknown

_PARTS = ("train", "valid", "test")


def ogb_facts(family: str, name: str) -> dict[str, str]:
    """The dataset's column of one of OGB's master tables."""
    spec = importlib.util.find_spec("ogb")
    assert spec is not None and spec.origin is not None
    table = Path(spec.origin).parent / family / "master.csv"
    rows = list(csv.DictReader(table.read_text().splitlines()))
    readable = [column for column in rows[0] if column.startswith(("ogbg-mol", "ogbn-arxiv"))]
    if name not in readable:
        raise unknown("OGB dataset", name, readable)
    return {row[""]: row[name] for row in rows}


def _numbers(path: Path, dtype: Any = np.int32) -> np.ndarray:
    import pandas as pd

    # An empty line is a missing label, so blank lines must keep their place.
    return pd.read_csv(path, header=None, skip_blank_lines=False, dtype=dtype).to_numpy()


class _Ogb(PublicSource):
    family: str
    raw: tuple[str, ...]
    split: str

    @property
    def folder(self) -> Path:
        return self.root / "ogb" / self.name.replace("-", "_")

    def files(self) -> list[Path]:
        names = [f"raw/{name}" for name in self.raw] + [f"split/{self.split}/{part}" for part in _PARTS]
        return [self.folder / f"{name}.csv.gz" for name in names]

    def download(self) -> None:
        facts = ogb_facts(self.family, self.name)
        fetch_folder(facts["url"].replace("http:", "https:"), facts["download_name"], self.folder)

    def splits(self) -> list[Split]:
        return [Split(*(_numbers(path)[:, 0] for path in self.files()[-3:]))]


class OgbGraph(_Ogb):
    depends_on = ("ogb",)
    family, split = "graphproppred", "scaffold"
    raw = ("num-node-list", "num-edge-list", "node-feat", "edge", "edge-feat", "graph-label")

    def load(self) -> Graphs:
        atom_counts, bond_counts, atoms, ends, bonds = map(_numbers, self.files()[:5])
        kind = "regression" if ogb_facts(self.family, self.name)["task type"] == "regression" else "binary"
        y = _numbers(self.files()[5], float)
        return pack_bonds(
            atom_counts[:, 0], bond_counts[:, 0], atoms, ends, bonds, y=y, kind=kind, splits=self.splits()
        )


class Arxiv(_Ogb):
    family, split = "nodeproppred", "time"
    raw = ("edge", "node-feat", "node-label")

    def load(self) -> Graphs:
        citations, features, labels = self.files()[:3]
        y, (citing, cited) = _numbers(labels), _numbers(citations).T
        return pack_one_graph(
            simple_undirected(citing, cited, len(y), loops=True),
            y,
            kind="multiclass",
            node_features=_numbers(features, np.float32),
            splits=self.splits(),
            notes=["Citations are made undirected."],
        )


class Pcqm4mV2(PublicSource):
    """The test labels are secret. As in the GPS paper, the official validation split takes their place."""

    depends_on = ("rdkit", "ogb")
    HELD_OUT = 150_000 / 3_378_606  # of the training split, to choose the epoch

    def files(self) -> list[Path]:
        return [self.root / "ogb/pcqm4m-v2" / name for name in ("raw/data.csv.gz", "split_dict.pt")]

    def download(self) -> None:
        url = "https://dgl-data.s3-accelerate.amazonaws.com/dataset/OGB-LSC/pcqm4m-v2.zip"
        fetch_folder(url, "pcqm4m-v2", self.root / "ogb/pcqm4m-v2")

    def load(self) -> Graphs:
        import pandas as pd

        from graphgauge.data.pickles import load_torch

        path, split_path = self.files()
        official = load_torch(split_path)
        train, valid = np.asarray(official["train"]), np.asarray(official["valid"])
        table = pd.read_csv(path).iloc[np.concatenate([train, valid])]
        inner = random_split(len(train), train=1 - self.HELD_OUT, val=self.HELD_OUT)
        return Molecules.all_of(table["smiles"], path.name).pack(
            y=table["homolumogap"].to_numpy(),
            kind="regression",
            splits=[Split(inner.train, inner.val, len(train) + np.arange(len(valid)))],
            notes=["The test score is on the official validation split; validation is held out from training."],
        )
