import asyncio
import threading
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman import ModelError
from dragoman.engines.cache import Cache, CacheKey, LegOutput
from dragoman.engines.runtime import model_pool as module
from dragoman.engines.runtime.model_pool import LIVE_IDLE, ModelPool, Recipe, make_room
from dragoman.flow import Urgency
from dragoman.text.protection.protect import Protected
from tests.engines.runtime import test_child
from tests.server.running import eventually


class Tracked:
    """Models that know how many of them are in memory."""

    def __init__(self):
        self.loads, self.alive, self.most = [], 0, 0
        self.lock = threading.RLock()

    def recipe(self, name, **options):
        tracked = self

        class Model:
            def __init__(self):
                with tracked.lock:
                    tracked.loads.append(name)
                    tracked.alive += 1
                    tracked.most = max(tracked.most, tracked.alive)

            def __del__(self):
                with tracked.lock:
                    tracked.alive -= 1

            def __call__(self, items):
                return [name + item for item in items]

        return Recipe(name=name, key=name, build=Model, **{"memory": 10, **options})


def ask(pool, recipe, item=""):
    return pool.submit(recipe, item, Urgency.REQUEST, "")


async def test_the_least_recently_used_model_leaves():
    tracked = Tracked()
    with closing(ModelPool(25)) as pool:
        for name in "abacab":
            assert await ask(pool, tracked.recipe(name)) == name
    assert (tracked.loads, tracked.most) == (list("abcb"), 2)


async def test_busy_models_that_do_not_fit_together_take_turns():
    tracked = Tracked()
    with closing(ModelPool(15)) as pool:
        answers = await asyncio.gather(*(ask(pool, tracked.recipe(name), "!") for name in "abc" * 3))
    assert (answers, tracked.most) == (["a!", "b!", "c!"] * 3, 1)
    assert len(tracked.loads) <= 5


async def test_live_work_takes_the_place_of_running_bulk_work_which_is_not_lost(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "LIVE_IDLE", 0)
    live = Tracked().recipe("live")
    bulk = replace(live, name="bulk", key="bulk", build=test_child.build, bulk=True, timeout=60)
    with closing(ModelPool(15)) as pool:
        working = asyncio.create_task(ask(pool, bulk, ["linger", tmp_path / "begun"]))
        await asyncio.to_thread(eventually, (tmp_path / "begun").exists)
        assert (await ask(pool, live), working.done()) == ("live", False)
        assert await working > 0


async def test_a_model_that_can_never_fit_names_the_setting():
    with closing(ModelPool(5)) as pool, pytest.raises(ModelError, match=r"models\.memory"):
        await ask(pool, Tracked().recipe("a"))


async def test_a_load_that_failed_is_tried_again():
    tries = iter([None, list])
    recipe = Recipe(name="a", key="a", build=lambda: next(tries) or 1 / 0)
    with closing(ModelPool(5)) as pool:
        with pytest.raises(ZeroDivisionError):
            await ask(pool, recipe)
        assert await ask(pool, recipe, "x") == "x"


recipes = st.builds(SimpleNamespace, key=st.integers(0, 9), memory=st.integers(0, 10), bulk=st.booleans())
pool = st.builds(
    SimpleNamespace,
    recipe=recipes,
    users=st.integers(0, 1),
    used=st.integers(-9, 0),
    since=st.integers(-60, 0),
)


@given(recipes, st.lists(pool, max_size=5), st.integers(10, 30))
def test_the_budget_holds_and_live_work_never_gives_way_to_bulk(recipe, loaded, budget):
    victims = make_room(recipe, loaded, budget, now=0, held={})
    if victims is None:
        assert recipe.bulk
        return
    assert (
        sum(r.recipe.memory for r in loaded) - sum(r.recipe.memory for r in victims) + recipe.memory <= budget
    )
    if recipe.bulk:
        assert all(v.recipe.bulk or (not v.users and -v.used >= LIVE_IDLE) for v in victims)


@given(recipes, st.lists(pool, max_size=5), st.integers(10, 30), st.sets(st.integers(0, 9)), st.booleans())
def test_neither_a_guest_nor_bulk_work_unloads_a_model_that_is_held(recipe, loaded, budget, held, guest):
    victims = make_room(recipe, loaded, budget, 0, dict.fromkeys(held, 2), guest=guest)
    if guest or recipe.bulk:
        assert not any(victim.recipe.key in held for victim in victims or ())
    else:
        assert victims is not None


async def test_a_listener_goes_without_while_a_speaker_holds_the_room():
    ear, french = (Recipe(name=name, key=name, build=lambda: list, memory=3) for name in ("ear", "french"))
    with closing(ModelPool(5)) as pool:
        with pool.holding():
            await pool.load(ear)
            pool._models["ear"].used -= 3600  # The speaker has been silent for long.
            with pool.holding(guest=True), pytest.raises(ModelError, match="no room for french"):
                await pool.load(french)
            assert pool.is_loaded(ear)
        with pool.holding(guest=True):
            await pool.load(french)
        assert not pool.is_loaded(ear)


def test_the_cache_is_bounded():
    cache = Cache(10_000)
    keys = [CacheKey("ann", "t5", "en", "de", str(number) * number) for number in (*range(100), 9000)]
    for key in keys:
        cache.put(key, LegOutput(Protected("x"), {}))
    assert 9000 < cache.size <= 10_000
    assert [cache.get(key) for key in (keys[0], keys[99], keys[100])] == [
        None,
        LegOutput(Protected("x"), {}),
        None,
    ]
