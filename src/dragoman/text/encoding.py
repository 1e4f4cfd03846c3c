"""The text in a file's bytes, however an editor saved it.

The surest evidence is taken first: a byte order mark, the shape of UTF-16, valid UTF-8, words that are spelt
as some language spells them, and only then statistics, which need more text than a short file has.
"""

import codecs
import io
import logging
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import IO, cast

import regex

from dragoman.errors import InputError
from dragoman.text import code_pages

log = logging.getLogger("dragoman.text")

_REMEDY = "save the file as UTF-8"
_BLOCK = 1 << 20

# UTF-32 comes first, because its little-endian mark begins with that of UTF-16.
_WIDE_ENCODINGS = ("UTF-32LE", "UTF-32BE", "UTF-16LE", "UTF-16BE")

# DOS ends a file with Ctrl-Z, and some programs fill its last block with NULs.
_PADDING = b"\x00\x1a"
# White space and the escape character of coloured logs are at home in text; the other controls are not.
_CONTROL = regex.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_NOT_TEXT = regex.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f\x80-\x9f\p{Private_Use}\p{Unassigned}]")
# Binary formats whose first kilobytes can be free of control bytes.
_TEXTUAL_SIGNATURES = (b"%PDF-", b"#!AMR", b"YUV4MPEG2 ")

# The surrogateescape error handler turns each byte that is not UTF-8 into one of these.
_STRAY_BYTE = regex.compile("[\udc80-\udcff]")
# That handler fails on bytes below 128, which a broken character of another encoding may have.
_MARKING = "dragoman.stray"
codecs.register_error(_MARKING, lambda error: ("\udc80", cast(UnicodeDecodeError, error).end))
_LONE_ACCENT = regex.compile(r"(?<![^\x00-\x7f])[\xa0-\xff\u2013-\u2026€](?![^\x00-\x7f])")


def decode(data: bytes, name: str) -> str:
    """The text of a file, without its byte order mark or padding and with its line ends as they are.

    `name` is how the file is called in the warning about a guess, and in the `InputError` when there is none.
    """
    return "".join(Decoder(io.BytesIO(data), name).blocks())


def as_declared(data: bytes, declaration: Callable[[bytes], re.Match[bytes] | None]) -> str | None:
    """The text in the code page that the file names, in the first group of its `declaration`.

    None if it is valid UTF-8, which counts for more, or if what it says cannot be true.
    """
    with suppress(UnicodeError):
        data.decode()
        return None
    if said := declaration(data):
        with suppress(LookupError, UnicodeError):
            codec = codecs.lookup(said[1].decode()).name
            if not codec.startswith("utf"):
                return data.decode("cp1252" if codec == "iso8859-1" else codec)
    return None


def paired(text: str) -> str:
    """Formats that escape in UTF-16 write an emoji as two halves. A half by itself becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


class Decoder:
    """`decode` for a seekable file of any size, which is read through once to choose its `encoding`.

    `check_size` is told how long an unfinished line has grown, and may raise.
    """

    def __init__(self, file: IO[bytes], name: str, check_size: Callable[[int], object] = int) -> None:
        self._file, self._name, self._check_size = file, name, check_size
        self._has_strays = False
        file.seek(0)
        head = file.read(4096)
        self.marked = head.startswith(codecs.BOM_UTF8) or _marked_encoding(head) is not None
        self.encoding = _marked_encoding(head) or _unmarked_wide_encoding(head) or self._narrow_encoding(head)
        if self._has_strays and self.encoding == "UTF-8":
            log.warning("%s is UTF-8 with stray bytes, which were read as Windows-1252", name)
        elif self.encoding != "UTF-8" and not self.marked:
            log.warning(
                "%s is not UTF-8 and was read as %s; if that is wrong, %s", name, self.encoding, _REMEDY
            )

    @property
    def is_utf8(self) -> bool:
        return self.encoding == "UTF-8" and not self._has_strays

    def lines(self) -> Iterator[str]:
        """With their ends."""
        for block in self.blocks():
            yield from io.StringIO(block, newline="")

    def blocks(self) -> Iterator[str]:
        """Each is whole lines."""
        line = 1
        for text in self._whole_lines(self._decoded(self.encoding)):
            if self._has_strays and self.encoding == "UTF-8":
                text, damage = _repaired(text)
            else:
                damage = None if self.is_utf8 else _STRAY_BYTE.search(text)
            if damage:
                raise self._damaged(line + _line_ends(text[: damage.start()]), self.encoding)
            yield text.lstrip("\ufeff") if line == 1 else text
            line += _line_ends(text)

    def _decoded(self, encoding: str) -> Iterator[str]:
        """What is not valid in the encoding comes as stray bytes."""
        decoder = codecs.getincrementaldecoder(encoding)(
            "surrogateescape" if encoding == "UTF-8" else _MARKING
        )
        self._file.seek(0)
        yield from map(decoder.decode, iter(partial(self._file.read, _BLOCK), b""))
        # Padding is added in bytes, so it may end with half a character.
        if decoder.getstate()[0].strip(_PADDING):
            yield decoder.decode(b"", final=True)

    def _whole_lines(self, texts: Iterable[str]) -> Iterator[str]:
        held: list[str] = []
        for text in texts:
            # A carriage return at the very end may be half of a line end.
            if cut := 1 + max(text.rfind("\n"), text.rfind("\r", 0, -1)):
                yield "".join([*held, text[:cut]])
                held.clear()
            held.append(text[cut:])
            self._check_size(sum(map(len, held)))
        yield "".join(held).rstrip(_PADDING.decode())

    def _narrow_encoding(self, head: bytes) -> str:
        length = strays = beyond_ascii = 0
        japanese = lone_accent = False
        for text in self._whole_lines(self._decoded("UTF-8")):
            length += len(text)
            japanese = japanese or "\x1b$B" in text
            if not text.isascii():
                beyond_ascii += len(text) - len(text.encode("ascii", "ignore"))
                strays += len(text.encode(errors="replace")) - len(text.encode(errors="ignore"))
                lone_accent = lone_accent or _LONE_ACCENT.search(text) is not None
        # ISO-2022-JP, the encoding of Japanese mail, is valid UTF-8 too, but for the escape that starts it.
        if not strays and (beyond_ascii or not japanese):
            return "UTF-8"
        if _is_binary(head):
            raise InputError(f"{self._name} is not a text file")
        self._has_strays = strays > 0
        # Chinese or Thai is often valid UTF-8 by chance, but not as an accent or a quote among plain letters.
        if self.marked or beyond_ascii > 3 * strays or (beyond_ascii < length / 2 and lone_accent):
            return "UTF-8"
        return self._code_page()

    def _code_page(self) -> str:
        # Only the lines beyond ASCII tell code pages apart.
        sample, used, line = b"", set[int](), 1
        for text in self._whole_lines(self._decoded("UTF-8")):
            data = text.encode(errors="surrogateescape")
            used.update(data.translate(None, bytes(range(128))))
            if not sample:
                line += _line_ends(_STRAY_BYTE.split(text, maxsplit=1)[0])
            if len(sample) < _BLOCK:
                lines = data.splitlines(keepends=True)
                sample += b"".join(each for each in lines if not each.isascii() or b"\x1b$B" in each)
        spelt = code_pages.by_spelling(sample, bytes(used)) if used else None
        if encoding := spelt or code_pages.by_statistics(sample):
            return encoding
        raise self._damaged(line, "UTF-8")

    def _damaged(self, line: int, encoding: str) -> InputError:
        return InputError(f"{self._name}, line {line}: not valid {encoding}; correct that line and {_REMEDY}")


def is_text(head: bytes) -> bool:
    """Whether an input's first few kilobytes are text, rather than audio, video or another binary format."""
    if encoding := _marked_encoding(head):
        # An MPEG audio frame can start with the same two bytes as UTF-16.
        return _read_wide(head, encoding) is not None
    if _unmarked_wide_encoding(head):
        return True
    return not _is_binary(head)


