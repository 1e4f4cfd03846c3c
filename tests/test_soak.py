"""A short soak, and proof that its ledger can find fault."""

import importlib
import json
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

from dragoman import Audio, Event, Job, Problem, Result

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


def test_nothing_is_lost_while_processes_are_killed():
    command = [sys.executable, BENCHMARKS / "soak.py", "--minutes", "0.3", "--every", "3.5"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as soak:
        try:
            printed = soak.communicate(timeout=900)[0]
        finally:
            soak.terminate()
    assert soak.returncode == 0, printed
    assert "there were 4 kills" in printed
    assert "too short to say whether anything leaks" in printed
    assert "memory rises" not in printed


@pytest.fixture
def soak(monkeypatch):
    monkeypatch.syspath_prepend(BENCHMARKS)
    return lambda part: importlib.import_module(f"soak_{part}")


def result(index, text, **more):
    return Result(index=index, source="en", target="de", text=text, engine="cipher", **more)


def told(index, text):
    data = {"job": "j", "index": index, "target": "de", "text": text}
    return json.dumps({"type": "item.done", "data": data}).encode()


ONE, TWO = result(0, "ONE."), result(1, "TWO.")
FIRST, SECOND = ("a", told(0, "ONE."), True), ("b", told(1, "TWO."), True)


@pytest.mark.parametrize(
    ("change", "account"),
    [
        ({}, None),
        ({"hooks": [FIRST, (*SECOND[:2], False), SECOND, FIRST]}, None),
        ({"results": [ONE], "hooks": [FIRST]}, "items"),
        ({"results": [ONE, TWO, TWO]}, "items"),
        ({"results": [ONE, result(1, "ONE.")]}, "items"),
        ({"results": [ONE, result(1, None, error=Problem("engine_crashed", ""))]}, "items"),
        ({"done": 3}, "jobs"),
        ({"listed": []}, "jobs"),
        ({"listed": ["j", "a second"]}, "jobs"),
        ({"hooks": [FIRST]}, "notifications"),
        ({"hooks": [FIRST, (*SECOND[:2], False)]}, "notifications"),
        ({"hooks": [FIRST, SECOND, ("c", *SECOND[1:])]}, "notifications"),
        ({"hooks": [FIRST, SECOND, ("b", SECOND[1] + b" ", True)]}, "notifications"),
    ],
)
def test_the_ledger_judges_a_job(soak, change, account):
    case = {"results": [ONE, TWO], "done": 2, "listed": ["j"], "hooks": [FIRST, SECOND], **change}
    ledger = soak("ledger").Ledger()
    ledger.orders["j"] = soak("ledger").Order(["One.", "Two."], ["de"], notify="item")
    job = Job(
        id="j", state="done", queue="q", priority=1, total=2, done=case["done"], failed=0, eta_seconds=0
    )
    ledger.job(job, case["results"])
    for name, body, taken in case["hooks"]:
        ledger.notification(name, body, taken=taken)
    ledger.close_notifications()
    ledger.listing(case["listed"], deleted=[])
    wrong = [each for each in ("jobs", "items", "notifications") if not ledger.holds(each)]
    assert wrong[:1] == ([account] if account else [])
    assert not ledger.holds("streams"), "what was never checked does not hold"


def test_the_ledger_finds_any_event_of_a_stream_that_is_lost_or_doubled(soak):
    events = []
    for segment, text in enumerate(["One.", "Two."]):
        heard = Event(type="transcript", segment=segment, text=text, final=True)
        sound = Audio(soak("engines").speech(text.upper()), 16_000)
        events += [heard, replace(heard, type="translation", target="de", text=text.upper())]
        events += [Event(type="audio", segment=segment, target="de", audio=sound)]

    def holds(events):
        ledger = soak("ledger").Ledger()
        ledger.stream(events, ["de"], ["One.", "Two."])
        return ledger.holds("streams")

    assert holds(events)
    assert holds([*events, Event(type="restart", segment=1, target="de"), events[-1]])
    assert not holds(events[:3])
    for place in range(len(events)):
        assert not holds(events[:place] + events[place + 1 :])
        assert not holds(events[: place + 1] + events[place:])


def test_a_leak_is_told_from_warming_up_and_from_a_burst(soak):
    gauges, seconds = soak("gauges"), range(1200)
    assert gauges.Level.of(gauges.MEMORY, [100 + min(second, 250) for second in seconds]).holds
    assert gauges.Level.of(gauges.FILES, [40 + 60 * (second > 1150) for second in seconds]).holds
    assert not gauges.Level.of(gauges.MEMORY, [300 + second / 30 for second in seconds]).holds
    assert not gauges.Level.of(gauges.THREADS, [40 + second // 120 for second in seconds]).holds
