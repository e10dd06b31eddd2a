"""Graph-BERT's label-free stage: pre-training the encoder in place, and clustering its embeddings."""

import torch

from graphgauge.config import TrainConfig
from graphgauge.identity import stream_seed
from graphgauge.models.base import Blueprint
from graphgauge.models.graph_bert import GraphBert, Pretraining
from graphgauge.training.feed import Feed
from graphgauge.training.metrics import clustering_scores
from graphgauge.training.optimiser import Optimiser

_RECIPE = TrainConfig(optimizer="adam", lr=1e-3, weight_decay=0, clip_norm=None)


def pretrain(model: GraphBert, blueprint: Blueprint, feed: Feed, seed: int) -> dict[str, float]:
    """Returns the details for the run's record."""
    settings = blueprint.config.graph_bert
    torch.manual_seed(stream_seed(seed, "pretrain"))
    task = Pretraining(model, blueprint).to(feed.device).train()
    optimiser, losses = Optimiser(task, _RECIPE, {}), []
    for _ in range(settings.pretrain_epochs):
        loss = task(feed.whole)
        optimiser.step(loss)
        losses.append(loss.detach())
    details = {"pretrain_first_loss": losses[0].item(), "pretrain_last_loss": losses[-1].item()}
    if settings.cluster:
        with torch.no_grad():
            embeddings = model.eval().encode(feed.whole).cpu().numpy()
        labels, classes = feed.encoded.graphs.y[:, 0], max(2, blueprint.data.outputs)
        details |= clustering_scores(embeddings, labels, classes, stream_seed(seed, "cluster"))
    return details
