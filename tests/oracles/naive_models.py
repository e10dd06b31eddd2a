"""Each architecture's predictions for one graph. `level` is `graph` or `node`."""

import math

import networkx as nx
import numpy as np
import torch

from oracles import naive_layers as layers
from oracles.naive_inputs import edge_vectors, node_features, node_inputs, pair_inputs, raw_features
from oracles.naive_layers import bn, ffn, lin, ln, norm, smoothing


def _predict(model, level, h):
    return layers.head(model.head, model.config, layers.pool(model.config, level, h))


def _input_edges(model, g):
    return None if model.context.edges is None else edge_vectors(model.context.edges, g)


def gps(model, g, level):
    config, heads = model.config, model.config.heads
    h, e, bias = node_inputs(model.nodes, g, config), _input_edges(model, g), pair_inputs(model.pairs, g, config, heads)
    if config.attention == "expander":
        attention_edges = layers.exphormer_edges(model.expander, g, config.expander, e)
        virtual = model.expander.virtual if config.expander.virtual_nodes else h[:0]
    for layer in model.layers:
        total = 0
        if config.local != "none":
            update, e = layers.convolve(layer.local.part, g, config, h, e)
            if config.local == "gatedgcn":
                update = norm(config.norm, layer.local.activate.norm, update).relu()
            total = norm(config.norm, layer.local.merge.norm, h + update)
        if config.attention != "none":
            part = layer.attention.part
            match config.attention:
                case "dense" | "dense-matrix":
                    update = layers.softmax_attention(part, h, heads, bias)
                case "performer":
                    update = layers.performer(part, h, heads)
                case "bigbird":
                    update = layers.bigbird(part, g, h, heads)
                case "expander":
                    states = layers.exphormer(part, torch.cat([h, virtual]), heads, attention_edges)
                    update, virtual = states[: g.n], states[g.n :]
            total = total + norm(config.norm, layer.attention.merge.norm, h + update)
        h = norm(config.norm, layer.merge.norm, total + ffn(layer.ffn, total))
    return _predict(model, level, h)


def mpnn(model, g, level):
    config, settings, virtual = model.config, model.config.mpnn, 0
    activation = layers.ACTIVATIONS[settings.activation]
    h, e = (
        (node_inputs(model.nodes, g, config), _input_edges(model, g))
        if settings.linear_ends
        else (raw_features(g), None)
    )
    for number, layer in enumerate(model.layers):
        update, e = layers.convolve(layer.conv, g, config, h, e, activation, settings.residual)
        update = activation(norm(config.norm, layer.activate.norm, update))
        h = h + update if settings.residual and (settings.linear_ends or number > 0) else update
        if settings.ffn:
            h = bn(layer.before_ffn, h)
            h = bn(layer.after_ffn.norm, h + ffn(layer.ffn, h))
        if settings.virtual_node and number < config.layers - 1:
            virtual = ln(layer.virtual_node.activate.norm, ffn(layer.virtual_node.ffn, h.mean(0) + virtual)).relu()
            h = h + virtual
    if settings.linear_ends:
        return _predict(model, level, h)
    return layers.pool(config, level, layers.convolve(model.last, g, config, h, e)[0])


def _path_bias(weights, g, config):
    """[receiver, sender, head]: averaged over every shortest path from the receiver to the sender."""
    vectors, graph = edge_vectors(weights.edges, g), g.simple
    along = {(edge.receiver, edge.sender): vector for edge, vector in zip(g.edges, vectors, strict=True)}
    along |= {(edge.sender, edge.receiver): vector for edge, vector in zip(g.edges, vectors, strict=True)}
    bias, columns = torch.zeros(g.n, g.n, config.heads, dtype=float), max(1, g.categories.shape[1])
    for i, j in np.ndindex(g.n, g.n):
        if i != j and nx.has_path(graph, i, j):
            paths = list(nx.all_shortest_paths(graph, i, j))
            for path in paths:
                steps = list(nx.utils.pairwise(path))[: config.graphormer.path_length]
                terms = [along[step] / columns @ weights.by_position[t] for t, step in enumerate(steps)]
                bias[i, j] += sum(terms) / len(terms) / len(paths)
    return bias


def graphormer(model, g, level):
    config, settings = model.config, model.config.graphormer
    x = node_inputs(model.nodes, g, config, ["degree"] * settings.centrality)
    bias = pair_inputs(model.pairs, g, config, config.heads, ["shortest-path"] * settings.spatial)
    if settings.edge_paths:
        bias += _path_bias(model.edge_paths, g, config)
    if settings.virtual_node:
        x, among_nodes, bias = torch.cat([model.token[None], x]), bias, model.token_bias.repeat(g.n + 1, g.n + 1, 1)
        bias[1:, 1:] = among_nodes
    for layer in model.layers:
        x = layers.transformer_layer(layer, x, config.heads, settings.pre_norm, bias)
    x = ln(model.final_norm, x) if settings.pre_norm else x
    if settings.virtual_node and level == "graph":
        return layers.head(model.head, config, x[:1])
    return _predict(model, level, x[-g.n :])


