"""Generated sound, the ffmpeg program to pack it, and ways to tell whether it came back."""

import io
import subprocess
import wave

import numpy as np

from dragoman.audio.decoding.recording import RATE, Recording


def sweep(seconds, rate=RATE):
    """A rising tone, loud to its last sample. No part is like another, so a shift in time shows."""
    time = np.arange(round(seconds * rate)) / rate
    return 0.4 * np.sin(2 * np.pi * (200 * time + 1200 * time**2 / seconds))


def wav_bytes(*channels, rate=RATE):
    file = io.BytesIO()
    with wave.open(file, "wb") as wav:
        wav.setparams((len(channels), 2, rate, 0, "NONE", ""))
        wav.writeframes(np.rint(np.stack(channels, axis=1) * 32767).astype("<i2").tobytes())
    return file.getvalue()


def ffmpeg(*arguments, stdin=b""):
    command = ["ffmpeg", "-v", "error", "-y", *map(str, arguments)]
    return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout


def encode(path, options="", seconds=3):
    """Write a sweep to `path`, in the format that its extension and ffmpeg's `options` choose."""
    ffmpeg("-f", "wav", "-i", "-", *options.split(), path, stdin=wav_bytes(sweep(seconds)))
    return path


class Pipe(io.RawIOBase):
    """Like standard input: it cannot seek, and it hands over a little at a time."""

    def __init__(self, data):
        self.data = io.BytesIO(data)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.data.readinto(memoryview(buffer)[:1500])


def hear(file, name="input", track=None):
    """All of a recording's samples, and the finished recording."""
    with Recording(file, name, track) as recording:
        return np.concatenate([np.zeros(0), *(chunk.samples for chunk in recording)]), recording


def codes(recording):
    return [warning.code for warning in recording.warnings]


def assert_heard(heard, original, at=0.0, within=0.002):
    """Check that `original`, either way up, is in `heard`, starting `within` so many seconds of `at`."""
    reach = round(within * RATE)
    window = np.pad(heard, (reach, len(original) + reach))[round(at * RATE) :][: len(original) + 2 * reach]
    assert len(window) == len(original) + 2 * reach, "the recording ends too early"
    size = 1 << len(window).bit_length()
    products = np.fft.irfft(np.fft.rfft(window, size) * np.fft.rfft(original, size).conj())
    found = window[np.abs(products[: 2 * reach + 1]).argmax() :][: len(original)]
    assert found.any(), "there is only silence"
    assert abs(np.corrcoef(found, original)[0, 1]) > 0.95
