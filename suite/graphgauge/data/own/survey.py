"""The settings that follow from a user's files: their format, and the level and kind of the task."""

from pathlib import Path
from typing import Any

from graphgauge.config import DataConfig
from graphgauge.data import cache, datasets
from graphgauge.data.own import OwnSource
from graphgauge.data.own.node_tables import table_in
from graphgauge.data.own.tu import tu_files
from graphgauge.errors import InputError
from graphgauge.identity import digest

_BY_SUFFIX = {".npz": "arrays", ".pt": "pyg-file", ".pth": "pyg-file", ".zip": "tu-files"}
_REFUSED = {
    **dict.fromkeys((".xlsx", ".xls", ".ods", ".parquet", ".json", ".sdf"), "Save the table as CSV."),
    **dict.fromkeys(
        (".pkl", ".pickle"), "Unpickling can run code. Load it yourself, and pass the objects to graphgauge.run."
    ),
    ".npy": "Save the arrays together, with numpy.savez.",
}


def source_name(path: Path, has_edges: bool) -> str:
    if not path.exists():
        raise InputError(f"{path} does not exist.")
    if path.is_dir():
        if tu_files(path):
            return "tu-files"
        if table_in(path, "nodes"):
            return "node-edge-tables"
        raise InputError(f"{path} holds neither nodes.csv and edges.csv, nor a TU dataset (NAME_A.txt and others).")
    if not path.stat().st_size:
        raise InputError(f"{path} is empty.")
    if (suffix := path.suffix.lower()) in _REFUSED:
        raise InputError(f"{path}: a {suffix} file is not read. {_REFUSED[suffix]}")
    is_nodes = has_edges or path == table_in(path.parent, "nodes")
    return _BY_SUFFIX.get(suffix, "node-edge-tables" if is_nodes else "smiles-table")


def survey(given: DataConfig) -> dict[str, Any]:
    """As dotted keys. What `given` sets stands, and the files are read once for each state of them."""
    assert given.path is not None
    found: dict[str, Any] = {
        key: str(Path(path).expanduser().absolute()) for key in ("path", "edges") if (path := getattr(given, key))
    }
    found["source"] = given.source or source_name(Path(found["path"]), bool(given.edges))
    if found["source"] in ("node-edge-tables", "tu-files") and "standardize_features" not in given.model_fields_set:
        found["standardize_features"] = True  # unlike arrays, their columns come in any unit
    origin = datasets.source(given.model_copy(update=found), Path())
    if not isinstance(origin, OwnSource):
        raise InputError(f"data.path is for your own files, and data.source={given.source} does not read it.")
    origin.ensure_present()

    def look() -> tuple[cache.Arrays, dict[str, Any]]:
        with datasets.guarded_reading(origin):
            return {}, dict(zip(("level", "kind", "inductive"), origin.survey(), strict=True))

    facts = cache.ensure("surveys", digest(datasets.key(origin), origin.kind, origin.level), look).facts
    if origin.level not in (None, facts["level"]):
        raise InputError(f"{found['path']} holds a {facts['level']}-level task, but data.level={origin.level}.")
    return {f"data.{key}": value for key, value in (found | facts).items()}
