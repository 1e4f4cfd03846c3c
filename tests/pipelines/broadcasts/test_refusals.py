"""What a URL may not be, and where it may not lead. Every place that is named here is the test's own."""

import pytest

from dragoman.errors import InputError
from dragoman.pipelines.broadcasts import addresses
from dragoman.pipelines.broadcasts.failures import BroadcastError
from tests.pipelines.broadcasts.receiving import Reception
from tests.support.station import broadcasting, encoded, notes, playlist, redirect

WAYS = {
    "redirect": redirect,
    "segment": lambda name: playlist([name], ended=True),
    "header": lambda name: playlist([f'#EXT-X-MAP:URI="{name}"', "a.m4s"]),
    "key": lambda name: playlist([f'#EXT-X-KEY:METHOD=AES-128,URI="{name}"', "a.ts"]),
    "variant": lambda name: f"#EXTM3U\n#EXT-X-STREAM-INF:BANDWIDTH=1\n{name}".encode(),
    "rendition": lambda name: f'#EXTM3U\n#EXT-X-MEDIA:TYPE=AUDIO,URI="{name}"'.encode(),
    "m3u": lambda name: f"#EXTM3U\n{name}".encode(),
    "pls": lambda name: f"[playlist]\nFile1={name}".encode(),
}


@pytest.fixture
def local(tmp_path):
    (tmp_path / "private.ts").write_bytes(encoded(notes(0, 4), "mpegts", "aac"))
    return tmp_path / "private.ts"


@pytest.mark.parametrize("way", WAYS)
async def test_no_local_file_or_other_protocol_can_be_named(station, local, way):
    station.serving(redirect("/inner"), "/middle")
    url = station.serving(b"#EXTM3U\n/middle")
    for name in (f"file://{local}", f"FILE:{local}", f"concat:{local}", f"crypto+file:{local}", "data:,abc"):
        station.serving(WAYS[way](name), "/inner")
        with pytest.raises(BroadcastError, match="names a local file or another protocol"):
            await Reception(url).until()


async def test_a_path_is_the_servers_and_the_decoder_opens_nothing(station, local):
    station.serving(f"ffconcat version 1.0\nfile {local}\n".encode(), "/a.ts")
    station.serving(playlist([f"{station.url}/b.ts", f"file://{local}"], ended=True), "/b.ts")
    heard = Reception(station.serving(playlist([str(local), "a.ts", "b.ts"], ended=True)))
    with pytest.raises(BroadcastError, match="is an HLS or M3U playlist, not a recording"):
        await heard.until()
    assert (station.paths, heard.buffer.total) == (["/stream", str(local), "/a.ts", "/b.ts"], 0)


@pytest.mark.parametrize("way", ["redirect", "segment", "pls"])
async def test_a_stream_cannot_lead_to_an_address_that_is_more_private(station, monkeypatch, way):
    monkeypatch.setattr(addresses, "privacy", {"127.0.0.1": 0, "127.0.0.2": 1}.get)
    with broadcasting("127.0.0.2") as inside:
        outside = station.serving(WAYS[way](inside.serving(b"secret")))
        for url in (outside, inside.serving(f"#EXTM3U\n{outside}".encode(), "/list.m3u")):
            with pytest.raises(BroadcastError, match="more private than its own"):
                await Reception(url).until()
        assert inside.paths == ["/list.m3u"]


def test_how_private_an_address_is():
    ranked = ["8.8.8.8", "10.1.2.3", "fd00::1", "127.0.0.1", "::ffff:127.0.0.1", "0.0.0.0", "169.254.7.7"]
    assert list(map(addresses.privacy, ranked)) == [0, 1, 1, 2, 2, 2, 3]


async def test_a_password_goes_to_no_other_server(station):
    with broadcasting() as other:
        url = station.serving(redirect(other.serving(None))).replace("//", "//ann:secret@")
        with pytest.raises(BroadcastError, match="HTTP 404"):
            await Reception(url).until()
        assert ["authorization" in each.requests[0].headers for each in (station, other)] == [True, False]


@pytest.mark.parametrize(
    ("route", "message"),
    [
        (b"\n<!DOCTYPE html><html><audio src=a.mp3>", "a web page, not a stream"),
        (b'<?xml version="1.0"?><MPD type="dynamic">', "a DASH manifest"),
        (b'{"error": "secret"}', "not audio or video"),
        (b"", "an empty answer"),
        (b"#EXTM3U\n/stream", "lead only to more playlists"),
        (playlist([], ended=True), "playlist is empty"),
        (playlist(['#EXT-X-KEY:METHOD=SAMPLE-AES,URI="k"', "a.ts"]), "DRM"),
        (b"#EXTM3U\n#" + b"x" * (9 << 20), "larger than 8 MiB"),
        (redirect("/stream?token=secret"), "redirects in a circle"),
        (redirect("http://127.0.0.1:secret/"), "not HTTP|not valid"),
        (lambda caller: caller.answer(401), "HTTP 401; check the user and password"),
        (lambda caller: caller.wfile.write(b"secret\r\n\r\n"), "not HTTP"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_what_is_no_stream_is_refused_at_once_and_the_url_is_not_quoted(station, route, message):
    with pytest.raises(BroadcastError, match=message) as refused:
        await Reception(station.serving(route).replace("//", "//ann:secret@") + "?token=secret").until()
    assert "secret" not in str(refused.value)


async def test_a_server_that_never_answers_is_refused(station):
    with pytest.raises(BroadcastError, match="hangs"):
        await Reception(station.serving(lambda caller: caller.hang()), stall=0.2).until()


@pytest.mark.parametrize(
    "url", ["file:///a.wav", "rtmp://ann:secret@127.0.0.1/a", "http://ann:secret@", "a.mp3"]
)
def test_only_http_can_be_given(url):
    with pytest.raises(InputError, match="needs a valid http:// or https:// URL") as refused:
        Reception(url)
    assert "secret" not in str(refused.value)
