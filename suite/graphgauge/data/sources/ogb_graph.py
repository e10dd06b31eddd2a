"""The ogbg-mol* family, through OGB's own downloader and raw-file reader.

OGB's dataset classes are bypassed: they prompt, may delete the dataset's folder, and load their own cache
with a `torch.load` that fails since torch 2.6.
"""

import csv
import importlib.util
from pathlib import Path

from graphgauge.data.graphs import Graphs, Split
from graphgauge.data.molecules import pack_molecules
from graphgauge.data.ogb_import import ogb_module
from graphgauge.data.sources import PublicSource
from graphgauge.errors import unknown

_RAW = ("edge", "edge-feat", "node-feat", "num-edge-list", "num-node-list", "graph-label")
_SPLITS = ("train", "valid", "test")


def ogb_facts(name: str) -> dict[str, str]:
    """The dataset's column of OGB's master table."""
    spec = importlib.util.find_spec("ogb")
    assert spec is not None and spec.origin is not None
    table = Path(spec.origin).parent / "graphproppred/master.csv"
    rows = list(csv.DictReader(table.read_text().splitlines()))
    molecular = [column for column in rows[0] if column.startswith("ogbg-mol")]
    if name not in molecular:
        raise unknown("OGB dataset", name, molecular)
    return {row[""]: row[name] for row in rows}


class OgbGraph(PublicSource):
    depends_on = ("ogb",)

    @property
    def folder(self) -> Path:
        return self.root / "ogb" / str(self.config.name).replace("-", "_")

    def files(self) -> list[Path]:
        names = [f"raw/{name}" for name in _RAW] + [f"split/scaffold/{part}" for part in _SPLITS]
        return [self.folder / f"{name}.csv.gz" for name in names]

    def download(self, staging: Path) -> None:
        facts, web = ogb_facts(str(self.config.name)), ogb_module("utils.url")
        unpacked = staging / "ogb"
        web.extract_zip(web.download_url(facts["url"], str(staging)), str(unpacked))
        (unpacked / facts["download_name"]).rename(unpacked / self.folder.name)

    def load(self) -> Graphs:
        import pandas as pd

        *_, labels, train, val, test = self.files()
        molecules = ogb_module("io.read_graph_raw").read_csv_graph_raw(str(self.folder / "raw"), True)
        # An empty line is a missing label, so blank lines must keep their place.
        y = pd.read_csv(labels, header=None, skip_blank_lines=False).to_numpy(float)
        split = Split(*(pd.read_csv(path, header=None)[0].to_numpy() for path in (train, val, test)))
        is_regression = ogb_facts(str(self.config.name))["task type"] == "regression"
        return pack_molecules(molecules, y, "regression" if is_regression else "binary", [split])
