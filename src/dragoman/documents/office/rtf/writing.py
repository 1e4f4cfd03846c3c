"""Writing a translated paragraph's items as RTF."""

import re
import struct
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby

from dragoman.documents.office import proofing
from dragoman.documents.office.paragraphs import Atom, Item, Text
from dragoman.documents.office.rtf.formatting import RunFormat
from dragoman.documents.office.rtf.tokens import ENDS_IN_WORD
from dragoman.text import direction

_SPELT = {
    "\\": "\\\\",
    "{": "\\{",
    "}": "\\}",
    "\t": "\\tab ",
    "\n": "\\line ",
    "\xa0": "\\~",
    "\u2011": "\\_",
}


def written(items: Iterable[Item], around: RunFormat, language: str) -> str:
    """The source of items, for a place where the formatting `around` is in force. It leaves that in force."""
    parts = []
    for item in items:
        if isinstance(item, Text):
            parts.append(_run(item.text, item.style.source, around, language))
        elif isinstance(item, Atom):
            parts.append(_grouped(item.element.format.words_from(around), item.element.source))
        elif not item.before:
            parts.append(written(item.items, around, language))
        else:
            # A field's two ends, or a bookmark's. The first says what formatting its content finds.
            first = item.before[0]
            assert isinstance(first, Atom)
            if inside := first.element.inside:
                ends = first.element.source, first.element.closing
                field = written(item.items, inside, language).join(ends)
                parts.append(_grouped(first.element.format.words_from(around), field))
            else:
                parts.append(written([*item.before, *item.items, *item.after], around, language))
    return "".join(parts)


def _grouped(words: str, source: str) -> str:
    if words:
        return f"{{{words} {source}}}"
    # A control word at its end must not run into what follows.
    return source + " " * bool(ENDS_IN_WORD.search(source[-45:]))


def _run(text: str, own: RunFormat, around: RunFormat, language: str) -> str:
    words = replace(own, skip=around.skip if text.isascii() else 1).words_from(around)
    if direction.is_right_to_left(language):
        parts = []
        for is_from_right, some in groupby(
            zip(text, direction.from_the_right(text), strict=True), lambda it: it[1]
        ):
            script = own.for_complex_script() if is_from_right else "\\ltrch"
            parts.append(_grouped(words + script, escaped("".join(character for character, _ in some))))
        return "".join(parts)
    if proofing.locale(language).script == "complex":
        words += f"{own.for_complex_script()}\\ltrch"
    return _grouped(words, escaped(text))


def escaped(text: str) -> str:
    def spelt(found: re.Match[str]) -> str:
        units = struct.iter_unpack("<h", found[0].encode("utf-16-le", "replace"))
        return _SPELT.get(found[0]) or "".join(f"\\u{unit}\\'3f" for (unit,) in units)

    return re.sub(r"[^ -~]|[\\{}]", spelt, text)
