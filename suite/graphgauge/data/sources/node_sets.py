"""Single-graph, node-level benchmarks. The graphs equal those of PyG's loaders."""

from pathlib import Path

import numpy as np

from graphgauge.data.downloads import fetch
from graphgauge.data.edges import simple_undirected
from graphgauge.data.graphs import PARTS, Graphs, Split, pack_one_graph
from graphgauge.data.sources import PublicSource
from graphgauge.data.splits import NODE_SHARES, random_split

_PLANETOID_VALIDATION = 500
_RANDOM_SPLITS = 10
_COAUTHOR_AMAZON = {
    "CS": "Coauthor/CS/raw/ms_academic_cs.npz",
    "Physics": "Coauthor/Physics/raw/ms_academic_phy.npz",
    "Photo": "Amazon/Photo/raw/amazon_electronics_photo.npz",
    "Computers": "Amazon/Computers/raw/amazon_electronics_computers.npz",
}


class _LooseFiles(PublicSource):
    url: str

    def download(self) -> None:
        for path in self.files():
            fetch(f"{self.url}/{path.name}", path)


class Planetoid(_LooseFiles):
    names = ("Cora", "CiteSeer", "PubMed")
    url = "https://github.com/kimiyoung/planetoid/raw/master/data"

    def files(self) -> list[Path]:
        parts = ("y", "allx", "ally", "tx", "ty", "graph", "test.index")
        return [self.root / f"Planetoid/{self.name}/raw/ind.{self.name.lower()}.{part}" for part in parts]

    def load(self) -> Graphs:
        from graphgauge.data.pickles import load_pickle

        *pickles, test_index = self.files()
        train_y, first_x, first_y, test_x, test_y, neighbours = map(load_pickle, pickles)
        test, first = np.loadtxt(test_index, int), len(first_y)
        # CiteSeer has nodes in neither list. They have no words, no label and no split.
        x, y = np.zeros((test.max() + 1, first_x.shape[1]), np.float32), np.full(test.max() + 1, np.nan)
        x[:first], x[test] = first_x.toarray(), test_x.toarray()
        y[:first], y[test] = first_y.argmax(1), test_y.argmax(1)
        citing, cited = np.array([(node, other) for node, others in neighbours.items() for other in others]).T
        train, val = np.split(np.arange(len(train_y) + _PLANETOID_VALIDATION), [len(train_y)])
        return pack_one_graph(
            simple_undirected(citing, cited, len(y)),
            y,
            kind="multiclass",
            node_features=x,
            splits=[Split(train, val, np.sort(test))],
        )


class CoauthorAmazon(_LooseFiles):
    names = tuple(_COAUTHOR_AMAZON)
    url = "https://github.com/shchur/gnn-benchmark/raw/master/data/npz"

    def files(self) -> list[Path]:
        return [self.root / _COAUTHOR_AMAZON[self.name]]

    def load(self) -> Graphs:
        from scipy.sparse import csr_matrix

        with np.load(self.files()[0]) as raw:
            words, links = (
                csr_matrix(tuple(raw[f"{name}_{part}"] for part in ("data", "indices", "indptr")), raw[f"{name}_shape"])
                for name in ("attr", "adj")
            )
            y, links = raw["labels"], links.tocoo()
        return pack_one_graph(
            simple_undirected(links.row, links.col, len(y)),
            y,
            kind="multiclass",
            node_features=(words > 0).astype(np.float32).toarray(),
            splits=[random_split(len(y), number, *NODE_SHARES, y) for number in range(_RANDOM_SPLITS)],
        )


class Heterophilous(_LooseFiles):
    names = ("minesweeper", "tolokers", "questions", "roman_empire", "amazon_ratings")
    url = "https://github.com/yandex-research/heterophilous-graphs/raw/main/data"

    def files(self) -> list[Path]:
        return [self.root / f"Heterophilous/{self.name}/raw/{self.name}.npz"]

    def load(self) -> Graphs:
        with np.load(self.files()[0]) as raw:
            y, (senders, receivers) = raw["node_labels"], raw["edges"].T
            masks = zip(*(raw[f"{part}_masks"] for part in PARTS), strict=True)
            return pack_one_graph(
                simple_undirected(senders, receivers, len(y), loops=True),
                y,
                kind="binary" if y.max() == 1 else "multiclass",
                node_features=raw["node_features"],
                splits=[Split(*map(np.flatnonzero, split)) for split in masks],
            )
