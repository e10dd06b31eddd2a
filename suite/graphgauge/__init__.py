"""Benchmarks and ablations for graph transformers. Importing this package does not import torch."""

from graphgauge.api import check, run, scale, summarise
from graphgauge.errors import InputError

__all__ = ["InputError", "check", "run", "scale", "summarise"]
