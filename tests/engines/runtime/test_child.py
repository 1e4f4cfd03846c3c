import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from dragoman import DragomanError
from dragoman.engines.runtime.child import Child, Crashed
from tests.engines.runtime.faulty import build
from tests.server.running import eventually


@pytest.mark.parametrize(("order", "fate"), [("crash", "crashed"), ("spin", "hung"), ("block", "hung")])
def test_a_model_that_crashes_or_hangs_is_started_again(order, fate):
    with closing(Child("model", build, workers=1, timeout=1)) as child:
        before = child([["ok"]])
        with pytest.raises(Crashed, match=fate):
            child([[order]])
        assert child([["ok"]]) != before


def test_an_error_is_passed_on_without_its_text_and_costs_no_restart():
    with closing(Child("model", build, workers=1, timeout=60)) as child:
        before = child([["ok"]])
        with pytest.raises(DragomanError, match=r"^an engine failed with ValueError$"):
            child([["fail"]])
        assert child([["ok"]]) == before


def test_an_item_is_not_blamed_for_its_neighbours_crash(tmp_path):
    with closing(Child("model", build, workers=2, timeout=60)) as child, ThreadPoolExecutor(1) as other:
        innocent = other.submit(child, [["linger", tmp_path / "begun"]])
        eventually((tmp_path / "begun").exists)
        with pytest.raises(Crashed):
            child([["crash"]])
        assert len(innocent.result()) == 1


def _niceness():
    return lambda items: [os.nice(0) for _ in items]


def test_an_urgent_child_keeps_its_priority():
    with closing(Child("urgent", _niceness, 1, 30, urgent=True)) as child:
        assert child([0]) == [os.nice(0)]
