"""Speech, written to an audio file as it is produced."""

from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, field
from typing import BinaryIO, cast

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from numpy.typing import NDArray

from dragoman.audio.resample import Resampler
from dragoman.errors import InputError
from dragoman.flow import Audio


@dataclass(frozen=True, slots=True)
class SoundFormat:
    """`bit_rate` is for one channel."""

    container: str
    codec: str
    bit_rate: int | None = None
    rate: int | None = None
    options: dict[str, str] = field(default_factory=dict)


SOUND_FORMATS = {
    "wav": SoundFormat("wav", "pcm_s16le", options={"rf64": "auto"}),  # Plain WAV ends at 4 GB.
    "mp3": SoundFormat("mp3", "libmp3lame", 64_000),
    "ogg": SoundFormat("ogg", "libopus", 64_000),  # PyAV's wheels have no Vorbis encoder that takes mono.
    "flac": SoundFormat("flac", "flac"),
    "aac": SoundFormat("adts", "aac", 64_000),
    "pcm": SoundFormat("s16le", "pcm_s16le", rate=24_000),
}
# Those that a file's extension may ask for.
SPEECH_FORMATS = ("wav", "mp3", "ogg", "flac")


@dataclass(frozen=True, slots=True)
class VideoFormat:
    """A container with the codecs of the `sound` and the `subtitles` that are added to a picture."""

    sound: SoundFormat
    subtitles: str
    media: str


VIDEO_FORMATS = {
    "mp4": VideoFormat(SoundFormat("mp4", "aac", 80_000), "mov_text", "video/mp4"),
    "mkv": VideoFormat(SoundFormat("matroska", "aac", 80_000), "subrip", "video/x-matroska"),
    "webm": VideoFormat(SoundFormat("webm", "libopus", 64_000), "webvtt", "video/webm"),
    "mov": VideoFormat(SoundFormat("mov", "aac", 80_000), "mov_text", "video/quicktime"),
}
MEDIA = {name: f"audio/{name}" for name in SOUND_FORMATS} | {"mp3": "audio/mpeg"}
MEDIA |= {name: each.media for name, each in VIDEO_FORMATS.items()}

# Players take a file with no frames for a broken one, so an empty file holds a tenth of a second.
_MOMENT_OF_SILENCE = Audio(bytes(3200), 16_000)


class SpeechWriter(AbstractContextManager["SpeechWriter"]):
    """Encodes mono speech into `file`, which it leaves open. Every call blocks.

    The first sound fixes the rate, or the next higher one that the codec has; the rest is resampled to it.
    If `file` can seek, closing puts the length in its header.
    """

    def __init__(self, file: BinaryIO, format: str) -> None:  # noqa: A002
        if format not in SOUND_FORMATS:
            choices = ", ".join(SPEECH_FORMATS)
            raise InputError(f"Speech cannot be written as {format!r}; choose from {choices}")
        self._format = SOUND_FORMATS[format]
        self._container = av.open(file, "w", self._format.container, container_options=self._format.options)
        self._resampler: Resampler | None = None
        self._position = 0
        self._closed = False

    def write(self, audio: Audio) -> None:
        if self._closed:
            raise ValueError("the speech file is closed")
        if audio.pcm:
            self._resampler = self._resampler or self._add_stream(audio.rate)
            self._encode(self._resampler.push(audio.samples, audio.rate))

    def close(self) -> None:
        if self._closed:
            return
        self._closed = True
        with self._container:
            if self._resampler is None:
                self._resampler = self._add_stream(_MOMENT_OF_SILENCE.rate)
                self._encode(self._resampler.push(_MOMENT_OF_SILENCE.samples, _MOMENT_OF_SILENCE.rate))
            self._encode(self._resampler.flush())
            self._container.mux(self._stream.encode(None))

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            self.close()
        else:
            with suppress(OSError, av.FFmpegError):  # The first error is the one worth seeing.
                self.close()

    def _add_stream(self, rate: int) -> Resampler:
        """Set up the container's one stream, now that the rate is known, and return the resampler for it."""
        codec, rate = self._format.codec, self._format.rate or rate
        if rates := av.Codec(codec, "w").audio_rates:
            rate = min((supported for supported in rates if supported >= rate), default=max(rates))
        self._stream = cast(AudioStream, self._container.add_stream(codec, rate=rate, layout="mono"))
        self._stream.codec_context.thread_count = 1
        if self._format.bit_rate:
            self._stream.codec_context.bit_rate = self._format.bit_rate
        return Resampler(rate)

    def _encode(self, samples: NDArray[np.float32]) -> None:
        if len(samples):
            frame = AudioFrame("s16", "mono", len(samples))
            frame.planes[0].update(Audio.from_samples(samples, self._stream.rate).pcm)
            frame.sample_rate, frame.pts = self._stream.rate, self._position
            self._position += len(samples)
            self._container.mux(self._stream.encode(frame))
