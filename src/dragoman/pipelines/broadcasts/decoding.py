"""The process that decodes a broadcast, so that bad bytes can crash nothing else.

It reads a `file`, a `stream` or `segments` from its input. What it writes are frames, and never pickles:
sound, the end of a segment, a warning or a failure.
"""

import io
import os
import signal
import struct
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, suppress
from typing import BinaryIO, cast

import av
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream

from dragoman.audio.decoding import framing
from dragoman.audio.decoding.blocks import mono_blocks
from dragoman.audio.decoding.container import ByteSource, open_container
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.decoding.selection import sound_track
from dragoman.audio.decoding.track import Silence, Track
from dragoman.audio.resample import Resampler
from dragoman.errors import InputError
from dragoman.flow import Audio

# A frame's kind and its length.
HEAD = struct.Struct("<cI")
SOUND, END, WARNING, FAILURE, SEGMENT, FRESH_SEGMENT = b"s", b"e", b"w", b"f", b"g", b"G"

_NAME = "the stream"
_MEMORY = 1 << 30
# So many bytes may come with no sound. A format that cannot be read in order waits for its end on the disk.
_MUTE_BYTES = {"file": 2 << 30, "stream": 128 << 20}
# In seconds. A live stream's longer silences are found by the clock, which a timestamp cannot mislead.
_BLOCK, _LONGEST_SILENCE = 0.25, 2.0
_CREDIBLE_RATES = range(1_000, 400_000)
# In bytes: what is read at a time while the format may change, and what is looked at for that.
_STEP, _WINDOW = 1024, 8192
_OGG_BEGINS = b"OggS\0\x02"


class _Parts(io.RawIOBase):
    """The input, which seems to end wherever the `codec` changes, until `next_part` is called.

    Icecast passes on what each source sends: a new Ogg stream for each title, or AAC after MP3.
    """

    def __init__(self, most_mute: int) -> None:
        self.codec: str | None = None
        self.mute = 0
        self._most_mute = most_mute
        self._unread = self._recent = b""
        self._has_changed = False

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        if self._has_changed:
            return b""
        if self.mute > self._most_mute:
            raise OSError(f"there is no sound in {self._most_mute >> 20} MiB of it")
        waiting = self._unread or os.read(sys.stdin.fileno(), 1 << 16)
        size = min(size, _STEP) if self.codec else size
        data, self._unread = waiting[:size], waiting[size:]
        self.mute += len(data)
        self._recent = (self._recent + data)[-_WINDOW:]
        if data and (start := self._change(len(data))) is not None:
            following = self._recent[start:]
            self._has_changed, self._unread = True, following + self._unread
            return data[: max(len(data) - len(following), 0)]
        return data

    def next_part(self) -> bool:
        """Whether there is one."""
        has_changed = self._has_changed
        self.codec, self._recent, self._has_changed = None, b"", False
        return has_changed

    def _change(self, new: int) -> int | None:
        """Where the next part starts among the recent bytes, if it does."""
        if not self.codec or len(self._recent) < _WINDOW // 2:
            return None
        if (start := self._recent.find(_OGG_BEGINS, 1 - new - len(_OGG_BEGINS))) >= 0:
            return start
        if (frame := framing.first_frame(self._recent)) is None:
            return None
        return None if self.codec == _codec_of(self._recent[frame : frame + 2]) else frame


def _codec_of(head: bytes) -> str | None:
    if len(head) > 1 and head[0] == 0xFF:
        return "aac" if head[1] & 0xF6 == 0xF0 else "mp3"
    return "ogg" if head.startswith(b"OggS") else None


class _Segments:
    """Each segment is a container of its own, but the codec goes on: a frame leans on the one before it."""

    def __init__(self, track: int | None) -> None:
        self._track = track
        self._kept = ExitStack()
        self._stream: AudioStream | None = None
        self._shape: object = None

    def frames(self, data: bytes, *, fresh: bool) -> Iterator[AudioFrame]:
        with ExitStack() as cleanup:
            container = cleanup.enter_context(open_container(ByteSource(io.BytesIO(data), cleanup), _NAME))
            stream = sound_track(container, _NAME, self._track)
            shape = stream.codec_context.name, stream.codec_context.extradata
            if fresh or not self._stream or shape != self._shape:
                self._kept.close()
                self._kept, self._stream, self._shape = cleanup.pop_all(), stream, shape
            with suppress(av.FFmpegError, IndexError):
                for packet in container.demux(stream):
                    with suppress(av.FFmpegError):
                        frames = self._stream.codec_context.decode(packet) if packet.size else []
                        yield from (frame for frame in frames if frame.sample_rate in _CREDIBLE_RATES)


def _send(kind: bytes, data: bytes = b"") -> None:
    sys.stdout.buffer.write(HEAD.pack(kind, len(data)) + data)
    sys.stdout.buffer.flush()


def _send_sound(frames: Iterable[AudioFrame | Silence], resampler: Resampler) -> Iterator[None]:
    for samples, rate in mono_blocks(frames, _BLOCK, RATE):
        if pcm := Audio.from_samples(resampler.push(samples, rate), RATE).pcm:
            _send(SOUND, pcm)
            yield


def _decode_in_order(mode: str, number: int | None) -> None:
    parts, resampler = _Parts(_MUTE_BYTES[mode]), Resampler(RATE)
    while True:
        with ExitStack() as cleanup:
            source = ByteSource(cast(BinaryIO, parts), cleanup)
            parts.codec = _codec_of(source.head)  # Opening reads seconds ahead.
            container = cleanup.enter_context(open_container(source, _NAME))
            track = Track(container, source, _NAME, number)
            if container.format.name in ("mp3", "aac"):  # Tags may have hidden that.
                parts.codec = container.format.name
            frames = (
                each
                for each in track
                if mode == "file" or not isinstance(each, Silence) or each.seconds <= _LONGEST_SILENCE
            )
            for _ in _send_sound(frames, resampler):
                parts.mute = 0
            for warning in track.warnings if mode == "file" else ():
                _send(WARNING, warning.message.encode())
        if not parts.next_part():
            break
    _send(SOUND, Audio.from_samples(resampler.flush(), RATE).pcm)


def _decode_segments(number: int | None) -> None:
    segments, resampler = _Segments(number), Resampler(RATE)
    while head := sys.stdin.buffer.read(HEAD.size):
        kind, length = HEAD.unpack(head)
        frames = segments.frames(sys.stdin.buffer.read(length), fresh=kind == FRESH_SEGMENT)
        try:
            list(_send_sound(frames, resampler))
        except InputError as error:
            _send(FAILURE, str(error).encode())
        else:
            _send(END)


def _main(mode: str, track: int | None) -> None:
    # These reach the whole process group, and the parent still wants what it has received. It ends the input.
    for ending in (signal.SIGINT, signal.SIGTERM):
        signal.signal(ending, signal.SIG_IGN)
    with suppress(ImportError, ValueError, OSError):  # Windows, or a lower limit of the operator's.
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (_MEMORY, _MEMORY))
    try:
        if mode == "segments":
            _decode_segments(track)
        else:
            _decode_in_order(mode, track)
    except InputError as error:
        _send(FAILURE, str(error).encode())
    except OSError as error:
        _send(FAILURE, f"{_NAME} cannot be read: {error.strerror or error}".encode())


if __name__ == "__main__":
    _main(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else None)
