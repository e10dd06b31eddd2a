"""The input of one Exphormer attention layer at the size of ogbn-arxiv, the same for both sides."""

import torch
from torch import Tensor

NODES, EDGES, WIDTH, HEADS, EDGE_KINDS = 169_343, 3_600_000, 96, 2, 3


def inputs(device: str) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """Node states, senders and sorted receivers, each edge's kind, and the kinds' vectors."""
    torch.manual_seed(0)
    edge_index = torch.stack([torch.randint(NODES, (EDGES,)), torch.randint(NODES, (EDGES,)).sort().values])
    states, table = (torch.randn(rows, WIDTH).to(device).requires_grad_() for rows in (NODES, EDGE_KINDS))
    return states, edge_index.to(device), torch.randint(EDGE_KINDS, (EDGES,)).to(device), table
