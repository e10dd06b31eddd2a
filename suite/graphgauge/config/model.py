"""Which parts make up a model, which settings each one reads, and which parts go together."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator

from graphgauge.config import parts
from graphgauge.config.base import Count, Rate, Section, as_list, is_import_path, part_name
from graphgauge.config.data import Level

ARCHITECTURES = ("gps", "mpnn", "graphormer", "graph-bert", "grit", "sgformer")
LOCAL_LAYERS = ("gine", "gin", "gatedgcn", "pna", "gcn", "gcn-edges", "gat", "sage", "none")
DENSE_ATTENTIONS = ("dense", "dense-matrix")
ATTENTIONS = (*DENSE_ATTENTIONS, "performer", "bigbird", "expander", "none")

JOINED_ENCODINGS = ("rwse", "lappe", "signnet", "heat")  # concatenated to the features, `width` columns each
ADDED_ENCODINGS = (
    "degree", "closeness", "betweenness", "wl", "cluster-distance", "centre-distance", "edge-count",
)  # fmt: skip
PAIR_ENCODINGS = ("shortest-path", "same-ring", "rrwp")
ENCODINGS = (*JOINED_ENCODINGS, *ADDED_ENCODINGS, *PAIR_ENCODINGS, "peg")

_READ_BY_ARCHITECTURE = {
    "gps": {"local", "attention", "norm"},
    "mpnn": {"local", "mpnn"},
    "graphormer": {"heads", "attention_dropout", "graphormer"},
    "graph-bert": {"heads", "attention_dropout", "graph_bert"},
    "grit": {"heads", "attention_dropout"},
    "sgformer": {"sgformer", "norm"},
}


def _encoding_names(value: Any) -> list[Any]:
    """`none`, `rwse`, `rwse+lappe` or a list."""
    names = [name for item in as_list(value) or [] for name in str(item).split("+")]
    return [name for name in names if name.strip().lower() != "none"]


Encodings = Annotated[
    tuple[Annotated[str, part_name("encoding", ENCODINGS)], ...],
    BeforeValidator(_encoding_names),
    AfterValidator(lambda names: tuple(sorted(set(names)))),
]


class ModelConfig(Section):
    architecture: Annotated[str, part_name("architecture", ARCHITECTURES)] = "gps"
    local: Annotated[str, part_name("local layer", LOCAL_LAYERS)] = "gine"
    attention: Annotated[str, part_name("attention", ATTENTIONS)] = "dense"
    encodings: Encodings = ()
    layers: Count = 4
    width: Count = 64
    budget: Count | None = None  # parameters; the width becomes the largest that stays within it
    heads: Count = 4
    dropout: Rate = 0.0
    attention_dropout: Rate = 0.0
    input_dropout: Rate = 0.0
    norm: Literal["batch", "layer", "graph", "none"] = "batch"  # layer: over each node; graph: over each graph
    stem: bool = False  # Lin, BN, ReLU and L2-normalise before the first layer
    pool: Literal["sum", "mean", "max"] = "mean"
    head: Literal["linear", "halving", "mlp3", "wide"] = "linear"
    head_layers: Count = 3  # of the wide head
    recompute: bool = False  # run each layer again in the backward pass, instead of keeping its activations
    options: dict[str, Any] = {}  # for a user's own parts

    performer: parts.Performer = parts.Performer()
    bigbird: parts.BigBird = parts.BigBird()
    expander: parts.Expander = parts.Expander()
    mpnn: parts.Mpnn = parts.Mpnn()
    graphormer: parts.Graphormer = parts.Graphormer()
    graph_bert: parts.GraphBert = parts.GraphBert()
    sgformer: parts.SgFormer = parts.SgFormer()
    rwse: parts.Rwse = parts.Rwse()
    lappe: parts.LapPe = parts.LapPe()
    signnet: parts.SignNet = parts.SignNet()
    peg: parts.Peg = parts.Peg()
    heat: parts.Heat = parts.Heat()
    wl: parts.Wl = parts.Wl()
    rrwp: parts.Rrwp = parts.Rrwp()

    @property
    def local_in_use(self) -> str:
        return self.local if self.architecture in ("gps", "mpnn") else "none"

    @property
    def attention_in_use(self) -> str:
        return self.attention if self.architecture == "gps" else "none"

    @property
    def has_pair_states(self) -> bool:
        """Whether it keeps a value for every pair of nodes, beyond the scores inside attention."""
        return self.architecture in ("graphormer", "grit") or any(name in PAIR_ENCODINGS for name in self.encodings)

    @property
    def has_linear_ends(self) -> bool:
        return self.architecture != "mpnn" or self.mpnn.linear_ends

    @property
    def joined_width(self) -> int:
        return sum(getattr(self, name).width for name in self.encodings if name in JOINED_ENCODINGS)

    @property
    def width_step(self) -> int:
        """The width has to be a multiple of this."""
        # Performer's heads have a size of their own.
        splits_width = self.attention_in_use not in ("none", "performer") or self.local_in_use == "gat"
        return self.heads if splits_width or self.architecture in ("graphormer", "graph-bert", "grit") else 1

    @property
    def min_width(self) -> int:
        return max(self.joined_width + 1, 4 if self.head == "halving" else 1)

    def has_node_states(self, level: Level) -> bool:
        """Whether predictions are known to come from a last state of each node."""
        reads_token = self.architecture == "graphormer" and self.graphormer.virtual_node and level == "graph"
        return not (reads_token or self.architecture == "graph-bert" or is_import_path(self.architecture))

    def plugins(self) -> dict[str, str]:
        """The user's own parts: their import paths, and the role of each."""
        named = [
            (self.architecture, "model"),
            (self.local_in_use, "local layer"),
            (self.attention_in_use, "attention"),
            *((name, "encoding") for name in self.encodings),
        ]
        return {name: role for name, role in named if is_import_path(name)}

    def applicable(self, level: Level) -> set[str]:
        """The keys that this model reads."""
        fields = self._fields_read(level)
        keys = {key for key in self.dotted() if key.partition(".")[0] in fields}
        return keys - set(self._switched_off())

    def _fields_read(self, level: Level) -> set[str]:
        fields = {"architecture", "encodings", "layers", "dropout", "budget", *self.encodings}
        if self.budget is None:
            fields.add("width")
        if self.plugins():
            fields.add("options")
        if is_import_path(self.architecture):
            return fields | {"heads"}

        fields |= {"input_dropout", self.attention_in_use} | _READ_BY_ARCHITECTURE[self.architecture]
        if self.architecture == "mpnn" and (self.mpnn.linear_ends or self.layers > 1):
            fields.add("norm")
        if self.architecture != "sgformer":  # it has no stack of like layers
            fields.add("recompute")
        if self.has_linear_ends:
            fields |= {"stem", "head", "head_layers"} if self.head == "wide" else {"stem", "head"}
        if self.attention_in_use != "none" or self.local_in_use == "gat":
            fields.add("heads")
        if self.attention_in_use not in ("none", "expander") or self.local_in_use == "gat":
            fields.add("attention_dropout")
        if level == "graph" and not (self.architecture == "graphormer" and self.graphormer.virtual_node):
            fields.add("pool")
        if self.architecture == "graph-bert" and self.graph_bert.roles:
            fields.add("wl")
        return fields

    def _switched_off(self) -> Iterator[str]:
        if self.expander.random_edges == "none":
            yield "expander.degree"
        if not self.graphormer.edge_paths:
            yield "graphormer.path_length"
        if self.graph_bert.pretrain == "none":
            yield "graph_bert.pretrain_epochs"
        if self.layers == 1:  # the virtual node acts between layers
            yield "mpnn.virtual_node"
        if not self.has_linear_ends and self.layers <= 2:  # the two ends change the width
            yield "mpnn.residual"
        if not self.has_linear_ends and self.layers == 1:
            yield from ("mpnn.activation", "mpnn.ffn", "width", "budget", "dropout", "heads", "recompute")
        if self.architecture == "sgformer" and (self.layers == 1 or not self.sgformer.local_weight):
            yield from ("dropout", "norm", *(() if self.sgformer.local_weight else ("layers",)))

    def _problems(self) -> Iterator[str]:
        if self.budget is None and self.width % self.width_step:
            yield f"model.width ({self.width}) must be a multiple of model.heads ({self.heads})"
        if self.budget is None and self.width < self.min_width:
            yield (
                f"model.width ({self.width}) must be at least {self.min_width}: the encodings take "
                f"{self.joined_width} of its columns, and the halving head divides it by 4"
            )
        if self.architecture == "gps" and self.local == self.attention == "none":
            yield "GPS needs a local layer or an attention; for neither, use the model `mlp`"
        if self.norm == "graph" and self.architecture in ("mpnn", "sgformer"):
            yield "model.norm=graph is GPS's; this model takes batch, layer or none"
        if not self.has_linear_ends and (self.encodings or self.local not in ("gcn", "gat", "sage", "none")):
            yield (
                "model.mpnn.linear_ends=false feeds raw features to the first layer, so it takes "
                "no encodings and needs model.local to be gcn, gat, sage or none"
            )
        expander = self.expander
        if self.attention_in_use == "expander" and not (
            expander.input_edges or expander.random_edges != "none" or expander.virtual_nodes or expander.self_loops
        ):
            yield "expander attention has every kind of edge switched off; use model.attention=none"
        yield from self._encoding_problems()

    def _encoding_problems(self) -> Iterator[str]:
        takes_pairs = self.attention_in_use in DENSE_ATTENTIONS or self.architecture in ("graphormer", "grit")
        for name in self.encodings:
            if name in PAIR_ENCODINGS and not takes_pairs:
                yield (
                    f"the encoding '{name}' describes pairs of nodes, and only attention over all pairs "
                    "can read it: GPS with model.attention=dense, Graphormer or GRIT"
                )
        if "peg" in self.encodings and self.local_in_use not in ("gine", "gatedgcn"):
            yield "the encoding 'peg' scales messages, so it needs model.local to be gine or gatedgcn"
        built_in = {
            "degree": self.architecture == "graphormer" and self.graphormer.centrality,
            "shortest-path": self.architecture == "graphormer" and self.graphormer.spatial,
            "wl": self.architecture == "graph-bert" and self.graph_bert.roles,
        }
        for name in self.encodings:
            if built_in.get(name):
                yield f"{self.architecture} has the encoding '{name}' built in; listing it would add it twice"
