"""A recording's bytes and its container: opening it safely, and the signs that it is damaged or cut short."""

import os
import re
import shutil
import struct
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

import av
from av.container import InputContainer

from dragoman.audio.decoding import framing
from dragoman.errors import InputError
from dragoman.system import can_seek

_HEAD_BYTES = 4096

# Formats that are laid out to be read front to back. Any other may keep its index at the end, as MP4 does,
# and from a pipe FFmpeg then gives no sound and no error.
_STREAMABLE = re.compile(
    rb"""
      (RIFF|RF64)....WAVE | fLaC | OggS | FLV | \.snd | \#!AMR
    | \x1a\x45\xdf\xa3          # Matroska and WebM
    | ....ftyp.{4,60}moov.*mvex # MP4 in fragments
    | ID3 | \xff[\xe0-\xff]     # MP3 and AAC
    | G.{187}G | .{1,187}(G.{187}){8}   # MPEG transport stream, which may start within a packet
    """,
    re.VERBOSE | re.DOTALL,
)

#: Containers that record when each packet plays. In the rest FFmpeg makes timestamps up, by counting.
TIMED_FORMATS = frozenset(
    {"asf", "avi", "dv", "flac", "flv", "live_flv", "matroska", "mov", "mpeg", "mpegts", "mxf", "nut", "ogg"}
    | {"rm", "wtv"}
)
_UNTIMED_FORMATS = frozenset(
    {"aac", "ac3", "aiff", "amr", "ape", "au", "caf", "dsf", "dss", "dts", "eac3", "loas", "mp3", "mpc"}
    | {"mpc8", "nistsphere", "qcp", "sox", "tak", "truehd", "tta", "voc", "w64", "wav", "wv"}
)

# A file must not make FFmpeg open other files or URLs, and either whitelist alone prevents that: no format on
# the first refers to other files, and with no protocol allowed, one that did could open nothing.
_CONFINED = {
    "format_whitelist": ",".join(sorted(TIMED_FORMATS | _UNTIMED_FORMATS)),
    "protocol_whitelist": "none",
}

# These only choose the words of a refusal; FFmpeg has already said no.
_DIAGNOSES = {
    rb"(\xef\xbb\xbf)?\s*#EXTM3U": "is an HLS or M3U playlist, not a recording; give the media file itself",
    rb"ffconcat": "is a concat playlist, not a recording; give the media file itself",
    rb"v=0\r?\n": "is an SDP stream description, not a recording; give the media file itself",
    rb".*<MPD\b": "is a DASH manifest, not a recording; give the media file itself",
    rb"....ftyp": "is cut short or damaged: its MP4 index is missing",
    rb"RIFF....(WAVE|AVI )|fLaC|OggS|ID3|\x1a\x45\xdf\xa3": "is cut short, or its header is damaged",
}
_IMAGE = re.compile(
    rb"(?s)\x89PNG|\xff\xd8\xff|GIF8[79]a|RIFF....WEBP|II\*\0|MM\0\*|BM....\0{4}|....ftyp(avi[fs]|hei[cx]|mif1)"
)
_UNRECOGNISED = "is not audio or video in a known format, or its beginning is missing"

# The length of the longest Ogg page.
_TAIL_BYTES = 65_307


