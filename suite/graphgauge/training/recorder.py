"""Recording a function of fixed shapes as a CUDA graph, so that its thousand launches become one."""

import warnings
from collections.abc import Callable, Hashable
from typing import NamedTuple

import torch
from torch import Tensor

from graphgauge.data.transfer import moved, on_sync, pinned

Inputs = dict[str, Tensor]
_MOST_GRAPHS = 128


class _Recording(NamedTuple):
    graph: torch.cuda.CUDAGraph
    inputs: Inputs
    output: Tensor


class Recorder:
    """A key's first call runs as usual, which compiles and allocates; its second is recorded. Each is a real step."""

    def __init__(self, device: torch.device) -> None:
        self.device, self.first_uses, self.waits_for_device = device, 0, False
        self.recordings: dict[Hashable, _Recording] = {}
        self._seen: set[Hashable] = set()
        # One pool for all: no two run at once, and each one's output is copied before the next.
        self._pool = torch.cuda.graph_pool_handle() if device.type == "cuda" else None

    def call(self, key: Hashable, function: Callable[[Inputs], Tensor], inputs: Inputs) -> Tensor:
        """Whatever `function` does on the host has to depend on `key` alone."""
        if recording := self.recordings.get(key):
            for name, value in inputs.items():
                recording.inputs[name].copy_(pinned(value), non_blocking=True)
        else:
            inputs = {name: moved(value, self.device) for name, value in inputs.items()}
            if self._pool is None or self.waits_for_device or len(self.recordings) == _MOST_GRAPHS:
                return function(inputs)
            self.first_uses += 1
            if key not in self._seen:
                self._seen.add(key)
                return self._watched(function, inputs)
            graph = torch.cuda.CUDAGraph()
            with torch.cuda.graph(graph, self._pool, torch.cuda.current_stream()):
                recording = self.recordings[key] = _Recording(graph, inputs, function(inputs))
        recording.graph.replay()
        return recording.output.clone()

    def _watched(self, function: Callable[[Inputs], Tensor], inputs: Inputs) -> Tensor:
        """A step that reads a value back to the host cannot be recorded."""
        with warnings.catch_warnings(record=True, action="always") as caught, on_sync(self.device, "warn"):
            output = function(inputs)
        self.waits_for_device = any("called a synchronizing" in str(warning.message) for warning in caught)
        return output
