"""Graph-BERT's contexts: each node's most intimate nodes by personalised PageRank, with no n x n matrix.

Intimacy is S = 0.15 (I - 0.85 D^-1/2 A D^-1/2)^-1, so row i is node i's PageRank vector divided by the square
root of each degree, up to a constant. Forward push finds that vector in work that does not grow with the graph.
"""

import math

import numpy as np

from graphgauge.encodings.adjacency import Adjacency, Computed
from graphgauge.ops.cpu.kernel import Doubles, Index, IndexMatrix, Kernel, helper, parts_for

RESTART = 0.15
EMPTY = -1


@helper
def _push(
    source: int, tolerance: float, ptr: Index, neighbours: Index,
    rank: Doubles, residue: Doubles, touched: Index, is_touched: Index,
) -> int:  # fmt: skip
    """Spreads mass until no node holds over `tolerance` per unit of degree. Returns how many nodes it touched."""
    touched[0], is_touched[source], residue[source] = source, 1, 1
    count, moving = 1, ptr[source + 1] > ptr[source]
    while moving:
        moving, listed = False, 0
        while listed < count:
            node = touched[listed]
            listed += 1
            mass, degree = residue[node], ptr[node + 1] - ptr[node]
            if mass > tolerance * degree or (node == source and rank[node] == 0):
                moving, residue[node] = True, 0
                rank[node] += RESTART * mass
                each = (1 - RESTART) * mass / degree
                for other in neighbours[ptr[node] : ptr[node + 1]]:
                    residue[other] += each
                    if not is_touched[other]:
                        is_touched[other], touched[count] = 1, other
                        count += 1
    return count


@helper
def _keep_best(best: Index, scores: Doubles, node: int, score: float) -> None:
    """Inserts into a list that is sorted by falling score."""
    place = len(best)
    while place > 0 and score > scores[place - 1]:
        place -= 1
        if place + 1 < len(best):
            best[place + 1], scores[place + 1] = best[place], scores[place]
    if place < len(best):
        best[place], scores[place] = node, score


@helper
def _hops_to(
    hops: Index, wanted: Index, source: int, ptr: Index, neighbours: Index, queue: Index, level: Index
) -> None:
    """A breadth-first search that stops once it has met all the wanted nodes. `level` is zero before and after."""
    queue[0], level[source] = source, 1
    head, count = 0, 1
    for slot in range(len(wanted)):
        if wanted[slot] == EMPTY:
            break
        while level[wanted[slot]] == 0:
            for other in neighbours[ptr[queue[head]] : ptr[queue[head] + 1]]:
                if level[other] == 0:
                    level[other], queue[count] = level[queue[head]] + 1, other
                    count += 1
            head += 1
        hops[slot] = level[wanted[slot]] - 1
    for listed in range(count):
        level[queue[listed]] = 0


@Kernel
def _contexts(
    part: int, parts: int, best: IndexMatrix, hops: IndexMatrix, ptr: Index, neighbours: Index, tolerance: float,
    reals: Doubles, lists: IndexMatrix,
) -> None:  # fmt: skip
    nodes = len(best)
    reals = reals[part * len(reals) // parts : (part + 1) * len(reals) // parts]
    rank, residue, scores = reals[:nodes], reals[nodes : 2 * nodes], reals[2 * nodes :]
    touched, is_touched = lists[2 * part], lists[2 * part + 1]
    for source in range(part, nodes, parts):
        for slot in range(len(scores)):
            scores[slot] = 0
        for listed in range(_push(source, tolerance, ptr, neighbours, rank, residue, touched, is_touched)):
            node = touched[listed]
            if node != source:
                score = (rank[node] + RESTART * residue[node]) / math.sqrt(ptr[node + 1] - ptr[node])
                _keep_best(best[source], scores, node, score)
            rank[node], residue[node], is_touched[node] = 0, 0, 0
        _hops_to(hops[source], best[source], source, ptr, neighbours, touched, is_touched)


def contexts(graph: Adjacency, neighbours: int, tolerance: float) -> Computed:
    """[nodes, neighbours] twice: the most intimate other nodes, numbered within their graph, and the hops to them.

    Slots that a small component cannot fill are EMPTY.
    """
    nodes, parts = graph.nodes, parts_for(graph.nodes / tolerance)
    best, hops = np.full((nodes, neighbours), EMPTY, np.int64), np.zeros((nodes, neighbours), np.int64)
    reals, lists = np.zeros(parts * (2 * nodes + neighbours)), np.zeros((2 * parts, nodes), np.int64)
    _contexts(parts, best, hops, graph.ptr, graph.neighbours, tolerance, reals, lists)
    local = np.where(best == EMPTY, EMPTY, best - np.repeat(graph.node_ptr[:-1], graph.sizes)[:, None])
    return {"context": local, "context-hops": hops}, {"context-hops.rows": int(hops.max()) + 1}
