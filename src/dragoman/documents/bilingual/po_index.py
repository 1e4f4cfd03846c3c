"""A catalogue's entries, for an update. An entry's key is its message with its context."""

import re
from collections.abc import Iterator, Mapping
from itertools import accumulate, pairwise

from dragoman.documents.bilingual.catalogue import Catalogue, commented
from dragoman.documents.document import Document
from dragoman.documents.strings.keyed import Keyed, KeyedFile

_OBSOLETE = re.compile(
    r"""(?m)^(?:\#(?!~[ ]).*\n){0,100}+ (?:\#~[ ]msgctxt.*\n(?:\#~[ ]".*\n)*+)?
    \#~[ ]msgid[ ][^\r\n]* (?:\r?\n\#~[ ](?:"|msgid_plural|msgstr)[^\r\n]*)*+""",
    re.VERBOSE,
)
_TRANSLATORS_COMMENT = re.compile(r"(?m)^#(?![.:,|~]).*\n")


def index(document: Document) -> KeyedFile:
    catalogue = Catalogue(document)
    text, starts = "".join(catalogue.lines), [0, *accumulate(map(len, catalogue.lines))]
    members = []
    for each in catalogue.entries:
        end = starts[each.end - 1] + len(catalogue.lines[each.end - 1].rstrip())
        entry = _keyed(each.strings, starts[each.first or 0], end)
        entry.place, entry.is_blank, entry.is_note = each.end, not any(each.translations), not entry.key
        members.append(entry)
    members = sorted([*members, *_obsolete(text, members)], key=lambda entry: entry.start)
    return KeyedFile(text, members, is_keyed_by_source=True, renewed=_renewed)


def _keyed(strings: Mapping[str, str], start: int, end: int) -> Keyed:
    message, context, plural = strings["msgid"], strings.get("msgctxt"), strings.get("msgid_plural")
    key = message if context is None else f"{context}\x04{message}"
    return Keyed(key, start, end, message if plural is None else f"{message}\0{plural}")


def _obsolete(text: str, live: list[Keyed]) -> Iterator[Keyed]:
    """They are notes. If such a message comes back it must be revived, since `msgfmt` refuses it twice."""
    bounds = [0, *(place for entry in live for place in (entry.start, entry.end)), len(text)]
    for start, end in list(pairwise(bounds))[::2]:
        for found in _OBSOLETE.finditer(text, start, end):
            if "msgid" in (strings := commented(found[0].split("\n"), "#~")):
                entry = _keyed(strings, *found.span())
                entry.is_note = True
                yield entry


def _renewed(old: str, new: str) -> str:
    if "#~ msgid" in old and ("msgid_plural" in old) == ("\nmsgid_plural" in new):
        return re.sub(r"(?m)^#~ ", "", old).replace("#~|", "#|")
    own = _TRANSLATORS_COMMENT.findall(new)
    return "".join(line for line in _TRANSLATORS_COMMENT.findall(old) if line not in own) + new
