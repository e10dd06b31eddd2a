"""The architectures. Each takes the model's settings and the dataset's sizes."""

from types import SimpleNamespace as Settings

import torch
import torch.nn.functional as F
from torch import Tensor, nn
from torch_geometric import nn as gnn
from torch_geometric.data import Data
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import scatter, softmax, to_dense_batch

from benchmarks.baselines.attention import ATTENTIONS, ExphormerInputs, Padded
from benchmarks.baselines.inputs import Categories, Features, Head, Nodes, select
from benchmarks.baselines.local import READ_EDGES, activate, convolve, feed_forward, make_conv, make_norm

States = tuple[Tensor, Tensor | None]


def reads_edges(config: Settings) -> bool:
    if config.architecture in ("gps", "mpnn"):
        return config.local in READ_EDGES or (config.architecture == "gps" and config.attention == "expander")
    return config.architecture in ("graphormer", "grit")


class PygGpsLayer(gnn.GPSConv):
    def __init__(self, config: Settings, info: Settings, is_last: bool) -> None:
        conv, rate = make_conv(config, info, is_last), {"dropout": config.attention_dropout}
        super().__init__(config.width, conv, config.heads, config.dropout, attn_kwargs=rate)

    def forward(self, h: Tensor, e: Tensor | None, data: Data) -> States:
        return super().forward(h, data.edge_index, data.batch, **({} if e is None else {"edge_attr": e})), e


class GpsLayer(nn.Module):
    """`GPSConv` for what it cannot hold: GatedGCN's edge state, other attentions, or a missing branch."""

    def __init__(self, config: Settings, info: Settings, is_last: bool) -> None:
        super().__init__()
        self.conv = self.attn = None
        self.dropout = nn.Dropout(config.dropout)
        if config.local != "none":
            self.conv, self.norm1 = make_conv(config, info, is_last), make_norm(config)
            self.after_conv = activate(config) if config.local == "gatedgcn" else self.dropout
        if config.attention != "none":
            self.attn, self.norm2 = ATTENTIONS[config.attention](config), make_norm(config)
        self.mlp, self.norm3 = (
            feed_forward(config.width, 2 * config.width, nn.ReLU(), config.dropout),
            make_norm(config),
        )

    def forward(self, h: Tensor, e: Tensor | None, data: Data) -> States:
        branches = []
        if self.conv is not None:
            update, e = convolve(self.conv, h, data.edge_index, e)
            branches.append(self.norm1(h + self.after_conv(update)))
        if self.attn is not None:
            branches.append(self.norm2(h + self.dropout(self.attn(h, data))))
        total = sum(branches[1:], branches[0])
        return self.norm3(total + self.dropout(self.mlp(total))), e


class MpnnLayer(nn.Module):
    def __init__(self, config: Settings, info: Settings, is_last: bool, inputs: int | None = None) -> None:
        super().__init__()
        width, self.residual, self.ffn = config.width, config.mpnn.residual and inputs is None, None
        self.conv, self.activate = make_conv(config, info, is_last, inputs), activate(config)
        if config.mpnn.ffn:
            self.ffn, self.dropout = (
                feed_forward(width, 2 * width, nn.ReLU(), config.dropout),
                nn.Dropout(config.dropout),
            )
            self.before_ffn, self.after_ffn = nn.BatchNorm1d(width), nn.BatchNorm1d(width)

    def forward(self, h: Tensor, e: Tensor | None, data: Data) -> States:
        update, e = convolve(self.conv, h, data.edge_index, e)
        h = h + self.activate(update) if self.residual else self.activate(update)
        if self.ffn is not None:
            h = self.before_ffn(h)
            h = self.after_ffn(h + self.dropout(self.ffn(h)))
        return h, e


