"""A graph is the same whether its services are in this process, on workers or behind XML-RPC."""

import asyncio
import secrets

import pytest

from dragoman import Audio, BlockingDragoman, Closed, Graph, InputError, Message, Node
from dragoman.flow import Urgency
from tests.cluster.running import DEFINED, Fleet
from tests.server.running import eventually

# Neighbours in the graphs below are on different workers.
HALVES = "copy,total,sleeper,lane,consensus", "words,picky,stamp,flood"


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("contract")) as fleet, pytest.MonkeyPatch.context() as patch:
        patch.setenv("DRAGOMAN_HOME", str(fleet.home))
        fleet.workers = [fleet.worker("w", half, "--xmlrpc", "0") for half in HALVES]
        yield fleet


@pytest.fixture(scope="module", params=["local", "grpc", "xmlrpc"])
def dragoman(request, fleet):
    hosts = {
        name: worker for half, worker in zip(HALVES, fleet.workers, strict=True) for name in half.split(",")
    }
    if request.param == "grpc":
        return fleet.caller(*fleet.workers, services={name: {"where": "workers"} for name in hosts})
    fronts = {
        name: {"xmlrpc": worker.said(r"XML-RPC is at (\S+)SERVICE") + name} for name, worker in hosts.items()
    }
    services = DEFINED if request.param == "local" else fronts
    return fleet.enter_context(BlockingDragoman(settings={"services": services}))


def line(*names):
    return Graph(*(Node(name, name, after=names[:place][-1:]) for place, name in enumerate(names)))


def events(dragoman, graph, inputs):
    said = []
    dragoman.run(graph, inputs, said.append, source="en")
    return said


def story(dragoman, graph, inputs):
    return [
        each.outcome if isinstance(each, Closed) else each.content for each in events(dragoman, graph, inputs)
    ]


@pytest.mark.parametrize(
    "content",
    [
        "",
        " größe 🎉 <a>&amp;\r\n\0\x1b ",
        b"",
        bytes(range(256)) * 20_000,
        Audio(bytes(range(250)) * 3000, 22_050),
    ],
    ids=["no text", "text", "no bytes", "5 MB of bytes", "audio"],
)
def test_content_arrives_as_it_was(dragoman, content):
    assert story(dragoman, line("copy"), [content]) == [content, "done"]


def test_an_input_gives_zero_or_many_outputs_and_segments_keep_their_order(dragoman):
    long = [str(number) for number in range(100)]
    said = story(dragoman, line("words", "copy"), [" ".join(long), "", "b"])
    assert said == [*long, "done", "empty", "b", "done"]


def test_code_after_the_loop_flushes(dragoman):
    assert story(dragoman, line("words", "total"), ["a b", "c"]) == [
        "words:a+words:b",
        "done",
        "words:c",
        "done",
    ]


def test_a_result_comes_before_its_service_has_finished(dragoman, fleet):
    gate, said = secrets.token_hex(4), []

    def handle(event):
        said.append(getattr(event, "content", None))
        (fleet.home / gate).touch()

    dragoman.run(line("words", "copy"), [f"early @{gate} late"], handle, source="en")
    assert said == ["early", "late", None]


def test_an_error_fails_its_segment_alone_and_keeps_its_kind(dragoman):
    said = [
        each
        for each in events(dragoman, line("picky", "copy"), ["1", "rude", "secret", "4"])
        if isinstance(each, Closed)
    ]
    assert [each.outcome for each in said] == ["done", "failed", "failed", "done"]
    assert (type(said[1].error), str(said[1].error)) == (InputError, "that is rude")
    assert str(said[2].error) == "an engine failed with ValueError"


def test_metadata_goes_there_and_back(dragoman):
    mine = {"list": [1, 2.5, "x"], "$": True}
    [result] = dragoman.run(line("stamp", "copy"), [Message("abc", {"mine": mine})], source="en")
    assert (result.meta["length"], result.meta["saw"], result.meta["language"]) == (3, mine, "en")
    assert result.meta["annotations"]["stamp"]["confidence"] == 0.5
    assert (list(result.meta["annotations"]), result.meta["engine"]) == (["stamp", "copy"], ("stamp", "copy"))


def test_a_join_knows_its_inputs_apart_and_goes_without_one_that_failed(dragoman):
    graph = Graph(
        Node("copy", "copy"), Node("picky", "picky"), Node("total", "total", after=["picky", "copy"])
    )
    whole, partial = dragoman.run(graph, ["07", "rude"], source="en")
    assert (whole.content, partial.content) == ("picky:7+copy:07", "copy:rude")
    assert partial.meta["missing"]["picky"].message == "that is rude"


def test_a_member_that_misses_the_deadline_is_left_out_and_cancelled(dragoman, fleet):
    name = secrets.token_hex(4)
    members = Node("sleeper", "sleeper"), Node("words", "words")
    graph = Graph(*members, Node("best", "consensus", after=["sleeper", "words"], deadline=1))
    [result] = dragoman.run(graph, [name], source="en")
    assert (result.content, list(result.meta["missing"])) == (name, ["sleeper"])
    eventually((fleet.home / f"{name} cancelled").exists)


def test_a_router_chooses_and_a_node_may_return_its_metadata_alone(dragoman):
    graph = Graph(
        Node(
            "stamp", "stamp", returns="metadata", router=lambda meta: "copy" if meta["length"] > 1 else None
        ),
        Node("copy", "copy", after="stamp"),
    )
    said = dragoman.run(graph, ["a", "bc"], source="en")
    assert sorted((each.node, each.segment, each.content) for each in said) == [
        *[("copy", 1, "bc"), ("stamp", 0, ""), ("stamp", 1, "")]
    ]


def test_a_caller_that_leaves_cancels_the_service(dragoman, fleet):
    name = secrets.token_hex(4)

    async def leave():
        running = asyncio.create_task(dragoman._inner.run(line("sleeper"), [name], source="en"))
        await asyncio.to_thread(eventually, (fleet.home / f"{name} began").exists)
        running.cancel()
        await asyncio.wait([running])

    dragoman._wait(leave)
    eventually((fleet.home / f"{name} cancelled").exists)


def test_tenants_take_turns(dragoman, fleet):
    gate = secrets.token_hex(4)
    asked = [("ann", f"@{gate}"), *(("ann", f"ann {n}") for n in range(3)), ("bob", "bob")]

    async def inputs():
        for tenant, text in asked:
            yield Message(text, {"tenant": tenant, "urgency": Urgency.REQUEST})
            await asyncio.sleep(0.2)
        await asyncio.sleep(1)
        (fleet.home / gate).touch()

    dragoman.run(line("lane"), inputs(), source="en")
    assert fleet.lines("order")[-4:] == ["ann 0", "bob", "ann 1", "ann 2"]
