"""The five sets of the Long Range Graph Benchmark (Dwivedi et al. 2022)."""

import json
from pathlib import Path

import numpy as np

from graphgauge.data.downloads import fetch, fetch_folder
from graphgauge.data.graphs import PARTS, Graphs, Split, pack_each
from graphgauge.data.molecules import Molecules, vocabularies
from graphgauge.data.sources import PublicSource
from graphgauge.data.splits import consecutive

_DROPBOX = "https://www.dropbox.com/s/{}/{}?dl=1"
_PEPTIDE_SPLIT_MD5 = "5a0114bdadc80b94fc7ae974f13ef061"
# Each file's place, its key at Dropbox and its checksum.
_PEPTIDE_FILES = {
    "functional": (
        ("raw/peptide_multi_class_dataset.csv.gz", "ol2v01usvaxbsr8", "701eb743e899f4d793f0e13c8fa5a1b4"),
        ("splits_random_stratified_peptide.pickle", "j4zcnx2eipuo0xz", _PEPTIDE_SPLIT_MD5),
    ),
    "structural": (
        ("raw/peptide_structure_normalized_dataset.csv.gz", "0d4aalmq4b4e2nh", "c240c1c15466b5c907c63e180fa8aa89"),
        ("splits_random_stratified_peptide_structure.pickle", "9dfifzft1hqgow6", _PEPTIDE_SPLIT_MD5),
    ),
}
SHAPE_TARGETS = [
    *(f"{measure}_{axis}" for measure in ("Inertia_mass", "Inertia_valence", "length") for axis in "abc"),
    "Spherocity",
    "Plane_best_fit",
]
# Each archive's key at Dropbox, its name, and the folder inside it.
_ARCHIVES = {
    "pascalvoc-sp": ("8x722ai272wqwl4", "pascalvocsp.zip", "voc_superpixels_edge_wt_region_boundary"),
    "coco-sp": ("r6ihg1f4pmyjjy0", "cocosp.zip", "coco_superpixels_edge_wt_region_boundary"),
    "pcqm-contact": ("qdag867u6h6i60y", "pcqmcontact.zip", "pcqmcontact"),
}
_COCO_CLASSES = np.setdiff1d(np.arange(91), [12, 26, 29, 30, 45, 66, 68, 69, 71, 83])  # its numbering has gaps


class Peptides(PublicSource):
    names = tuple(_PEPTIDE_FILES)
    depends_on = ("rdkit", "ogb")

    def files(self) -> list[Path]:
        return [self.root / f"peptides-{self.name}" / place for place, _, _ in _PEPTIDE_FILES[self.name]]

    def download(self) -> None:
        for path, (_, key, md5) in zip(self.files(), _PEPTIDE_FILES[self.name], strict=True):
            fetch(_DROPBOX.format(key, path.name), path, md5)

    def load(self) -> Graphs:
        import pandas as pd

        from graphgauge.data.pickles import load_pickle

        path, split_path = self.files()
        table, split, is_functional = pd.read_csv(path), load_pickle(split_path), self.name == "functional"
        return Molecules.all_of(table["smiles"], path.name).pack(
            y=np.array([*map(json.loads, table["labels"])] if is_functional else table[SHAPE_TARGETS]),
            kind="binary" if is_functional else "regression",
            splits=[Split(*(split[part] for part in PARTS))],
        )


class _FileForEachSplit(PublicSource):
    suffix: str

    def files(self) -> list[Path]:
        return [self.root / f"LRGB/{self.name}/raw/{part}{self.suffix}" for part in PARTS]

    def download(self) -> None:
        key, archive, inner = _ARCHIVES[self.name]
        fetch_folder(_DROPBOX.format(key, archive), inner, self.files()[0].parent)


class Superpixels(_FileForEachSplit):
    names, suffix = ("pascalvoc-sp", "coco-sp"), ".pickle"

    def load(self) -> Graphs:
        from graphgauge.data.pickles import load_pickle

        parts = [load_pickle(path) for path in self.files()]
        graphs = [
            {
                "nodes": len(x),
                "edges": np.asarray(edges),
                "node_features": np.asarray(x, np.float32),
                "edge_features": np.asarray(boundaries, np.float32),
                "y": np.searchsorted(_COCO_CLASSES, np.asarray(y)) if self.name == "coco-sp" else np.asarray(y),
            }
            for part in parts
            for x, boundaries, edges, y in part
        ]
        return pack_each(graphs, level="node", kind="multiclass", splits=[consecutive(*map(len, parts))])


class PcqmContact(_FileForEachSplit):
    names, suffix = ("pcqm-contact",), ".pt"
    depends_on = ("ogb",)

    def load(self) -> Graphs:
        from graphgauge.data.pickles import load_torch

        parts = [load_torch(path) for path in self.files()]
        graphs = [
            {
                "nodes": len(atoms),
                "edges": edges.numpy(),
                "node_categories": atoms.numpy(),
                "edge_categories": bonds.numpy(),
                "links": pairs.numpy().reshape(2, -1).T,
                "y": labels.numpy(),
            }
            for part in parts
            for atoms, bonds, edges, pairs, labels in part
        ]
        splits = [consecutive(*map(len, parts))]
        return pack_each(graphs, level="link", kind="ranking", splits=splits, **vocabularies())