class Stack(nn.Module):
    """GPS, Exphormer and the message-passing networks."""

    def __init__(self, config: Settings, info: Settings) -> None:
        super().__init__()
        is_gps = config.architecture == "gps"
        fits_pyg = config.attention == "dense" and config.local not in ("gatedgcn", "none") and config.norm == "batch"
        layer = MpnnLayer if not is_gps else PygGpsLayer if fits_pyg else GpsLayer
        self.config, self.nodes, self.head = config, Nodes(config, info), Head(config, info)
        self.edges = Categories(info.edge_vocabulary, config.width) if reads_edges(config) else None
        self.expander = ExphormerInputs(config) if is_gps and config.attention == "expander" else None
        self.layers = nn.ModuleList(layer(config, info, i == config.layers - 1) for i in range(config.layers))

    def forward(self, data: Data) -> Tensor:
        h, e = self.nodes(data), None if self.edges is None else self.edges(data.edge_attr)
        if self.expander is not None:
            self.expander(data, e)
        for layer in self.layers:
            h, e = layer(h, e, data)
        return self.head(select(h, data, self.config))


class BareStack(nn.Module):
    """Convolutions from raw features to predictions."""

    def __init__(self, config: Settings, info: Settings) -> None:
        super().__init__()
        self.config, self.dropout = config, nn.Dropout(config.input_dropout)
        inputs = [info.node_features] + [None] * (config.layers - 1)
        self.layers = nn.ModuleList(MpnnLayer(config, info, False, width) for width in inputs[:-1])
        self.last = make_conv(config, info, True, inputs[-1], info.outputs)

    def forward(self, data: Data) -> Tensor:
        h = self.dropout(data.x)
        for layer in self.layers:
            h, _ = layer(h, None, data)
        return select(convolve(self.last, h, data.edge_index, None)[0], data, self.config)


class TransformerLayer(nn.Module):
    def __init__(self, config: Settings, pre_norm: bool, epsilon: float = 1e-5) -> None:
        super().__init__()
        width, self.pre_norm, self.dropout = config.width, pre_norm, nn.Dropout(config.dropout)
        self.attention, self.ffn = Padded(config), feed_forward(width, width, nn.GELU())
        self.attention_norm, self.ffn_norm = nn.LayerNorm(width, epsilon), nn.LayerNorm(width, epsilon)

    def forward(self, x: Tensor, mask: Tensor) -> Tensor:
        if self.pre_norm:
            x = x + self.dropout(self.attention.attend(self.attention_norm(x), mask))
            return x + self.dropout(self.ffn(self.ffn_norm(x)))
        x = self.attention_norm(x + self.dropout(self.attention.attend(x, mask)))
        return self.ffn_norm(x + self.dropout(self.ffn(x)))


class Graphormer(nn.Module):
    def __init__(self, config: Settings, info: Settings) -> None:
        super().__init__()
        width, heads, self.nodes, self.head = config.width, config.heads, Nodes(config, info), Head(config, info)
        self.degrees = Categories([info.facts["degree.rows"]] * 2, width)
        self.hops, self.edges = nn.Embedding(info.facts["diameter"] + 2, heads), Categories(info.edge_vocabulary, heads)
        self.by_position = nn.Parameter(torch.randn(config.graphormer.path_length, heads, heads) * 0.02)
        self.token, self.token_bias = nn.Parameter(torch.randn(width)), nn.Parameter(torch.zeros(heads))
        self.layers = nn.ModuleList(TransformerLayer(config, True) for _ in range(config.layers))
        self.final_norm = nn.LayerNorm(width)

    def forward(self, data: Data) -> Tensor:
        x, is_real = to_dense_batch(self.nodes(data, self.degrees(data.degree)), data.batch)
        x = torch.cat([self.nodes.dropout(self.token.expand(len(x), 1, -1)), x], dim=1)
        path = data.path[:, : int(data.hops.max())].long()  # no slot that the whole batch leaves empty
        length = path.shape[1]
        along = self.edges(path.flatten(0, 1)).view(len(path), length, -1)
        along = along * (torch.arange(length, device=x.device) < data.hops[:, None])[:, :, None]
        terms = along.flatten(1) @ self.by_position[:length].flatten(0, 1)
        pairs = self.hops(data.hops + 1) + terms / (data.hops.clamp(1, length) * path.shape[2])[:, None]
        bias = self.token_bias.repeat(len(x), x.shape[1], x.shape[1], 1)
        bias[F.pad(is_real[:, :, None] & is_real[:, None], (1, 0, 1, 0))] = pairs
        bias = bias.permute(0, 3, 1, 2).masked_fill(F.pad(~is_real, (1, 0))[:, None, None], -torch.inf).contiguous()
        for layer in self.layers:
            x = layer(x, bias)
        return self.head(self.final_norm(x[:, 0]))


