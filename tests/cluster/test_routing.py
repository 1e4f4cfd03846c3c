"""Where a segment goes, and what crosses the caller's links."""

import asyncio
import os
import threading

import pytest

from dragoman import Audio, Graph, GraphError, Message, ModelError, Node
from dragoman.flow import Urgency
from tests.cluster.running import DEFINED, ON_WORKERS, free_port, tapping
from tests.server.running import eventually

MEGABYTE = 1 << 20


def contents(dragoman, service, inputs, **languages):
    return [
        each.content
        for each in dragoman.run(Graph(Node(service, service)), inputs, **{"source": "en", **languages})
    ]


def test_content_goes_straight_from_worker_to_worker_and_routers_get_only_metadata(fleet):
    ports = {name: free_port() for name in ("stamp", "copy", "total")}
    workers = [
        fleet.worker(name, name, "--port", port, "--advertise", f"127.0.0.1:{port}")
        for name, port in ports.items()
    ]
    taps = [fleet.enter_context(tapping(worker.address)) for worker in workers]
    dragoman, asked, text = fleet.caller(*taps), [], os.urandom(MEGABYTE // 2).hex()

    def traffic(returns):
        graph = Graph(
            Node("stamp", "stamp", router=lambda meta: asked.append(meta["length"]) or ["one", "two"]),
            *(Node(name, "copy", after="stamp", returns="metadata") for name in ("one", "two")),
            Node("total", "total", after=["one", "two"], returns=returns),
        )
        before = [tap.bytes for tap in taps]
        assert len(dragoman.run(graph, [text], source="en")) == 3
        return [round((tap.bytes - count) / MEGABYTE, 1) for tap, count in zip(taps, before, strict=True)]

    assert traffic("metadata") == [1, 0, 0]
    assert traffic(True) == [1, 0, 2]
    assert asked == [MEGABYTE] * 2


def test_workers_that_cannot_reach_each_other_go_through_the_caller(fleet):
    first, second = (
        fleet.worker("a", "words"),
        fleet.worker("b", "copy", "--advertise", f"127.0.0.1:{free_port()}"),
    )
    graph = Graph(Node("words", "words"), Node("copy", "copy", after="words"))
    many = [str(number) for number in range(100)]
    assert [
        each.content for each in fleet.caller(first, second).run(graph, [" ".join(many)], source="en")
    ] == many


def test_a_link_between_two_workers_that_breaks_costs_no_segment(fleet):
    port = free_port()
    tap = fleet.enter_context(tapping(f":{port}"))
    workers = (
        fleet.worker("a", "words"),
        fleet.worker("b", "total", "--port", port, "--advertise", tap.address),
    )

    def handle(event):
        if getattr(event, "content", "") == "before" and not (fleet.home / "gate").exists():
            eventually(lambda: tap.bytes)
            tap.cut()
            (fleet.home / "gate").touch()
        said.append(event)

    graph, said = Graph(Node("words", "words", returns=True), Node("total", "total", after="words")), []
    fleet.caller(*workers).run(graph, ["before @gate after"], handle, source="en")
    assert [each.content for each in said if each.node == "total" and isinstance(each, Message)] == [
        "words:before+words:after"
    ]


def test_a_slow_reader_slows_a_worker(fleet):
    dragoman, sizes = fleet.caller(fleet.worker("a", "flood")), []

    async def handle(event):
        if not sizes:
            await asyncio.sleep(1)
        sizes.append(len(fleet.lines("made")))

    dragoman.run(Graph(Node("flood", "flood")), ["made"], handle, source="en")
    assert (sizes[0] <= 40, len(sizes)) == (True, 201)


def test_work_is_shared_by_expected_latency_or_by_a_function(fleet):
    quick, slow = fleet.worker("quick", "lazy", HOLD="0.02"), fleet.worker("slow", "lazy", HOLD="0.2")
    took = contents(fleet.caller(quick, slow), "lazy", ["x"] * 200)
    assert 0 < took.count("slow") < 50
    chosen = fleet.caller(quick, slow, policy="tests.cluster.services:alphabetical")
    assert set(contents(chosen, "lazy", ["x"] * 5)) == {"quick" if quick.address < slow.address else "slow"}


def test_a_service_that_may_run_anywhere_spills_over_to_a_worker(fleet, monkeypatch):
    monkeypatch.setenv("HOLD", "0.02")
    worker = fleet.worker("there", "lazy")
    assert set(contents(fleet.caller(worker, services=DEFINED), "lazy", ["x"] * 40)) == {"here", "there"}
    local = {"lazy": {**DEFINED["lazy"], "where": "local"}}
    assert set(contents(fleet.caller(worker, services=local), "lazy", ["x"] * 40)) == {"here"}


def test_a_worker_gets_only_its_languages_and_one_that_is_down_is_passed_over(fleet):
    more = '[services.{}]\npython = "tests.cluster.services:who"\nrole = "translator"\nlanguages = {}'
    workers = [
        fleet.worker(name, "mt", more=more.format("mt", pairs), DOWN=down)
        for name, pairs, down in [("de", '["en-de"]', "x"), ("both", '["en-de", "es-fr"]', "y")]
    ]
    dragoman = fleet.caller(*workers, services={})
    assert contents(dragoman, "mt", ["x", "y"] * 4, target="de") == ["both", "de"] * 4
    assert contents(dragoman, "mt", ["La casa es grande."] * 4, source=None, target="fr") == ["both"] * 4
    with pytest.raises(ModelError, match="no worker offers mt for these languages"):
        contents(dragoman, "mt", ["x"], target="es")


def test_bulk_work_has_its_own_lane_on_a_worker(fleet):
    dragoman = fleet.caller(fleet.worker("a", "lane"))
    bulk = []
    held = threading.Thread(
        target=lambda: bulk.extend(contents(dragoman, "lane", [Message("@gate", {"urgency": Urgency.BULK})]))
    )
    held.start()
    eventually(lambda: fleet.lines("order"))
    live = contents(dragoman, "lane", ["live"])
    (fleet.home / "gate").touch()
    held.join()
    assert (live, bulk) == (["live 0"], ["@gate 19"])


def test_a_services_own_order_can_be_replaced(fleet):
    more = (
        '[services.sorted]\npython = "tests.cluster.services:lane"\norder = "tests.cluster.services:shortest"'
    )
    dragoman = fleet.caller(fleet.worker("a", "sorted", more=more))

    async def inputs():
        yield "@gate"
        await asyncio.to_thread(eventually, lambda: fleet.lines("order"))
        for text in ("ccc", "a", "bb"):
            yield text
        await asyncio.sleep(1)
        (fleet.home / "gate").touch()

    contents(dragoman, "sorted", inputs())
    assert fleet.lines("order") == ["@gate", "a", "bb", "ccc"]


def test_a_node_may_set_a_workers_options_but_not_what_it_runs(fleet):
    dragoman = fleet.caller(
        fleet.worker("a", "echo,copy"), services={**ON_WORKERS, "echo": {"where": "workers"}}
    )
    [held] = dragoman.run(Graph(Node("held", "echo", options={"seconds": 0.2})), ["x"], source="en")
    assert (held.meta["engine"], held.meta["annotations"]["held"]["seconds"] >= 0.2) == (("held",), True)
    with pytest.raises(GraphError, match="must be defined in their settings"):
        dragoman.run(Graph(Node("a", "copy", options={"folder": "/tmp"})), ["x"])
    with pytest.raises(GraphError, match="metadata of the type set cannot go"):
        contents(dragoman, "copy", [Message("x", {"mine": {1}})])
    with pytest.raises(GraphError, match="whole 16-bit samples"):
        contents(dragoman, "copy", [Audio(b"odd", 16_000)])
    assert contents(dragoman, "copy", ["still there"]) == ["still there"]
