"""MalNet-Tiny (Freitas et al. 2021): call graphs of Android programs, whose edges keep their direction."""

from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.data.downloads import fetch_archive
from graphgauge.data.graphs import PARTS, Graphs, pack_each
from graphgauge.data.sources import PublicSource
from graphgauge.data.splits import consecutive

_HEADER_LINES = 5


class MalNetTiny(PublicSource):
    @property
    def folder(self) -> Path:
        return self.root / "MalNetTiny/raw"

    def _lists(self) -> list[Path]:
        return [self.folder / f"split_info_tiny/type/{part}.txt" for part in PARTS]

    def _programs(self) -> list[list[str]]:
        return [path.read_text().splitlines() for path in self._lists() if path.is_file()]

    def _edge_list(self, program: str) -> Path:
        return self.folder / f"malnet-graphs-tiny/{program}.edgelist"

    def files(self) -> list[Path]:
        graphs = [self._edge_list(program) for part in self._programs() for program in part]
        return [*(graphs or [self._edge_list("*/*/*")]), *self._lists()]

    def download(self) -> None:
        for archive in ("graph-data/malnet-graphs-tiny.tar.gz", "split-info/split_info_tiny.zip"):
            fetch_archive(f"http://malnet.cc.gatech.edu/{archive}", self.folder)

    def load(self) -> Graphs:
        parts = self._programs()
        programs = [program for part in parts for program in part]
        return pack_each(
            [_graph(self._edge_list(program)) for program in programs],
            level="graph",
            kind="multiclass",
            y=np.unique([program.partition("/")[0] for program in programs], return_inverse=True)[1],
            splits=[consecutive(*map(len, parts))],
        )


def _graph(path: Path) -> dict[str, Any]:
    edges = np.loadtxt(path, np.int32, skiprows=_HEADER_LINES, ndmin=2).T
    nodes = int(edges.max()) + 1
    return {"nodes": nodes, "edges": edges, "node_features": _degree_profile(edges[0], edges[1], nodes)}


def _degree_profile(callers: np.ndarray, called: np.ndarray, nodes: int) -> np.ndarray:
    """[nodes, 5]: the out-degree, and the least, greatest, mean and spread of those of the nodes it calls."""
    degree = np.bincount(callers, minlength=nodes)
    theirs, count = degree[called], degree.clip(min=1)
    least, greatest = np.where(degree > 0, degree.max(), 0), np.zeros(nodes, int)
    np.minimum.at(least, callers, theirs)
    np.maximum.at(greatest, callers, theirs)
    mean = np.bincount(callers, theirs, nodes) / count
    spread = np.sqrt(np.bincount(callers, (theirs - mean[callers]) ** 2, nodes) / count)
    return np.column_stack([degree, least, greatest, mean, spread]).astype(np.float32)