def smooth(x: Tensor, data: Data) -> Tensor:
    if "smoothing" not in data:  # kept, since a single graph comes back at every step
        index, weights = gcn_norm(data.edge_index, num_nodes=len(x))
        data.smoothing = torch.sparse_coo_tensor(index.flip(0), weights, check_invariants=False).coalesce()
    return data.smoothing @ x


class GraphBert(nn.Module):
    def __init__(self, config: Settings, info: Settings) -> None:
        super().__init__()
        width, self.config, self.nodes, self.head = config.width, config, Nodes(config, info), Head(config, info)
        self.roles, self.ranks = (
            nn.Embedding(info.facts["wl.rows"], width),
            nn.Embedding(config.graph_bert.neighbours + 1, width),
        )
        self.hops, self.residual = (
            nn.Embedding(info.facts["context-hops.rows"], width),
            Features(info, width + info.outputs),
        )
        self.norm, self.dropout = nn.LayerNorm(width, 1e-12), nn.Dropout(config.dropout)
        self.layers = nn.ModuleList(TransformerLayer(config, False, 1e-12) for _ in range(config.layers))

    def forward(self, data: Data) -> Tensor:
        targets, width = (
            data.targets if "targets" in data else torch.arange(data.num_nodes).to(data.batch),
            self.config.width,
        )
        context = data.context[targets]
        is_filled = F.pad(context >= 0, (1, 0), value=True)
        members = torch.cat([targets[:, None], context.clamp(min=0) + data.ptr[data.batch[targets], None]], dim=1)
        x = F.embedding(members, self.nodes(data, self.roles(data.wl[:, 0])))
        x = self.dropout(self.norm(x + self.ranks.weight + self.hops(F.pad(data.context_hops[targets], (1, 0)))))
        residual = smooth(self.residual(data), data)[targets]
        for layer in self.layers:
            x = layer(x, is_filled[:, None, None]) + residual[:, None, :width]
        out = self.head((x * is_filled[:, :, None]).sum(1) / is_filled.sum(1, keepdim=True)) + residual[:, width:]
        return out if "targets" in data else select(out, data, self.config)


class GritLayer(nn.Module):
    def __init__(self, config: Settings, is_last: bool) -> None:
        super().__init__()
        width, heads, size = config.width, config.heads, config.width // config.heads
        self.qkv, self.query_bias = (
            nn.Parameter(torch.randn(3 * width, width) / width**0.5),
            nn.Parameter(torch.zeros(width)),
        )
        self.gain_and_shift, self.scoring = nn.Linear(width, 2 * width), nn.Parameter(torch.randn(heads, size) / size)
        self.pair_values, self.degree_scales = (
            nn.Parameter(torch.randn(heads, size, size) / size),
            nn.Parameter(torch.ones(2, width)),
        )
        self.attention_dropout, self.dropout = nn.Dropout(config.attention_dropout), nn.Dropout(config.dropout)
        self.out, self.norm, self.after_ffn = nn.Linear(width, width), nn.BatchNorm1d(width), nn.BatchNorm1d(width)
        self.ffn, self.is_last = feed_forward(width, 2 * width, nn.ReLU(), config.dropout), is_last
        if not is_last:
            self.pair_out, self.pair_norm = nn.Linear(width, width), nn.BatchNorm1d(width)

    def forward(self, h: Tensor, e: Tensor, pair_index: Tensor, log_degree: Tensor) -> tuple[Tensor, Tensor]:
        (j, i), (q, k, v), (gain, shift) = (
            pair_index,
            F.linear(h, self.qkv).chunk(3, 1),
            self.gain_and_shift(e).chunk(2, 1),
        )
        x = ((q + self.query_bias).index_select(0, i) + k.index_select(0, j)) * gain
        z = (x.relu().sqrt() - (-x).relu().sqrt() + shift).relu().unflatten(1, self.scoring.shape)
        weights = self.attention_dropout(softmax((z * self.scoring).sum(2, True).clamp(-5, 5), i, num_nodes=len(h)))
        o = scatter(weights * v.index_select(0, j).view(z.shape), i, 0, len(h))
        o = self.dropout(o + torch.einsum("nhc,hdc->nhd", scatter(weights * z, i, 0, len(h)), self.pair_values))
        h = self.norm(h + self.out(o.flatten(1) * (self.degree_scales[0] + log_degree * self.degree_scales[1])))
        if not self.is_last:
            e = self.pair_norm(e + self.pair_out(self.dropout(z.flatten(1))))
        return self.after_ffn(h + self.ffn(h)), e


