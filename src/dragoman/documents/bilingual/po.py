"""Gettext catalogues and templates. A message with no translation, or an outdated one, gets one.

That is `fuzzy`, unless it is a person's own from a memory.
"""

import re
from collections import Counter
from collections.abc import Collection
from itertools import count

from dragoman.documents.bilingual import catalogue
from dragoman.documents.bilingual.catalogue import Catalogue, Plurals, PoEntry, header_field, spelt
from dragoman.documents.bilingual.po_index import index as index
from dragoman.documents.bilingual.targets import are_approved, check_target, translation_of
from dragoman.documents.document import Document, Walk, language_in, noted

_PRINTF = re.compile(
    r"%%|%(?:\d+\$|\([^()%]*\))?[-+#0' I]{0,8}(?:\d+|\*(?:\d+\$)?)?(?:\.(?:\d*|\*(?:\d+\$)?))?"
    r"(?:<PRI\w+>|(?:hh?|ll?|[LZjqtz])?[A-Za-z@])|%"
)
_BRACES = re.compile(r"\{\{|\}\}|\{(?:[^{}]|\{[^{}]*\})*\}|[{}]")
_SYNTAX = {
    _PRINTF: re.compile(
        r"(?:possible-)?(?:awk|boost|c|elisp|gcc-internal|go|java-printf|javascript|lua|objc|perl|php|python"
        r"|ruby|tcl)-format"
    ),
    _BRACES: re.compile(r"(?:possible-)?(?:c\+\+|csharp|python-brace|rust)-format"),
}
_TAKES_NUMBERS = re.compile(r"(?:awk|c|java-printf|objc|perl|php|ruby|tcl)-format")
_NUMBERED = re.compile(r"%(\d+)\$")
_LITERAL = ("%%", "{{", "}}")
_NAMED = re.compile(r"%\(|%\d+\$|\{\w")
# Directives that only C has, and which would not be taken for one placeholder.
_RARE = re.compile(r"%(?![( ]).*(?:<|[IZjqt][diouxX]|\*\d)")
_BROKEN = "some messages were left untranslated, since their translations broke their format directives"


def walk(document: Document) -> Walk[None]:
    written = Catalogue(document)
    headers = filter(_is_header, written.entries)
    head = next((each for each in headers if each.strings.keys() == {"msgid", "msgstr"}), None)
    header = head.strings["msgstr"] if head else ""
    messages = [entry for entry in written.entries if not _is_header(entry)]
    done = [entry for entry in messages if any(entry.translations)]
    if done:
        check_target(document, header_field(header, "Language"))
    document.declared = language_in(header_field(header, "X-Source-Language"))
    counts = {len(entry.translations) for entry in done if "msgid_plural" in entry.strings}
    rule = catalogue.rule_for(header, document.language, bool(done), counts)
    plurals = catalogue.plurals_of(rule)
    assert plurals
    for entry in messages:
        if document.wants(entry.end) and (not any(entry.translations) or written.is_outdated(entry)):
            translations, is_approved = yield from _translations(document, entry, plurals)
            if translations != entry.translations and (any(translations) or not any(entry.translations)):
                written.translate(entry, translations)
            if any(translations):
                written.forget_previous(entry)
                (written.unflag if is_approved else written.flag)(entry)
    new = catalogue.header_for(header, document.language, rule)
    if head is None:
        written.prepend(0, ['msgid ""', *spelt("msgstr", new), ""])
    elif new != header:
        written.translate(head, [new])
        # A template's header is fuzzy until it has been filled in.
        if head.flags == ["fuzzy"] and head.flags_at is not None:
            written.lines[head.flags_at] = ""
    document.write("".join(written.lines))


def _is_header(entry: PoEntry) -> bool:
    return not entry.strings["msgid"] and "msgctxt" not in entry.strings


def _translations(document: Document, entry: PoEntry, plurals: Plurals) -> Walk[tuple[list[str], bool]]:
    """An entry's translations, one for each plural form, and whether all are people's. They may be empty."""
    singular, plural = entry.strings["msgid"], entry.strings.get("msgid_plural")
    if singular in catalogue.CREDITS or entry.strings.get("msgctxt") in catalogue.CREDITS:
        return [""] * len(entry.translations), False
    may_lack_number = plural is not None and _may_stand_for("", plural, entry.flags, shared=False)
    walk = _translation(document, singular, entry, may_lack_number=may_lack_number)
    one, answers = yield from noted(walk, is_singular=may_lack_number)
    is_approved = are_approved(document, answers, singular, one)
    if plural is None:
        return [one], is_approved
    many, answers = yield from noted(_translation(document, plural, entry))
    if not (one and many):
        return [""] * plurals.count, False
    forms, all_approved = [many] * plurals.count, are_approved(document, answers, plural, many)
    if plurals.count == 1:
        return forms, all_approved
    # Where 0 shares the form for 1, a translator knows whether it can do without the number.
    shared = plurals.one_needs_number if is_approved else plurals.shared
    if not _may_stand_for(one if is_approved else singular, plural, entry.flags, shared=shared):
        return forms, False
    forms[plurals.one] = one
    # A memory has one translation for a text that is both forms.
    return forms, is_approved and all_approved and plurals.in_use <= 2 and singular != plural


