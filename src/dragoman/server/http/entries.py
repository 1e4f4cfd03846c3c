"""A request's entries for a glossary or a memory, in the shapes that people write them in."""

from collections.abc import Iterator
from typing import Any

from dragoman.errors import InputError, LanguageError
from dragoman.pipelines.plans.profiles import LexiconKind
from dragoman.server.http import schemas
from dragoman.settings import LimitSettings
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, CONTEXT, EXACT, NOTES, Entry, key_for

_EXAMPLE = '{"en": "Open", "de": "Öffnen"}'
_NOTE: dict[LexiconKind, str] = {"glossary": EXACT, "memory": CONTEXT}
# Of one entry: its keys, and its texts in one language.
_MOST = 256

_TEXTS = {"anyOf": [{"type": "string"}, {"type": "array", "items": {"type": "string"}}, {"type": "boolean"}]}
_ENTRY = {"type": "object", "additionalProperties": _TEXTS, "examples": [{"en": "Open", "de": "Öffnen"}]}
_LIST = {"type": "array", "items": _ENTRY}
SCHEMA = {"anyOf": [_ENTRY, _LIST, {"type": "object", "properties": {"entries": _LIST}}]}


def entries_in(
    fields: dict[str, Any], kind: LexiconKind, limits: LimitSettings, *, least: int = 2
) -> Iterator[Entry]:
    """The one entry that the fields are, or those under `entries`. Each has at `least` so many languages."""
    if "entries" in fields and len(fields) > 1:
        raise InputError("entries must be the only field; each entry names its own languages")
    listed = fields.get("entries", fields)
    if not isinstance(listed, list):
        listed = [listed]
    for index, given in enumerate(listed):
        name = f"entry {index}" if len(listed) > 1 else "the entry"
        if not isinstance(given, dict) or len(given) > _MOST:
            raise InputError(f"{name} must be an object of texts by language, such as {_EXAMPLE}")
        texts = _texts_by_language(given, name, limits)
        if len(texts) < least:
            needed = "a text and its translation" if least > 1 else "a text"
            raise InputError(f"{name} needs {needed}, by language, such as {_EXAMPLE}")
        yield texts | _notes(given, name, kind, limits)


def _texts_by_language(given: dict[str, Any], name: str, limits: LimitSettings) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for key, value in given.items():
        if key in NOTES:
            continue
        if (language := _language(key, name)) in found:
            raise InputError(f"{name} has {language} twice")
        found[language] = _texts(value, f"{name}'s {language}", limits)
    if ANY_SOURCE in found or ANY_TARGET in found:
        if len(found) > 2:
            raise InputError(f"{name} has source or target beside languages; write it as {_EXAMPLE}")
        return dict(sorted(found.items(), key=lambda item: (item[0] != ANY_SOURCE, item[0] == ANY_TARGET)))
    return found


def _language(key: str, name: str) -> str:
    try:
        return key if key in (ANY_SOURCE, ANY_TARGET) else key_for(key)
    except LanguageError as error:
        raise LanguageError(f"{name} must have texts by language, such as {_EXAMPLE}: {error}") from None


def _texts(value: Any, name: str, limits: LimitSettings) -> list[str]:
    texts = value if isinstance(value, list) else [value]
    if not 0 < len(texts) <= _MOST or not all(isinstance(text, str) and text.strip() for text in texts):
        raise InputError(f"{name} must be a string that is not empty, or a list of up to {_MOST} of them")
    for text in texts:
        schemas.check_item(text, name, limits)
    return list(dict.fromkeys(text.strip() for text in texts))


def _notes(
    given: dict[str, Any], name: str, kind: LexiconKind, limits: LimitSettings
) -> dict[str, list[str]]:
    notes = {
        key: given[key] for key in NOTES if given.get(key) not in (None, "", [], False, "false", ["false"])
    }
    if wrong := next((key for key in notes if key != _NOTE[kind]), None):
        raise InputError(f"{name} has {wrong}, which a {kind} does not take")
    if EXACT in notes and notes[EXACT] not in (True, "true", ["true"]):
        raise InputError(f"{name}'s exact must be true or false")
    if CONTEXT not in notes:
        return {key: ["true"] for key in notes}
    return {CONTEXT: _texts(notes[CONTEXT], f"{name}'s context", limits)}
