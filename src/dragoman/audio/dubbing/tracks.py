"""The three kinds of track in a dubbed file: copied, encoded and captions. Each is a stream of packets."""

from __future__ import annotations

import struct
from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Any, cast

import av
import numpy as np
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import OutputContainer
from av.packet import Packet
from av.stream import Stream
from av.subtitles.codeccontext import SubtitleCodecContext

from dragoman.audio.captions import subtitles
from dragoman.audio.decoding.track import RESTART, longest_gap
from dragoman.audio.dubbing.mixing import Channels
from dragoman.audio.dubbing.original import Original
from dragoman.audio.encode import SoundFormat
from dragoman.flow.meta import Passage

# Packets for an output, each after its time in seconds.
Packets = Iterator[tuple[float, "Packet[Any]"]]

_MILLISECOND = Fraction(1, 1000)
# No codec holds back more pictures than this to reorder them.
_REORDERED = 16
# FFmpeg makes the description of an MP4's subtitle track from a header in ASS.
_STYLE = b"""[Script Info]
ScriptType: v4.00+

[V4+ Styles]
Format: Name, Fontname, Fontsize, PrimaryColour, Alignment
Style: Default,Arial,16,&Hffffff,2
"""


def add_copy(output: OutputContainer, stream: Stream) -> Stream:
    copy = output.add_stream_from_template(stream, opaque=True)
    copy.metadata.update(stream.metadata)
    copy.disposition = stream.disposition
    if (
        stream.type == "video"
        and stream.codec_context.name == "hevc"
        and output.format.name in ("mp4", "mov")
    ):
        copy.codec_context.codec_tag = "hvc1"  # Apple's players take no other.
    return copy


def copied(original: Original, copies: Mapping[int, Stream]) -> Packets:
    """The packets of the streams with these indexes, on a clock that starts at zero and never goes back."""
    container = original.container
    clocks = {index: _Clock(container.streams[index], original) for index in copies}
    try:
        for packet in container.demux():
            if packet.size and (clock := clocks.get(packet.stream_index)):
                yield from clock.timed(packet, copies[packet.stream_index])
    except IndexError:  # At the very end, PyAV trips over any stream that appeared midway.
        pass
    for index, clock in clocks.items():
        yield from clock.timed(None, copies[index])


class _Clock:
    """One stream's timestamps. It follows a jump as the sound's `Timeline` does, so the two stay together."""

    def __init__(self, stream: Stream, original: Original) -> None:
        self._tick = float(stream.time_base or _MILLISECOND)
        self._offset = round(original.origin / self._tick)
        self._longest_gap = float("inf") if stream.type == "subtitle" else longest_gap(original.container)
        self._last: int | None = None
        self._step = 1
        self._held: list[Packet[Any]] = []

    def timed(self, packet: Packet[Any] | None, copy: Stream) -> Packets:
        """Matroska's first pictures have no time for decoding, so they wait for one that has."""
        self._held += [packet] if packet is not None else []
        is_untimed = packet is not None and packet.dts is None and self._last is None
        if not self._held or (is_untimed and len(self._held) <= _REORDERED):
            return
        known = [time for each in self._held for time in (each.dts, each.pts) if time is not None]
        for ahead, each in enumerate(self._held, 1 - len(self._held)):
            self._step = each.duration or self._step
            if each.dts is None and self._last is None:
                each.dts = min(known, default=self._offset) + ahead * self._step
            self._retime(each)
            each.stream = copy
            yield (each.dts or 0) * self._tick, each
        self._held = []

    def _retime(self, packet: Packet[Any]) -> None:
        last = self._last
        dts = (last or 0) + 1 if packet.dts is None else packet.dts - self._offset
        if last is not None and not -RESTART < (dts - last) * self._tick < self._longest_gap:
            self._offset += dts - last - self._step
            dts = last + self._step
        self._last = packet.dts = dts if last is None else max(dts, last + 1)
        packet.pts = self._last if packet.pts is None else max(packet.pts - self._offset, self._last)


def add_sound(output: OutputContainer, form: SoundFormat, layout: str, rate: int) -> AudioStream:
    stream = cast(AudioStream, output.add_stream(form.codec, rate=rate, layout=layout))
    stream.codec_context.thread_count = 1
    if form.bit_rate:
        stream.codec_context.bit_rate = form.bit_rate * stream.layout.nb_channels
    if form.codec == "aac":
        stream.codec_context.options = {"aac_coder": "fast"}
    return stream


def encoded(stream: AudioStream, sound: Iterable[Channels]) -> Packets:
    position, rate = 0, stream.rate
    for block in sound:
        frame = AudioFrame.from_ndarray(np.ascontiguousarray(block), "fltp", stream.layout.name)
        frame.sample_rate, frame.pts, frame.time_base = rate, position, Fraction(1, rate)
        yield from ((position / rate, packet) for packet in stream.encode(frame))
        position += block.shape[1]
    yield from ((position / rate, packet) for packet in stream.encode(None))


def add_captions(output: OutputContainer, codec: str) -> Stream:
    if codec != "mov_text":
        return output.add_mux_stream(codec, time_base=_MILLISECOND)
    stream: Stream = output.add_stream(codec, time_base=_MILLISECOND)
    cast(SubtitleCodecContext, stream.codec_context).subtitle_header = _STYLE
    return stream


def captions(stream: Stream, codec: str, passages: Sequence[Passage]) -> Packets:
    for cue in subtitles.cues(passages):
        if codec == "mov_text":
            text = cue.text.encode(errors="replace")[:0xFFFF]
            data = struct.pack(">H", len(text)) + text
        else:
            data = subtitles.escape(cue.text, "vtt" if codec == "webvtt" else "srt").encode(errors="replace")
        packet: Packet[Any] = av.Packet(data)
        packet.stream, packet.time_base, packet.is_keyframe = stream, _MILLISECOND, True
        packet.pts = packet.dts = round(cue.start * 1000)
        packet.duration = round(cue.end * 1000) - packet.pts
        yield cue.start, packet
