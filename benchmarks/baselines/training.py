"""The ordinary PyG training step, and a whole ablation as a script: `python -m ... FOLDER`."""

import pickle
import sys
from pathlib import Path
from types import SimpleNamespace as Settings

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric.data import Data
from torch_geometric.datasets import ZINC
from torch_geometric.loader import DataLoader
from torch_geometric.transforms import AddRandomWalkPE

from benchmarks.baselines.models import build


class Learner:
    def __init__(self, config: Settings, info: Settings, device: str = "cpu") -> None:
        self.model, self.train, self.kind = build(config.model, info).to(device), config.train, info.kind
        kind = torch.optim.AdamW if self.train.optimizer == "adamw" else torch.optim.Adam
        self.optimiser = kind(self.model.parameters(), self.train.lr, weight_decay=self.train.weight_decay, fused=True)

    def loss(self, data: Data) -> Tensor:
        outputs, y = self.model(data), data.y[data.targets] if "targets" in data else data.y
        if self.kind == "multiclass":
            return F.cross_entropy(outputs, y[:, 0].long())
        losses = {"l1": F.l1_loss, "squared": F.mse_loss, "cross-entropy": F.binary_cross_entropy_with_logits}
        return losses[self.train.loss](outputs, y.view_as(outputs))

    def step(self, data: Data) -> None:
        self.optimiser.zero_grad()
        self.loss(data).backward()
        if self.train.clip_norm is not None:
            nn.utils.clip_grad_norm_(self.model.parameters(), self.train.clip_norm, foreach=True)
        self.optimiser.step()

    @torch.no_grad()
    def evaluate(self, graphs: ZINC) -> float:
        self.model.eval()
        total = sum(self.loss(data).item() * len(data) for data in DataLoader(graphs, self.train.batch_size))
        self.model.train()
        return total / len(graphs)


def ablate(folder: Path) -> None:
    """Trains each variant in turn on ZINC, from its raw files, and prints the test error at the best epoch."""
    variants, info = pickle.loads((folder / "variants.pickle").read_bytes())
    walks = AddRandomWalkPE(variants["gps"].model.rwse.steps, "rwse")

    def prepare(graph: Data) -> Data:
        graph.categories, graph.edge_attr = graph.x, graph.edge_attr[:, None]
        return walks(graph)

    train, val, test = (ZINC(str(folder), True, part, pre_transform=prepare) for part in ("train", "val", "test"))
    for name, config in variants.items():
        learner, best = Learner(config, info), (float("inf"), {})
        schedule = torch.optim.lr_scheduler.CosineAnnealingLR(learner.optimiser, config.train.epochs)
        for _ in range(config.train.epochs):
            for data in DataLoader(train, config.train.batch_size, shuffle=True):
                learner.step(data)
            schedule.step()
            if (error := learner.evaluate(val)) < best[0]:
                best = error, {key: value.clone() for key, value in learner.model.state_dict().items()}
        learner.model.load_state_dict(best[1])
        print(name, learner.evaluate(test))


if __name__ == "__main__":
    ablate(Path(sys.argv[1]))
