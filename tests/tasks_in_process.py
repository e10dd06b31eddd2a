"""Reading a task the way a study does, and comparing what comes out."""

from pathlib import Path

import numpy as np
import torch

from graphgauge.api.composing import compose
from graphgauge.data import datasets
from graphgauge.encodings import Encoded
from graphgauge.training.loop import Trainer


def config_of(task, model="gin", **settings):
    """`data_kind=...` stands for the key `data.kind`."""
    dotted = {key.replace("_", ".", 1): value for key, value in settings.items()}
    return compose(task=task, model=model, set=dotted)[1].variants[0].config


def load(task, root=Path(), **settings):
    return datasets.prepare(config_of(task, **settings).data, root).graphs()


def train(task, model="gin", root=Path(), seed=0, **settings):
    config = config_of(task, model, **settings)
    encoded = Encoded.cached(datasets.prepare(config.data, root), config.model, seed)
    return Trainer(config, encoded, seed, torch.device("cpu")).run()


def notes(graphs):
    return " ".join(graphs.info.describe())


def edge_set(graphs):
    return sorted(zip(*(ends.tolist() for ends in graphs.global_edges()), strict=True))


def pyg_edge_set(edge_index):
    return sorted(map(tuple, edge_index.T.tolist()))


def assert_same(graphs, expected):
    assert (graphs.info.level, graphs.info.kind) == (expected.info.level, expected.info.kind)
    assert graphs.arrays().keys() == expected.arrays().keys()
    for name, array in expected.arrays().items():
        np.testing.assert_array_equal(graphs.arrays()[name], array, err_msg=name)
