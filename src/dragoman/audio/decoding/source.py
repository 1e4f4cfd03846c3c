"""The bytes of a recording, presented the way FFmpeg needs them."""

import os
import re
import shutil
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import BinaryIO

from dragoman.audio.decoding.endings import TAIL_BYTES

_HEAD_BYTES = 4096

# Formats that are laid out to be read front to back. Any other may keep its index at the end, as MP4 does,
# and from a pipe FFmpeg then gives no sound and no error.
_STREAMABLE = re.compile(
    rb"""
      (RIFF|RF64)....WAVE | fLaC | OggS | FLV | \.snd | \#!AMR
    | \x1a\x45\xdf\xa3          # Matroska and WebM
    | ID3 | \xff[\xe0-\xff]     # MP3 and AAC
    | G.{187}G                  # MPEG transport stream
    """,
    re.VERBOSE | re.DOTALL,
)


class ByteSource:
    """A file object for FFmpeg, which can seek whenever the format calls for it.

    It has no `name`, so the format is judged by content alone. `read` and `seek` never raise, because PyAV
    prints a traceback when a callback fails twice: a failed read ends the input and is kept in `error`.
    """

    def __init__(self, file: Path | BinaryIO, cleanup: ExitStack) -> None:
        """Start at the file's current position. Whatever is opened here is closed by `cleanup`."""
        self._file = cleanup.enter_context(file.open("rb")) if isinstance(file, Path) else file
        self._seekable = self._file.seekable()
        self._origin = self._file.tell() if self._seekable else 0
        self.error: OSError | None = None
        self.head = b""
        while len(self.head) < _HEAD_BYTES and (more := self._file.read(_HEAD_BYTES - len(self.head))):
            self.head += more
        # The file's length and last bytes. Of a pipe, they describe only what has arrived so far.
        self.size, self.tail = len(self.head), self.head

        if not self._seekable and not _STREAMABLE.match(self.head):
            spool = cleanup.enter_context(tempfile.TemporaryFile())  # noqa: SIM115
            spool.write(self.head)
            shutil.copyfileobj(self._file, spool)
            self._file, self._seekable = spool, True
        if self._seekable:
            self.size = self._file.seek(0, os.SEEK_END) - self._origin
            self._file.seek(self._origin + max(self.size - TAIL_BYTES, 0))
            self.tail = self._file.read(TAIL_BYTES)
            self._file.seek(self._origin)
        self._replay = b"" if self._seekable else self.head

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
        self.tail = (self.tail + data)[-TAIL_BYTES:]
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
