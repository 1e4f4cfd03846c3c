"""Sound files as they come: every format, from a file or a pipe, gives back the signal that went in."""

import gc
import io
import os
import struct
import threading
import tracemalloc

import av
import numpy as np
import pytest

from dragoman.audio.decoding.recording import RATE, Recording
from dragoman.errors import InputError
from tests.audio.signals import Pipe, assert_heard, codes, encode, ffmpeg, hear, sweep, wav_bytes

PICTURE = "-f lavfi -i color=s=32x32:r=5:d={seconds} -c:v mpeg4"

# The last column is how many seconds of padding the format adds and gives no way to remove.
FORMATS = [
    ("mulaw.wav", "-ar 8000 -c:a pcm_mulaw", 0),
    ("8-bit.wav", "-c:a pcm_u8", 0),
    ("24-bit.wav", "-ar 48000 -ac 2 -c:a pcm_s24le", 0),
    ("64-bit.wav", "-c:a pcm_s64le", 0),
    ("float.wav", "-ar 44100 -c:a pcm_f32le", 0),
    ("5.1.flac", "-ar 48000 -ac 6", 0),
    ("7.1.wv", "-ac 8", 0),
    ("a.aiff", "-ar 22050", 0),
    ("a.mp3", "-ar 44100 -ac 2", 0.01),
    ("a.ogg", "-c:a libvorbis", 0.02),
    ("a.opus", "", 0),
    ("a.m4a", "-ar 44100", 0.03),
    ("fragmented.m4a", "-ar 44100 -movflags frag_keyframe+empty_moov", 0.05),
    ("a.aac", "-ar 44100", 0.05),
    ("a.wma", "-ar 44100", 0.1),
    ("5.1.ac3", "-ar 48000 -ac 6", 0.04),
    ("video.mp4", f"{PICTURE.format(seconds=3)} -ar 44100", 0.03),
    ("video.avi", f"{PICTURE.format(seconds=3)} -c:a pcm_s16le", 0),
    ("video.ts", f"{PICTURE.format(seconds=3)} -ar 48000", 0.04),
    ("longer-picture.mkv", f"{PICTURE.format(seconds=6)} -c:a flac", 0),
]


@pytest.mark.parametrize(("name", "options", "padding"), FORMATS, ids=[row[0] for row in FORMATS])
def test_a_format_gives_back_its_signal(tmp_path, name, options, padding):
    path = encode(tmp_path / name, options)
    for file in (path, Pipe(path.read_bytes())):
        heard, recording = hear(file)
        assert len(heard) / RATE == pytest.approx(3, abs=padding + 1 / RATE)
        assert_heard(heard, sweep(3), within=padding + 0.002)
        assert heard.std() > 0.6 * sweep(3).std()
        assert recording.warnings == []


def test_chunks_are_two_seconds_and_lossless_sound_is_untouched():
    data = wav_bytes(sweep(5))
    with Recording(io.BytesIO(data), "input") as recording:
        assert recording.seconds == 5
        chunks = list(recording)
    assert [(chunk.rate, chunk.seconds) for chunk in chunks] == [(RATE, 2), (RATE, 2), (RATE, 1)]
    assert b"".join(chunk.pcm for chunk in chunks) == data[44:]


def test_resampling_leaves_no_seam_and_keeps_the_last_sample():
    heard, _ = hear(io.BytesIO(wav_bytes(sweep(5, 44_100), rate=44_100)))
    assert len(heard) == 5 * RATE
    error = np.abs(heard - sweep(5))
    assert error[50:-50].max() < 0.001
    assert error[-50:].max() < 0.05


def test_a_wav_with_no_samples_is_silent():
    heard, recording = hear(io.BytesIO(wav_bytes(np.zeros(0))))
    assert (len(heard), recording.warnings) == (0, [])


@pytest.mark.parametrize("reader", [io.BytesIO, Pipe])
@pytest.mark.parametrize("placeholder", [0, 0x7FFFF000, 0xFFFFFFFF])
def test_a_placeholder_length_is_ignored(reader, placeholder):
    data = bytearray(wav_bytes(sweep(3)))
    data[4:8] = data[40:44] = struct.pack("<I", placeholder)
    heard, recording = hear(reader(data))
    assert len(heard) == 3 * RATE
    assert_heard(heard, sweep(3))
    assert recording.seconds in (None, 3)
    assert recording.warnings == []


@pytest.mark.parametrize("options", ["-c:a libopus -live 1 -f webm", "-f flac", "-c:a pcm_s16le -f avi"])
def test_a_file_that_was_written_to_a_pipe_is_whole(options):
    data = ffmpeg("-i", "-", *options.split(), "-", stdin=wav_bytes(sweep(3)))
    for file in (io.BytesIO(data), Pipe(data)):
        heard, recording = hear(file)
        assert recording.seconds in (None, pytest.approx(3, abs=0.3))
        assert len(heard) / RATE == pytest.approx(3, abs=0.01)
        assert_heard(heard, sweep(3), within=0.01)
        assert recording.warnings == []