def _translation(
    document: Document, text: str, entry: PoEntry, *, may_lack_number: bool = False
) -> Walk[str]:
    """A message's translation, with newlines at its ends exactly as the message has, for `msgfmt`."""
    core = text.strip("\n")
    translation = yield from _with_directives(
        document, core, entry.strings.get("msgctxt"), entry.flags, may_lack_number
    )
    if not (translation and translation.strip()):
        return ""
    before, _, after = text.partition(core)
    return before + translation.strip("\n") + after


def _with_directives(
    document: Document, text: str, name: str | None, flags: Collection[str], may_lack_number: bool
) -> Walk[str | None]:
    """A translation with the text's format directives, which `msgfmt --check` compares, or else None."""
    patterns = _patterns(flags)
    rare: dict[str, str] = {}

    def hidden(found: re.Match[str]) -> str:
        if _PRINTF not in patterns or not _RARE.match(found[0]):
            return found[0]
        rare[stand_in := f"%[{len(rare) + 1}]s"] = found[0]
        return stand_in

    source = _PRINTF.sub(hidden, text)
    printf = not rare and any(map(_TAKES_NUMBERS.fullmatch, flags))
    translation = yield from translation_of(
        document, source, name, java="java-format" in flags, dialect="printf" if printf else "plain"
    )
    if translation is None:
        return None
    translation = re.sub(r"%\[\d+\]s", lambda found: rare.get(found[0], found[0]), translation)
    if _NUMBERED.search(translation) and not _NUMBERED.search(text):
        text = _with_numbers(text)
    for pattern in patterns:
        translation = _escaped(translation, pattern, set(pattern.findall(text)))
    if all(_arguments(translation, pattern) == _arguments(text, pattern) for pattern in patterns):
        return translation
    if may_lack_number and _may_stand_for(translation, text, flags, shared=False):
        return translation
    document.warn("message_kept", _BROKEN)
    return None


def _with_numbers(text: str) -> str:
    numbers = count(1)
    return _PRINTF.sub(
        lambda found: found[0] if found[0] in _LITERAL else f"%{next(numbers)}${found[0][1:]}", text
    )


def _may_stand_for(singular: str, plural: str, flags: Collection[str], *, shared: bool) -> bool:
    """Whether the singular passes for a form of the plural. It may lack the number unless `shared`."""
    for pattern in _patterns(flags) or [_PRINTF, _BRACES]:
        (own, own_named), (wanted, named) = _arguments(singular, pattern), _arguments(plural, pattern)
        if (own, own_named.keys()) == (wanted, named.keys()):
            continue
        if shared:
            return False
        # Python fails on a tuple that is too long, and C on a gap in the numbers.
        fits = own == (wanted if "python-format" in flags else wanted[: len(own)])
        numbered = sorted(each for each in named if "$" in each)
        whole = {each for each in own_named if "$" in each} <= set(numbered[: len(own_named)])
        if _patterns(flags) and not (fits and whole and own_named.keys() <= named.keys()):
            return False
    return True


def _patterns(flags: Collection[str]) -> list[re.Pattern[str]]:
    return [pattern for pattern, flag in _SYNTAX.items() if any(map(flag.fullmatch, flags))]


def _arguments(text: str, pattern: re.Pattern[str]) -> tuple[list[str], Counter[str]]:
    """A text's directives: those that are filled in turn, and those that name their value."""
    found = [each for each in pattern.findall(text) if each not in _LITERAL]
    return [each for each in found if not _NAMED.match(each)], Counter(filter(_NAMED.match, found))


def _escaped(text: str, pattern: re.Pattern[str], known: Collection[str]) -> str:
    """Double each sign that the translator added, so that it stands for itself."""

    def escaped(found: re.Match[str]) -> str:
        if found[0] in known or found[0] in _LITERAL:
            return found[0]
        return re.sub("%" if pattern is _PRINTF else "[{}]", r"\g<0>\g<0>", found[0])

    return pattern.sub(escaped, text)
