"""Signs that a file was cut short, in formats where FFmpeg takes any end for a clean one."""

import struct

#: The length of the longest Ogg page.
TAIL_BYTES = 65_307


def wav_data_end(head: bytes) -> int | None:
    """Where a WAV header says that the samples end; 0 if it holds a placeholder; None if it does not say."""
    if head[:4] != b"RIFF" or head[8:12] != b"WAVE":
        return None
    position = 12
    while position + 8 <= len(head):
        tag, length = struct.unpack_from("<4sI", head, position)
        position += 8 + length
        if tag == b"data":
            return 0 if _is_placeholder(length) else position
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


def _is_placeholder(length: int) -> bool:
    """A program that writes to a pipe puts 0, or about the largest signed or unsigned number."""
    return length == 0 or any(abs(length - limit) < 2**17 for limit in (2**31, 2**32))
