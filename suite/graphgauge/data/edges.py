"""Edge lists: the two ways to make one undirected."""

import numpy as np


def both_ways(pairs: np.ndarray) -> np.ndarray:
    """[2, 2 * pairs] from [pairs, 2]: each pair, then its reverse."""
    return np.stack([pairs.reshape(-1), pairs[:, ::-1].reshape(-1)])


def simple_undirected(senders: np.ndarray, receivers: np.ndarray, nodes: int, loops: bool = False) -> np.ndarray:
    """[2, edges]: each linked pair once in each direction, as the node-level benchmarks define their graphs."""
    kept = slice(None) if loops else senders != receivers
    a, b = senders[kept].astype(np.int64), receivers[kept].astype(np.int64)
    keys = np.sort(np.concatenate([a * nodes + b, b * nodes + a]))
    return np.stack(np.divmod(keys[np.diff(keys, prepend=-1) > 0], nodes)[::-1])


def unmatched(senders: np.ndarray, receivers: np.ndarray, nodes: int) -> tuple[np.ndarray, int]:
    """The edges that lack a reverse, and how many edges repeat an earlier one. Each repeat needs its own reverse."""
    keys = senders * nodes + receivers
    order = np.argsort(keys, kind="stable")
    keys, reverse = keys[order], (receivers * nodes + senders)[order]
    repeat = np.arange(len(keys)) - np.searchsorted(keys, keys)
    reverses = np.searchsorted(keys, reverse, "right") - np.searchsorted(keys, reverse)
    return np.sort(order[repeat >= reverses]), int(np.count_nonzero(repeat))
