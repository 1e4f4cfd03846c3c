"""Searching and paging the entries of a stored glossary or memory."""

import json
import unicodedata
from collections.abc import Iterable, Iterator

from dragoman.text.lexicons.entry import EXACT


def page(lines: Iterable[bytes], query: str, offset: int, limit: int | None) -> Iterator[bytes]:
    """The lines of the entries that have all the query's words, in any case, from the `offset`th on.

    Each of the others gives an empty line, so that whoever reads them can do so in short steps.
    """
    words, found = _folded(query).split(), 0
    escaped = [json.dumps(word, ensure_ascii=False)[1:-1] for word in words]
    for line in lines:
        is_found = bool(line) and (not words or (_has(line.decode(), escaped) and _has(_texts(line), words)))
        found += is_found
        yield line if is_found and found > offset else b""
        if limit and found == offset + limit:
            return


def _texts(line: bytes) -> str:
    return " ".join(text for key, texts in json.loads(line).items() if key != EXACT for text in texts)


def _has(text: str, words: list[str]) -> bool:
    return all(map(_folded(text).__contains__, words))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text.casefold())
