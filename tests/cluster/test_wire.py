"""What crosses a link, and what a member does with what should not."""

import asyncio
import json
import queue
import subprocess
import sys
from pathlib import Path

import grpc
import pytest
from hypothesis import given
from hypothesis import strategies as st

import dragoman.cluster
from dragoman import Graph, Message, Node, Problem
from dragoman.cluster.codec import VERSION, Frame, Frames, Packet, data_fields, message_from
from dragoman.flow import Urgency
from dragoman.flow.meta import Passage
from tests.cluster.running import Fleet

HELLO = {"status": {"id": "me"}}
OPEN = {"service": "copy", "request": "{}", "inputs": [""], "outputs": [{"member": "me"}]}


def packet(*each, **fields):
    return Packet(
        **{"version": VERSION, "piece": Frames(frames=each).SerializeToString(), **fields}
    ).SerializeToString()


def data(**fields):
    return {"run": "me:1", "reader": "n", "data": {"final": True, **fields}}


@pytest.fixture(scope="module")
def worker(tmp_path_factory):
    with Fleet(tmp_path_factory.mktemp("wire")) as fleet:
        worker = fleet.worker("a", "copy")
        worker.dragoman = fleet.caller(worker)
        yield worker


def converse(worker, *packets):
    """The frames that the worker answers with, until it closes an edge."""
    sending = queue.Queue()
    for each in packets:
        sending.put(each)
    with grpc.insecure_channel(worker.address, [("grpc.enable_http_proxy", 0)]) as channel:
        try:
            for answer in channel.stream_stream("/dragoman.Cluster/Link")(
                iter(sending.get, None), timeout=30
            ):
                for frame in Frames.FromString(Packet.FromString(answer).piece).frames:
                    if frame.HasField("close"):
                        return frame.close.error
        finally:
            sending.put(None)


@pytest.mark.parametrize(
    ("packets", "cause"),
    [
        ([b"\xff\xff\xff"], "a frame is malformed"),
        ([packet(HELLO, version=1)], "protocol version 1 met version 2"),
        ([packet(piece=bytes(2 << 20))], "larger than max"),
        ([packet(piece=bytes(1_000_000), more=True)] * 280, "a frame is over 257 MB"),
        ([packet(data(text=b"x"))], "the first frame must be a status"),
        ([packet({"status": {"id": "me", "advertised": "nowhere"}})], "not HOST:PORT"),
        ([packet(HELLO, data(text=b"\xff"))], "not UTF-8"),
        ([packet(HELLO, data(pcm=b"odd", rate=8000))], "not 16-bit samples"),
        ([packet(HELLO, data(text=b"x", meta='{"a": {"$": "Popen", "of": {}}}'))], "known kinds"),
        ([packet(HELLO, *[data(text=b"x")] * 17)], "more than its credit"),
        ([packet(HELLO, {"run": "you:1", "open": OPEN})], "another caller's run"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_frame_ends_its_own_link_with_a_reason_and_harms_no_other(worker, packets, cause):
    refusals = []

    def inputs():
        yield "before"
        with pytest.raises(grpc.RpcError) as refusal:
            converse(worker, *packets)
        refusals.append(refusal.value.details())
        yield "after"

    async def apart():
        rest = inputs()
        while item := await asyncio.to_thread(next, rest, None):
            yield item

    said = worker.dragoman.run(Graph(Node("copy", "copy")), apart(), source="en")
    assert ([each.content for each in said], cause in refusals[0]) == (["before", "after"], True), refusals


def test_a_caller_cannot_name_a_command(worker, tmp_path):
    request = json.dumps({"options": {"command": ["touch", str(tmp_path / "x")]}, "called": "x"})
    opening = {"run": "me:2", "node": "n", "open": {**OPEN, "request": request}}
    error = converse(worker, packet(HELLO, opening, {**data(text=b"x"), "run": "me:2"}))
    assert ("cannot choose what a worker runs" in error.words[0], list(tmp_path.iterdir())) == (True, [])


LEAVES = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary()),
    st.sampled_from(
        [Urgency.BULK, Problem("a", "b"), Passage(0, 1, "x", [(0, 1, "x")]), Message("m", {"a": (1,)})]
    ),
)
KEYS = st.sampled_from(["$", "of", "a", 1, None])
VALUES = st.recursive(
    LEAVES, lambda each: st.lists(each) | st.tuples(each) | st.dictionaries(KEYS, each), max_leaves=8
)


@given(st.text(st.characters()) | st.binary(), st.dictionaries(st.text(max_size=2), VALUES), st.booleans())
def test_a_message_comes_back_equal_and_of_the_same_types(content, meta, final):
    message = Message(content, meta, final, 3, 2, "node")
    back = message_from(Frame.FromString(Frame(data=data_fields(message)).SerializeToString()).data, "node")
    assert (back, repr(back.meta)) == (message, repr(meta))


def test_the_compiled_protocol_is_that_of_the_proto_file(tmp_path):
    folder = Path(dragoman.cluster.__file__).parent
    command = ["-m", "grpc_tools.protoc", "-I", ".", f"--descriptor_set_out={tmp_path}/out", "cluster.proto"]
    subprocess.run([sys.executable, *command], cwd=folder, check=True)
    assert (tmp_path / "out").read_bytes() == (folder / "cluster.binpb").read_bytes()
