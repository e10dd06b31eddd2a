"""A trained model, kept in one file with all that it needs to predict on new graphs."""

import dataclasses
import json
import warnings
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from scipy import special

from graphgauge import models, ops, plugins
from graphgauge.config import Config
from graphgauge.data.codebook import Codebook
from graphgauge.data.edges import unmatched
from graphgauge.data.graphs import Graphs, Info
from graphgauge.data.own.new_graphs import NewGraphs, Reader
from graphgauge.encodings import Encoded, roles
from graphgauge.encodings.adjacency import Adjacency
from graphgauge.errors import InputError
from graphgauge.identity import NUMERIC_SOURCE, source_digest
from graphgauge.records import Outcome, require_known_format
from graphgauge.training.checkpoint import read_tensors, write_tensors
from graphgauge.training.feed import Feed
from graphgauge.training.loop import Trainer

if TYPE_CHECKING:
    import pandas as pd

MODEL_FORMAT = 1


def _colours(graphs: Graphs, config: Config) -> np.ndarray:
    return roles.wl_colours(Adjacency.of(graphs), config.model.wl.rounds)


def _code_hashes(config: Config) -> dict[str, str]:
    return {"graphgauge": source_digest(*NUMERIC_SOURCE)} | {p: plugins.code_digest(p) for p in config.model.plugins()}


def keep(path: Path, trainer: Trainer, outcome: Outcome) -> None:
    """After `trainer.run`, which leaves the best epoch's weights in the model."""
    config, encoded = trainer.config, trainer.feed.encoded
    graphs = encoded.graphs
    about = {
        "config": config.model_dump(mode="json"),
        "seed": trainer.seed,
        "info": dataclasses.asdict(graphs.info),
        "facts": encoded.facts,
        "codebook": graphs.codebook.model_dump(),
        "is_directed": config.data.directed or bool(len(unmatched(*graphs.global_edges(), graphs.info.nodes)[0])),
        "offset": trainer.objective.offset.tolist(),
        "scale": trainer.objective.scale.tolist(),
        "scores": {"val": outcome.val_score, "test": outcome.test_score},
        "code": _code_hashes(config),
    }
    colours = np.unique(_colours(graphs, config)) if "wl" in encoded.arrays else np.zeros(0, np.uint64)
    tensors = {"weights": trainer.model.state_dict(), "colours": torch.from_numpy(colours.view(np.int64))}
    write_tensors(path, {"format": MODEL_FORMAT, "about": json.dumps(about), **tensors})


def _read(path: Path) -> dict[str, Any]:
    content = read_tensors(path)
    if not isinstance(content, dict) or not isinstance(content.get("format"), int):
        raise InputError(f"{path} is damaged, or is no model that --keep-models wrote.")
    require_known_format(path, content["format"], MODEL_FORMAT)
    return content


