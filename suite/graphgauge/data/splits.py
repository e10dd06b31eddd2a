"""Splits for datasets that come without one. They are fixed: no run's seed moves them."""

import numpy as np

from graphgauge.data.graphs import Split


def random_split(count: int, number: int = 0, train: float = 0.8, val: float = 0.1) -> Split:
    # RandomState's stream is frozen across NumPy versions; Generator's is not.
    order = np.random.RandomState(number).permutation(count)
    return Split(*np.split(order, [round(count * train), round(count * (train + val))]))
