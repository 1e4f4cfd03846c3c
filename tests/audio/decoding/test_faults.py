"""Inputs that are refused, and damage that is reported. FFmpeg says nothing on the terminal about either."""

import errno
import io
import random
import socket

import pytest

from dragoman.audio.decoding import container
from dragoman.audio.decoding.recording import RATE
from dragoman.errors import InputError
from tests.audio.signals import Pipe, assert_heard, codes, encode, ffmpeg, hear, sweep, wav_bytes


@pytest.fixture(autouse=True)
def _quiet_terminal(capfd):
    yield
    assert capfd.readouterr() == ("", "")


def assert_refused(file, cause):
    with pytest.raises(InputError, match=f"^my file .*{cause}") as refusal:
        hear(file, "my file")
    assert "\n" not in str(refusal.value)


@pytest.mark.parametrize("reader", [io.BytesIO, Pipe])
@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "is empty"),
        (b"x", "is not audio"),
        (b"Dear diary,\n" * 500, "is not audio"),
        (random.Random(0).randbytes(50_000), "is not audio"),
        (wav_bytes(sweep(1))[:30], "cut short"),
        (wav_bytes(sweep(1))[:44], "cut short"),
        (wav_bytes(sweep(1), rate=1), "none of its sound"),
    ],
    ids=["empty", "one byte", "text", "noise", "half a header", "only a header", "absurd rate"],
)
def test_what_is_not_a_recording_is_refused(reader, data, cause):
    assert_refused(reader(data), cause)


def test_what_cannot_be_opened_is_refused(tmp_path):
    assert_refused(tmp_path / "missing.wav", "does not exist")
    assert_refused(tmp_path, "is a folder")
    (tmp_path / "loop").symlink_to("loop")
    assert_refused(tmp_path / "loop", "cannot be read")


@pytest.mark.parametrize("good_bytes", [0, 5000, 500_000])
def test_a_read_error_is_not_an_ending(good_bytes):
    class Failing(Pipe):
        def readinto(self, buffer):
            if self.data.tell() >= good_bytes:
                raise OSError(errno.EIO, "Input/output error")
            return super().readinto(buffer)

    assert_refused(Failing(wav_bytes(sweep(30))), "cannot be read: Input/output error")


def test_a_webm_without_its_beginning_is_refused(tmp_path):
    data = encode(tmp_path / "a.webm", "-c:a libopus -live 1").read_bytes()
    assert_refused(io.BytesIO(data[5000:]), "beginning is missing")


def test_a_video_with_no_sound_is_refused(tmp_path):
    ffmpeg("-f", "lavfi", "-i", "color=s=32x32:d=1", "-c:v", "mpeg4", tmp_path / "a.mp4")
    assert_refused(tmp_path / "a.mp4", "has no sound track")


def test_an_m4a_that_lost_its_index_is_refused(tmp_path):
    data = encode(tmp_path / "a.m4a").read_bytes()
    assert_refused(Pipe(data[: len(data) // 2]), "cut short.*index is missing")


HLS = "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{url}\n#EXT-X-ENDLIST\n"
PLAYLISTS = {
    "HLS": HLS,
    "concat": "ffconcat version 1.0\nfile other.wav\n",
    "SDP": "v=0\no=- 0 0 IN IP4 127.0.0.1\ns=-\nc=IN IP4 127.0.0.1\nt=0 0\nm=audio {port} RTP/AVP 0\n",
    "DASH": '<MPD profiles="urn:mpeg:dash:profile:isoff-live:2011"><BaseURL>{url}</BaseURL></MPD>',
}


@pytest.mark.parametrize("kind", PLAYLISTS)
def test_a_playlist_is_refused_by_name_and_not_followed(tmp_path, monkeypatch, kind):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(wav_bytes(sweep(1)))
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
        playlist = tmp_path / "list.m3u8"
        playlist.write_text(PLAYLISTS[kind].format(url=f"http://127.0.0.1:{port}/a.ts", port=port))
        assert_refused(playlist, kind)
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


@pytest.mark.parametrize("lock", ["format_whitelist", "protocol_whitelist"])
def test_either_lock_alone_stops_a_playlist(tmp_path, monkeypatch, lock):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "other.wav").write_bytes(wav_bytes(sweep(1)))
    monkeypatch.setattr(container, "_CONFINED", {lock: container._CONFINED[lock]})
    assert_refused(io.BytesIO(PLAYLISTS["concat"].encode()), "concat")


@pytest.mark.parametrize("extension", ["mp3", "aac", "m4a", "flac", "ogg", "webm"])
def test_damage_midway_is_reported_and_keeps_its_time(tmp_path, extension):
    options = "-cluster_time_limit 500" if extension == "webm" else ""
    data = encode(tmp_path / f"a.{extension}", options, seconds=10).read_bytes()
    middle, length = len(data) // 2, len(data) // 15
    for junk in (bytes(length), random.Random(1).randbytes(length)):
        heard, recording = hear(io.BytesIO(data[:middle] + junk + data[middle + length :]))
        assert_heard(heard, sweep(10)[: 2 * RATE], within=0.1)
        assert_heard(heard, sweep(10)[-RATE:], at=9, within=0.15)
        assert set(codes(recording)) in ({"audio_damaged"}, {"audio_gap"}, {"audio_damaged", "audio_gap"})


@pytest.mark.parametrize("extension", ["wav", "flac", "mp3", "ogg", "webm", "m4a"])
def test_a_file_that_is_cut_short_gives_what_it_has_and_says_so(tmp_path, extension):
    options = "-movflags faststart" if extension == "m4a" else ""
    data = encode(tmp_path / f"a.{extension}", options, seconds=6).read_bytes()
    # From a pipe, FFmpeg disregards the length that an MP3 states.
    for reader in [io.BytesIO] if extension == "mp3" else [io.BytesIO, Pipe]:
        heard, recording = hear(reader(data[: len(data) * 3 // 4]), "my file")
        assert_heard(heard, sweep(6)[: 2 * RATE], within=0.01)
        assert codes(recording) == ["audio_cut_short"]
        assert recording.warnings[0].message.startswith("my file is cut short")
