"""Recycled blocks: one that is still in use must never be lent again."""

import weakref

import pytest

from graphgauge.ops.cpu import buffers


@pytest.fixture(autouse=True)
def recycler(monkeypatch):
    monkeypatch.setattr(buffers, "recycler", fresh := buffers.Recycler())
    fresh.least = 2**20
    return fresh


def test_a_block_comes_back_only_once_its_last_view_is_gone():
    first = buffers.empty(1024, 512)
    address, view = first.data_ptr(), first[3:].fill_(1).numpy()[:, 2]
    del first
    second = buffers.empty(1024, 512).fill_(2)
    assert second.data_ptr() != address and (view == 1).all()
    del view
    assert buffers.empty(1024, 512).data_ptr() == address


def test_idle_blocks_make_room_for_another_size(recycler):
    loans = [recycler.take(2**20) for _ in range(3)]
    blocks = [weakref.ref(loan.base.obj) for loan in loans]
    del loans
    recycler.take(2**21)
    assert sum(block() is not None for block in blocks) == 1
