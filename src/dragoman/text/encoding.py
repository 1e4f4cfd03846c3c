"""Turning a file's bytes into text. chardet chooses the encoding."""

import codecs
import io
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from typing import IO

import chardet

from dragoman.errors import InputError, Problem

# The encodings that people still save files in. Given all that it knows, chardet reads "20 °C" as Urdu, and
# some ASCII as UTF-7. It cannot tell ISO 8859-15 from the far commoner Windows-1252, and reads ½ as œ.
_CANDIDATES = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-le", "utf-32-be"),
    *(f"cp{number}" for number in (*range(1250, 1259), 850, 866, 874, 932, 949)),
    *(f"iso8859-{part}" for part in (1, 2, 5, 6, 7, 8, 9, 13)),
    *("koi8-r", "koi8-u", "mac-roman", "tis-620", "gb18030", "big5hkscs", "euc_kr"),
    *("shift_jis_2004", "euc_jis_2004", "iso2022_jp_2"),
)
# UTF-8, and the names that chardet gives to a file with a byte order mark.
_CERTAIN = ("utf-8", "utf-16", "utf-32")
# A terminal's colours and the end of a DOS file, which chardet counts as signs of a binary format.
_HARMLESS = re.compile(rb"\x1b\[|(?<=[\r\n.])\x1a++\Z")
_BLOCK = 4096
_SAMPLE_BLOCKS = 64


def is_text(head: bytes) -> bool:
    """Whether a file's first few kilobytes are text, rather than audio, video or another binary format."""
    return _detect(head, len(head))["encoding"] is not None


def decode(data: bytes, name: str, warnings: list[Problem], codec: str | None = None) -> str:
    """A file's text, with its line ends as they are. A guessed encoding is named in `warnings`."""
    codec = codec or _codec(data, len(data), name, warnings)
    with _refusing(name, codec):
        return data.decode(codec).lstrip("\ufeff")


def as_declared(data: bytes, declaration: Callable[[bytes], re.Match[bytes] | None]) -> str | None:
    """The text in the code page that the file names, in the first group of its `declaration`.

    None if it is valid UTF-8, which counts for more, or if what it says cannot be true.
    """
    with suppress(UnicodeError):
        data.decode()
        return None
    if declared := declaration(data):
        with suppress(LookupError, UnicodeError):
            codec = codecs.lookup(declared[1].decode()).name
            if not codec.startswith("utf"):
                return data.decode("cp1252" if codec == "iso8859-1" else codec)
    return None


def codec_of(file: IO[bytes], name: str, warnings: list[Problem]) -> str:
    """The encoding of a seekable file of any size. chardet holds all that it is fed, so it gets a sample."""
    return _codec(_sample(file), _SAMPLE_BLOCKS * _BLOCK, name, warnings)


def codec_with(characters: set[str], file: IO[bytes], guess: str) -> str:
    """The encoding in which a file has the most of these characters. The `guess` wins a tie."""
    sample = _sample(file)
    return max((guess, *_CANDIDATES), key=lambda codec: len(characters & set(sample.decode(codec, "ignore"))))


def lines(file: IO[bytes], codec: str, name: str, check_size: Callable[[int], None]) -> Iterator[str]:
    """A file's lines, with their ends. `check_size` is told how long an unfinished one is, and may raise."""
    unfinished = ""
    with _refusing(name, codec):
        for index, text in enumerate(codecs.iterdecode(_blocks(file), codec)):
            unfinished += text if index else text.lstrip("\ufeff")
            if "\n" in text or "\r" in text:
                *finished, unfinished = io.StringIO(unfinished, newline="")
                yield from finished
            check_size(len(unfinished))
    yield from io.StringIO(unfinished, newline="")


def paired(text: str) -> str:
    """Join the surrogate pairs that escapes in UTF-16 leave. A half by itself becomes U+FFFD."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _detect(data: bytes, max_bytes: int) -> chardet.DetectionDict:
    data = _HARMLESS.sub(b"  ", data)
    return chardet.detect(data, max_bytes=max_bytes or 1, include_encodings=_CANDIDATES, prefer_superset=True)


def _codec(data: bytes, max_bytes: int, name: str, warnings: list[Problem]) -> str:
    if data.startswith(codecs.BOM_UTF8):
        return "utf-8-sig"
    found = _detect(data, max_bytes)
    if found["encoding"] is None:
        raise InputError(f"{name} is not a text file")
    codec = codecs.lookup(found["encoding"]).name
    if data.isascii() and not codec.startswith(("utf", "iso2022")):
        return "utf-8"  # chardet calls ASCII by the name of a code page that contains it.
    # It reports a type of markup where it has followed a declaration.
    is_declared = found["mime_type"] != "text/plain" and data.lstrip().startswith(b"<")
    if codec not in _CERTAIN and not is_declared:
        message = (
            f"{name} is not UTF-8 and was read as {found['encoding']}; if that is wrong, save it as UTF-8"
        )
        if (warning := Problem("encoding_guessed", message)) not in warnings:
            warnings.append(warning)
    return codec


def _sample(file: IO[bytes]) -> bytes:
    blocks = _blocks(file)
    # Blocks of ASCII are left out, so that the first accent counts however late it comes.
    beyond_ascii = (block for block in blocks if not block.isascii())
    return next(blocks, b"") + b"".join(islice(beyond_ascii, _SAMPLE_BLOCKS))


def _blocks(file: IO[bytes]) -> Iterator[bytes]:
    file.seek(0)
    return iter(partial(file.read, _BLOCK), b"")


@contextmanager
def _refusing(name: str, codec: str) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"{name} is not valid {codec.upper()} throughout; save it as UTF-8") from None
