"""Importing OGB without its side effect."""

import importlib
import sys
from typing import Any


def ogb_module(name: str) -> Any:
    """`ogb.NAME`. OGB asks the network for its latest version on import, unless `outdated` cannot be imported."""
    sys.modules.setdefault("outdated", None)  # type: ignore[arg-type]
    return importlib.import_module(f"ogb.{name}")