def test_a_length_guessed_from_the_bit_rate_is_not_believed(tmp_path):
    path = encode(tmp_path / "a.mp3", "-af adelay=2000 -q:a 2 -write_xing 0")
    heard, recording = hear(path)
    assert_heard(heard, sweep(3), at=2, within=0.1)
    assert (recording.seconds, recording.warnings) == (None, [])


def test_a_long_m4a_with_its_index_at_the_end_comes_through_a_fifo(tmp_path):
    data = encode(tmp_path / "a.m4a", "-aac_coder fast", seconds=35).read_bytes()
    assert data.index(b"moov") > data.index(b"mdat")
    os.mkfifo(fifo := tmp_path / "fifo")
    writer = threading.Thread(target=fifo.write_bytes, args=[data])
    writer.start()
    heard, recording = hear(fifo)
    writer.join()
    assert recording.seconds == pytest.approx(35, abs=0.1)
    assert_heard(heard, sweep(35))


def test_a_pipe_that_needs_no_seeking_is_heard_before_it_ends():
    data = wav_bytes(sweep(60))
    pipe = Pipe(data)
    with Recording(pipe, "input") as recording:
        assert_heard(next(iter(recording)).samples, sweep(60)[: 2 * RATE])
        assert pipe.data.tell() < len(data) / 4


@pytest.mark.parametrize("reader", [io.BytesIO, Pipe])
def test_a_reader_is_read_from_where_it_stands_and_left_open(tmp_path, reader):
    with io.BufferedReader(reader(b"preamble" + encode(tmp_path / "a.m4a").read_bytes())) as file:
        file.read(8)
        file.peek(4096)
        assert_heard(hear(file)[0], sweep(3))
        assert not file.closed


@pytest.mark.parametrize("name", ["wrong.mp3", "wrong.m3u8", "concat:a|b", "12:30 take %03d.wav", "-"])
def test_the_name_does_not_matter(tmp_path, name):
    (tmp_path / name).write_bytes(wav_bytes(sweep(1)))
    assert_heard(hear(tmp_path / name)[0], sweep(1))


def test_cover_art_larger_than_the_sound_is_passed_over(tmp_path):
    art = "-f lavfi -i color=s=800x800:d=1:r=1,noise=alls=100:allf=u -map 0 -map 1 -c:v png"
    path = encode(tmp_path / "a.mp3", art)
    assert path.stat().st_size > 2**20  # More than FFmpeg reads to tell the format.
    for file in (path, Pipe(path.read_bytes())):
        heard, recording = hear(file)
        assert_heard(heard, sweep(3))
        assert recording.warnings == []


def test_metadata_need_not_be_utf_8(tmp_path):
    data = encode(tmp_path / "a.wav", "-metadata title=Cafe").read_bytes()
    assert b"Cafe" in data
    assert_heard(hear(io.BytesIO(data.replace(b"Cafe", b"Caf\xe9")))[0], sweep(3))


def test_samples_that_are_not_numbers_spoil_nothing_else(tmp_path):
    data = bytearray(encode(tmp_path / "a.wav", "-ar 48000 -ac 2 -c:a pcm_f32le").read_bytes())
    start = data.index(b"data") + 8 + 40_000
    data[start : start + 8] = struct.pack("<2f", np.nan, np.inf)
    assert_heard(hear(io.BytesIO(data))[0], sweep(3))


def test_the_default_sound_track_is_chosen(tmp_path):
    tracks = "-f lavfi -i sine=d=3 -map 1 -map 0 -disposition:a:0 0 -disposition:a:1 default -c:a flac"
    heard, recording = hear(encode(tmp_path / "a.mkv", f"{tracks} -metadata:s:a:0 title=Guest"))
    assert_heard(heard, sweep(3))
    assert codes(recording) == ["tracks_left_out"]
    assert "only track 2 is heard; for track 1 (Guest), give" in recording.warnings[0].message


@pytest.mark.parametrize("extension", ["mkv", "mp4", "ts"])
def test_a_sound_track_is_chosen_by_its_number_among_the_sound_tracks(tmp_path, extension):
    tracks = "-f lavfi -i color=s=32x32:r=5:d=3 -f lavfi -i sine=d=3 -map 1 -map 2 -map 0 -c:v mpeg4 -c:a aac"
    path = encode(tmp_path / f"a.{extension}", f"{tracks} -metadata:s:a:1 language=deu")
    heard, recording = hear(Pipe(path.read_bytes()), track=2)
    assert_heard(heard, sweep(3), within=0.1)
    assert recording.warnings == []
    for number in (0, 3):
        with pytest.raises(InputError, match=rf"no sound track {number}, but only track 1 or track 2 \(deu"):
            hear(path, track=number)


