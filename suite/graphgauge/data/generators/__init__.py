"""Datasets that are made from `data.seed`. A run's own seed does not change them."""

from pathlib import Path

import numpy as np

from graphgauge.config import DataConfig
from graphgauge.data.sources import Source


class Generator(Source):
    def __init__(self, config: DataConfig, root: Path) -> None:
        super().__init__(config, root)
        self.random = np.random.RandomState(config.seed)  # whose stream is frozen across NumPy versions

    def files(self) -> list[Path]:
        return []

    def availability(self) -> str:
        return "generated"
