"""PATTERN, CLUSTER, MNIST, CIFAR10 and CSL (Dwivedi et al. 2020), in the files that PyG serves."""

from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.data.downloads import fetch, fetch_archive
from graphgauge.data.edges import simple_undirected
from graphgauge.data.graphs import PARTS, Graphs, pack_each
from graphgauge.data.sources import PublicSource
from graphgauge.data.splits import INDEX_FILES_URL, consecutive, indexed_folds


class GnnBenchmark(PublicSource):
    names = ("PATTERN", "CLUSTER", "MNIST", "CIFAR10")

    def files(self) -> list[Path]:
        return [self.root / f"GNNBenchmark/{self.name}/raw/{self.name}_v2.pt"]

    def download(self) -> None:
        fetch_archive(f"https://data.pyg.org/datasets/benchmarking-gnns/{self.name}_v2.zip", self.files()[0].parent)

    def load(self) -> Graphs:
        from graphgauge.data.pickles import load_torch

        parts = load_torch(self.files()[0])
        return pack_each(
            [_graph(fields) for part in parts for fields in part],
            level="node" if self.name in ("PATTERN", "CLUSTER") else "graph",
            kind="binary" if self.name == "PATTERN" else "multiclass",
            splits=[consecutive(*map(len, parts))],
        )


def _graph(fields: dict[str, Any]) -> dict[str, Any]:
    # A superpixel's position joins its colour, as in the benchmark.
    features = np.column_stack([fields[name].numpy() for name in ("x", "pos") if fields.get(name) is not None])
    graph = {
        "nodes": len(features),
        "edges": fields["edge_index"].numpy(),
        "node_features": features,
        "y": np.asarray(fields["y"]).reshape(-1),
    }
    if fields.get("edge_attr") is not None:
        graph["edge_features"] = fields["edge_attr"].numpy()
    return graph


class CslFiles(PublicSource):
    def files(self) -> list[Path]:
        folder = self.root / "GNNBenchmark/CSL"
        raw = ("graphs_Kary_Deterministic_Graphs.pkl", "y_Kary_Deterministic_Graphs.pt")
        return [*(folder / "raw" / name for name in raw), *(folder / f"splits/CSL_{part}.index" for part in PARTS)]

    def download(self) -> None:
        fetch_archive("https://www.dropbox.com/s/rnbkp5ubgk82ocu/CSL.zip?dl=1", self.files()[0].parent)
        for path in self.files()[2:]:
            fetch(f"{INDEX_FILES_URL}/CSL/{path.name}", path)

    def load(self) -> Graphs:
        from graphgauge.data.pickles import load_pickle, load_torch

        matrices, labels, *indexes = self.files()
        graphs = []
        for matrix in load_pickle(matrices):
            # Pickled by an old SciPy, whose attributes today's class no longer reads.
            stored, nodes = vars(matrix), matrix.shape[0]
            rows, columns = stored.get("coords") or (stored["row"], stored["col"])
            graphs.append({"nodes": nodes, "edges": simple_undirected(rows, columns, nodes)})
        y = load_torch(labels).numpy()
        return pack_each(graphs, level="graph", kind="multiclass", y=y, splits=indexed_folds(indexes))
