"""How tensors and arrays reach a CPU kernel."""

import numpy as np
import pytest
import torch

from graphgauge.ops.cpu.edge_tables import _count_sort
from graphgauge.ops.cpu.rowwise import dropped


def sort(senders):
    ptr, order, others = np.zeros(5, np.int64), np.empty(4, np.int64), torch.empty(4, dtype=torch.long)
    _count_sort(1, ptr, order, others, senders, np.arange(10, 14))
    return ptr[:-1].tolist(), order.tolist(), others.tolist()


@pytest.mark.parametrize("kind", [np.array, torch.tensor])
def test_a_slice_is_read_from_its_own_start_and_written_in_place(kind):
    assert sort(kind([9, 2, 0, 2, 1])[1:]) == ([0, 1, 2, 4], [1, 3, 0, 2], [11, 13, 10, 12])


def test_rows_may_be_strided():
    x = torch.arange(40.0).view(4, 10)[::2, 3:8]
    assert torch.equal(dropped(x, x, (0, 0, 1.0)), 2 * x)


@pytest.mark.parametrize(
    "wrong",
    [
        *(module.zeros(4, dtype=getattr(module, name)) for module in (np, torch) for name in ("int32", "float64")),
        *(module.zeros(8, dtype=module.int64)[::2] for module in (np, torch)),
        *(module.zeros((4, 1), dtype=module.int64) for module in (np, torch)),
        torch.zeros(4, dtype=torch.int64, device="meta"),
        [0, 0, 0, 0],
    ],
)
def test_another_type_layout_or_device_is_refused(wrong):
    with pytest.raises(TypeError, match="a kernel's argument"):
        sort(wrong)
