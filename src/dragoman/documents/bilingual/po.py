"""Gettext catalogues and templates. A message with no translation gets one, flagged `fuzzy`."""

import re
from collections.abc import Sequence

from dragoman.documents.bilingual import po_formats, po_header
from dragoman.documents.bilingual.po_entries import PoEntry, entries, lines_of, spelt
from dragoman.documents.bilingual.targets import check_target
from dragoman.documents.document import Document, Walk, language_in

# Their translations are to be the names of the translators.
_CREDITS = ("translator-credits", "translator_credits", "NAME OF TRANSLATORS", "EMAIL OF TRANSLATORS")


class _Lines:
    """A catalogue as it will be written. A line may become several or none, so the indexes stay true."""

    def __init__(self, lines: list[str]) -> None:
        self.lines = lines or [""]
        self._end = found[0] if (found := re.search(r"\r\n?|\n", self.lines[0])) else "\n"

    def prepend(self, index: int, lines: Sequence[str]) -> None:
        self.lines[index] = "".join(line + self._end for line in lines) + self.lines[index]

    def translate(self, entry: PoEntry, translations: Sequence[str]) -> None:
        plural = "msgid_plural" in entry.strings
        keywords = [f"msgstr[{form}]" if plural else "msgstr" for form in range(len(translations))]
        written = (line for each in zip(keywords, translations, strict=True) for line in spelt(*each))
        last = self.lines[entry.end - 1]
        self.lines[entry.translation_at : entry.end] = [""] * (entry.end - entry.translation_at)
        self.lines[entry.end - 1] = self._end.join(written) + last[len(last.rstrip("\r\n")) :]

    def flag(self, entry: PoEntry) -> None:
        if entry.flags_at is None:
            self.prepend(entry.start or 0, ["#, fuzzy"])
        elif "fuzzy" not in entry.flags:
            self.lines[entry.flags_at] = re.sub("#, ?", "#, fuzzy, ", self.lines[entry.flags_at], count=1)


def walk(document: Document) -> Walk[None]:
    written = _Lines(lines_of(document))
    listed = list(entries(document, written.lines))
    head = next(
        (each for each in listed if each.strings.keys() == {"msgid", "msgstr"} and _is_header(each)), None
    )
    header = head.strings["msgstr"] if head else ""
    messages = [entry for entry in listed if not _is_header(entry)]
    done = [entry for entry in messages if any(entry.translations)]
    if done:
        check_target(document, po_header.field(header, "Language"))
    document.declared = language_in(po_header.field(header, "X-Source-Language"))
    counts = {len(entry.translations) for entry in done if "msgid_plural" in entry.strings}
    rule = po_header.rule_for(header, document.language, bool(done), counts)
    plurals = po_header.plurals(rule)
    assert plurals
    for entry in messages:
        if not any(entry.translations):
            translations = yield from _translations(document, entry, plurals)
            if translations != entry.translations:
                written.translate(entry, translations)
            if any(translations):
                written.flag(entry)
    new = po_header.rewritten(header, document.language, rule)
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


def _translations(document: Document, entry: PoEntry, plurals: po_header.Plurals) -> Walk[list[str]]:
    """An entry's translations, one for each plural form. All are empty if there are none."""
    singular, plural = entry.strings["msgid"], entry.strings.get("msgid_plural")
    name = entry.strings.get("msgctxt")
    if singular in _CREDITS or name in _CREDITS:
        return entry.translations
    one = yield from _translation(document, singular, entry)
    if plural is None:
        return [one]
    many = yield from _translation(document, plural, entry)
    if not (one and many):
        return [""] * plurals.count
    forms = [many] * plurals.count
    if plurals.count > 1 and po_formats.may_stand_for(singular, plural, entry.flags, shared=plurals.shared):
        forms[plurals.one] = one
    return forms


def _translation(document: Document, text: str, entry: PoEntry) -> Walk[str]:
    """A message's translation, with newlines at its ends exactly as the message has, for `msgfmt`."""
    core = text.strip("\n")
    translation = yield from po_formats.translated(document, core, entry.strings.get("msgctxt"), entry.flags)
    if not (translation and translation.strip()):
        return ""
    before, _, after = text.partition(core)
    return before + translation.strip("\n") + after
