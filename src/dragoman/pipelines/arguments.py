"""The forms in which the Python API and the client take text and sound."""

import asyncio
import os
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any, Literal, TypeVar, get_args

from dragoman.errors import InputError, TooLarge, os_errors_as
from dragoman.settings.values import MOST_LEXICONS
from dragoman.text import encoding, vocabulary

FileNames = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
SystemNames = str | Sequence[str]
Texts = str | Sequence[str | Mapping[str, Any]]
Sound = Iterable[bytes] | AsyncIterable[bytes]

# A glossary or memory: a file, the name of what is stored, or terms with their translations.
LexiconOrigin = str | os.PathLike[str] | Mapping[str, str]
StoredNames = str | Sequence[str] | None
# A file, or the entries themselves.
GivenVocabulary = str | os.PathLike[str] | Sequence[str] | None
# The parts of a recording that stand for its speakers.
SpeakersFrom = Literal["tracks", "channels"]

T = TypeVar("T", bound=LexiconOrigin)

MOST_ALTERNATIVES = 5
MOST_SPEAKERS = 100
# In bytes. A job keeps them with its options.
LARGEST_ITS = 100_000
_LARGEST_VOCABULARY = 1 << 19


@dataclass(frozen=True, slots=True)
class SpeakerOptions:
    """How speakers are told apart: by a recording's `parts`, or else by voice, perhaps as a known `count`."""

    count: int | None = None
    parts: SpeakersFrom | None = None


def speaker_options(speakers: bool, count: int | None, parts: SpeakersFrom | None) -> SpeakerOptions | None:
    """None if speakers are not wanted. Either of the others asks for them too."""
    if type(speakers) is not bool:
        raise InputError("speakers must be true or false; give their number as speaker_count")
    if count is not None and not (type(count) is int and 1 <= count <= MOST_SPEAKERS):
        raise InputError(f"the number of speakers must be an integer from 1 to {MOST_SPEAKERS}")
    if parts not in (None, *get_args(SpeakersFrom)):
        raise InputError("speakers can be taken from tracks or channels")
    if count and parts:
        raise InputError(f"there are as many speakers as {parts}, so give no number of them")
    return SpeakerOptions(count, parts) if speakers or count or parts else None


def check_alternatives(count: object) -> None:
    if type(count) is not int or not 0 <= count <= MOST_ALTERNATIVES:
        raise InputError(f"alternatives must be an integer from 0 to {MOST_ALTERNATIVES}")


def lexicons_in(given: T | Sequence[T] | None) -> list[T]:
    """One glossary or memory, or several, as a list. Each is there once, and none that is empty."""
    listed: list[Any] = list(given) if isinstance(given, Sequence) and not isinstance(given, str) else [given]
    if len(listed) > MOST_LEXICONS:
        raise InputError(f"give at most {MOST_LEXICONS} glossaries, and as many memories; merge some")
    if not all(isinstance(each, str | os.PathLike | Mapping | None) for each in listed):
        raise InputError(
            "a glossary or memory is a file, a name, or a mapping of texts to their translations"
        )
    return [each for index, each in enumerate(listed) if each and each not in listed[:index]]


def lexicon_files(*given: LexiconOrigin | Sequence[LexiconOrigin] | None) -> list[Path]:
    return [Path(own) for each in given for own in lexicons_in(each) if not isinstance(own, Mapping)]


def vocabulary_in(given: GivenVocabulary) -> tuple[str, ...]:
    """The entries of a list, or of a text file with one on each line."""
    if not isinstance(given, str | os.PathLike):
        return vocabulary.checked(given or ())
    name = f"the vocabulary {os.fspath(given)}"
    with os_errors_as(InputError, f"cannot read {name}"), Path(given).open("rb") as file:
        data = file.read(_LARGEST_VOCABULARY + 1)
    if len(data) > _LARGEST_VOCABULARY:
        raise TooLarge(f"{name} may have at most {vocabulary.MOST_ENTRIES:,} short lines")
    return vocabulary.checked(encoding.decode(data, name, []).splitlines())


def its_in(path: str | os.PathLike[str] | None) -> str | None:
    """The text of a file of ITS rules."""
    if path is None:
        return None
    name = f"the ITS rules {os.fspath(path)}"
    with os_errors_as(InputError, f"cannot read {name}"), Path(path).open("rb") as file:
        return its_from(file, name)


def its_from(file: IO[bytes], name: str) -> str:
    if len(data := file.read(LARGEST_ITS + 1)) > LARGEST_ITS:
        raise TooLarge(f"{name} may have at most {LARGEST_ITS:,} bytes")
    if not (text := encoding.decode(data, name, [])).strip():
        raise InputError(f"{name} are empty")
    return text


def elements_in(given: Sequence[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)


def paths_of(files: FileNames) -> list[Path]:
    return [Path(files)] if isinstance(files, str | os.PathLike) else list(map(Path, files))


def texts_and_ids(given: Texts) -> list[tuple[str, str | int | None]]:
    """Each text with its id, or with None."""
    items = [
        (each.get("text"), each.get("id")) if isinstance(each, Mapping) else (each, None)
        for each in ([given] if isinstance(given, str) else given)
    ]
    texts = [(text, name) for text, name in items if isinstance(text, str)]
    if len(texts) < len(items):
        raise InputError('the text to translate must be a string, or a list of strings or {"text", "id"}')
    return texts


async def chunks(sound: Sound) -> AsyncIterator[bytes]:
    """Iterate over sound. A plain iterable is read on a thread, since it may wait for a microphone."""
    if isinstance(sound, bytes | bytearray):
        yield bytes(sound)
    elif isinstance(sound, AsyncIterable):
        async for chunk in sound:
            yield chunk
    else:
        rest = iter(sound)
        while (read := await asyncio.to_thread(next, rest, None)) is not None:
            yield read
