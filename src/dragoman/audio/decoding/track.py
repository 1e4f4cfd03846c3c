"""A sound track, decoded past any damage, with each frame at the time at which a player would play it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import av
from av.audio.frame import AudioFrame
from av.container import InputContainer
from av.packet import Packet
from av.stream import Discard

from dragoman.audio.decoding.container import (
    TIMED_FORMATS,
    ByteSource,
    ogg_stops_mid_page,
    unreadable,
    wav_data_end,
)
from dragoman.audio.decoding.selection import left_out, sound_track
from dragoman.errors import InputError, Problem
from dragoman.timestamps import duration

# A longer jump ahead, in seconds, is a change of clock rather than a pause.
_LONGEST_GAP = 3600.0
# Recorders' timestamps wobble. The sound may lag them by this much before silence is put in.
_JITTER = 0.1
# Timestamps that go back further than this have started over, as they do where files were joined.
RESTART = 1.0

# Broadcast streams change clocks freely, so less of a jump is believed.
_MPEG_STREAMS = ("mpeg", "mpegts")
_LONGEST_MPEG_GAP = 60.0
# A complete file may lose this many seconds at its end to padding, rounding and trailing tags.
_END_SLACK = 0.5
# Outside these, the header is nonsense, and believing it would take gigabytes.
_CREDIBLE_RATES = range(1_000, 3_000_000)
_LONGEST_RECORDING = 30 * 86_400.0
_READ_ATTEMPTS = 100
# Raw AAC may have this much between its frames and be whole: broadcasts put their tags there.
_TAG_BYTES = 512


def longest_gap(container: InputContainer) -> float:
    """A longer jump in its timestamps is a change of clock."""
    return _LONGEST_MPEG_GAP if container.format.name in _MPEG_STREAMS else _LONGEST_GAP


@dataclass(slots=True)
class _Losses:
    """A tally of lost sound, so that a thousand faults make one warning."""

    count: int = 0
    seconds: float = 0.0
    first: float = 0.0

    def add(self, position: float, seconds: float) -> None:
        if not self.count:
            self.first = position
        self.count += 1
        self.seconds += seconds

    def __str__(self) -> str:
        where = duration(int(self.first))
        if self.count > 1:
            where += " and once more" if self.count == 2 else f" and in {self.count - 1} more places"
        return f"at {where}; {self.seconds:.2f} s is treated as silence"


class Timeline:
    """Says how much silence belongs before each stretch of sound. Sound is never dropped to catch up."""

    def __init__(self, origin: float, longest_gap: float = _LONGEST_GAP) -> None:
        """`origin` is the timestamp at which playing starts."""
        self.position = 0.0
        self.heard = False
        self.cut_short = False
        self._origin, self._longest_gap = origin, longest_gap
        self._damage, self._gaps = _Losses(), _Losses()

    def place(self, seconds: float, timestamp: float | None, lost: float = 0.0) -> float:
        """Add `seconds` of sound that follows about `lost` seconds of damage. Return the silence between."""
        gap = self._gap_before(timestamp)
        silence = 0.0
        if lost:
            silence = min(lost, _LONGEST_GAP) if gap is None else max(gap, 0.0)
            self._damage.add(self.position, silence)
        elif gap is not None and gap >= _JITTER:
            silence = gap
            if self.heard:  # Starting after the picture is no fault.
                self._gaps.add(self.position, gap)
        self.position += silence + seconds
        self.heard = True
        return silence

    def warnings(self, name: str) -> list[Problem]:
        problems = []
        if self._damage.count:
            problems.append(Problem("audio_damaged", f"{name} is damaged {self._damage}"))
        if self._gaps.count:
            problems.append(Problem("audio_gap", f"{name} has a gap in its sound {self._gaps}"))
        if self.cut_short:
            message = f"{name} is cut short: its sound breaks off at {duration(int(self.position))}"
            problems.append(Problem("audio_cut_short", message))
        return problems

    def _gap_before(self, timestamp: float | None) -> float | None:
        """How far `timestamp` is ahead of the sound so far; None if it is not to be believed."""
        if timestamp is None:
            return None
        gap = timestamp - self._origin - self.position
        if -RESTART < gap < (self._longest_gap if self.heard else _LONGEST_GAP):
            return gap
        self._origin += gap
        return None


@dataclass(frozen=True, slots=True)
class Silence:
    seconds: float


class Track:
    """Iterates over frames, and over the silences that keep each frame in its place."""

    def __init__(self, container: InputContainer, source: ByteSource, name: str, number: int | None) -> None:
        self._container, self._source, self._name = container, source, name
        self._format = container.format.name.partition(",")[0]  # "mov" for MP4, "matroska" for WebM.
        self._stream = sound_track(container, name, number)
        self._left_out = left_out(container, self._stream, name) if number is None else []
        self._tick = float(self._stream.time_base or 0)
        origin = (container.start_time or 0) / av.time_base
        self._timeline = Timeline(origin, longest_gap(container))
        self._latest = 0.0  # The latest timestamp that a packet of any stream reaches.
        self.seconds = self._stated_seconds(origin)

        if self._format == "flac":  # Unasked, the decoder skips its checksums and plays damage as noise.
            self._stream.codec_context.options = {"err_detect": "crccheck+explode"}
        if self._format == "mov":  # Its index lets FFmpeg skip the pictures without reading them.
            for stream in container.streams:
                if stream is not self._stream:
                    stream.discard = Discard.all

    @property
    def warnings(self) -> list[Problem]:
        return self._left_out + self._timeline.warnings(self._name)

    def __iter__(self) -> Iterator[AudioFrame | Silence]:
        timeline, timed = self._timeline, self._format in TIMED_FORMATS
        lost = 0.0  # Seconds in the damaged packets since the last good one,
        good_end = good_bytes = 0  # where in the file that one ended, and the size of all the good ones.
        for packet in self._packets():
            frames = self._decode(packet)
            if frames is None:
                lost += (packet.duration or 1) * self._tick
                continue
            skipped = (packet.pos or 0) - good_end
            if not timed and good_bytes and (lost or (self._format == "aac" and skipped > _TAG_BYTES)):
                # A run of damage arrives as one packet, or not at all. Its size is the only measure of it.
                lost = max(lost, skipped * timeline.position / good_bytes)
            good_end, good_bytes = (packet.pos or 0) + packet.size, good_bytes + packet.size
            for frame in frames:
                timestamp = frame.pts * self._tick if timed and frame.pts is not None else None
                if silence := timeline.place(frame.samples / frame.sample_rate, timestamp, lost):
                    yield Silence(silence)
                lost = 0.0
                yield frame

        if self._source.error:
            raise unreadable(self._name, self._source.error)
        timeline.cut_short |= self._ended_early()
        if not timeline.heard and (lost or timeline.cut_short):
            raise InputError(f"{self._name} is cut short or damaged: none of its sound can be decoded")
        if lost > _END_SLACK and not timeline.cut_short:
            yield Silence(timeline.place(0.0, None, lost))

    def _packets(self) -> Iterator[Packet[Any]]:
        """The track's packets. After an error most demuxers find their place again if they are asked to."""
        failures = 0
        while failures < _READ_ATTEMPTS:
            try:
                for packet in self._container.demux():
                    if packet.pts is not None and packet.time_base:
                        end = packet.pts + (packet.duration or 0)
                        self._latest = max(self._latest, end * float(packet.time_base))
                    if packet.stream is self._stream and packet.size:
                        failures = 0
                        yield packet
                break
            except IndexError:  # At the very end, PyAV trips over any stream that appeared midway.
                break
            except av.FFmpegError:
                failures += 1
        else:
            self._timeline.cut_short = True
        yield Packet()  # An empty packet drains the decoder.

    def _decode(self, packet: Packet[Any]) -> list[AudioFrame] | None:
        """The packet's frames, or None if it is damaged."""
        try:
            frames = self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            # The tags of MP3 files that were joined arrive as packets, and are no loss.
            return [] if not packet.size or bytes(packet).startswith((b"ID3", b"TAG")) else None
        return frames if all(frame.sample_rate in _CREDIBLE_RATES for frame in frames) else None

    def _stated_seconds(self, origin: float) -> float | None:
        stream = self._stream
        # FFmpeg guesses these lengths from the first frames' bit rate, which can be wrong many times over.
        # An MP3 that states its length also states its encoder's delay, and so starts after zero.
        if self._format in ("aac", "loas") or (self._format == "mp3" and not stream.start_time):
            return None
        if stream.duration:
            seconds = max((stream.start_time or 0) * self._tick - origin, 0.0) + stream.duration * self._tick
        else:
            seconds = (self._container.duration or 0) / av.time_base
        return seconds if 0 < seconds < _LONGEST_RECORDING else None

    def _ended_early(self) -> bool:
        """Whether the file promised more than it held. In WAV and Ogg, FFmpeg takes any end for clean."""
        if self._format == "wav":
            return self._source.size < (wav_data_end(self._source.head) or 0)
        if self._format == "ogg":
            return ogg_stops_mid_page(self._source.tail)
        if self.seconds is None or self._format in _MPEG_STREAMS:  # Their length is measured, not promised.
            return False
        promised = self.seconds - _END_SLACK
        if self._format == "mp3":  # Of joined files the length is a guess, but one made from the size.
            return self._source.size < promised * (self._stream.codec_context.bit_rate or 0) / 8
        # Where only the container has a length, it may be that of a picture that outlasts the sound.
        return max(self._timeline.position, self._latest) < promised