def _is_binary(data: bytes) -> bool:
    head = data[:4096].rstrip(_PADDING)
    if not head:
        return b"\x00" in data
    # A header has control bytes even when silence follows it, and compressed data is a tenth control bytes.
    return (
        head.startswith(_TEXTUAL_SIGNATURES)
        or len(_CONTROL.findall(head[:32])) > 1
        or len(_CONTROL.findall(head)) > 1 + len(head) // 100
    )


def _marked_encoding(data: bytes) -> str | None:
    return next((wide for wide in _WIDE_ENCODINGS if data.startswith("\ufeff".encode(wide))), None)


def _unmarked_wide_encoding(data: bytes) -> str | None:
    head = data[:4096]
    if not _CONTROL.search(head.rstrip(_PADDING)):
        return None
    # Almost any two bytes are some Chinese character, so decoding without an error proves little. Real text
    # is mostly in the alphabets at the start of Unicode, or else has its share of spaces and full stops.
    for encoding in _WIDE_ENCODINGS:
        if text := _read_wide(head, encoding):
            alphabetic = sum(character < "\u2000" for character in text)
            separators = sum(map(text.count, " \n、。，"))
            if alphabetic > len(text) / 2 or separators > (head.count(b" ") + head.count(b"\n")) / 2:
                return encoding
    return None


def _read_wide(head: bytes, encoding: str) -> str | None:
    """`head`, which may be cut in mid-character, if it reads as text in `encoding`."""
    text = codecs.getincrementaldecoder(encoding)("replace").decode(head).rstrip(_PADDING.decode())
    faults = len(_NOT_TEXT.findall(text)) + text.count("\ufffd")
    return text if faults <= len(text) // 100 else None


def _repaired(text: str) -> tuple[str, regex.Match[str] | None]:
    """Read the stray bytes as Windows-1252, as when a line from one editor is pasted into another's file.

    With it comes the first of them that makes no sense so.
    """
    repaired = _STRAY_BYTE.sub(
        lambda stray: stray[0].encode("utf-8", "surrogateescape").decode("cp1252", "replace"), text
    )
    return repaired, next(
        (each for each in _STRAY_BYTE.finditer(text) if not _fits(repaired, each.start())), None
    )


def _fits(text: str, position: int) -> bool:
    """Whether the character at `position` makes sense there, and is not what is left of a broken one."""
    before = regex.split(r"\s", text[max(0, position - 40) : position])[-1]
    after = regex.split(r"\s", text[position : position + 40])[0]
    # These are how the first byte of a Latin letter or of a quote reads once the rest of it is lost.
    if regex.match("[ÂÃÄÅâ](?![a-zA-Z])", after):
        return False
    return text[position] != "\ufffd" and code_pages.is_western(before + after)


def _line_ends(text: str) -> int:
    return text.count("\n") + text.count("\r") - text.count("\r\n")
