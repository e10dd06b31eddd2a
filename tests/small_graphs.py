"""Hand-made graphs and models for tests."""

import networkx as nx
import numpy as np
import torch

from graphgauge import models
from graphgauge.data.graphs import Split, pack
from graphgauge.encodings import Encoded
from graphgauge.studies.check import check_configs


def from_networkx(*graphs, **packing):
    """Nodes must be numbered from 0. An undirected edge becomes two."""
    edges = [list(nx.to_directed(graph).edges()) for graph in graphs]
    senders, receivers = np.array([edge for listed in edges for edge in listed], np.int64).reshape(-1, 2).T
    defaults = {
        "level": "graph",
        "kind": "regression",
        "y": np.zeros(len(graphs)),
        "splits": [Split(*[np.arange(len(graphs))] * 3)],
    }
    counts = {
        "node_counts": [len(graph) for graph in graphs],
        "edge_counts": [len(listed) for listed in edges],
    }
    return pack(senders=senders, receivers=receivers, **counts, **(defaults | packing))


def config_for(model, settings=None, level="graph"):
    return check_configs(model, settings or {}, level)[0]


def built(config, graphs, seed=0):
    """The model, and the graphs with its encodings."""
    torch.manual_seed(seed)
    encoded = Encoded.of(graphs, config.model, seed)
    return models.build(models.Blueprint(config.model, graphs.info, encoded.facts)), encoded