class ByteSource:
    """A file object for FFmpeg, which can seek whenever the format calls for it.

    It has no `name`, so the format is judged by content alone. `read` and `seek` never raise, because PyAV
    prints a traceback when a callback fails twice: a failed read ends the input and is kept in `error`.
    """

    def __init__(self, file: Path | BinaryIO, cleanup: ExitStack) -> None:
        """Start at the file's current position. Whatever is opened here is closed by `cleanup`."""
        self._file = cleanup.enter_context(file.open("rb")) if isinstance(file, Path) else file
        self._seekable = can_seek(self._file)
        self._origin = self._file.tell() if self._seekable else 0
        self.error: OSError | None = None
        self.head = self._read_head()
        # The file's length and last bytes. Of a pipe, they describe only what has arrived so far.
        self.size, self.tail = len(self.head), self.head

        if not self._seekable and not _STREAMABLE.match(self.head):
            spool = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            spool.write(self.head)
            shutil.copyfileobj(self._file, spool)
            self._file, self._seekable = spool, True
        if self._seekable:
            self.size = self._file.seek(0, os.SEEK_END) - self._origin
            self._file.seek(self._origin + max(self.size - _TAIL_BYTES, 0))
            self.tail = self._file.read(_TAIL_BYTES)
            self._file.seek(self._origin)
        self._replay = b"" if self._seekable else self.head

    def _read_head(self) -> bytes:
        """The first bytes. What precedes the first whole frame of an MP3 or AAC stream is left out."""
        head = self._read_fully(_HEAD_BYTES)
        while (start := framing.first_frame(head)) is None:
            # Longer frames may not have shown yet. A format that says what it is does not wait for them.
            is_named = _STREAMABLE.match(head) and not head.startswith(b"\xff")
            if is_named or len(head) >= framing.ENOUGH or not (more := self._read_fully(_HEAD_BYTES)):
                return head
            head += more
        self._origin += start if self._seekable else 0
        return head[start:]

    def _read_fully(self, size: int) -> bytes:
        data = b""
        while len(data) < size and (more := self._file.read(size - len(data))):
            data += more
        return data

    def read(self, size: int) -> bytes:
        if self._replay:
            data, self._replay = self._replay[:size], self._replay[size:]
            return data
        try:
            if self._seekable:
                return self._file.read(size)
            # A buffered `read` would wait for the pipe to fill all of FFmpeg's buffer.
            data = getattr(self._file, "read1", self._file.read)(size)
        except OSError as error:
            self.error = error
            return b""
        self.size += len(data)
        self.tail = (self.tail + data)[-_TAIL_BYTES:]
        return data

    def seekable(self) -> bool:
        return self._seekable

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        position = offset + {os.SEEK_SET: 0, os.SEEK_CUR: self.tell(), os.SEEK_END: self.size}[whence]
        try:
            return self._file.seek(self._origin + position) - self._origin if position >= 0 else -1
        except (OSError, OverflowError):  # A damaged index can point anywhere.
            return -1

    def tell(self) -> int:
        return self._file.tell() - self._origin


def open_container(source: ByteSource, name: str) -> InputContainer:
    """Open a file with FFmpeg, or raise an `InputError` that says why it is no recording."""
    if not source.head:
        raise InputError(f"{name} is empty")
    if _IMAGE.match(source.head):
        raise InputError(f"{name} is an image, whose text cannot be read; extract the text with an OCR tool")
    options = _CONFINED | _format_options(source.head)
    try:
        return av.open(source, "r", container_options=options, metadata_errors="replace")
    except av.FFmpegError as error:
        if source.error:
            raise unreadable(name, source.error) from error
        causes = (cause for sign, cause in _DIAGNOSES.items() if re.match(sign, source.head, re.DOTALL))
        raise InputError(f"{name} {next(causes, _UNRECOGNISED)}") from error


def _format_options(head: bytes) -> dict[str, str]:
    if (data_end := wav_data_end(head)) is not None:
        # Left to probe, FFmpeg spends 30 ms looking for other formats disguised as the samples.
        return {"max_probe_packets": "1", "ignore_length": "1" if data_end == 0 else "0"}
    if re.match(rb"\xff[\xf0\xf1\xf8\xf9]", head):
        # Raw AAC needs no parser, and with one, packets' positions would hide the damage that was skipped.
        return {"fflags": "+noparse"}
    # A transport stream may renumber its tracks midway, and the sound would then seem to end there.
    return {"merge_pmt_versions": "1"}


def unreadable(name: str, error: OSError) -> InputError:
    if isinstance(error, FileNotFoundError):
        return InputError(f"{name} does not exist")
    if isinstance(error, IsADirectoryError):
        return InputError(f"{name} is a folder, not a recording")
    return InputError(f"{name} cannot be read: {error.strerror or error}")


def wav_data_end(head: bytes) -> int | None:
    """Where a WAV header says that the samples end; 0 if it holds a placeholder; None if it does not say."""
    if head[:4] != b"RIFF" or head[8:12] != b"WAVE":
        return None
    position = 12
    while position + 8 <= len(head):
        tag, length = struct.unpack_from("<4sI", head, position)
        position += 8 + length
        if tag == b"data":
            # A program that writes to a pipe puts 0, or about the largest signed or unsigned number.
            is_placeholder = length == 0 or any(abs(length - limit) < 2**17 for limit in (2**31, 2**32))
            return 0 if is_placeholder else position
        position += length % 2
    return None


def ogg_stops_mid_page(tail: bytes) -> bool:
    """Whether the last page is shorter than the sum of the segments that its header lists."""
    start = tail.rfind(b"OggS\0")
    if start < 0:
        return False
    page = tail[start:]
    if len(page) < 27:
        return True
    body = 27 + page[26]
    return len(page) < body + sum(page[27:body])
