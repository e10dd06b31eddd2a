"""Benchmarks and ablations for graph transformers. Importing this package does not import torch."""

from graphgauge.api.checking import check
from graphgauge.api.comparing import compare
from graphgauge.api.predicting import load_model
from graphgauge.api.reporting import effects, summarise
from graphgauge.api.rerunning import rerun
from graphgauge.api.running import run, scale, status
from graphgauge.api.tuning import tune
from graphgauge.errors import InputError

__all__ = [
    "InputError",
    "check",
    "compare",
    "effects",
    "load_model",
    "rerun",
    "run",
    "scale",
    "status",
    "summarise",
    "tune",
]
