import pytest

from dragoman.errors import LimitError
from dragoman.pipelines.lexicons import cache
from dragoman.text.lexicons.memory import Memory


def memory(mebibytes):
    made = Memory()
    made.size = mebibytes << 20
    return made


def test_a_tenant_evicts_only_its_own():
    loaded = cache.LexiconCache()
    loaded.put("bob", "small", memory(1))
    for number in range(10):
        loaded.put("ann", number, memory(40))
    assert [number for number in range(10) if loaded.get("ann", number)] == [7, 8, 9]
    assert loaded.get("bob", "small")
    loaded.drop("ann", 9)
    assert loaded.size == 81 << 20


def test_what_is_in_use_counts_against_its_tenant():
    loaded, in_use = cache.LexiconCache(), [memory(200), memory(200)]
    for number in range(2):
        loaded.put("ann", number, in_use[number], keep=False)
    loaded.make_room("bob")
    with pytest.raises(LimitError):
        loaded.make_room("ann")
    in_use.pop()
    loaded.make_room("ann")


def test_one_that_is_larger_than_the_share_leaves_room_for_small_ones():
    loaded, in_use = cache.LexiconCache(), [memory(900), memory(100), memory(900)]
    for number, each in enumerate(in_use):
        loaded.make_room("ann")
        loaded.put("ann", number, each)
    with pytest.raises(LimitError, match="name fewer large ones"):
        loaded.make_room("ann")


def test_what_is_idle_is_unloaded(monkeypatch):
    loaded = cache.LexiconCache()
    loaded.put("ann", "old", memory(1))
    loaded.expire()
    assert loaded.size
    monkeypatch.setattr(cache, "_IDLE", -1)
    loaded.expire()
    assert not loaded.size


def test_those_of_one_request_stay_together():
    loaded, used = cache.LexiconCache(), [memory(100) for _ in range(3)]
    for number in range(3):
        loaded.put("ann", number, used[number])
    loaded.keep_together(used)
    used.clear()
    assert all(loaded.get("ann", number) for number in range(3))
