"""Published collections of graphs that are hard to tell apart, as tasks on renumbered copies of each graph."""

import csv
from pathlib import Path

import numpy as np

from graphgauge.data.downloads import fetch
from graphgauge.data.generators.lookalikes import Shape, renumbered_copies
from graphgauge.data.graphs import Graphs
from graphgauge.data.sources import PublicSource, Source

_COPIES = 5


def _shape(graph6: str) -> Shape:
    import networkx

    graph = networkx.from_graph6_bytes(graph6.encode())
    return len(graph), np.array(graph.edges)


class Sr25(PublicSource):
    """The 15 strongly regular graphs with parameters (25, 12, 5, 6), a class each."""

    def files(self) -> list[Path]:
        return [self.root / "expressiveness/SR25/sr251256.g6"]

    def download(self) -> None:
        fetch("https://users.cecs.anu.edu.au/~bdm/data/sr251256.g6", self.files()[0])

    def load(self) -> Graphs:
        shapes = [_shape(line) for line in self.files()[0].read_text().split()]
        return renumbered_copies(shapes, _COPIES, np.random.RandomState(0))


class Brec(Source):
    """Each pair is a yes/no target that only its own two graphs have, so accuracy is 0.5 with no pair told apart."""

    def files(self) -> list[Path]:
        return [self.root / "expressiveness/BREC/brec_pairs.csv"]

    def load(self) -> Graphs:
        pairs = list(csv.DictReader(self.files()[0].read_text().splitlines()))
        shapes = [_shape(pair[side]) for pair in pairs for side in ("graph6_a", "graph6_b")]
        y, numbers = np.full((len(shapes), len(pairs)), np.nan), np.arange(len(shapes))
        y[numbers, numbers // 2] = numbers % 2
        labels = {"y": y.repeat(_COPIES, axis=0), "kind": "binary"}
        return renumbered_copies(shapes, _COPIES, np.random.RandomState(0), **labels)
