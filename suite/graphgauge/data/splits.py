"""Splits for datasets that come without one, or as index files. They are fixed: no run's seed moves them."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from graphgauge.data.graphs import Split, offsets

INDEX_FILES_URL = "https://raw.githubusercontent.com/graphdeeplearning/benchmarking-gnns/master/data"
NODE_SHARES = (0.6, 0.2)  # for training and validation, where the items are nodes of one graph
_SCAFFOLD_SHARES = (0.8, 0.9)


def _dealt(count: int, number: int, classes: np.ndarray | None) -> np.ndarray:
    """A random order, in which the members of each class stand together."""
    # RandomState's stream is frozen across NumPy versions; Generator's is not.
    order = np.random.RandomState(number).permutation(count)
    return order if classes is None else order[np.argsort(classes[order], kind="stable")]


def random_split(
    count: int, number: int = 0, train: float = 0.8, val: float = 0.1, classes: np.ndarray | None = None
) -> Split:
    """Stratified, if the items' classes are given."""
    order = _dealt(count, number, classes)
    if classes is not None:
        # Each class is spread evenly along the order, so that any stretch of it holds its share.
        sizes = np.unique(classes, return_counts=True)[1]
        order = order[np.argsort(np.concatenate([(np.arange(n) + 0.5) / n for n in sizes]), kind="stable")]
    return Split(*np.split(order, [round(count * train), round(count * (train + val))]))


def folds(count: int, classes: np.ndarray | None, parts: int = 10) -> list[Split]:
    """Each fold is the test split once, with the next one for validation. Stratified, if classes are given."""
    fold = np.empty(count, int)
    fold[_dealt(count, 0, classes)] = np.arange(count) % parts
    order = _dealt(count, 1, None)  # shuffled, since `data.limit` takes the first ones and files are sorted by class
    turns = [(fold[order] - number) % parts for number in range(parts)]
    return [Split(order[turn > 1], order[turn == 1], order[turn == 0]) for turn in turns]


def consecutive(*counts: int) -> Split:
    """For training, validation and test graphs that stand end to end."""
    ptr = offsets(counts)
    return Split(*np.split(np.arange(ptr[-1]), ptr[1:-1]))


def scaffold_split(scaffolds: Sequence[str]) -> Split:
    """OGB's: whole scaffolds, the commonest first, fill training to 80% and then validation to 90%."""
    groups = defaultdict(list)
    for number, scaffold in enumerate(scaffolds):
        groups[scaffold].append(number)
    train: list[int] = []
    val: list[int] = []
    test: list[int] = []
    train_end, val_end = (share * len(scaffolds) for share in _SCAFFOLD_SHARES)
    for group in sorted(groups.values(), key=lambda group: (len(group), group[0]), reverse=True):
        filled = len(train) + len(group)
        (train if filled <= train_end else val if filled + len(val) <= val_end else test).extend(group)
    return Split(*(np.array(part, int) for part in (train, val, test)))


def index_lines(path: Path) -> list[np.ndarray]:
    """A `.index` file of Dwivedi et al.: a line of comma-separated numbers for each fold."""
    return [np.array(line.strip(",").split(","), int) for line in path.read_text().split()]


def indexed_folds(paths: Sequence[Path]) -> list[Split]:
    return [Split(*parts) for parts in zip(*map(index_lines, paths), strict=True)]
