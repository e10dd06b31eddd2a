"""Benchmarks and ablations for graph transformers. Importing this package does not import torch."""

from graphgauge.api.checking import check
from graphgauge.api.reporting import summarise
from graphgauge.api.running import run, scale
from graphgauge.errors import InputError

__all__ = ["InputError", "check", "run", "scale", "summarise"]
