"""The settings of each model part. A section counts only while its part is in the model."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from graphgauge.config.base import Count, Natural, NonNegative, Positive, Rate, Section, as_list

# Attention


class Performer(Section):
    head_size: Count = 64
    features: Count = 266
    redraw_every: Count | None = None  # training steps; None keeps the first draw


class BigBird(Section):
    block_size: Count = 3
    random_blocks: Natural = 3


class Expander(Section):
    input_edges: bool = True
    random_edges: Literal["expander", "erdos-renyi", "none"] = "expander"
    degree: Annotated[int, Field(ge=2, multiple_of=2)] = 6
    virtual_nodes: Natural = 1
    self_loops: bool = False


# Architectures


class Mpnn(Section):
    activation: Literal["relu", "gelu"] = "relu"
    residual: bool = True
    ffn: bool = False
    virtual_node: bool = False
    # False: the first layer reads the raw features and the last one writes the prediction, as in the first GCN.
    linear_ends: bool = True


class Graphormer(Section):
    centrality: bool = True
    spatial: bool = True
    edge_paths: bool = True
    virtual_node: bool = True
    pre_norm: bool = True
    path_length: Count = 20  # edges of a path that are encoded


class GraphBert(Section):
    neighbours: Count = 7
    tolerance: Positive = 1e-5  # PageRank mass per unit of degree that may stay unspread
    roles: bool = True
    ranks: bool = True
    hops: bool = True
    residual: Literal["graph-raw", "raw", "none"] = "graph-raw"
    pretrain: Literal["none", "attributes", "structure", "both"] = "none"
    pretrain_epochs: Count = 200
    cluster: bool = False  # also score k-means on the pre-trained embeddings, before any label is seen


class SgFormer(Section):
    local_weight: Rate = 0.8
    global_dropout: Rate = 0.2
    global_weight_decay: NonNegative | None = None  # None: train.weight_decay


# Encodings


class Rwse(Section):
    steps: Count = 16
    width: Count = 16


class LapPe(Section):
    vectors: Count = 8
    width: Count = 8


class SignNet(Section):
    form: Literal["mlp", "deepset"] = "mlp"
    vectors: Count = 8
    width: Count = 8
    layers: Count = 8
    hidden: Count = 64


class Peg(Section):
    vectors: Count = 8


class Heat(Section):
    times: Annotated[tuple[Positive, ...], BeforeValidator(as_list), Field(min_length=1)] = (0.5, 1, 2, 4, 8)
    width: Count = 16


class Wl(Section):
    rounds: Count = 1


class Rrwp(Section):
    steps: Count = 21  # powers 0 to steps - 1
