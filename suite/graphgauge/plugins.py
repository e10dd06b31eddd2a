"""Code named by an import path: `my_module:Name` or `my/file.py:Name`."""

import ast
import importlib
import importlib.util
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from graphgauge.errors import InputError, unknown
from graphgauge.identity import digest, files_digest

_READ_NO_OPTION = ("einops", "graphgauge", "networkx", "numpy", "scipy", "torch", "torch_geometric")


def source_file(import_path: str) -> Path:
    """The file behind `module:Name` or `file.py:Name`, found without running it."""
    place = import_path.rpartition(":")[0]
    if place.endswith(".py"):
        origin: str | None = place
    else:
        try:
            spec = importlib.util.find_spec(place)
        except (ImportError, ValueError):
            spec = None
        origin = spec.origin if spec else None
    if origin is None or not Path(origin).is_file():
        raise InputError(
            f"Cannot find '{place}' for '{import_path}'. Give a module on the Python path, "
            "such as my_module:MyPart, or a file, such as parts/mine.py:MyPart."
        )
    return Path(origin).resolve()


def load_object(import_path: str) -> Any:
    place, _, name = import_path.rpartition(":")
    file = source_file(import_path)
    if not place.endswith(".py"):
        module = importlib.import_module(place)
    elif (alias := f"{file.stem}_{digest(str(file))}") in sys.modules:
        module = sys.modules[alias]
    else:
        sys.path.append(str(file.parent))  # for the modules beside it
        spec = importlib.util.spec_from_file_location(alias, file)
        assert spec is not None and spec.loader is not None
        # PyG's MessagePassing looks its subclass's module up by name.
        module = sys.modules[alias] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(module)
    if not hasattr(module, name):
        classes = [key for key, value in vars(module).items() if isinstance(value, type)]
        raise unknown(f"name in {place}:", name, classes)
    return getattr(module, name)


def import_path_of(thing: Any) -> str:
    """How a worker process can find a class or function that the user passed as an object."""
    module = sys.modules.get(thing.__module__)
    if thing.__module__ == "__main__" or "." in thing.__qualname__ or not getattr(module, "__file__", None):
        raise InputError(
            f"{thing.__name__} is defined in a notebook, a script or a function, where worker processes cannot "
            f"import it. Move it to a file (in a notebook, start its cell with `%%writefile my_parts.py`) "
            f"and pass 'my_parts.py:{thing.__name__}'."
        )
    return f"{thing.__module__}:{thing.__name__}"


def _nodes(file: Path) -> Iterator[ast.AST]:
    try:
        return ast.walk(ast.parse(file.read_bytes(), str(file)))
    except SyntaxError as error:
        raise InputError(f"{file}, line {error.lineno}: {error.msg}") from None


def _imported_names(file: Path) -> Iterator[tuple[int, str]]:
    """Each module that the file may import, with the number of leading dots."""
    for node in _nodes(file):
        if isinstance(node, ast.Import):
            yield from ((0, alias.name) for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            package = node.module or ""
            yield from ((node.level, f"{package}.{name}") for name in ("", *(alias.name for alias in node.names)))


def _own_files(import_path: str) -> list[Path]:
    """The file, and the user's own modules that it imports."""
    files = [source_file(import_path)]
    package_root = next(folder for folder in files[0].parents if not (folder / "__init__.py").exists())
    roots = [] if package_root.name.endswith("-packages") else [package_root, Path.cwd()]
    for file in files:  # the list grows
        for dots, name in _imported_names(file):
            for root in [file.parents[dots - 1]] if dots else roots:
                stem = root.joinpath(*filter(None, name.split(".")))
                found = (path for path in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py") if path.is_file())
                files += [path for path in found if path not in files]
    return files


def code_digest(import_path: str) -> str:
    """A hash that no edit escapes, so that none leaves a stale result."""
    return files_digest(_own_files(import_path))


def may_read_option(import_path: str, name: str) -> bool:
    """False only if all code that could read an option is in sight, spells out those it reads, and lacks this one."""
    files, uses, spelt_out = _own_files(import_path), 0, []
    in_sight = {*sys.stdlib_module_names, *_READ_NO_OPTION, *(name for f in files for name in f.with_suffix("").parts)}
    if any(not dots and module.split(".")[0] not in in_sight for f in files for dots, module in _imported_names(f)):
        return True
    for node in (node for file in files for node in _nodes(file)):
        match node:
            case ast.Attribute(attr="options"):
                uses += 1
            case ast.Subscript(ast.Attribute(attr="options"), ast.Constant(key)):
                spelt_out.append(key)
            case ast.Call(ast.Attribute(ast.Attribute(attr="options"), "get"), [ast.Constant(key), *_]):
                spelt_out.append(key)
    return name in spelt_out or uses > len(spelt_out)
