import asyncio
import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.errors import GraphError
from dragoman.flow import Closed, Graph, Message, Node, Urgency, run, service
from dragoman.flow.pipe import CAPACITY
from tests.flow.parts import collect, contents, failing, feed, glue, outcomes, slow, upper, words
from tests.support.virtual_time import now, virtual


def chain(*services, **options):
    nodes = [Node(f"n{i}", s, after=(f"n{i - 1}",) if i else ()) for i, s in enumerate(services)]
    return Graph(*nodes, **options)


@virtual
async def test_an_input_gives_zero_or_many_outputs():
    events = await collect(chain(words, upper), ["a b", "", "c"])
    messages = [(e.segment, e.part, e.content) for e in events if isinstance(e, Message)]
    assert messages == [(0, 0, "A"), (0, 1, "B"), (2, 0, "C")]
    assert outcomes(events) == ["done", "empty", "done"]


@virtual
async def test_code_after_the_loop_flushes_each_segment():
    assert contents(await collect(chain(words, glue), ["a b", "", "c d"])) == ["a+b", "c+d"]


@virtual
async def test_segments_overlap_in_time_and_return_in_order():
    assert contents(await collect(chain(slow(int)), ["9", "1", "5"])) == ["9", "1", "5"]
    assert now() == 9


@virtual
async def test_without_order_a_slow_segment_holds_up_no_other():
    graph = chain(slow(int), window=2, ordered=False)
    assert contents(await collect(graph, ["9", "1", "5"])) == ["1", "5", "9"]
    assert now() == 9


@virtual
async def test_metadata_accumulates():
    @service()
    async def stamp(inbox, emit):
        async for message in inbox:
            await emit(message.content, b=2)

    [message, _] = await collect(chain(stamp, upper), [Message("x", {"a": 1})])
    assert (message.meta["a"], message.meta["b"], list(message.meta["annotations"])) == (1, 2, ["n0", "n1"])


@virtual
async def test_an_error_fails_its_segment_alone_all_the_way_down():
    events = await collect(chain(failing("b"), upper, glue), ["a", "b", "c"])
    assert contents(events) == ["A", "C"]
    assert outcomes(events) == ["done", "failed", "done"]
    assert [str(e.error) for e in events if isinstance(e, Closed) and e.error] == ["no thanks"]


@virtual
async def test_undeclared_content_is_checked_as_it_flows():
    @service()
    async def encode(inbox, emit):
        async for message in inbox:
            await emit(message.content.encode() if message.content else None)

    wrong, nothing = await collect(chain(encode, upper), ["a", ""])
    assert isinstance(wrong.error, GraphError)
    assert str(wrong.error) == "n1 takes text, not bytes"
    assert str(nothing.error) == "n0 gives text, audio or bytes, not NoneType"


@virtual
async def test_a_service_may_leave_its_inbox_unread():
    @service()
    async def first(inbox, emit):
        await emit((await anext(inbox)).content)

    assert contents(await collect(chain(words, first), ["a " * 100, "b c"])) == ["a", "b"]


@virtual
async def test_the_segmenter_sees_the_whole_stream_and_numbers_segments():
    @service(takes=str, gives=str)
    async def lines(inbox, emit):
        held = ""
        async for message in inbox:
            *whole, held = (held + message.content).split("\n")
            for line in whole:
                await emit(line)
        await emit(held)

    events = await collect(chain(upper, segmenter=lines), ["a", "b\nc", "\nd"])
    assert [(e.segment, e.content) for e in events if isinstance(e, Message)] == [
        (0, "AB"),
        (1, "C"),
        (2, "D"),
    ]


@virtual
async def test_a_slow_stage_skips_drafts_but_never_finals():
    drafts = [Message(f"d{i}", final=False) for i in range(10)]
    events = await collect(chain(slow(4.5)), [*drafts, "one", *drafts, "two"], every=1)
    assert contents(events)[:4] == ["d0", "d4", "one", "d0"]
    assert [(e.segment, e.content) for e in events if isinstance(e, Message) and e.final] == [
        (0, "one"),
        (1, "two"),
    ]


@virtual
async def test_a_stream_that_ends_on_a_draft_closes_empty():
    assert outcomes(await collect(chain(upper), [Message("hm", final=False)])) == ["empty"]


@virtual
async def test_a_stalled_caller_stops_the_source():
    read = emitted = 0

    async def endless():
        nonlocal read
        while True:
            read += 1
            yield Message("x")

    @service()
    async def chatter(inbox, emit):
        nonlocal emitted
        while True:
            await emit("y")
            emitted += 1

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(run(chain(chatter, upper, window=3), endless(), lambda _: asyncio.Future()), 1)
    assert read == 3 + 1
    assert emitted <= 3 * 2 * (CAPACITY + 1)


@virtual
async def test_cancelling_stops_every_service():
    stopped = []

    @service()
    async def stuck(inbox, emit):
        try:
            await asyncio.sleep(100)
        finally:
            stopped.append(now())

    graph = Graph(Node("a", stuck), Node("b", stuck), Node("c", glue, after=("a", "b")))
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(collect(graph, ["x", "y"]), 1)
    assert stopped == [1] * 4