class TrainedModel:
    """`config`, `seed` and `scores` are those of its run, and `module` is the torch module."""

    def __init__(self, path: Path, device: str = "cpu", trust_code: bool = False) -> None:
        content = _read(path)
        about = json.loads(content["about"])
        self.path, self.device = path, torch.device(device)
        self.config, self.seed, self.scores = Config.parse(about["config"]), about["seed"], about["scores"]
        if (parts := self.config.model.plugins()) and not trust_code:
            raise InputError(
                f"Loading {path} would import and run {', '.join(parts)}. If you trust that code, pass "
                "trust_code=True, or --trust-code."
            )
        if changed := [name for name, code in _code_hashes(self.config).items() if about["code"].get(name) != code]:
            warnings.warn(
                f"{' and '.join(changed)} changed since {path} was trained; predictions may too.", stacklevel=1
            )
        info, codebook = Info.from_json(about["info"]), Codebook.model_validate(about["codebook"])
        self._reader = Reader(self.config.data, info, codebook, about["is_directed"])
        self._offset, self._scale = np.array(about["offset"]), np.array(about["scale"])
        self._facts, self._colours = about["facts"], content["colours"].numpy().view(np.uint64)
        self.module = self._built(info, content["weights"]).to(self.device).eval()

    def __repr__(self) -> str:
        return f"<TrainedModel {self.path}: test {self.config.train.metric} {self.scores['test']:.4g}>"

    def _built(self, info: Info, weights: dict[str, Any]) -> models.Model:
        # One more WL role, for those that the training set lacks. Its vector is the mean of the others.
        rows = len(self._colours)
        with torch.random.fork_rng(devices=[]):  # the caller's random state is the caller's
            module = models.build(models.Blueprint(self.config.model, info, self._facts | {"wl.rows": rows + 1}))
        for name, wanted in module.named_parameters():
            if rows and name in weights and weights[name].shape[:1] == (rows,) and len(wanted) == rows + 1:
                weights[name] = torch.cat([weights[name], weights[name].mean(0, keepdim=True)])
        try:
            module.load_state_dict(weights)
        except RuntimeError as error:
            raise InputError(f"The weights in {self.path} do not fit the model as its code is now. {error}") from None
        return module

    def predict(self, graphs: Any, *, nodes: Sequence[int] | None = None) -> "pd.DataFrame":
        """A row for each graph, node or link, in the order given.

        `graphs` is SMILES, a DataFrame of them, PyG's objects, or a path in any format that a task can have. Values are
        in the targets' units, and probabilities for classes. `nodes` picks rows of a task on one graph, by position.
        """
        import pandas as pd

        new = self._reader.read(graphs)
        names, places = pd.Index(new.names, tupleize_cols=False), new.places
        items = np.arange(new.graphs.info.graphs)
        if self.config.data.is_one_graph:
            chosen = self._chosen_nodes(new, nodes)
            names, items, places = names[chosen], places[chosen], np.arange(len(chosen))
        elif nodes is not None:
            raise InputError("`nodes` is for a model that was trained on the nodes of one graph.")
        table = pd.DataFrame(self._columns(self._outputs(new.graphs, items)))
        return table.reindex(places).set_axis(names)

    def _chosen_nodes(self, new: NewGraphs, nodes: Sequence[int] | None) -> np.ndarray:
        info = new.graphs.info
        if info.graphs > 1 and self.config.effective().get("train.fanout"):
            raise InputError("This model samples subgraphs of one graph. Pass one graph at a time.")
        chosen = np.arange(info.nodes) if nodes is None else np.asarray(nodes)
        if chosen.dtype == bool and chosen.shape == (info.nodes,):
            chosen = np.flatnonzero(chosen)
        is_list = chosen.ndim == 1 and chosen.dtype.kind in "iu" and len(chosen)
        if not (is_list and chosen.min() >= 0 and chosen.max() < info.nodes and len(np.unique(chosen)) == len(chosen)):
            raise InputError(f"`nodes` must be a mask, or distinct positions from 0 to {info.nodes - 1:,}.")
        return chosen

    def _outputs(self, graphs: Graphs, items: np.ndarray) -> np.ndarray:
        feed, outputs = Feed(self._encoded(graphs), self.config, self.device), []
        # On a GPU, compiling the kernels would take longer than predicting without them.
        with torch.no_grad(), ops.backend(self.config.backend if self.device.type == "cpu" else "reference"):
            for step in feed.steps(items):
                outputs.append(step.outputs(self.module).float().cpu())
        return torch.cat(outputs).numpy().astype(np.float64)

    def _encoded(self, graphs: Graphs) -> Encoded:
        """With counts and roles numbered as the trained tables are, whatever these graphs hold."""
        encoded = Encoded.of(graphs, self.config.model, self.seed)
        arrays = dict(encoded.arrays)
        for name in arrays.keys() - {"wl"}:
            if (rows := self._facts.get(f"{name}.rows")) and (beyond := int((arrays[name] >= rows).any(1).sum())):
                _warn(f"Nodes with a {name} above the training set's: {beyond:,}. They get the highest one's vector.")
                arrays[name] = np.minimum(arrays[name], rows - 1)
        if "wl" in arrays:
            colours = _colours(graphs, self.config)
            is_known = np.isin(colours, self._colours)
            arrays["wl"] = np.where(is_known, np.searchsorted(self._colours, colours), len(self._colours))[:, None]
            if unknown := int((~is_known).sum()):
                _warn(f"Nodes with a WL role that the training set lacks: {unknown:,}. They get the mean vector.")
        return dataclasses.replace(encoded, arrays=arrays, facts=self._facts)

    def _columns(self, outputs: np.ndarray) -> dict[str, Any]:
        codebook, kind, width = self._reader.codebook, self.config.data.kind, outputs.shape[1]
        if kind == "ranking":
            return {"y": special.expit(outputs[:, 0])}
        if kind == "multiclass":
            classes = codebook.classes or list(range(width))
            shares = {f"p({name})": share for name, share in zip(classes, special.softmax(outputs, 1).T, strict=True)}
            return {next(iter(codebook.targets), "y"): np.array(classes)[outputs.argmax(1)]} | shares
        names = codebook.targets
        if len(set(names)) != width:
            names = ["y"] if width == 1 else [f"y{number}" for number in range(width)]
        values = special.expit(outputs) if kind == "binary" else outputs * self._scale + self._offset
        return dict(zip(names, values.T, strict=True))


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=5)
