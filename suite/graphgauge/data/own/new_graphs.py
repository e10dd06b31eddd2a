"""Graphs to predict on, read just as a model's training set was. They need no labels and no split."""

import dataclasses
import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphgauge.config import DataConfig
from graphgauge.data import datasets
from graphgauge.data.codebook import Codebook, Inputs
from graphgauge.data.graphs import Graphs, Info
from graphgauge.data.molecules import Molecules, parse_smiles, vocabularies
from graphgauge.data.own import arrays, tu
from graphgauge.data.own.draft import Draft, Locate, finite_features, refuse_any
from graphgauge.data.own.labels import Labels, first_of
from graphgauge.data.own.node_tables import NodeEdgeTables
from graphgauge.data.own.objects import as_file, pyg_arrays
from graphgauge.data.own.smiles import SmilesTable
from graphgauge.data.own.survey import source_name
from graphgauge.data.own.tables import Table
from graphgauge.errors import InputError


@dataclass(frozen=True)
class NewGraphs:
    graphs: Graphs
    names: Sequence[Any]  # of each graph, node or link, in the order given
    places: np.ndarray  # for each of those, its row among the packed ones, or -1 if it could not be read


@dataclass(frozen=True)
class Reader:
    config: DataConfig  # these three describe the training set
    info: Info
    codebook: Codebook
    is_directed: bool

    def read(self, given: Any) -> NewGraphs:
        """A path; SMILES, or a DataFrame of them; or PyG's objects."""
        # Path.exists would raise on a molecule that is too long for a file name.
        if isinstance(given, str) and not os.path.exists(given) and parse_smiles(given):  # noqa: PTH110
            return self._molecules([given])
        if isinstance(given, str | Path):
            return self._file(Path(given).expanduser())
        if hasattr(given, "iloc") and len(given):  # pandas: the rows keep their index
            if given.ndim == 1:
                return dataclasses.replace(self._molecules(given.tolist()), names=given.index)
            # Numbered, so that a row without a molecule is still a row.
            table = as_file(given.assign(**{"row number": range(len(given))}))
            return dataclasses.replace(self._file(table), names=given.index)
        if isinstance(given, Iterable) and not isinstance(given, Mapping) and not hasattr(given, "node_stores"):
            if not (given := list(given)):
                raise InputError("There are no graphs to predict on.")
            if any(isinstance(item, str) for item in given):
                return self._molecules(given)
        return self._arrays(pyg_arrays(given, "The input"), "The input")

    def _file(self, path: Path) -> NewGraphs:
        named = {"source": source_name(path, False), "path": str(path), "edges": None}
        origin = datasets.source(self.config.model_copy(update=named), Path())
        origin.ensure_present()
        with datasets.guarded_reading(origin):
            if isinstance(origin, SmilesTable):
                self._require_molecules()
                return self._molecules(origin.table_of_smiles(or_usual=True)[1].texts.tolist())
            if isinstance(origin, NodeEdgeTables):
                return self._tables(origin)
            if isinstance(origin, arrays.ArrayFile):
                return self._arrays(origin.arrays(), str(path))
            with tu.opened(path) as files:
                return self._tu(files)

    def _require_molecules(self) -> None:
        if self.info.node_features or list(self.info.node_vocabulary) != vocabularies()["node_vocabulary"]:
            raise InputError(
                "This model was not trained on the atom features that SMILES give, so it cannot read them. "
                "Pass graphs like those it was trained on."
            )

    def _molecules(self, smiles: list[Any]) -> NewGraphs:
        self._require_molecules()
        molecules, is_read = Molecules(), np.zeros(len(smiles), bool)
        for row, text in enumerate(smiles):
            if isinstance(text, str) and (molecule := parse_smiles(text.strip())) is not None:
                molecules.add(molecule)
                is_read[row] = True
        unread = first_of([repr(smiles[row]) for row in np.flatnonzero(~is_read)])
        if not is_read.any():
            raise InputError(f"RDKit reads none of these as a molecule: {unread}.")
        if unread:
            warnings.warn(f"RDKit cannot read these, so their predictions are empty: {unread}.", stacklevel=1)
        graphs = molecules.pack(y=np.zeros(is_read.sum()), kind="regression", splits=[])
        return NewGraphs(self._like_training(graphs), smiles, np.where(is_read, is_read.cumsum() - 1, -1))

    def _arrays(self, given: Mapping[str, np.ndarray], place: str) -> NewGraphs:
        found = arrays.Arrays(given, place)
        edge_name, edges = found.require(*arrays.EDGES)
        x, owners = found.take(*arrays.NODE_COLUMNS), found.take(*arrays.OWNERS)
        counted = owners or x or found.take("node_labels", "y", "labels")
        nodes = len(counted[1]) if counted else int(edges.max(initial=0)) + 1
        graph, pairs = arrays.graph_numbers(owners, nodes), found.pairs(edge_name, edges, nodes)
        columns = {}
        for owner, named, rows in (("node", x, nodes), ("edge", found.take(*arrays.EDGE_COLUMNS), len(pairs))):
            name, values = named or ("x" if owner == "node" else "edge_attr", np.zeros((rows, 0)))
            if len(values) != rows or values.ndim > 2 or values.dtype.kind not in "biuf":
                raise InputError(f"{place}: {name} must be numbers with a row for each of the {rows:,} {owner}s.")
            values = values[:, None] if values.ndim == 1 else values
            columns[owner] = self._numbers(owner, values, f"{place}: {name}", found.locate(name))
        links = found.links(graph) if self.info.level == "link" else None
        return self._packed(place, graph, pairs.T, found.locate(edge_name), columns, links=links)

    def _tu(self, files: tu.Files) -> NewGraphs:
        (edges, numbers, graph), columns = files.structure(), {}
        for owner, rows in (("node", len(graph)), ("edge", len(edges))):
            vocabulary, features, _ = self._expected(owner)
            roles = [f"{owner}_{what}" for what, count in (("labels", vocabulary), ("attributes", features)) if count]
            values = np.hstack([np.zeros((rows, 0)), *(files.read(role, rows) for role in roles)])
            place = f"{files.place}: {' and '.join(roles)}"
            columns[owner] = self._numbers(owner, values, place, files.locate(roles[0] if roles else "A"))
        names = numbers.tolist() if self.info.level == "graph" else range(1, len(graph) + 1)
        return self._packed(str(files.place), graph, edges.T, files.locate("A"), columns, names)

    def _tables(self, origin: NodeEdgeTables) -> NewGraphs:
        linked = origin.linked()
        columns = {"node": self._cells("node", linked.nodes), "edge": self._cells("edge", linked.edges)}
        names = linked.node_id.texts.tolist()
        if self.info.level == "graph":
            firsts = np.unique(linked.graph_of_node, return_index=True)[1]
            names = linked.owner.texts[firsts].tolist() if linked.owner else [0]
        return self._packed(str(origin.path), linked.graph_of_node, linked.pairs, linked.edges.locate, columns, names)

    def _expected(self, owner: str) -> tuple[tuple[int, ...], int, Inputs]:
        info = self.info
        if owner == "node":
            return info.node_vocabulary, info.node_features, self.codebook.node
        return info.edge_vocabulary, info.edge_features, self.codebook.edge

    def _numbers(self, owner: str, values: np.ndarray, place: str, locate: Locate) -> dict[str, np.ndarray]:
        """`values` has the categorical columns first. Columns are ignored only if the model reads none."""
        vocabulary, features, inputs = self._expected(owner)
        count = len(vocabulary)
        if any(isinstance(known[0], str) for _, known in inputs.categories):
            raise InputError(f"This model was trained on tables with words for {owner} categories. Pass such tables.")
        if not (len(values) and count + features):
            values = np.zeros((len(values), count + features))
        if values.shape[1] != count + features:
            raise InputError(
                f"{place} has {values.shape[1]} columns, but the model was trained on {count} of categories "
                f"followed by {features} of features."
            )
        codes = np.zeros((len(values), count), np.int32)
        for number, size in enumerate(vocabulary):
            known = inputs.categories[number][1] if inputs.categories else range(size)
            codes[:, number] = _codes(values[:, number], known[:size], f"column {number}", locate)
        return {f"{owner}_categories": codes, f"{owner}_features": finite_features(values[:, count:], locate)}

    def _cells(self, owner: str, table: Table) -> dict[str, np.ndarray]:
        vocabulary, features, inputs = self._expected(owner)
        named = [name for name, known in inputs.categories if isinstance(known[0], str)] + inputs.features
        if len(named) != len(vocabulary) + features:
            raise InputError("This model was not trained on tables. Pass graphs like those it was trained on.")
        codes, amounts = np.zeros((len(table), len(vocabulary)), np.int32), np.zeros((len(table), features))
        for number, ((name, known), size) in enumerate(zip(inputs.categories, vocabulary, strict=True)):
            column = table.column(name, "The model reads")
            of_row, words = column.words()
            codes[:, number] = _codes(np.array(["", *words])[of_row + 1], known[:size], f"'{name}'", column.locate)
        for number, name in enumerate(inputs.features):
            amounts[:, number] = table.column(name, "The model reads").numbers()
        return {f"{owner}_categories": codes, f"{owner}_features": finite_features(amounts, table.locate)}

    def _packed(
        self,
        place: str,
        graph: np.ndarray,
        edges: np.ndarray,
        locate_edge: Locate,
        columns: dict[str, dict[str, np.ndarray]],
        names: Sequence[Any] | None = None,
        links: np.ndarray | None = None,
    ) -> NewGraphs:
        level = self.info.level
        if level == "link" and links is None:
            raise InputError("This model scores pairs of nodes. Pass arrays or PyG objects with edge_label_index.")
        owners = graph[links[:, 0]] if links is not None else graph if level == "node" else np.unique(graph)
        labels = Labels(np.zeros((len(owners), 1)), "regression")
        draft = Draft(place, level, graph, edges, locate_edge, labels, columns["node"], columns["edge"], links=links)
        graphs = self._like_training(draft.pack_split([], "", directed=self.is_directed))
        return NewGraphs(graphs, names or range(len(owners)), np.argsort(np.argsort(owners, kind="stable")))

    def _like_training(self, graphs: Graphs) -> Graphs:
        sizes = {name: getattr(graphs.info, name) for name in ("graphs", "nodes", "edges", "largest_graph", "splits")}
        return dataclasses.replace(
            graphs, info=dataclasses.replace(self.info, **sizes), codebook=self.codebook
        ).scaled()


def _codes(values: np.ndarray, known: Sequence[Any], column: str, locate: Locate) -> np.ndarray:
    """A category without a trained vector is refused: any stand-in would give a number that means nothing."""
    distinct, of_row = np.unique(values, return_inverse=True)
    code = {value: number for number, value in enumerate(known)}
    codes = np.array([code.get(value, -1) for value in distinct.tolist()], np.int32)[of_row]
    refuse_any(codes < 0, locate, lambda row: f"the training set has no category {values[row].item()!r} in {column}")
    return codes
