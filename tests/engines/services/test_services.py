"""The Python API for services, models, routers and result handlers."""

import asyncio

import pytest

from dragoman import (
    Closed,
    Dragoman,
    DragomanError,
    Graph,
    GraphError,
    Message,
    Node,
    model,
    service,
    try_out,
)


@service(takes=str, gives=str)
async def words(inbox, emit, *, shortest=1):
    async for message in inbox:
        for word in message.content.split():
            if len(word) >= shortest:
                await emit(word, confidence=len(word) / 10)


def contents(messages):
    return [each.content for each in messages]


def test_a_service_is_tested_from_a_list_to_a_list():
    said = try_out(words, ["a bc", "", "def"], shortest=2)
    assert [(each.segment, each.content) for each in said] == [(0, "bc"), (2, "def")]
    with pytest.raises(GraphError, match="did you mean shortest"):
        try_out(words, ["a"], shortst=2)
    with pytest.raises(GraphError, match="words takes text, not bytes"):
        try_out(words, [b"a"])


async def test_a_model_is_made_once_and_shares_its_batches_among_callers():
    made, batches = [], []

    @model(takes=str, gives=str, batch=4)
    class Suffix:
        def __init__(self, mark, target):
            made.append(target)
            self.suffix = mark + target

        def __call__(self, texts):
            batches.append(len(texts))
            return [text + self.suffix for text in texts]

    graph = Graph(Node("suffix", Suffix, options={"mark": "-"}))
    async with Dragoman() as dragoman:
        await dragoman.run(graph, ["first"], source="en", target="de")
        said = await asyncio.gather(*(dragoman.run(graph, [n], source="en", target="de") for n in "abcdefgh"))
    assert [each.content for [each] in said] == [f"{n}-de" for n in "abcdefgh"]
    assert (made, batches) == (["de"], [1, 4, 4])


def test_a_handler_hears_of_each_failure_and_without_one_the_first_raises():
    def picky(texts):
        return [str(int(text)) for text in texts]

    events = []

    async def handler(event):
        events.append(event.content if isinstance(event, Message) else event.outcome)

    assert try_out(picky, ["1", "secret", "3"], handler) == []
    assert events == ["1", "done", "failed", "3", "done"]
    with pytest.raises(DragomanError, match=r"^an engine failed with ValueError$") as raised:
        try_out(picky, ["secret"])
    assert isinstance(raised.value.__cause__, ValueError)


def test_a_router_sees_metadata_alone_and_may_choose_several_nodes_or_none():
    seen, events = [], []

    def by_confidence(meta):
        seen.append(meta)
        return {0.1: None, 0.2: "short", 0.3: ["short", "long"]}.get(meta["confidence"], "lnog")

    graph = Graph(
        Node("words", words, router=by_confidence),
        *(Node(name, "echo", after="words") for name in ("short", "long")),
    )
    try_out(graph, ["x", "yy", Message("zzz", {"passages": ["zzz"]}), "wwww"], events.append)
    closed = {(each.node, each.segment): each for each in events if isinstance(each, Closed)}
    assert [closed["short", n].outcome for n in range(4)] == ["empty", "done", "done", "failed"]
    assert [closed["long", n].outcome for n in range(4)] == ["empty", "empty", "done", "failed"]
    assert "did you mean long?" in str(closed["long", 3].error)
    assert "zzz" not in str(seen)


def test_annotations_say_what_each_node_added(dragoman):
    graph = Graph(
        Node("detect", "detector"),
        Node("english", "translator", after="detect", options={"target": "en"}),
        Node("german", "translator", after="english", returns=True),
        Node("speak", "voice", after="german"),
        Node("hear", "recognizer", after="speak", options={"source": "de"}),
    )
    german, heard = dragoman.run(graph, ["El libro es nuevo."], target="de")
    assert (german.content, german.meta["source"], "ist" in heard.content) == (
        "Das Buch ist neu.",
        "es",
        True,
    )
    notes = heard.meta["annotations"]
    assert {
        name: (its.get("engine"), its["language"], "confidence" in its) for name, its in notes.items()
    } == {
        "detect": (None, "es", True),
        "english": ("google/flan-t5-base", "en", False),
        "german": ("google-t5/t5-small", "de", False),
        "speak": ("espeak", "de", False),
        "hear": ("openai/whisper-base", "de", True),
    }
    assert all(its["seconds"] > 0 for its in notes.values())
