"""Random edges for Exphormer: regular expanders, and Erdos-Renyi graphs to compare them with."""

import math

import numpy as np
from scipy import linalg, sparse
from scipy.sparse import csgraph
from scipy.sparse import linalg as sparse_linalg

from graphgauge.data.graphs import Graphs, offsets
from graphgauge.encodings.adjacency import Computed

EMPTY = -1
COMPLETE_UP_TO = 10  # nodes
_TRIES = 100
_DENSE_LIMIT = 400


def gap_bound(degree: int) -> float:
    """The least acceptable second eigenvalue of D - A: 0.1 short of a Ramanujan graph's."""
    return degree - 2 * math.sqrt(degree - 1) - 0.1


def spectral_gap(table: np.ndarray) -> float:
    """The second-smallest eigenvalue of D - A, for the graph in which node i neighbours table[i]."""
    size, (rows, slots) = len(table), np.nonzero(table != EMPTY)
    columns, degree = table[rows, slots], np.bincount(rows, minlength=len(table))
    if size <= _DENSE_LIMIT:
        laplacian = np.diag(degree) - np.bincount(rows * size + columns, minlength=size**2).reshape(size, size)
        return max(0.0, float(linalg.lapack.dsyevr(laplacian, compute_v=0, range="I", il=2, iu=2)[0][0]))
    adjacency = sparse.csr_array((np.ones(len(rows), np.float32), columns, offsets(degree)), (size, size))
    if csgraph.connected_components(adjacency, directed=False)[0] > 1:
        return 0.0
    # Lifting the constant eigenvector out of the way leaves the gap as the lowest eigenvalue.
    weights, lift = degree.astype(np.float32), np.float32(degree.max())
    operator = sparse_linalg.LinearOperator(
        (size, size), lambda x: weights * x - adjacency @ x + lift * x.mean(), dtype=np.float32
    )
    start = np.random.default_rng(0).standard_normal(size, np.float32)
    return float(sparse_linalg.eigsh(operator, 1, which="SA", v0=start, tol=1e-2, return_eigenvectors=False)[0])


def _cycles(size: int, cycles: int, random: np.random.Generator) -> np.ndarray:
    """The union of random Hamiltonian cycles: exactly regular, connected, and without self-loops."""
    table = np.empty((size, 2 * cycles), np.int32)
    for cycle in range(cycles):
        order = random.permutation(size)
        following = np.concatenate([order[1:], order[:1]])
        table[order, 2 * cycle], table[following, 2 * cycle + 1] = following, order
    return table


def expander(size: int, degree: int, random: np.random.Generator) -> tuple[np.ndarray, float]:
    """Each node's neighbours, and the spectral gap. The first draw that meets the bound, or else the best."""
    cycles, best = min(degree // 2, size - 1), (np.empty(0), -1.0)
    if cycles == 1:  # every draw is the same ring, whose tiny gap Lanczos would take minutes to find
        return _cycles(size, 1, random), 4 * math.sin(math.pi / size) ** 2
    for _ in range(_TRIES):
        table = _cycles(size, cycles, random)
        best = max(best, (table, spectral_gap(table)), key=lambda drawn: drawn[1])
        if best[1] >= gap_bound(2 * cycles):
            break
    return best


def erdos_renyi(size: int, degree: int, random: np.random.Generator) -> tuple[np.ndarray, float]:
    """As many edges as the expander has, each between two distinct nodes drawn at random. No draw is refused."""
    one = random.integers(size, size=size * degree // 2)
    other = (one + random.integers(1, size, size=len(one))) % size
    rows, columns = np.concatenate([one, other]), np.concatenate([other, one])
    order, counts = np.argsort(rows, kind="stable"), np.bincount(rows, minlength=size)
    table = np.full((size, counts.max()), EMPTY, np.int32)
    table[rows[order], np.arange(len(rows)) - np.repeat(offsets(counts)[:-1], counts)] = columns[order]
    return table, spectral_gap(table)


def _complete(size: int) -> np.ndarray:
    return (np.arange(size)[:, None] + np.arange(1, size)) % size


def random_edges(graphs: Graphs, kind: str, degree: int, seed: int) -> Computed:
    """[nodes, slots]: each node's random neighbours, numbered within its graph, then EMPTY."""
    draw, random = expander if kind == "expander" else erdos_renyi, np.random.default_rng(seed)
    sizes = np.diff(graphs.node_ptr).tolist()
    drawn = [draw(size, degree, random) if size > COMPLETE_UP_TO else (_complete(size), None) for size in sizes]
    out = np.full((graphs.info.nodes, max(table.shape[1] for table, _ in drawn)), EMPTY, np.int32)
    for start, (table, _) in zip(graphs.node_ptr[:-1], drawn, strict=True):
        out[start : start + len(table), : table.shape[1]] = table
    gaps = [gap for _, gap in drawn if gap is not None]
    facts = {"spectral_gap_min": min(gaps), "spectral_gap_mean": float(np.mean(gaps))} if gaps else {}
    return {"random-neighbours": out}, {"details": facts | {"spectral_gap_bound": gap_bound(degree)}}
