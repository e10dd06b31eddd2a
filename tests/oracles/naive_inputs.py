"""Features, encodings and their encoders on one graph, from dense matrices and networkx."""

import math

import networkx as nx
import numpy as np
import torch

from graphgauge.encodings import centrality
from graphgauge.encodings.adjacency import Adjacency
from oracles.examples import EDGE_VOCABULARY, NODE_VOCABULARY
from oracles.naive_layers import bn, counts, lin, mlp, unit_rows

JOINED = ("rwse", "lappe", "signnet", "heat")


def _embedded(weights, vocabulary, categories, features):
    """One item's vector. The columns' tables are stored one under another."""
    terms = [weights.embedding.weight[sum(vocabulary[:c]) + value] for c, value in enumerate(categories)]
    if len(features):
        terms.append(lin(weights.linear, features))
    return sum(terms) if terms else weights.embedding.weight[0]


def node_features(weights, g):
    return torch.stack([_embedded(weights, NODE_VOCABULARY, g.categories[i], g.features[i]) for i in range(g.n)])


def edge_vectors(weights, g):
    return [_embedded(weights, EDGE_VOCABULARY, edge.categories, edge.features) for edge in g.edges]


def raw_features(g):
    one_hot = [torch.eye(size)[column] for size, column in zip(NODE_VOCABULARY, g.categories.T, strict=False)]
    return torch.cat([*one_hot, g.features], dim=1)


def walks(g, steps):
    """[from, to, power], for the powers 0 to steps - 1."""
    step = g.adjacency / g.adjacency.sum(1, keepdim=True).clamp(min=1)
    return torch.stack([torch.linalg.matrix_power(step, t) for t in range(steps)], dim=2)


def laplacian(g):
    return torch.diag(g.adjacency.sum(1)) - g.adjacency


def eigenpairs(g, count):
    """The basis is arbitrary, so the package's is taken, once it is shown to be a valid one."""
    values = torch.linalg.eigvalsh(laplacian(g))[:count].clamp(min=0)
    vectors = g.given["eigenvectors"][:, : len(values)].double()
    assert torch.allclose(laplacian(g) @ vectors, vectors * values, atol=1e-5)
    assert torch.allclose(vectors.T @ vectors, torch.eye(len(values)).double(), atol=1e-5)
    return list(zip(values, vectors.T, strict=True))


def _signnet(weights, g, settings):
    def gin(x):
        for number, conv in enumerate(weights.convs):
            x = mlp(conv, x + counts(g) @ x)
            x = bn(weights.norms[number], x).relu() if number < settings.layers - 1 else x
        return x

    each = [gin(u[:, None]) + gin(-u[:, None]) for _, u in eigenpairs(g, settings.vectors)]
    padding = [torch.zeros_like(each[0])] * (settings.vectors - len(each))
    return mlp(weights.rho, sum(each) if settings.form == "deepset" else torch.cat(each + padding, dim=1))


def _joined(name, weights, g, config):
    if name == "signnet":
        return _signnet(weights, g, config.signnet)
    if name == "lappe":
        pairs = [torch.stack([u, value.expand(g.n)], dim=1) for value, u in eigenpairs(g, config.lappe.vectors)]
        return sum(mlp([weights.first, weights.second], pair).relu() for pair in pairs)
    if name == "rwse":
        values = walks(g, config.rwse.steps + 1).diagonal().T[:, 1:]
    else:
        # The zero eigenvalues add 1 / size to each node of a component.
        constant = torch.tensor([1 / len(nx.node_connected_component(g.simple, i)) for i in range(g.n)], dtype=float)
        values = torch.stack([torch.matrix_exp(-t * laplacian(g)).diag() - constant for t in config.heat.times], 1)
    return lin(weights.linear, bn(weights.norm, values))


def _hops_to_centre(graph, groups):
    hops = {}
    for group in groups:
        part = graph.subgraph(group)
        hops |= nx.multi_source_dijkstra_path_length(part, nx.center(part))
    return [hops[i] for i in range(len(graph))]


def _clusters(g):
    """Any label-free partition will do, so the package's is taken."""
    ends = np.array([edge[:2] for edge in g.edges], np.int64).reshape(-1, 2).T
    labels = centrality.clusters(Adjacency.from_edges(np.array([0, g.n]), *ends))
    return [np.flatnonzero(labels == label).tolist() for label in set(labels)]


def _added(name, weights, g, config):
    graph = g.simple
    match name:
        case "degree":
            links = (counts(g) > 0) & ~torch.eye(g.n, dtype=torch.bool)
            by_in_degree, by_out_degree = weights.embedding.weight.chunk(2)
            return by_in_degree[links.sum(1)] + by_out_degree[links.sum(0)]
        case "closeness" | "betweenness":
            values = getattr(nx, f"{name}_centrality")(graph)
            return lin(weights.linear, bn(weights.norm, torch.tensor([[values[i]] for i in range(g.n)], dtype=float)))
        case "edge-count":
            return lin(weights.linear, torch.full((g.n, 1), math.log(1 + graph.number_of_edges()), dtype=float))
        case "centre-distance":
            return weights.embedding.weight[_hops_to_centre(graph, nx.connected_components(graph))]
        case "cluster-distance":
            return weights.embedding.weight[_hops_to_centre(graph, _clusters(g))]
        case "wl":
            colours, given = [0] * g.n, g.given["wl"][:, 0].tolist()
            for _ in range(config.wl.rounds):
                colours = [(colours[i], tuple(sorted(colours[j] for j in graph[i]))) for i in range(g.n)]
            assert len(set(colours)) == len(set(given)) == len(set(zip(colours, given, strict=True)))
            return weights.embedding.weight[given]
        case "rrwp":
            return lin(weights.linear, walks(g, config.rrwp.steps).diagonal().T)


def node_inputs(weights, g, config, built_in=()):
    joined = [name for name in config.encodings if name in JOINED]
    added = [name for name in config.encodings if name not in (*JOINED, "shortest-path", "same-ring", "peg")]
    parts = [_joined(name, encoder, g, config) for name, encoder in zip(joined, weights.joined, strict=True)]
    h = torch.cat([node_features(weights.features, g), *parts], dim=1)
    for name, encoder in zip([*added, *built_in], weights.added, strict=True):
        h = h + _added(name, encoder, g, config)
    return unit_rows(bn(weights.stem[1], lin(weights.stem[0], h)).relu()) if config.stem else h


def pair_inputs(weights, g, config, width, built_in=()):
    """[receiver, sender, width]"""
    names, graph, out = {*config.encodings, *built_in}, g.simple, torch.zeros(g.n, g.n, width, dtype=float)
    if "shortest-path" in names:
        hops, (unreachable, *by_hops) = dict(nx.all_pairs_shortest_path_length(graph)), weights.hops.weight
        for i, j in np.ndindex(g.n, g.n):
            out[i, j] += by_hops[hops[i][j]] if j in hops[i] else unreachable
    if "same-ring" in names:
        rings = nx.restricted_view(graph, [], list(nx.bridges(graph)))
        for i, j in np.ndindex(g.n, g.n):
            out[i, j] += nx.has_path(rings, i, j) * weights.same_ring
    if "rrwp" in names:
        out += lin(weights.walks, walks(g, config.rrwp.steps))
    return out
