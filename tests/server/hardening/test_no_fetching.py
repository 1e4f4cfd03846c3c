"""No caller can make the server fetch a URL: not by any field of any route, nor by a file that names it."""

import pytest

from tests.server.hardening.calls import CALLS
from tests.server.hardening.world import furnish
from tests.server.running import bearer
from tests.support.speech import HELLO
from tests.support.station import broadcasting, playlist

# Names that other products take a URL by. `on_success` and `on_failure` are posted to, and never read.
GUESSES = ("url", "file")
PAGING = {"after", "before", "limit", "since", "until"}


@pytest.fixture
def station():
    with broadcasting() as running:
        running.serving(HELLO.read_bytes(), "/a.wav")
        yield running
        assert running.paths == []


def test_no_field_of_any_route_is_fetched(server, hook, station):
    owner, url = furnish(server, "fetcher", hook), f"{station.url}/a.wav"
    for route, call in CALLS.items():
        request = call.request(route, owner)
        body = next(name for name in ("params", "data", "json") if name in request)
        if request["method"] == "WS":
            continue
        # One at a time, since a route may refuse all of a request for one field that it does not know.
        names = {*call.fields, *call.more.split(), *(GUESSES if request["method"] == "POST" else ())}
        for name in sorted(names - PAGING):
            asked = request | {body: {**(request[body] or {}), name: url}}
            server.http.request(**asked, headers=bearer(owner.key))
    with server.socket(
        f"/v1/live?source=en&{'&'.join(f'{name}={url}' for name in GUESSES)}", owner.key
    ) as socket:
        socket.send(playlist([url], ended=True))
        socket.send('{"type": "end"}')
        assert "done" in list(socket)[-1]


def test_no_upload_that_names_a_url_or_a_file_is_followed(server, station):
    key, url = server.key("uploader"), f"{station.url}/a.wav"
    manifest = (
        '<MPD xmlns="urn:mpeg:dash:schema:mpd:2011" profiles="urn:mpeg:dash:profile:isoff-on-demand:2011">'
    )
    manifest += '<Period><AdaptationSet mimeType="audio/mp4"><Representation><BaseURL>{}</BaseURL>'
    for place in (url, f"file://{HELLO}"):
        files = {
            "a.m3u8": playlist([place], ended=True),
            "a.mp3": b"ID3\x04" + bytes(6) + playlist([place], ended=True),
            "a.pls": f"[playlist]\nFile1={place}\n".encode(),
            "a.wav": f"ffconcat version 1.0\nfile {place}\n".encode(),
            "a.mpd": f"{manifest.format(place)}</Representation></AdaptationSet></Period></MPD>".encode(),
        }
        for file in files.items():
            asked = {"files": {"file": file}, "headers": bearer(key)}
            for path in ("/v1/audio/transcriptions", "/v1/audio/translations"):
                assert server.http.post(path, **asked).status_code == 400
            job = server.http.post("/v1/jobs", data={"source": "en", "target": "de"}, **asked)
            if job.is_success:  # As the text that it is.
                server.finished(key, job.json()["id"])
                assert "heard" not in server.ask(key, "GET", f"/v1/jobs/{job.json()['id']}/results").text
