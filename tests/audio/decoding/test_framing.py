"""MP3 and AAC streams that are joined in the middle of a frame."""

import random
from functools import cache

import av
import pytest

from dragoman.audio.decoding.framing import first_frame
from dragoman.audio.decoding.recording import RATE, Recording
from dragoman.documents.sniffing import is_document
from tests.audio.signals import Pipe, assert_heard, encode, ffmpeg, hear, sweep, wav_bytes

STREAMS = [
    "-ar 44100 -b:a 128k -f mp3",
    "-ar 32000 -ac 2 -b:a 320k -f mp3",
    "-ar 22050 -q:a 2 -f mp3",
    "-ar 11025 -b:a 32k -f mp3",
    "-ar 48000 -f mp2",
    "-ar 44100 -aac_coder fast -f adts",
]


@cache
def stream(options):
    return ffmpeg("-i", "-", *options.split(), "-", stdin=wav_bytes(sweep(12)))


@pytest.mark.parametrize("options", [*STREAMS, "-ar 48000 -c:a mp2 -f mpegts"])
@pytest.mark.parametrize("false_start", [b"", b"\xff\xfb\x90\x64", b"\xff\xf1\x50\x80\x20\x1f"])
def test_it_is_heard_long_before_the_pipe_closes(options, false_start):
    data = stream(options)
    pipe = Pipe(false_start + data[1234:])
    with Recording(pipe, "input") as recording:
        first = next(iter(recording))
        assert pipe.data.tell() < len(data) * 0.6
        assert first.seconds + sum(chunk.seconds for chunk in recording) == pytest.approx(12, abs=0.4)
    assert_heard(first.samples, sweep(12)[RATE // 2 : 3 * RATE // 2], at=0.4, within=0.4)
    assert recording.warnings == []


@pytest.mark.parametrize("options", STREAMS)
def test_the_next_frame_is_found_from_any_byte(options):
    data = stream(options)
    with av.open(Pipe(data)) as container:
        starts = [packet.pos for packet in container.demux() if packet.size]
    for cut in random.Random(1).sample(range(starts[1], starts[40]), 200):
        assert cut + first_frame(data[cut : cut + 8192]) == min(start for start in starts if start >= cut)


def test_sync_words_alone_are_no_stream():
    chance = random.Random(1)
    for _ in range(100):
        noise = b"".join(b"\xff\xfb\x90" + chance.randbytes(chance.randrange(500, 900)) for _ in range(12))
        assert first_frame(noise) is None
    assert first_frame("Пять ребят стоят, хотят вязать.\n".encode("cp1251") * 200) is None


@pytest.mark.parametrize("name", ["a.mov", "a.avi", "a.wav"])
def test_frames_in_a_container_are_left_to_it(tmp_path, name):
    data = encode(tmp_path / name, "-c:a libmp3lame").read_bytes()
    assert first_frame(data) is None
    assert_heard(hear(Pipe(data))[0], sweep(3), within=0.1)


@pytest.mark.parametrize("options", ["-ar 8000 -b:a 8k -f mp3", "-ar 48000 -f mp2", "-ac 6 -f adts"])
def test_a_stream_that_is_joined_in_a_silence_is_not_taken_for_text(options):
    data = ffmpeg("-f", "lavfi", "-i", "anullsrc", "-t", "10", *options.split(), "-")
    assert not any(is_document(data[cut : cut + 4096]) for cut in range(300, 1500, 97))
