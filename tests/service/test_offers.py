from types import SimpleNamespace

import psutil
import pytest

from steering import defaults
from steering.service import model_pool, offers
from steering.service.model_pool import ModelPool

SMALL, LARGE = defaults.CHAT_MODEL, defaults.LARGE_CHAT_MODEL


@pytest.mark.parametrize(
    ("named", "gigabytes", "opens_on"), [(None, 0, SMALL), (None, 6, SMALL), (None, 24, LARGE), (SMALL, 24, SMALL)]
)
def test_the_page_opens_on_the_largest_model_that_a_gpu_can_hold(named, gigabytes, opens_on):
    assert offers.opening_model(ModelPool(named), gigabytes * 1e9) == opens_on


def test_a_cost_is_that_of_this_machine(monkeypatch):
    monkeypatch.setattr(offers, "is_downloaded", lambda name: name == SMALL)
    small, large = offers.offers(ModelPool(), 0)
    assert ("download" in small.cost, "downloads 6.2 GB" in large.cost, large.is_here) == (False, True, False)
    assert "GPU" in offers.offers(ModelPool(), 24e9)[1].cost
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=6e9))
    assert "which this machine lacks" in offers.offers(ModelPool(), 0)[1].cost


@pytest.mark.parametrize(("free", "keeps_both"), [(20e9, True), (5e9, False)])
def test_a_machine_that_is_short_of_memory_keeps_one_chat_model(monkeypatch, tiny, free, keeps_both):
    monkeypatch.setattr(model_pool, "load_model", lambda *_: tiny)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=free))
    pool = ModelPool()
    for target in ("author", SMALL, LARGE):
        pool.model(target)
    assert [bool(pool.loaded(target)) for target in ("author", SMALL, LARGE)] == [True, keeps_both, True]
