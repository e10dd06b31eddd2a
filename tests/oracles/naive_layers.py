"""The layers' equations on one graph, in evaluation mode. The package's modules only supply the weights."""

import math

import torch
from torch.nn.functional import gelu, leaky_relu

ACTIVATIONS = {"relu": torch.relu, "gelu": gelu}


def lin(weights, x):
    return x @ weights.weight.T + (0 if weights.bias is None else weights.bias)


def mlp(layers, x):
    *hidden, last = layers
    for layer in hidden:
        x = lin(layer, x).relu()
    return lin(last, x)


def ffn(weights, x, activation=torch.relu):
    return lin(weights.down, activation(lin(weights.up, x)))


def bn(weights, x):
    return (x - weights.running_mean) / (weights.running_var + 1e-5).sqrt() * weights.weight + weights.bias


def ln(weights, x, epsilon=1e-5):
    centred = x - x.mean(-1, keepdim=True)
    return centred / (centred.square().mean(-1, keepdim=True) + epsilon).sqrt() * weights.weight + weights.bias


def norm(kind, weights, x):
    return x if kind == "none" else {"batch": bn, "layer": ln}[kind](weights, x)


def unit_rows(x):
    return x / x.norm(dim=-1, keepdim=True).clamp(min=1e-12)


def counts(g):
    """[receiver, sender]: how many edges there are."""
    matrix = torch.zeros(g.n, g.n).double()
    for edge in g.edges:
        matrix[edge.receiver, edge.sender] += 1
    return matrix


def smoothing(g):
    looped = counts(g) + torch.eye(g.n)
    scale = torch.diag(looped.sum(1) ** -0.5)
    return scale @ looped @ scale


def _at_each_node(g, like, message):
    """The sum of message(i, j, edge number) over the edges into each node i."""
    zero = torch.zeros_like(like[0])
    return torch.stack([sum((message(i, j, e) for e, j in g.into(i)), zero) for i in range(g.n)])


def _peg(conv, g, config, i, j):
    if "peg" not in config.encodings:
        return 1
    rows = g.given["eigenvectors"][:, : config.peg.vectors].double()
    return mlp(conv.scale.mlp, (rows[i] - rows[j]).square().sum()[None]).sigmoid()


def gated_gcn(conv, g, config, h, e):
    """The gated mean, and the gates before the sigmoid."""
    own, message, as_receiver, as_sender = lin(conv.nodes, h).chunk(4, dim=1)
    u = [as_receiver[x.receiver] + as_sender[x.sender] + lin(conv.edges, e[k]) for k, x in enumerate(g.edges)]

    def gate(i, j, k):
        return u[k].sigmoid() * _peg(conv, g, config, i, j)

    total = _at_each_node(g, h, lambda i, j, k: gate(i, j, k) * message[j])
    return own + total / (_at_each_node(g, h, gate) + 1e-6), u


def pna(conv, g, h, e):
    rows = []
    for i in range(g.n):
        messages = [lin(conv.message, torch.cat([h[i], h[j], lin(conv.edges, e[k])])) for k, j in g.into(i)]
        stacked = torch.stack(messages or [torch.zeros_like(h[i])])
        rows.append(torch.cat([h[i], stacked.mean(0), stacked.amax(0), stacked.sum(0)]))
    return lin(conv.out, lin(conv.combine, torch.stack(rows)))


def gat(conv, g, h):
    heads = []
    for x, for_receiver, for_sender in zip(
        lin(conv.linear, h).chunk(conv.scoring.shape[1], 1), *conv.scoring, strict=True
    ):
        weights = leaky_relu((x @ for_receiver)[:, None] + x @ for_sender, 0.2).exp() * (counts(g) + torch.eye(g.n))
        heads.append(weights / weights.sum(1, keepdim=True) @ x)
    return torch.cat(heads, dim=1) + conv.bias


def convolve(conv, g, config, h, e, activation=torch.relu, edge_residual=True):
    """The new node states and edge vectors."""
    match config.local:
        case "gatedgcn":
            out, u = gated_gcn(conv, g, config, h, e)
            if conv.edge_update is not None:
                updates = [activation(norm(config.norm, conv.edge_update.norm, gate)) for gate in u]
                e = [update + edge_residual * old for update, old in zip(updates, e, strict=True)]
        case "gine":
            total = _at_each_node(g, h, lambda i, j, k: (h[j] + e[k]).relu() * _peg(conv, g, config, i, j))
            out = mlp(conv.mlp, h + total)
        case "gin":
            out = mlp(conv.mlp, h + counts(g) @ h)
        case "pna":
            out = pna(conv, g, h, e)
        case "gcn":
            out = smoothing(g) @ lin(conv.linear, h) + conv.bias
        case "gcn-edges":
            out = _at_each_node(g, h, lambda i, j, k: (lin(conv.linear, h[j]) + e[k]).relu()) + conv.bias
        case "gat":
            out = gat(conv, g, h)
        case "sage":
            out = lin(conv.own, h) + lin(conv.neighbours, counts(g) @ h / counts(g).sum(1, True).clamp(min=1))
        case "none":
            out = lin(conv.linear, h)
    return out, e