@virtual
async def test_errors_of_the_input_and_the_handler_are_raised_plainly():
    async def broken():
        yield Message("a")
        raise OSError("unplugged")

    async def refuse(event):
        raise KeyError("full")

    with pytest.raises(OSError, match="unplugged"):
        await run(chain(slow(5)), broken(), refuse)
    with pytest.raises(KeyError, match="full"):
        await run(chain(upper), feed(itertools.repeat("a")), refuse)


@virtual
async def test_a_join_takes_as_long_as_its_slowest_input_and_keeps_their_order():
    graph = Graph(Node("a", slow(3, "a")), Node("b", slow(2, "b")), Node("both", glue, after=("a", "b")))
    assert contents(await collect(graph, ["1", "2"])) == ["1a+1b", "2a+2b"]
    assert now() == 3


@virtual
async def test_a_join_names_inputs_that_failed_or_were_late():
    graph = Graph(
        Node("good", slow(1)),
        Node("late", slow(1000)),
        Node("bad", failing("x")),
        Node("all", glue, after=("good", "late", "bad"), deadline=2),
    )
    [message, _] = await collect(graph, ["x"])
    assert message.content == "x"
    assert {name: problem.message for name, problem in message.meta["missing"].items()} == {
        "late": "late missed the deadline",
        "bad": "an engine failed with ValueError",
    }
    assert now() == 3


@virtual
async def test_a_join_does_not_wait_for_an_optional_input_when_the_others_gave_nothing():
    graph = Graph(
        Node("main", failing("x")),
        Node("extra", slow(1000), optional=True),
        Node("all", glue, after=("main", "extra"), deadline=2),
    )
    assert outcomes(await collect(graph, ["x"])) == ["failed"]
    assert now() == 2


@virtual
async def test_bulk_work_has_no_deadline():
    graph = Graph(
        Node("a", slow(1, "a")), Node("b", slow(60, "b")), Node("j", glue, after=("a", "b"), deadline=1)
    )
    assert contents(await collect(graph, ["1", Message("2", {"urgency": Urgency.BULK})])) == ["1a", "2a+2b"]


@virtual
async def test_a_join_with_nothing_left_fails():
    graph = Graph(Node("a", failing("x")), Node("b", failing("x")), Node("c", glue, after=("a", "b")))
    assert outcomes(await collect(graph, ["x", "y"])) == ["failed", "done"]


@virtual
async def test_a_join_passes_drafts_from_its_first_input_only():
    graph = Graph(Node("a", slow(1, "a")), Node("b", slow(1, "b")), Node("c", upper, after=("b", "a")))
    assert contents(await collect(graph, [Message("d", final=False), "f"], every=5)) == ["DB", "FB", "FA"]


@virtual
async def test_an_optional_branch_loses_whole_segments_and_holds_nobody_up():
    finished = {}
    events = []

    async def keep(event):
        events.append(event)
        finished[event.node] = now()

    graph = Graph(
        Node("split", words),
        Node("main", glue, after=("split",)),
        Node("extra", slow(5), after=("split",), optional=True),
        Node("last", glue, after=("extra",)),
        window=2,
    )
    await run(graph, feed([f"{i} {i}" for i in range(30)], every=1), keep)
    assert outcomes(events, "main") == ["done"] * 30
    assert finished["main"] == 29
    assert [e.segment for e in events if isinstance(e, Closed) and e.node == "last"] == list(range(30))
    assert 2 < outcomes(events, "last").count("done") < 10
    assert all(len(text.split("+")) == 2 for text in contents(events, "last"))


@virtual
async def test_an_optional_branch_cannot_hold_up_a_long_segment():
    graph = Graph(
        Node("split", words),
        Node("main", glue, after=("split",)),
        Node("extra", slow(100), after=("split",), optional=True),
    )
    events = await collect(graph, ["x " * 5 * CAPACITY])
    assert outcomes(events, "main") == ["done"]
    assert outcomes(events, "extra") == ["failed"]


@st.composite
def graphs(draw):
    services = [upper, words, glue, failing("b"), slow(1), slow(lambda text: len(text) % 3)]
    nodes = []
    for index in range(draw(st.integers(1, 6))):
        after = (
            draw(st.lists(st.sampled_from([n.name for n in nodes]), unique=True, max_size=3)) if nodes else []
        )
        nodes.append(
            Node(
                f"n{index}",
                draw(st.sampled_from(services)),
                after=tuple(after),
                returns=draw(st.none() | st.booleans()),
                optional=draw(st.booleans()),
                deadline=draw(st.integers(0, 3)) if len(after) > 1 else None,
            )
        )
    return Graph(*nodes, window=draw(st.integers(1, 3)))


messages = st.builds(Message, st.sampled_from(["", "a", "b", "a b", "c " * 40]), final=st.booleans())


@given(graphs(), st.lists(messages, max_size=8), st.none() | st.just(0.5))
@virtual
async def test_any_graph_closes_every_segment_once_and_in_order(graph, inputs, every):
    events = await collect(graph, [*inputs, "a"], every)
    total = sum(message.final for message in inputs) + 1
    assert {event.node for event in events} == set(graph.returned)
    for name in graph.returned:
        segment = parts = 0
        for event in (event for event in events if event.node == name):
            assert event.segment == segment
            if isinstance(event, Closed):
                assert event.outcome in ("failed", "done" if parts else "empty")
                segment, parts = segment + 1, 0
            else:
                assert event.part == parts
                parts += event.final
        assert segment == total
