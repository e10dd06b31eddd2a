"""The TU format: NAME_A.txt and its companions, in a folder or a zip file."""

import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from graphgauge.config.data import Kind, Level
from graphgauge.data.codebook import Inputs
from graphgauge.data.graphs import Graphs
from graphgauge.data.own import OwnSource
from graphgauge.data.own.draft import Draft, Locate, finite_features, refuse_any
from graphgauge.data.own.labels import Target, read_labels
from graphgauge.errors import InputError

_ROLES = (
    "A",
    "graph_indicator",
    *(f"{of}_{what}" for of in ("graph", "node", "edge") for what in ("labels", "attributes")),
)

File = Path | zipfile.Path


def _role(name: str) -> str | None:
    matches = (role for role in _ROLES if name.lower().endswith(f"_{role.lower()}.txt"))
    return None if name.startswith(".") else next(matches, None)  # macOS adds `._` twins


def tu_files(folder: Path) -> list[Path]:
    """Those in the folder or, as PyG and an unpacked archive have them, one level down."""
    for pattern in ("*", "raw/*", f"{folder.name}/*"):
        if found := sorted(path for path in folder.glob(pattern) if _role(path.name)):
            return found
    return []


class Files:
    def __init__(self, place: Path, files: list[File]) -> None:
        self.place, self.by_role = place, {_role(file.name): file for file in files}
        self.inputs: dict[str, Inputs] = {}  # filled by `arrays`
        self._blank_lines: dict[str, list[int]] = {}
        if len(self.by_role) < len(files):
            raise InputError(f"{place} holds more than one TU dataset. Give each a folder of its own.")

    def locate(self, role: str) -> Locate:
        def locate(row: int) -> str:
            number = row + 1
            for blank in self._blank_lines[role]:
                number += blank <= number
            return f"{self.by_role[role]}, row {number}"

        return locate

    def read(self, role: str, rows: int | None = None, *, whole: bool = False) -> np.ndarray:
        """[rows, columns]"""
        if (file := self.by_role.get(role)) is None:
            raise InputError(f"{self.place} has no file NAME_{role}.txt, which a TU dataset needs.")
        number, line, self._blank_lines[role] = 0, "", []

        def lines(stream: Iterable[str]) -> Iterator[str]:
            nonlocal number, line
            for number, line in enumerate(stream, 1):
                if text := line.replace(",", " ").strip():
                    yield text
                else:
                    self._blank_lines[role].append(number)

        try:
            with file.open(encoding="utf-8-sig") as stream, warnings.catch_warnings(action="ignore"):
                values: np.ndarray = np.loadtxt(lines(stream), comments=None, quotechar='"', ndmin=2)
        except UnicodeDecodeError:
            raise InputError(f"{file} is not UTF-8 text.") from None
        except ValueError:
            raise InputError(
                f"{file}, row {number}: {line.strip()[:60]!r} does not fit the TU format, whose rows hold "
                "equally many numbers, separated by commas."
            ) from None
        if not values.size:
            raise InputError(f"{file} is empty.")
        if rows is not None and len(values) != rows:
            raise InputError(f"{file} has {len(values):,} rows, but there are {rows:,} {role.partition('_')[0]}s.")
        if whole:
            is_bad = ~np.isfinite(values) | (values != values.round())
            refuse_any(is_bad, self.locate(role), lambda row: f"{values[row].tolist()} should be whole numbers")
        return values.astype(np.int64) if whole else values

    def structure(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The edges [edges, 2], the graphs' numbers in the files, and each node's graph. Both others count from 0."""
        edges, graph = self.read("A", whole=True), self.read("graph_indicator", whole=True)[:, 0]
        if edges.shape[1] != 2:
            raise InputError(f"{self.by_role['A']} has {edges.shape[1]} columns; an edge is two node numbers.")
        refuse_any(
            (edges < 1) | (edges > len(graph)),
            self.locate("A"),
            lambda row: f"the edge {edges[row].tolist()} has an unknown node; nodes are numbered 1 to {len(graph):,}",
        )
        numbers, graph = np.unique(graph, return_inverse=True)
        return edges - 1, numbers, graph

    def arrays(self, owner: str, rows: int, *, with_labels: bool = True) -> dict[str, np.ndarray]:
        arrays = {}
        if with_labels and f"{owner}_labels" in self.by_role:
            coded = [np.unique(c, return_inverse=True) for c in self.read(f"{owner}_labels", rows, whole=True).T]
            arrays[f"{owner}_categories"] = np.column_stack([codes for _, codes in coded])
            self.inputs[owner] = Inputs(categories=[(f"{owner}_labels", values.tolist()) for values, _ in coded])
        if (role := f"{owner}_attributes") in self.by_role:
            arrays[f"{owner}_features"] = finite_features(self.read(role, rows), self.locate(role))
        return arrays


@contextmanager
def opened(place: Path) -> Iterator[Files]:
    if place.is_dir():
        yield Files(place, [*tu_files(place)])
        return
    with zipfile.ZipFile(place) as archive:
        yield Files(place, [zipfile.Path(archive, name) for name in archive.namelist() if _role(Path(name).name)])


def read_tu(place: Path, kind: Kind | None, level: Level | None) -> Draft:
    with opened(place) as files:
        return _draft(files, kind, level)


def _draft(files: Files, kind: Kind | None, level: Level | None) -> Draft:
    edges, numbers, graph = files.structure()
    level = "node" if level == "node" else "graph"
    role = f"{level}_labels"
    if level == "graph" and "graph_attributes" in files.by_role and (kind == "regression" or role not in files.by_role):
        role = "graph_attributes"
    values = files.read(role, len(graph if level == "node" else numbers))
    refuse_any(np.isinf(values), files.locate(role), lambda _: "the target is not finite")
    targets = [
        Target(
            f"{role} {number}" if values.shape[1] > 1 else role,
            column,
            role.endswith("labels") and not (column % 1 > 0).any(),
        )
        for number, column in enumerate(values.T, 1)
    ]
    return Draft(
        place=str(files.place),
        level=level,
        graph_of_node=graph,
        edges=edges.T,
        locate_edge=files.locate("A"),
        labels=read_labels(targets, kind, str(files.by_role[role])),
        node_arrays=files.arrays("node", len(graph), with_labels=level == "graph"),
        edge_arrays=files.arrays("edge", len(edges)),
        inputs=files.inputs,
    )


class TuFiles(OwnSource):
    def files(self) -> list[Path]:
        return tu_files(self.path) or [self.path]

    def load(self) -> Graphs:
        draft = read_tu(self.path, self.kind, self.level)
        return draft.pack(split=self.config.split, default_split="folds", directed=self.config.directed)