def each_head(qkv, heads):
    """(head, queries, keys, values)"""
    return zip(range(heads), *(part.chunk(heads, dim=1) for part in qkv.chunk(3, dim=1)), strict=True)


def softmax_attention(weights, h, heads, bias=None):
    """`bias` is [receiver, sender, head]."""
    out = []
    for head, q, k, v in each_head(lin(weights.qkv, h), heads):
        scores = q @ k.T / math.sqrt(q.shape[1])
        out.append((scores if bias is None else scores + bias[:, :, head]).softmax(1) @ v)
    return lin(weights.out, torch.cat(out, dim=1))


def performer(weights, h, heads):
    def phi(x, is_key):
        y = x / x.shape[1] ** 0.25
        projected = y @ weights.projection.T
        peak = projected.max() if is_key else projected.amax(1, keepdim=True)
        return ((projected - y.square().sum(1, True) / 2 - peak).exp() + 1e-4) / math.sqrt(len(weights.projection))

    out = []
    for _, q, k, v in each_head(lin(weights.qkv, h), heads):
        kernel = phi(q, False) @ phi(k, True).T
        out.append(kernel / kernel.sum(1, keepdim=True) @ v)
    return lin(weights.out, torch.cat(out, dim=1))


def bigbird_mask(g, heads):
    """[receiver, sender, head]"""
    edges, mask = g.given["attention-edges"], torch.zeros(g.n, g.n, heads, dtype=torch.bool)
    mask[edges.receivers // heads, edges.senders // heads, edges.receivers % heads] = True
    return mask


def bigbird(weights, g, h, heads):
    h = ln(
        weights.after_attention.norm, h + softmax_attention(weights, h, heads, bigbird_mask(g, heads).double().log())
    )
    return ln(weights.after_ffn.norm, h + ffn(weights.ffn, h))


def exphormer_edges(weights, g, settings, e):
    """(sender, receiver, vector), with the virtual nodes numbered from g.n."""
    learned, edges = iter([] if weights.kinds is None else weights.kinds), []
    if settings.random_edges != "none":
        vector, table = next(learned), g.given["random-neighbours"].tolist()
        edges += [(j, i, vector) for i in range(g.n) for j in table[i] if j >= 0]
    if settings.self_loops:
        vector = next(learned)
        edges += [(i, i, vector) for i in range(g.n)]
    for virtual in range(g.n, g.n + settings.virtual_nodes):
        inward, outward = next(learned), next(learned)
        edges += [edge for i in range(g.n) for edge in ((i, virtual, inward), (virtual, i, outward))]
    if settings.input_edges:
        edges += [(edge.sender, edge.receiver, vector) for edge, vector in zip(g.edges, e, strict=True)]
    return edges


def exphormer(weights, states, heads, edges):
    q, k, v = lin(weights.qkv, states).view(len(states), 3, heads, -1).unbind(1)
    total, mass = torch.zeros_like(v), torch.zeros_like(v)
    for j, i, vector in edges:
        score = (q[i] * k[j] * lin(weights.edges, vector).view(heads, -1)).sum(1, True) / math.sqrt(q.shape[2])
        total[i] += score.clamp(-5, 5).exp() * v[j]
        mass[i] += score.clamp(-5, 5).exp()
    return (total / (mass + 1e-6)).flatten(1)


def transformer_layer(weights, x, heads, pre_norm, bias=None, epsilon=1e-5):
    if pre_norm:
        x = x + softmax_attention(weights.attention, ln(weights.attention_norm, x, epsilon), heads, bias)
        return x + ffn(weights.ffn, ln(weights.ffn_norm, x, epsilon), gelu)
    x = ln(weights.attention_norm, x + softmax_attention(weights.attention, x, heads, bias), epsilon)
    return ln(weights.ffn_norm, x + ffn(weights.ffn, x, gelu), epsilon)


def pool(config, level, h):
    return h if level == "node" else {"sum": h.sum, "mean": h.mean, "max": h.amax}[config.pool](0, keepdim=True)


def head(weights, config, x):
    *hidden, last = weights.layers
    between = {"halving": torch.relu, "mlp3": lambda y: unit_rows(y.relu()), "wide": gelu}
    width = config.width
    widths = {"linear": [], "halving": [width // 2, width // 4], "mlp3": [width] * 2}
    assert [len(layer.weight) for layer in hidden] == widths.get(config.head, [width] * (config.head_layers - 1))
    for layer in hidden:
        x = between[config.head](lin(layer, x))
    return lin(last, x)
