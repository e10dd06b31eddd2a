"""How a run uses a GPU."""

from typing import Literal

from graphgauge.config.base import Section

Precision = Literal["float32", "tf32", "bf16"]


class GpuConfig(Section):
    precision: Precision = "float32"  # of the operands of matrix products
    deterministic: bool = False  # the same scores for the same seed, card and libraries
    kernels: bool = False  # whether `backend: fused` means the Triton kernels, or leaves a GPU to plain torch
    replay: bool = False  # steps are recorded as CUDA graphs, wherever the model and the task allow it
