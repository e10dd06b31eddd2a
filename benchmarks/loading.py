"""Time and memory to pack ogbg-molhiv, and ten copies of it, from three kinds of file.

python -m benchmarks.loading [ogb] [tables] [smiles]
"""

import multiprocessing
import os
import resource
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from graphgauge.config import DataConfig
from graphgauge.data import datasets
from graphgauge.files import data_folder

MOLHIV = DataConfig(source="ogb-graph", name="ogbg-molhiv", kind="binary")
FOLDER = "ogb/ogbg_molhiv"


def as_ogb(root: Path, copies: int) -> DataConfig:
    for path in datasets.source(MOLHIV, data_folder()).files():
        copy = root / path.relative_to(data_folder())
        copy.parent.mkdir(parents=True, exist_ok=True)
        # Compressed files may be joined end to end.
        copy.write_bytes(path.read_bytes() * (copies if path.parent.name == "raw" else 1))
    return MOLHIV


def as_smiles(root: Path, copies: int) -> DataConfig:
    table = pd.read_csv(data_folder() / FOLDER / "mapping/mol.csv.gz")[["smiles", "HIV_active"]]
    pd.concat([table] * copies).to_csv(root / "table.csv", index=False)
    return DataConfig(source="smiles-table", path=str(root / "table.csv"), kind="binary")


def as_tables(root: Path, copies: int) -> DataConfig:
    graphs = datasets.source(MOLHIV, data_folder()).load()
    info, (senders, receivers) = graphs.info, graphs.global_edges()
    owner, once = np.repeat(np.arange(info.graphs), np.diff(graphs.node_ptr)), senders < receivers
    for copy in range(copies):
        node, graph = copy * info.nodes, copy * info.graphs
        tables = {
            "nodes": {"id": np.arange(info.nodes) + node, "graph": owner + graph, "atom": graphs.node_categories[:, 0]},
            "edges": {"source": senders[once] + node, "target": receivers[once] + node},
            "graphs": {"graph": np.arange(info.graphs) + graph, "label": graphs.y[:, 0]},
        }
        for name, columns in tables.items():
            pd.DataFrame(columns).to_csv(root / f"{name}.csv", index=False, header=not copy, mode="a")
    return DataConfig(source="node-edge-tables", path=str(root), kind="binary")


def measure(config: DataConfig, root: Path) -> str:
    os.environ["GRAPHGAUGE_CACHE"] = str(root / "cache")
    started = time.process_time()
    info = datasets.prepare(config, root).info
    seconds, peak_mb = time.process_time() - started, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    return f"{info.graphs:,} graphs, {info.nodes:,} nodes: {seconds:.1f} CPU s, process peak {peak_mb:,.0f} MB"


def main() -> None:
    writers = {"ogb": as_ogb, "tables": as_tables, "smiles": as_smiles}
    # A fresh process for each step, since a peak cannot be reset and is inherited.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        for name in sys.argv[1:] or writers:
            for copies in (1, 10):
                with tempfile.TemporaryDirectory() as folder:
                    config = pool.submit(writers[name], Path(folder), copies).result()
                    print(f"{name} x{copies}: {pool.submit(measure, config, Path(folder)).result()}", flush=True)


if __name__ == "__main__":
    main()
