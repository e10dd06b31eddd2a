"""How a dataset's files became its arrays: what it takes to read new graphs the same way, and to name predictions."""

import numpy as np
from pydantic import BaseModel


class Inputs(BaseModel, frozen=True):
    """The nodes' columns, or the edges'."""

    # Each categorical column's name, and the value that each code stands for. Empty where the files hold the codes.
    categories: list[tuple[str, list[str] | list[int]]] = []
    features: list[str] = []  # the other columns' names, where they have any
    mean: list[float] = []  # both empty unless the features were standardised
    spread: list[float] = []

    def fitted(self, features: np.ndarray) -> "Inputs":
        """With the scaling that gives each continuous column mean 0 and spread 1."""
        if not features.size:
            return self
        mean, spread = features.mean(0, dtype=np.float64), features.std(0, dtype=np.float64)
        is_flag = ((features == 0) | (features == 1)).all(0)  # a rare word would become a huge number
        mean[is_flag], spread[is_flag | (spread == 0)] = 0, 1
        return self.model_copy(update={"mean": mean.tolist(), "spread": spread.tolist()})

    def scaled(self, features: np.ndarray) -> np.ndarray:
        return ((features - np.array(self.mean)) / np.array(self.spread)).astype(np.float32) if self.mean else features


class Codebook(BaseModel, frozen=True):
    node: Inputs = Inputs()
    edge: Inputs = Inputs()
    targets: list[str] = []  # their names, where they have any
    classes: list[str] | list[int] = []  # of a multiclass target, what each number stands for
