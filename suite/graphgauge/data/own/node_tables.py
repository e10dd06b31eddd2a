"""A table of nodes and a table of edges; for many graphs, with a `graph` column and perhaps a table of graphs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from graphgauge.config.data import Level
from graphgauge.data.codebook import Inputs
from graphgauge.data.graphs import Graphs
from graphgauge.data.own import OwnSource
from graphgauge.data.own.cells import Column
from graphgauge.data.own.draft import Draft, finite_features, refuse_any
from graphgauge.data.own.labels import first_of, read_labels
from graphgauge.data.own.split_columns import MADE, as_split, part_of_rows, split_columns
from graphgauge.data.own.tables import Table, plain, read_table
from graphgauge.errors import InputError

_SUFFIXES = (".csv", ".tsv", ".txt", ".edgelist")
_NODE = ("id", "nodeid", "node", "name")
_GRAPH = ("graph", "graphid")
_SOURCE = ("source", "src", "from", "sourceid", "srcid", "fromnodeid", "sender", "node1", "id1")
_TARGET = ("target", "dst", "to", "targetid", "dstid", "tonodeid", "receiver", "node2", "id2", "destination")
_SUMMARIES = ("total", "grandtotal", "sum", "mean", "average")
_LABEL = ("label", "target", "y", "class")


def table_in(folder: Path, stem: str) -> Path | None:
    """`nodes.csv`, `Nodes.tsv`, `nodes.txt.gz` and so on."""
    wanted = {f"{stem}{suffix}{packed}" for suffix in _SUFFIXES for packed in ("", ".gz")}
    found = sorted(path for path in folder.glob("*") if path.name.lower() in wanted)
    if len(found) > 1:
        raise InputError(f"{folder} has more than one table of {stem}: {', '.join(path.name for path in found)}.")
    return found[0] if found else None


class _Ids:
    """The rows of a table by their ids. Ids are text, and with several graphs may start again in each."""

    def __init__(self, columns: Sequence[Column], noun: str) -> None:
        self.noun, self.path, self.rows = noun, columns[0].path, dict[object, int]()
        for column in columns:
            column.refuse(column.texts == "", "is no id")
        first = np.array([self.rows.setdefault(key, row) for row, key in enumerate(_keys(columns))])
        refuse_any(
            first != np.arange(len(first)),
            columns[0].locate,
            lambda row: f"the {noun} '{columns[0].texts[row]}' is in row {columns[0].rows[first[row]]} already",
        )

    def rows_of(self, columns: Sequence[Column]) -> np.ndarray:
        rows = np.fromiter((self.rows.get(key, -1) for key in _keys(columns)), int, len(columns[0].texts))
        columns[0].refuse(rows < 0, f"is an unknown {self.noun}: it is not in {self.path.name}")
        return rows


def _keys(columns: Sequence[Column]) -> Iterable[object]:
    return columns[0].texts if len(columns) == 1 else zip(*(column.texts for column in columns), strict=True)


def _required(table: Table, names: Sequence[str], what: str) -> Column:
    if (column := table.usual(names)) is None:
        raise InputError(f"{table.path} needs a header with a column '{names[0]}', {what}.")
    return column


class Linked(NamedTuple):
    """The tables, with their ids resolved."""

    nodes: Table
    edges: Table
    graphs: Table | None
    pairs: np.ndarray  # [2, edges]: rows of the node table
    graph_of_node: np.ndarray
    node_id: Column
    owner: Column | None  # the nodes' `graph` column
    id_columns: list[Column]


class NodeEdgeTables(OwnSource):
    def files(self) -> list[Path]:
        """Nodes, edges and, if there is such a table, graphs."""
        folder = self.path if self.path.is_dir() else self.path.parent
        nodes = table_in(folder, "nodes") if self.path.is_dir() else self.path
        edges = Path(self.config.edges) if self.config.edges else table_in(folder, "edges")
        return [
            nodes or folder / "nodes.csv",
            edges or folder / "edges.csv",
            *filter(None, [table_in(folder, "graphs")]),
        ]

    def linked(self) -> Linked:
        config, (node_path, edge_path, *graph_path) = self.config, self.files()
        nodes = read_table(node_path, _NODE.__contains__, config.decimal)
        edges = read_table(edge_path, _SOURCE.__contains__, config.decimal)
        node_id, owner = _required(nodes, _NODE, "for the ids that the edges use"), nodes.usual(_GRAPH)
        ends, edge_owner = _ends(edges), edges.usual(_GRAPH) if owner else None
        ids = _Ids([node_id, owner] if owner and edge_owner else [node_id], "node")
        if not edges.has_header and not any((node_id.texts == end.texts[0]).any() for end in ends):
            raise InputError(
                f"{edges.locate(0)}: neither '{ends[0].texts[0]}' nor '{ends[1].texts[0]}' is a node. "
                "If this row is a header, name the two columns source and target; if it is a title, start it with #."
            )
        pairs = np.stack([ids.rows_of([end, edge_owner] if edge_owner else [end]) for end in ends])
        if plain(node_id.texts[-1]) in _SUMMARIES and len(nodes) - 1 not in pairs:
            raise InputError(f"{nodes.locate(-1)}: '{node_id.texts[-1]}' looks like a summary, not a node. Remove it.")
        used = [node_id, *ends, *filter(None, [owner, edge_owner])]

        graphs = (
            read_table(graph_path[0], (*_GRAPH, "id").__contains__, config.decimal) if owner and graph_path else None
        )
        return Linked(nodes, edges, graphs, pairs, _graph_numbers(nodes, owner, graphs), node_id, owner, used)

    def load(self) -> Graphs:
        config, (nodes, edges, graphs, pairs, graph_of_node, _, _, used) = self.config, self.linked()
        level: Level = "graph" if graphs and self.level != "node" else "node"
        labelled = graphs if graphs and level == "graph" else nodes
        targets = self._targets(labelled)
        marks = split_columns(graphs or nodes, config.split)
        is_made = config.split is not None and config.split.lower() in MADE
        splits = []
        if marks and not is_made:
            parts = part_of_rows(graphs or nodes, marks)
            splits = [as_split(parts if graphs or not graph_of_node.any() else _per_graph(parts, graph_of_node, nodes))]

        used += [*targets, *marks]
        notes = [note for table in (nodes, edges, graphs) if table for note in table.notes]
        spare = {
            "node": [c for c in nodes.columns if c not in used],
            "edge": [c for c in edges.columns if c not in used],
        }
        chosen, codes = (
            _named(spare, names, key)
            for names, key in ((config.features, "features"), (config.categories, "categories"))
        )
        arrays, inputs = {}, {}
        for of, table in (("node", nodes), ("edge", edges)):
            if config.features is None:
                features = [c for c in spare[of] if c in codes or _is_feature(c, table)]
            else:
                features = [c for c in spare[of] if c in chosen or c in codes]
            arrays[of], inputs[of] = _arrays(of, features, codes, notes)
            if unused := [column.name for column in spare[of] if column not in features]:
                notes.append(f"Columns of {table.path.name} that are not used: {first_of(unused)}.")
        labels = read_labels([column.target(self.kind) for column in targets], self.kind, str(labelled.path))
        draft = Draft(
            str(self.path),
            level,
            graph_of_node,
            pairs,
            edges.locate,
            labels,
            arrays["node"],
            arrays["edge"],
            splits,
            notes=notes,
            inputs=inputs,
        )
        return draft.pack(split=config.split if is_made else None, default_split="random", directed=config.directed)

    def _targets(self, table: Table) -> list[Column]:
        if self.config.targets:
            return [table.column(name, "data.targets") for name in self.config.targets]
        found = [column for column in table.columns if plain(column.name) in _LABEL]
        # Beside an `x`, a `y` is a coordinate.
        found = [column for column in found if not (plain(column.name) == "y" and table.usual(["x"]))]
        if len(found) != 1:
            raise InputError(f"{table.path}: say what to predict, as in --set 'data.targets=[NAME]'. {table.listing()}")
        return found


def _ends(edges: Table) -> list[Column]:
    if edges.has_header:
        return [_required(edges, _SOURCE, "for one end"), _required(edges, _TARGET, "for the other end of each edge")]
    if len(edges.columns) < 2:
        raise InputError(f"{edges.locate(0)}: an edge needs two cells, its source and its target.")
    return edges.columns[:2]


def _graph_numbers(nodes: Table, owner: Column | None, graphs: Table | None) -> np.ndarray:
    if owner is None:
        return np.zeros(len(nodes), int)
    if graphs is None:
        owner.refuse(owner.texts == "", "is no id")
        numbers: dict[str, int] = {}
        return np.array([numbers.setdefault(text, len(numbers)) for text in owner.texts])
    graph_id = _required(graphs, (*_GRAPH, "id"), "for the ids that the nodes use")
    graph_of_node = _Ids([graph_id], "graph").rows_of([owner])
    graph_id.refuse(np.bincount(graph_of_node, minlength=len(graphs)) == 0, f"has no node in {nodes.path.name}")
    return graph_of_node


def _per_graph(parts: np.ndarray, graph_of_node: np.ndarray, nodes: Table) -> np.ndarray:
    of_graph = parts[np.unique(graph_of_node, return_index=True)[1]]
    problem = "the splits overlap: this node's graph is in another part, and several graphs are split whole"
    refuse_any(parts != of_graph[graph_of_node], nodes.locate, lambda _: problem)
    return of_graph


def _named(spare: dict[str, list[Column]], names: Sequence[str] | None, key: str) -> list[Column]:
    columns, found = [*spare["node"], *spare["edge"]], []
    for name in names or ():
        if not (matches := [column for column in columns if plain(column.name) == plain(name)]):
            raise InputError(
                f"data.{key}: '{name}' cannot be a feature. These can: {first_of([c.name for c in columns])}."
            )
        found += matches
    return found


def _is_feature(column: Column, table: Table) -> bool:
    """A row number or an id is none: where a file is sorted by class, it would give the label away."""
    is_index = plain(column.name) in ("id", "edgeid", "index", "idx", "row") or plain(column.name).startswith("unnamed")
    return (column.is_named or not table.has_header) and not (is_index or column.is_empty() or column.is_names())


def _arrays(
    owner: str, columns: list[Column], codes: list[Column], notes: list[str]
) -> tuple[dict[str, np.ndarray], Inputs]:
    categories = [column for column in columns if column in codes or column.is_text()]
    amounts, arrays = [column for column in columns if column not in categories], {}
    if categories:
        arrays[f"{owner}_categories"] = np.column_stack([column.words()[0] + 1 for column in categories])  # 0: missing
        sizes = [f"{column.name} ({len(column.words()[1]):,} values)" for column in categories]
        notes.append(f"{owner.title()} categories: {first_of(sizes)}.")
    if amounts:
        values = np.column_stack([column.numbers() for column in amounts])
        for column, numbers in zip(amounts, values.T, strict=True):
            column.refuse(np.isnan(numbers), "is not a finite number. Fill it in, or choose other data.features")
        arrays[f"{owner}_features"] = finite_features(values, amounts[0].locate)
        notes.append(f"{owner.title()} features: {first_of([column.name for column in amounts])}.")
    words = [(column.name, ["", *column.words()[1]]) for column in categories]
    return arrays, Inputs(categories=[*words], features=[column.name for column in amounts])
