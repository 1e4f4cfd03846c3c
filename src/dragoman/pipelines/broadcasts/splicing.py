"""Joining a stream's connections, so that no byte is decoded twice. Pure logic.

A new connection repeats the old one in two ways. A file begins again from its start. Icecast begins with a
burst of its last few seconds, after the headers that its format needs.
"""

import zlib
from array import array
from typing import NamedTuple

# All in bytes. A connection's first bytes are known by a checksum after each block.
_BLOCK, _MOST_BLOCKS = 4096, 1 << 16
_ANCHOR, _TAIL, _LARGEST_BURST = 1024, 1 << 17, 4 << 20


class Spliced(NamedTuple):
    """New bytes. Unless they `follow` those before, they need a new decoder."""

    data: bytes = b""
    follow: bool = True


class _Prefix:
    """All that a connection has brought, as checksums."""

    def __init__(self) -> None:
        self.length = self.checksum = 0
        self.blocks = array("L")

    def add(self, data: bytes) -> None:
        at = 0
        while at < len(data):
            part = data[at : at + _BLOCK - self.length % _BLOCK]
            at += len(part)
            self.length += len(part)
            self.checksum = zlib.crc32(part, self.checksum)
            if not self.length % _BLOCK and len(self.blocks) < _MOST_BLOCKS:
                self.blocks.append(self.checksum)

    def agrees_with(self, longer: "_Prefix") -> bool:
        if self.length == longer.length:
            return self.checksum == longer.checksum
        return not self.blocks or self.blocks[-1] == longer.blocks[len(self.blocks) - 1]


class Splicer:
    """It looks for the join in a connection's first `patience` seconds, and holds its bytes meanwhile."""

    def __init__(self, patience: float) -> None:
        self._patience = patience
        self._tail = b""
        self._prefix = _Prefix()
        self.begin(0.0)

    @property
    def was_repeat(self) -> bool:
        """Whether this connection has brought exactly what the one before it did."""
        return self._repeated == self._prefix.length > 0

    def begin(self, now: float) -> None:
        """A connection begins. The one before it has been through `end`."""
        self._earlier, self._is_comparing = self._prefix, bool(self._tail)
        self._held: bytearray | None = bytearray() if self._tail else None
        self._anchor, self._beyond = _anchor(self._tail)
        self._prefix, self._deadline = _Prefix(), now + self._patience
        self._repeated = self._skip = self._searched = 0

    def feed(self, data: bytes, now: float) -> Spliced:
        if self._is_comparing:
            data = self._compare(data)
        self._prefix.add(data)
        if self._held is None:
            return self._passed(data)
        self._held += data
        if self._is_comparing:
            return Spliced()
        if self._anchor and (found := self._held.find(self._anchor, self._searched)) >= 0:
            held, self._held, self._skip = bytes(self._held), None, found + _ANCHOR + self._beyond
            return self._passed(held)
        self._searched = max(len(self._held) - _ANCHOR, 0)
        is_overdue = now >= self._deadline and not self._is_behind()
        return self._unjoined() if is_overdue or len(self._held) > _LARGEST_BURST else Spliced()

    def end(self) -> Spliced:
        """What is still held, for which no join was found."""
        if self._is_comparing or self._skip or self._is_behind():  # It broke off before anything new.
            self._prefix = self._earlier
            return Spliced()
        return self._unjoined() if self._held else Spliced()

    def _is_behind(self) -> bool:
        latest, _ = _anchor(bytes(self._held[-_TAIL:])) if self._held else (b"", 0)
        return bool(latest) and latest in self._tail

    def _unjoined(self) -> Spliced:
        held, self._held, self._tail = bytes(self._held or b""), None, b""
        return self._passed(held)._replace(follow=False)

    def _compare(self, data: bytes) -> bytes:
        """Take as much as the earlier connection may have brought too, and return the rest."""
        assert self._held is not None
        earlier = self._earlier
        wanted = earlier.length - self._prefix.length
        self._prefix.add(data[:wanted])
        self._held += data[:wanted]
        if not self._prefix.agrees_with(earlier):
            self._is_comparing = False
        elif self._prefix.length == earlier.length:
            self._is_comparing, self._held, self._repeated = False, None, earlier.length
        elif len(self._held) > _LARGEST_BURST:
            del self._held[:-_BLOCK]
        return data[wanted:]

    def _passed(self, data: bytes) -> Spliced:
        data, self._skip = data[self._skip :], max(self._skip - len(data), 0)
        self._tail = (self._tail + data)[-_TAIL:]
        return Spliced(data)


def _anchor(tail: bytes) -> tuple[bytes, int]:
    """The last bytes that are not silence, which looks alike everywhere, and how many more follow them."""
    for stop in range(len(tail), _ANCHOR - 1, -_ANCHOR // 2):
        if len(zlib.compress(window := tail[stop - _ANCHOR : stop], 1)) > _ANCHOR // 2:
            return window, len(tail) - stop
    return b"", 0
