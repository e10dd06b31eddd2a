"""A run's test predictions, as its record holds them."""

import base64
import io
from typing import NamedTuple, Self

import numpy as np


class Predictions(NamedTuple):
    """A row for each test label: a graph, a node or a link."""

    items: np.ndarray  # [rows]: the row's graph, or its node on a task with one graph
    labels: np.ndarray  # [rows, targets], NaN where unknown. A link's are its label and its weight in the score
    # [rows, targets]: a value in the target's units, a logit if binary, a class, or a link's reciprocal rank
    values: np.ndarray

    def encode(self) -> str:
        """A compressed .npz file, in base64."""
        stream = io.BytesIO()
        np.savez_compressed(stream, **self._asdict())
        return base64.b64encode(stream.getvalue()).decode()

    @classmethod
    def decode(cls, text: str) -> Self:
        with np.load(io.BytesIO(base64.b64decode(text))) as arrays:
            return cls(**arrays)
