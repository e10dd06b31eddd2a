"""Keeps the user's working tree out of a revision's processes, whatever kind of editable install points to it.

A copy of this file is their `sitecustomize`, so it runs first in each of them, and must not import graphgauge.
"""

import json
import os
import sys
from collections.abc import Sequence
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path

VARIABLE = "GRAPHGAUGE_REVISION"


class Fence:
    """Looks a top-level module up as usual. If that leads into the working tree, the checkout has to supply it."""

    def __init__(self, working_tree: str, checkout: str, exempt: list[str]) -> None:
        self.working_tree, self.checkout, self.exempt = Path(working_tree), Path(checkout), exempt

    def moved(self, place: str) -> Path | None:
        """Where a path of the working tree is in the checkout. None for any other path."""
        path = Path(place).resolve()
        is_installed = any(part.endswith("-packages") for part in path.parts)
        if is_installed or any(map(path.is_relative_to, [str(self.checkout), *self.exempt])):
            return None
        return self.checkout / path.relative_to(self.working_tree) if path.is_relative_to(self.working_tree) else None

    def find_spec(self, name: str, path: Sequence[str] | None = None, target: None = None) -> ModuleSpec | None:
        if path is not None:  # a submodule, which its package's own path leads to
            return None
        finders = (finder for finder in sys.meta_path if finder is not self and hasattr(finder, "find_spec"))
        spec = next(filter(None, (finder.find_spec(name, None) for finder in finders)), None)
        if spec is None:
            return None
        if not spec.has_location:  # built in, or a namespace package, whose folders can be anywhere
            places = list(spec.submodule_search_locations or ())
            if any(map(self.moved, places)):
                spec.submodule_search_locations = [str(self.moved(place) or place) for place in places]
            return spec
        if (file := self.moved(str(spec.origin))) is None:
            return spec
        folder = file.parents[1] if spec.submodule_search_locations else file.parent
        if own := PathFinder.find_spec(name, [str(folder)]):
            return own
        raise ModuleNotFoundError(f"No module named '{name}' in this revision; only the working tree has it", name=name)


if __name__ == "sitecustomize":
    sys.meta_path.insert(0, Fence(**json.loads(os.environ[VARIABLE])))  # type: ignore[arg-type]
