"""The baseline's side of each kind of row."""

import pickle
from pathlib import Path
from types import SimpleNamespace as Settings

import torch
from torch_geometric.data import Batch, Data
from torch_geometric.loader import DataLoader
from torch_geometric.transforms import AddLaplacianEigenvectorPE, AddRandomWalkPE

from benchmarks import large_layer
from benchmarks.baselines.attention import Exphormer
from benchmarks.baselines.training import Learner
from benchmarks.baselines.transforms import shortest_paths, to_data


class Training:
    def __init__(self, device: str, exported: Path) -> None:
        self.device = device
        with exported.open("rb") as stream:
            config, info, arrays, self.batches = pickle.load(stream)
        self.graphs = {number: to_data(graph, config.model) for number, graph in arrays.items()}
        self.whole = Batch.from_data_list([self.graphs.pop(0)]).to(device) if info.graphs == 1 else None
        self.learner = Learner(config, info, device)

    def run(self, numbers: list[int]) -> None:
        batches = [self.batches[number] for number in numbers]
        if self.whole is None:
            for data in DataLoader(self.graphs, batch_sampler=[batch.tolist() for batch in batches]):
                self.learner.step(data if self.device == "cpu" else data.to(self.device, non_blocking=True))
        else:
            for targets in batches:
                self.whole.targets = torch.from_numpy(targets).to(self.device)
                self.learner.step(self.whole)


class Encoding:
    def __init__(self, device: str, exported: Path, kind: str) -> None:
        config, _, arrays, batches = pickle.loads(exported.read_bytes())
        graphs = {
            number: Data(edge_index=torch.from_numpy(graph["edge_index"]), num_nodes=len(graph["categories"]))
            for number, graph in arrays.items()
        }
        self.batches = [[graphs[number] for number in batch] for batch in batches]
        self.encode = {
            "random-walk": AddRandomWalkPE(config.model.rwse.steps),
            # PyG does not count the lowest eigenvector, which it also finds.
            "laplacian": AddLaplacianEigenvectorPE(config.model.lappe.vectors - 1, is_undirected=True),
            "shortest-path": shortest_paths,
        }[kind]

    def run(self, numbers: list[int]) -> None:
        for number in numbers:
            for graph in self.batches[number]:
                self.encode(graph)


class LargeLayer:
    def __init__(self, device: str) -> None:
        self.states, self.edge_index, self.kinds, self.table = large_layer.inputs(device)
        self.layer = Exphormer(Settings(width=large_layer.WIDTH, heads=large_layer.HEADS)).to(device)

    def run(self, numbers: list[int]) -> None:
        for _ in numbers:
            out = self.layer.attend(self.states, self.edge_index, self.table.index_select(0, self.kinds))
            torch.autograd.grad(out.square().mean(), [self.states, self.table, *self.layer.parameters()])
