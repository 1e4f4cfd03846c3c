"""The translations in a gettext catalogue, as it is written (PO) or compiled (MO)."""

import io
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from babel.messages.mofile import read_mo

from dragoman.documents.bilingual.catalogue import CREDITS, Catalogue, Plurals, header_field, plurals_of
from dragoman.documents.document import Document, key_in
from dragoman.text import spans
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, Entry, in_context

# An MO file's signatures, each with its byte order.
_MO_ORDERS = {b"\xde\x12\x04\x95": "<", b"\x95\x04\x12\xde": ">"}
# What gettext applies where there is no rule.
_ENGLISH_PLURALS = Plurals(count=2, one=0, shared=False, many=1)


class _Message(NamedTuple):
    """A message's singular and maybe its plural, with a translation for each of the language's forms."""

    originals: Sequence[str]
    translations: Sequence[str]
    context: str | None


def is_mo(document: Document) -> bool:
    document.file.seek(0)
    return document.file.read(4) in _MO_ORDERS


def of_po(document: Document) -> Iterator[Entry]:
    header, messages = "", []
    for entry in Catalogue(document).entries:
        originals = [entry.strings[key] for key in ("msgid", "msgid_plural") if key in entry.strings]
        if not originals[0]:
            header = header or entry.translations[0]
        elif "fuzzy" not in entry.flags:
            messages.append(_Message(originals, entry.translations, entry.strings.get("msgctxt")))
    return _entries(header, messages)


def of_mo(document: Document) -> Iterator[Entry]:
    data = bytearray(document.data())
    try:
        header = _take_header(data)
        catalogue = read_mo(io.BytesIO(data))
    except (OSError, LookupError, ValueError, struct.error):
        raise document.refusal("it is an MO file that is cut short or damaged; use its PO file") from None
    messages = [
        _Message(_forms(each.id), _forms(each.string), _decoded(each.context, catalogue.charset))
        for each in catalogue
        if each.id
    ]
    return _entries(header, messages)


def _take_header(data: bytearray) -> str:
    """Return an MO file's header, and leave only the encoding in its place.

    Babel would refuse the whole file for an odd date, or for a translator's name that is not in UTF-8.
    """
    two_numbers = struct.Struct(f"{_MO_ORDERS[bytes(data[:4])]}2I")
    originals, translations = two_numbers.unpack_from(data, 12)
    # The header translates the empty text, which sorts first.
    if two_numbers.unpack_from(data, originals)[0]:
        return ""
    length, start = two_numbers.unpack_from(data, translations)
    written = data[start : start + length]
    header = written.decode("ascii", "ignore")
    kind = header_field(header, "Content-Type")
    kept = f"Content-Type:{kind}" if kind and not kind.endswith("=CHARSET") else ""
    data[start : start + length] = kept.encode().ljust(len(written))
    return header


def _decoded(context: str | bytes | None, charset: str) -> str | None:
    """Babel leaves a context as bytes."""
    return context.decode(charset, "replace") if isinstance(context, bytes) else context


def _forms(texts: str | Sequence[str] | None) -> Sequence[str]:
    return [texts] if isinstance(texts, str) else texts or [""]


def _entries(header: str, messages: list[_Message]) -> Iterator[Entry]:
    """Few catalogues name the language of their originals, so those mostly serve as any source."""
    source = key_in(header_field(header, "X-Source-Language")) or ANY_SOURCE
    target = key_in(header_field(header, "Language")) or ANY_TARGET
    plurals = plurals_of(header_field(header, "Plural-Forms")) or _ENGLISH_PLURALS
    for message in messages:
        if message.originals[0] not in CREDITS and message.context not in CREDITS:
            for original, translation in _pairs(message, plurals):
                if original.strip() and translation.strip():
                    yield in_context(
                        {source: [original.strip()], target: [translation.strip()]}, message.context
                    )


def _pairs(message: _Message, plurals: Plurals) -> Iterator[tuple[str, str]]:
    """The singular goes with the form for 1, and the plural with the form for most other numbers."""
    if len(message.originals) == 1:
        yield message.originals[0], message.translations[0]
        return
    forms = dict(enumerate(message.translations))
    singular, one = message.originals[0], forms.get(plurals.one, "")
    # A form that also serves 21 has the number in it, and so does not translate "One file".
    lacking = len(spans.protected(singular)) - len(spans.protected(one))
    if lacking == 0 or (lacking == 1 and not plurals.one_needs_number):
        yield singular, one
    yield message.originals[1], forms.get(plurals.many, "")
