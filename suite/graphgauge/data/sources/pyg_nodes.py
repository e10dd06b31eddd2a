"""Single-graph, node-level benchmarks, through PyG's loaders."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.data.graphs import PARTS, Graphs, Split
from graphgauge.data.sources import PublicSource


class _MaskedGraph(PublicSource):
    @abstractmethod
    def loader(self, root: Path) -> Any: ...

    def download(self, staging: Path) -> None:
        self.loader(staging)

    def load(self) -> Graphs:
        from graphgauge.data.pyg import from_pyg

        with self.staged() as staging:
            graph = self.loader(staging)[0]
        masks = [graph[f"{part}_mask"].reshape(graph.num_nodes, -1).numpy().T for part in PARTS]
        splits = [Split(*map(np.flatnonzero, split)) for split in zip(*masks, strict=True)]
        return from_pyg([graph], level="node", kind=self.config.kind, splits=splits)


class Planetoid(_MaskedGraph):
    def files(self) -> list[Path]:
        folder = self.root / f"Planetoid/{self.config.name}/raw"
        parts = ("x", "tx", "allx", "y", "ty", "ally", "graph", "test.index")
        return [folder / f"ind.{str(self.config.name).lower()}.{part}" for part in parts]

    def loader(self, root: Path) -> Any:
        from torch_geometric import datasets, transforms

        # Word counts are scaled to sum to 1 in each paper, as in the GCN and Graph-BERT papers.
        scale = transforms.NormalizeFeatures()
        return datasets.Planetoid(str(root / "Planetoid"), self.config.name, transform=scale)


class Heterophilous(_MaskedGraph):
    def files(self) -> list[Path]:
        return [self.root / f"Heterophilous/{self.config.name}/raw/{self.config.name}.npz"]

    def loader(self, root: Path) -> Any:
        from torch_geometric.datasets import HeterophilousGraphDataset

        return HeterophilousGraphDataset(str(root / "Heterophilous"), str(self.config.name).replace("_", "-"))
