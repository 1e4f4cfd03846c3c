"""Finding the first whole frame of an MP3 or AAC stream, which may have been joined at any byte."""

import re

# So many frames in a row are no accident. A sync word alone turns up in every few kilobytes of sound.
_RUN = 3
_LONGEST_FRAME = 1 << 13
#: The first bytes of a stream that are certain to hold such a run.
ENOUGH = (_RUN + 1) * _LONGEST_FRAME

_HEADER = re.compile(rb"(?=(\xff[\xe0-\xff].{4}))", re.DOTALL)
# These may hold frames in a row too, between their own headers and pictures.
_CONTAINER = re.compile(
    rb"""
      ....(ftyp|moov|mdat|free|skip|wide) | RIFF | RF64 | riff | FORM | caff | OggS | FLV\x01 | \.RMF | nut/
    | \x1a\x45\xdf\xa3 | \x30\x26\xb2\x75 | \0\0\x01\xba | \x06\x0e\x2b\x34     # Matroska, ASF, MPEG and MXF
    | ID3[\x02-\x04] | PK\x03\x04
    """,
    re.VERBOSE | re.DOTALL,
)

# In kbit/s, by the index in the header: for MPEG-1's layers II and III, and for both in later versions.
_LAYER_2 = (0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384, 0)
_LAYER_3 = (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0)
_LOW_RATE = (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0)
_SAMPLE_RATES = (44_100, 48_000, 32_000, 0)
# What each version divides those by: MPEG-2.5, none, MPEG-2 and MPEG-1.
_DIVISORS = (4, 0, 2, 1)


def first_frame(head: bytes) -> int | None:
    """Where the first whole frame starts in a stream's first bytes. None if they are no such stream."""
    if _CONTAINER.match(head):
        return None
    starts = (found.start() for found in _HEADER.finditer(head, 0, _LONGEST_FRAME))
    return next((start for start in starts if _starts_run(head, start)), None)


def _starts_run(head: bytes, start: int) -> bool:
    """Whether each frame from `start` on ends where another of the same version and sample rate begins."""
    kinds = set()
    for _ in range(_RUN):
        if not (found := _HEADER.match(head, start)):
            return False
        header = found[1]
        length = _aac_length(header) if header[1] & 0xF6 == 0xF0 else _mpeg_length(header)
        kinds.add((header[1] & 0xFE, header[2] & 0x0C))
        if not length or len(kinds) > 1:
            return False
        start += length
    return True


def _aac_length(header: bytes) -> int:
    """The length of an ADTS frame, or 0 if this is no header."""
    length = int.from_bytes(header[3:6]) >> 5 & 0x1FFF
    return length if length > 7 else 0


def _mpeg_length(header: bytes) -> int:
    """The length of an MP3 or MP2 frame, or 0 if this is no header."""
    divisor, layer = _DIVISORS[header[1] >> 3 & 3], 4 - (header[1] >> 1 & 3)
    bit_rates = _LOW_RATE if divisor > 1 else _LAYER_3 if layer == 3 else _LAYER_2
    bit_rate, sample_rate = 1000 * bit_rates[header[2] >> 4], _SAMPLE_RATES[header[2] >> 2 & 3]
    if not (divisor and bit_rate and sample_rate and layer in (2, 3)):
        return 0
    samples = 576 if layer == 3 and divisor > 1 else 1152
    padding = header[2] >> 1 & 1
    return samples * bit_rate * divisor // (8 * sample_rate) + padding
