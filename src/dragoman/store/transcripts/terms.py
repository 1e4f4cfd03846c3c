"""What the full-text index holds for a line, and what a query asks of it.

A term is a *scope* and a hash, in hexadecimal digits. So both databases read it alike, and nothing that
a user wrote reaches their query languages. A scope is the number of one tenant's language, which keeps each
list of lines to one tenant. The index has no positions, and hashes may collide: it only offers candidates.
"""

import zlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import pairwise

from sqlalchemy import Connection, select

from dragoman.store.backend import upsert
from dragoman.store.schema import kept_scopes
from dragoman.text.search.query import Phrase
from dragoman.text.search.words import stems, words

LABELS = "-"
"""In place of a language, for the scope of the terms that give a line's source, speaker and time."""
UNKNOWN = "und"
"""The language of a line that has none."""

# Two neighbours whose stems are no longer than this have a term together. Short words are the common ones,
# so a phrase of them would otherwise have very many candidates. In Chinese this makes the usual bigrams.
_SHORT = 3


def scopes(connection: Connection, tenant: str, needed: Iterable[str] = ()) -> dict[str, int]:
    """A tenant's scopes by language. Those that are `needed` are made."""
    query = select(kept_scopes.c.language, kept_scopes.c.number).where(kept_scopes.c.tenant == tenant)
    found = {row.language: row.number for row in connection.execute(query)}
    if missing := sorted(set(needed) - found.keys()):
        rows = [{"tenant": tenant, "language": language} for language in missing]
        connection.execute(upsert(connection, kept_scopes).values(rows).on_conflict_do_nothing())
        return scopes(connection, tenant)
    return found


def term(scope: int, key: str) -> str:
    return f"{scope:x}{zlib.crc32(key.encode()) >> 4:07x}"


def label(scoped: Mapping[str, int], name: str, value: object) -> str:
    return _of_label(scoped[LABELS], name, value)


def period(scoped: Mapping[str, int], bits: int, number: int) -> str:
    return label(scoped, f"period{bits}", number >> bits)


def of_text(text: str, language: str, scope: int) -> list[str]:
    """A term may come more than once."""
    found: list[str] = []
    before: tuple[str, ...] = ()
    for word in words(text):
        own, short = _of_word(word, language, scope)
        found += own
        if before and short:
            found += _of_pair(before, short, scope)
        before = short
    return found


def of_phrase(phrase: Phrase, scope: int) -> list[list[str]]:
    """A line that has the phrase has a term from each of these lists."""
    needed, paired = [], set()
    for position, (first, second) in enumerate(pairwise(phrase)):
        if all(len(stem) <= _SHORT for stem in first | second):
            needed.append(list(_of_pair(tuple(first), tuple(second), scope)))
            paired |= {position, position + 1}
    alone = [word for position, word in enumerate(phrase) if position not in paired]
    return needed + [[term(scope, stem) for stem in word] for word in alone]


@lru_cache(maxsize=1 << 16)
def _of_word(word: str, language: str, scope: int) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """Its terms, and its short stems."""
    own = sorted(stems(word, language))
    return tuple([term(scope, stem) for stem in own]), tuple([stem for stem in own if len(stem) <= _SHORT])


@lru_cache(maxsize=1 << 14)
def _of_pair(first: tuple[str, ...], second: tuple[str, ...], scope: int) -> tuple[str, ...]:
    return tuple(term(scope, f"{one}+{other}") for one in first for other in second)


@lru_cache(maxsize=1 << 10)
def _of_label(scope: int, name: str, value: object) -> str:
    return term(scope, f"{name}={value}")