class Grit(nn.Module):
    def __init__(self, config: Settings, info: Settings) -> None:
        super().__init__()
        self.config, self.nodes, self.head = config, Nodes(config, info), Head(config, info)
        self.returns, self.walks = (nn.Linear(config.rrwp.steps, config.width, bias=False) for _ in range(2))
        self.edges = Categories(info.edge_vocabulary, config.width)
        self.layers = nn.ModuleList(GritLayer(config, i == config.layers - 1) for i in range(config.layers))

    def forward(self, data: Data) -> Tensor:
        (j, i), own = data.edge_index, (data.pair_index[0] == data.pair_index[1]).nonzero()[:, 0]
        h = self.nodes(data, self.returns(data.rrwp[own]))
        e = self.walks(data.rrwp).index_add(0, own[i] + j - i, self.edges(data.edge_attr))
        log_degree = torch.bincount(i, minlength=len(h)).log1p()[:, None]
        for layer in self.layers:
            h, e = layer(h, e, data.pair_index, log_degree)
        return self.head(select(h, data, self.config))


class SgFormer(nn.Module):
    def __init__(self, config: Settings, info: Settings) -> None:
        super().__init__()
        width, later, self.config, self.head = config.width, range(config.layers - 1), config, Head(config, info)
        self.global_nodes, self.local_nodes, self.qkv = (
            Nodes(config, info),
            Nodes(config, info),
            nn.Linear(width, 3 * width),
        )
        self.before, self.after = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(config.sgformer.global_dropout)
        self.activations = nn.ModuleList(activate(config) for _ in later)
        self.convs = nn.ModuleList(gnn.GCNConv(width, width, cached=info.graphs == 1) for _ in later)

    def forward(self, data: Data) -> Tensor:
        x = self.dropout(self.before(self.global_nodes(data)).relu())
        qkv, is_real = to_dense_batch(self.qkv(x), data.batch)
        (q, k, v), n = qkv.chunk(3, dim=2), data.ptr.diff()[:, None, None]
        q = q / (q.norm(dim=(1, 2), keepdim=True) * k.norm(dim=(1, 2), keepdim=True))
        out = (n * v + q @ (k.mT @ v)) / (n + q @ k.sum(1)[:, :, None])
        x, h = self.dropout(self.after((out[is_real] + x) / 2)), smooth(self.local_nodes(data), data)
        for activation, conv in zip(self.activations, self.convs, strict=True):
            h = conv(activation(h), data.edge_index)
        return self.head(select(x.lerp(h, self.config.sgformer.local_weight), data, self.config))


def build(config: Settings, info: Settings) -> nn.Module:
    kinds = {"gps": Stack, "graphormer": Graphormer, "graph-bert": GraphBert, "grit": Grit, "sgformer": SgFormer}
    return (kinds | {"mpnn": Stack if config.mpnn.linear_ends else BareStack})[config.architecture](config, info)
