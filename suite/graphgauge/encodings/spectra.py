"""Encodings from the spectrum of the unnormalised Laplacian D - A, in float64."""

import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse import linalg as sparse_linalg

from graphgauge.encodings.adjacency import Adjacency, Computed
from graphgauge.errors import InputError

DENSE_LIMIT = 1000  # nodes; iterative solvers are faster beyond it
HEAT_LIMIT = 8000
_RESIDUAL = 1e-6


def _dense_laplacians(graph: Adjacency, limit: int) -> Iterator[tuple[int, int, np.ndarray | None]]:
    """Each graph's span, with its Laplacian unless it has over `limit` nodes."""
    owners, degree = graph.owners, graph.degree
    for start, stop in graph.spans():
        size, matrix = stop - start, None
        if size <= limit:
            entries = slice(graph.ptr[start], graph.ptr[stop])
            matrix = np.zeros((size, size), order="F")
            matrix[owners[entries] - start, graph.neighbours[entries] - start] = -1
            np.fill_diagonal(matrix, degree[start:stop])
        yield start, stop, matrix


def _lowest_dense(laplacian: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    count = min(count, len(laplacian))
    # LAPACK directly: on a molecule, the checks of scipy.linalg.eigh cost as much as the solve.
    values, vectors, found, _, failure = linalg.lapack.dsyevr(laplacian, range="I", il=1, iu=count)
    if failure or found < count:  # it can give up on tight clusters of eigenvalues
        values, vectors = np.linalg.eigh(laplacian)
    return values[:count], vectors[:, :count]


def _lowest_connected(laplacian: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The lowest eigenpairs of a connected graph, after the constant one."""
    size = laplacian.shape[0]
    if size <= max(DENSE_LIMIT, 10 * count):
        values, vectors = _lowest_dense(laplacian.toarray(), count + 1)
        return values[1:], vectors[:, 1:]
    guess = np.random.default_rng(0).standard_normal((size, count + 2))  # spare vectors speed up the last ones
    with warnings.catch_warnings(action="ignore"):  # convergence is checked below
        values, vectors = sparse_linalg.lobpcg(
            laplacian, guess, M=sparse.diags_array(1 / laplacian.diagonal()), Y=np.ones((size, 1)),
            tol=_RESIDUAL / 10, maxiter=600, largest=False,
        )  # fmt: skip
    lowest = np.argsort(values)[:count]
    values, vectors = values[lowest], vectors[:, lowest]
    if np.linalg.norm(laplacian @ vectors - vectors * values, axis=0).max() > _RESIDUAL:
        # Chains and grids converge slowly, and are just the graphs that factorise cheaply.
        values, vectors = sparse_linalg.eigsh(laplacian.tocsc(), count + 1, sigma=-1e-3, v0=guess[:, 0])
        lowest = np.argsort(values)[1:]
        values, vectors = values[lowest], vectors[:, lowest]
    return values, vectors


def _lowest_sparse(adjacency: Any, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Component by component, since iterative solvers miss copies of a repeated zero."""
    _, labels = csgraph.connected_components(adjacency, directed=False)
    components = [np.flatnonzero(labels == c) for c in np.argsort(-np.bincount(labels), kind="stable")[:count]]
    pairs = [(0.0, nodes, np.full(len(nodes), len(nodes) ** -0.5)) for nodes in components]
    if missing := count - len(components):
        for nodes in components:
            laplacian = sparse.csr_array(csgraph.laplacian(adjacency[nodes][:, nodes]))
            values, vectors = _lowest_connected(laplacian, missing)
            pairs += [(value, nodes, vector) for value, vector in zip(values, vectors.T, strict=True)]
    pairs = sorted(pairs, key=lambda pair: pair[0])[:count]
    vectors = np.zeros((len(labels), len(pairs)))
    for column, (_, nodes, vector) in enumerate(pairs):
        vectors[nodes, column] = vector
    return np.array([pair[0] for pair in pairs]), vectors


def eigenpairs(graph: Adjacency, count: int) -> Computed:
    """[nodes, count] twice: the lowest unit eigenvectors, the constant one included, and their eigenvalues.

    A graph with fewer nodes than `count` has zeros in the remaining columns.
    """
    all_values, all_vectors = np.zeros((2, graph.nodes, count), np.float32)
    adjacency = graph.matrix() if graph.sizes.max() > DENSE_LIMIT else None
    for start, stop, laplacian in _dense_laplacians(graph, DENSE_LIMIT):
        if laplacian is None:
            assert adjacency is not None
            values, vectors = _lowest_sparse(adjacency[start:stop, start:stop], count)
        else:
            values, vectors = _lowest_dense(laplacian, count)
        all_values[start:stop, : len(values)], all_vectors[start:stop, : len(values)] = values, vectors
    return {"eigenvalues": np.maximum(all_values, 0), "eigenvectors": all_vectors}, {}


def heat_kernel(graph: Adjacency, times: list[float]) -> Computed:
    """[nodes, times]: the diagonal of exp(-t L), without the part of the zero eigenvalues."""
    if (largest := graph.sizes.max()) > HEAT_LIMIT:
        raise InputError(
            f"The encoding 'heat' needs a graph's whole spectrum, which is limited to {HEAT_LIMIT:,} nodes; "
            f"this dataset has a graph of {largest:,}. 'rwse' describes the same diffusion at any size."
        )
    out = np.empty((graph.nodes, len(times)), np.float32)
    for start, stop, laplacian in _dense_laplacians(graph, HEAT_LIMIT):
        assert laplacian is not None
        values, vectors = np.linalg.eigh(laplacian)
        out[start:stop] = vectors**2 @ (np.exp(-np.outer(values, times)) * (values >= 1e-8)[:, None])
    return {"heat": out}, {}