@pytest.mark.parametrize(("left", "right"), [(1, 1), (1, 0), (0, 1), (1, -1), (-0.9, 1)])
def test_stereo_keeps_its_level_however_it_is_wired(left, right):
    heard, _ = hear(io.BytesIO(wav_bytes(left * sweep(5), right * sweep(5))))
    assert_heard(heard, sweep(5))
    assert heard.std() == pytest.approx(sweep(5).std(), rel=0.06)


def test_a_speaker_on_each_channel_is_heard_and_the_change_does_not_click():
    hum = 0.4 * np.cos(2 * np.pi * 100 * np.arange(6 * RATE) / RATE)
    reply = np.concatenate([np.zeros(3 * RATE), sweep(3)])
    heard, _ = hear(io.BytesIO(wav_bytes(hum, reply)))
    assert_heard(heard[3 * RATE :], (hum + reply)[3 * RATE :])
    assert np.abs(np.diff(heard[: 3 * RATE])).max() < 0.02


def test_surround_sound_leaves_out_the_subwoofer(tmp_path):
    rumble = 0.9 * np.sin(2 * np.pi * 40 * np.arange(3 * RATE) / RATE)
    layout = ["-af", "pan=5.1|FC=c0|LFE=c1"]
    ffmpeg("-i", "-", *layout, tmp_path / "a.flac", stdin=wav_bytes(sweep(3), rumble))
    assert np.abs(hear(tmp_path / "a.flac")[0] - sweep(3)).max() < 0.001


@pytest.mark.parametrize("extension", ["mp3", "aac", "ts"])
def test_the_rate_and_layout_may_change_midway(tmp_path, extension):
    codec = "libmp3lame" if extension == "mp3" else "aac"
    first = encode(tmp_path / f"1.{extension}", f"-c:a {codec} -ar 32000").read_bytes()
    second = encode(tmp_path / f"2.{extension}", f"-c:a {codec} -ar 48000 -ac 2").read_bytes()
    for file in (io.BytesIO(first + second + first), Pipe(first + second + first)):
        heard, recording = hear(file)
        assert len(heard) / RATE == pytest.approx(9, abs=0.2)
        for start in (0, 3, 6):
            assert_heard(heard, sweep(3), at=start, within=0.2)
        assert recording.warnings == []


def test_a_broadcast_may_renumber_its_tracks_and_add_more(tmp_path):
    first = encode(tmp_path / "1.ts", "-ar 48000", seconds=10).read_bytes()
    second = encode(tmp_path / "2.ts", "-ar 48000 -mpegts_start_pid 800 -map 0 -map 0").read_bytes()
    heard, recording = hear(Pipe(first + second))
    assert_heard(heard, sweep(3), at=10, within=0.1)
    assert recording.warnings == []


@pytest.mark.parametrize("extension", ["mkv", "mp4", "ts"])
def test_sound_stays_in_step_with_the_picture(tmp_path, extension):
    # Two seconds late, then a gap of three seconds after the first 32 frames.
    delays = r"-af asetnsamples=1024:p=0,asetpts=PTS+(2+3*gte(N\,32768))/TB"
    path = encode(tmp_path / f"a.{extension}", f"{PICTURE.format(seconds=9)} {delays} -c:a aac", seconds=4)
    heard, recording = hear(path)
    assert not heard[: int(1.8 * RATE)].any()
    assert_heard(heard, sweep(4)[:30_000], at=2, within=0.07)
    assert_heard(heard, sweep(4)[-RATE:], at=8, within=0.07)
    assert codes(recording) == ["audio_gap"]


def test_memory_stays_level_without_the_garbage_collector():
    minute = wav_bytes(sweep(60, 8000), rate=8000)[44:]
    header = wav_bytes(np.zeros(0), rate=8000)
    pipe = Pipe(header + minute * 5)
    gc.collect()
    gc.disable()
    tracemalloc.start()
    try:
        with Recording(pipe, "input") as recording:
            assert sum(chunk.seconds for chunk in recording) == 300
        peak = tracemalloc.get_traced_memory()[1]
        del recording
        held = (av.AudioFrame, av.Packet, av.CodecContext, av.container.InputContainer)
        left = [
            thing for thing in gc.get_objects() if type(thing) is not type and issubclass(type(thing), held)
        ]
    finally:
        tracemalloc.stop()
        gc.enable()
    assert peak < 2_000_000
    assert left == []
