"""Whatever a live stream or a listener sends, it is answered with events and closed in good order."""

import json
from contextlib import suppress
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from websockets.exceptions import ConnectionClosed

from tests.server.hardening.values import HOSTILE, PLAUSIBLE
from tests.server.hardening.world import closed, fuzzing
from tests.server.running import eventually
from tests.support.speech import HELLO, pcm

END = '{"type": "end"}'
WORDS = pcm(HELLO)[:48_001]
EVENTS = {"ready", "transcript", "translation", "audio", "error", "done", "speaker"}

VALUES = st.sampled_from([*HOSTILE, *PLAUSIBLE]).map(lambda each: quote(str(each), errors="surrogatepass"))
# They are drawn by their numbers, so that a failure can be printed.
LONG = [WORDS, bytes(20_000), b"\x00\x80" * 8000, "[" * 5000, f"{END}{' ' * 5000}x"]
SOUND = st.integers(0, 2) | st.binary(max_size=2000)
TEXT = st.one_of(
    st.sampled_from([END, "", '{"type": "auth"}', '{"type": "end"', "null", 3, 4]),
    st.fixed_dictionaries(
        {"type": st.sampled_from(["auth", "end"]) | st.sampled_from(HOSTILE), "key": st.sampled_from(HOSTILE)}
    ).map(json.dumps),
    st.text(max_size=20),
)
FRAMES = st.lists(SOUND | TEXT, max_size=5)


def queries(good):
    """Some of the good fields, and perhaps one of any value. That may be a second of its name."""
    some = st.fixed_dictionaries({}, optional={name: st.sampled_from(each) for name, each in good.items()})
    odd = st.lists(
        st.tuples(st.sampled_from([*good, "engine", "glossary", "traget", "%ff"]), VALUES), max_size=1
    )
    return st.builds(lambda some, odd: "&".join(map("=".join, [*some.items(), *odd])), some, odd)


def converse(socket, frames):
    with suppress(ConnectionClosed):
        for frame in frames:
            socket.send(LONG[frame] if isinstance(frame, int) else frame)


def shortened(frames):
    return [(LONG[each] if isinstance(each, int) else each)[:500] for each in frames]


def checked(socket):
    """The last event."""
    frames, events = iter(closed(socket)), []
    for frame in frames:
        events.append(event := json.loads(frame))
        assert event["type"] in EVENTS
        assert event["type"] != "audio" or isinstance(next(frames), bytes)
    *others, last = events
    # The engines here never fail, so no segment may.
    assert not [event for event in others if event["type"] in ("done", "error")]
    if last["type"] == "done":
        assert socket.close_code == 1000
    else:
        assert (last["fatal"], 4400 <= socket.close_code < 4500) == (True, True), last
    return last


@pytest.fixture(scope="module")
def key(server):
    key = server.key("speaker")
    yield key
    eventually(lambda: not server.metric("live_streams", key))
    server.check_log()


def test_a_stream(server, key):
    talk, ends = server.ask(key, "POST", "/v1/talks").json()["id"], set()
    good = {"source": ["en", "auto"], "speak": ["de"], "rate": ["8000", "11025", "192000"], "talk": [talk]}

    @fuzzing(80)
    @given(
        queries(good), FRAMES, st.sampled_from(["header", "header", "frame", "nowhere"]), st.integers(0, 5)
    )
    def check(query, frames, place, stays):
        first = [json.dumps({"type": "auth", "key": key})] * (place == "frame")
        if place == "nowhere":  # A stranger's long frame is never read, so the time for a key would run out.
            frames = shortened(frames)
        with server.socket(f"/v1/live?target=de&{query}", key if place == "header" else None) as socket:
            converse(socket, [*first, *frames, END])
            if stays < 5:
                ends.add(end := checked(socket).get("code", "done"))
                assert (end == "unauthorized") == (place == "nowhere")

    check()
    assert {"done", "bad_input", "unauthorized"} <= ends


def test_a_listener(server, key):
    """Its frames are small, since one who sends much is dropped."""
    talk, ends = server.ask(key, "POST", "/v1/talks").json()["id"], set()
    with server.socket(f"/v1/live?talk={talk}&source=en", key) as socket:
        converse(socket, [WORDS, bytes(32_001), WORDS, END])
        assert checked(socket) == {"type": "done"}
    good = {"target": ["de", "fr", "en"], "speak": ["de", "0"], "after": ["-1", "0", "99999999999", "-5"]}

    @fuzzing(60)
    @given(queries(good), FRAMES)
    def check(query, frames):
        with server.socket(f"/v1/talks/{talk}/listen?{query}") as socket:
            converse(socket, shortened(frames))
            ends.add(checked(socket).get("code", "done"))

    check()
    assert {"done", "bad_input"} <= ends
