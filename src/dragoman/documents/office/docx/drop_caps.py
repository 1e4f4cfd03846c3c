"""Drop caps. Word keeps one in a paragraph of its own, in front of the one whose first letter it is."""

from collections.abc import Iterator
from contextlib import contextmanager

import regex

from dragoman.documents.office.docx.properties import is_on
from dragoman.documents.xml import SPACE, Element, attribute

# A letter, with any quotation mark before it.
_LETTER = regex.compile(r"[^\p{L}\p{N}]{0,3}(?:IJ|(?=[\p{L}\p{N}])\X)")


@contextmanager
def joined(root: Element) -> Iterator[None]:
    """While the paragraphs are translated, each has its first letter. Then the new one is made the cap."""
    caps = []
    for frame in list(root.iterfind(".//{*}p/{*}pPr/{*}framePr")):
        cap = next(frame.iterancestors("{*}p"))
        body = (
            next(cap.itersiblings("{*}p"), None)
            if attribute(frame, "dropCap") in ("drop", "margin")
            else None
        )
        if body is not None and (letters := _texts(cap)) and (rest := _texts(body)):
            initial = "".join(each.text or "" for each in letters)
            for each in letters:
                each.text = ""
            _set(rest[0], initial + (rest[0].text or ""))
            caps.append((letters[0], initial, body, "".join(each.text or "" for each in rest)))
    yield
    for holder, initial, body, original in reversed(caps):
        rest = _texts(body)
        text = "".join(each.text or "" for each in rest)
        length = len(initial) if text == original else _length(text, len(_LETTER.findall(initial)))
        _set(holder, text[:length])
        for each in rest:
            own = each.text or ""
            _set(each, own[length:])
            length = max(length - len(own), 0)


def _length(text: str, letters: int) -> int:
    """How long the cap of a text is, if it has so many letters but no more than a word."""
    word, end = text.partition(" ")[0] if text[1:2].isalnum() else text, 0
    for _ in range(max(letters, 1)):
        if not (found := _LETTER.match(word, end)):
            break
        end = found.end()
    return end


def _texts(paragraph: Element) -> list[Element]:
    """A paragraph's own text, without what is hidden or lies in a text box."""
    return [
        each
        for each in paragraph.iterfind(".//{*}r/{*}t")
        if each.text
        and next(each.iterancestors("{*}p")) is paragraph
        and not is_on(each.find("../{*}rPr/{*}vanish"))
    ]


def _set(element: Element, text: str) -> None:
    element.text = text
    if text != text.strip():
        element.set(SPACE, "preserve")