def _most_intimate(g, target, count):
    """Ties leave the order open, so the package's is taken, once its intimacies are shown to be the highest."""
    scale = torch.diag(g.adjacency.sum(1).clamp(min=1) ** -0.5)
    intimacy = 0.15 * torch.linalg.inv(torch.eye(g.n) - 0.85 * scale @ g.adjacency @ scale)[target]
    others = list(nx.node_connected_component(g.simple, target) - {target})
    chosen = [node for node in g.given["context"][target].tolist() if node >= 0]
    assert len(set(chosen) & set(others)) == len(chosen) == min(count, len(others))
    assert torch.allclose(intimacy[chosen], intimacy[others].sort(descending=True).values[:count], atol=1e-6)
    return chosen


def graph_bert_embeddings(model, g, residual=None):
    config, settings = model.config, model.config.graph_bert
    inputs, rows = node_inputs(model.nodes, g, config, ["wl"] * settings.roles), []
    for target in range(g.n):
        sequence = [target, *_most_intimate(g, target, settings.neighbours)]
        x = inputs[sequence]
        if settings.ranks:
            x = x + model.ranks.weight[: len(sequence)]
        if settings.hops:
            hops = nx.shortest_path_length(g.simple, target)
            x = x + model.hops.weight[[hops[node] for node in sequence]]
        x = ln(model.norm, x, 1e-12)
        for layer in model.layers:
            x = layers.transformer_layer(layer, x, config.heads, pre_norm=False, epsilon=1e-12)
            x = x if residual is None else x + residual[target]
        rows.append(x.mean(0))
    return torch.stack(rows)


def graph_bert(model, g, level):
    config, for_tokens, for_logits = model.config, None, 0
    if config.graph_bert.residual != "none":
        terms = node_features(model.residual, g)
        terms = smoothing(g) @ terms if config.graph_bert.residual == "graph-raw" else terms
        for_tokens, for_logits = terms[:, : config.width], terms[:, config.width :]
    logits = layers.head(model.head, config, graph_bert_embeddings(model, g, for_tokens)) + for_logits
    return layers.pool(config, level, logits)


def grit(model, g, level):
    config, heads = model.config, model.config.heads
    h, e = node_inputs(model.nodes, g, config), pair_inputs(model.pairs, g, config, config.width)
    for edge, vector in zip(g.edges, edge_vectors(model.edges, g), strict=True):
        e[edge.receiver, edge.sender] += vector
    log_degree = (1 + layers.counts(g).sum(1, keepdim=True)).log()
    for layer in model.layers:
        q, k, v = (h @ weight.T for weight in layer.qkv.chunk(3))
        gain, shift = lin(layer.gain_and_shift, e).chunk(2, dim=2)
        product = ((q + layer.query_bias)[:, None] + k[None]) * gain
        z = (product.sign() * product.abs().sqrt() + shift).relu()
        out = []
        for head, (z_head, v_head) in enumerate(zip(z.chunk(heads, dim=2), v.chunk(heads, dim=1), strict=True)):
            weights = (z_head @ layer.scoring[head]).clamp(-5, 5).softmax(1)
            out.append((weights[:, :, None] * (v_head + z_head @ layer.pair_values[head].T)).sum(1))
        o = torch.cat(out, dim=1)
        h = bn(layer.norm, h + lin(layer.out, o * layer.degree_scales[0] + log_degree * o * layer.degree_scales[1]))
        if layer is not model.layers[-1]:
            e = bn(layer.pair_norm, e + lin(layer.pair_out, z))
        h = bn(layer.after_ffn.norm, h + ffn(layer.ffn, h))
    return _predict(model, level, h)


def sgformer(model, g, level):
    config, branch, share = model.config, model.attention, model.config.sgformer.local_weight
    x = ln(branch.activate.norm, node_inputs(branch.nodes, g, config)).relu()
    q, k, v = lin(branch.qkv, x).chunk(3, dim=1)
    weights = g.n * torch.eye(g.n) + q @ k.T / math.sqrt(q.square().sum() * k.square().sum())
    h = (1 - share) * ln(branch.norm, (weights @ v / weights.sum(1, keepdim=True) + x) / 2)
    if share:
        local = smoothing(g) @ node_inputs(model.gcn.nodes, g, config)
        for activate, conv in zip(model.gcn.activations, model.gcn.convs, strict=True):
            local = smoothing(g) @ lin(conv.linear, bn(activate.norm, local).relu()) + conv.bias
        h = h + share * local
    return _predict(model, level, h)


BY_ARCHITECTURE = {
    "gps": gps,
    "mpnn": mpnn,
    "graphormer": graphormer,
    "graph-bert": graph_bert,
    "grit": grit,
    "sgformer": sgformer,
}
