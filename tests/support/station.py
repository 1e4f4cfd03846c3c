"""A broadcaster on loopback, and sound in which every moment can be told from every other."""

import io
import re
import socketserver
import threading
from contextlib import contextmanager, suppress

import av
import numpy as np

RATE = 16_000
# Each note lasts a quarter of a second, and its pitch is its number.
NOTE, _LOWEST, _APART = 0.25, 300, 40


def notes(first, count):
    """The notes `first` to before `first + count`, over a little noise, as 16-bit PCM."""
    clock = np.arange(int(NOTE * RATE)) / RATE
    tones = [
        np.sin(2 * np.pi * (_LOWEST + _APART * number) * clock) for number in range(first, first + count)
    ]
    noise = np.random.default_rng(first).normal(0, 0.02, count * len(clock))
    return ((0.4 * np.concatenate(tones) + noise) * 32767).astype("<i2").tobytes()


def numbers(pcm):
    """The notes that are in some sound, in order. One that is heard twice is there twice."""
    samples, step = np.frombuffer(pcm, "<i2").astype(float), RATE // 20
    windows = samples[: len(samples) // step * step].reshape(-1, step)
    found = np.round((np.abs(np.fft.rfft(windows)).argmax(1) * 20 - _LOWEST) / _APART).astype(int)
    found = [
        int(one)
        for one, other, rest in zip(found, found[1:], windows, strict=False)
        if one == other and rest.std() > 2000
    ]
    return [each for at, each in enumerate(found) if not at or each != found[at - 1]]


def encoded(pcm, container="mp3", codec="libmp3lame", rate=44_100, **options):
    file = io.BytesIO()
    options = {"id3v2_version": "0", "write_xing": "0"} if container == "mp3" else options
    with av.open(file, "w", container, options=options) as output:
        _encode(output, pcm, codec, rate)
    return file.getvalue()


def segmented(folder, pcm, seconds=1, codec="aac", rate=44_100, **options):
    """Files by name, from FFmpeg's own HLS muxer. The playlist is `all.m3u8`."""
    folder.mkdir()
    options = {"hls_time": str(seconds), "hls_playlist_type": "vod", **options}
    with av.open(str(folder / "all.m3u8"), "w", "hls", options=options) as output:
        _encode(output, pcm, codec, rate)
    return {f"/{file.name}": file.read_bytes() for file in folder.iterdir()}


def _encode(output, pcm, codec, rate):
    stream = output.add_stream(codec, rate=rate, layout="mono")
    stream.bit_rate = 96_000
    frame = av.AudioFrame.from_ndarray(np.frombuffer(pcm, "<i2")[None], "s16", "mono")
    frame.sample_rate, frame.pts = RATE, 0
    output.mux([*stream.encode(frame), *stream.encode(None)])


def playlist(names, first=0, seconds=1.0, *, ended=False):
    """A name that begins with `#` is a tag."""
    lines = ["#EXTM3U", f"#EXT-X-TARGETDURATION:{seconds:.0f}", f"#EXT-X-MEDIA-SEQUENCE:{first}"]
    lines += [name if name.startswith("#") else f"#EXTINF:{seconds},\n{name}" for name in names]
    return "\n".join([*lines, *["#EXT-X-ENDLIST"] * ended]).encode()


class Caller(socketserver.StreamRequestHandler):
    """One request. A route is bytes for a file, or a function of this, or a list of those to take in turn."""

    def handle(self):
        with suppress(OSError, IndexError):
            self.path = self.rfile.readline().decode().split()[1]
            lines = (
                line.decode().partition(":") for line in iter(lambda: self.rfile.readline().strip(), b"")
            )
            self.headers = {name.lower(): value.strip() for name, _, value in lines}
            self.server.requests.append(self)
            route = self.server.routes.get(self.path.partition("?")[0])
            if isinstance(route, list):
                route = route.pop(0) if route[1:] else route[0]
            if route is None:
                self.answer(404)
            else:
                route(self) if callable(route) else self.file(route)

    def answer(self, status=200, data=b"", opening="HTTP/1.0", **headers):
        lines = [
            f"{opening} {status} X",
            *(f"{name.replace('_', '-')}: {value}" for name, value in headers.items()),
        ]
        self.wfile.write("\r\n".join([*lines, "", ""]).encode() + data)

    def file(self, data, breaks_after=None):
        if asked := re.fullmatch(r"bytes=(\d+)-(\d*)", self.headers.get("range", "")):
            data = data[int(asked[1]) : int(asked[2] or len(data)) + 1]
        self.answer(
            206 if asked else 200, data[:breaks_after], content_length=len(data), accept_ranges="bytes"
        )

    def hang(self):
        self.server.closing.wait(60)


def icecast(data, *, hangs=False, **headers):
    def send(caller):
        caller.answer(200, data, icy_name="Test", **headers)
        if hangs:
            caller.hang()

    return send


def redirect(location):
    return lambda caller: caller.answer(302, location=location)


class Station(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, host):
        super().__init__((host, 0), Caller)
        self.routes, self.requests, self.closing = {}, [], threading.Event()
        self.url = f"http://{host}:{self.server_address[1]}"

    def serving(self, route, path="/stream"):
        self.routes[path] = route
        return self.url + path

    @property
    def paths(self):
        return [request.path for request in self.requests]


@contextmanager
def broadcasting(host="127.0.0.1"):
    with Station(host) as station:
        threading.Thread(target=station.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield station
        finally:
            station.closing.set()
            station.shutdown()
