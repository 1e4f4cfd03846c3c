"""A `.ts` file's messages: reading them, and writing a translation as Linguist does."""

import html
import re
from collections.abc import Iterator, Sequence

from lxml import etree

from dragoman.documents.document import Document
from dragoman.documents.strings.keyed import of_element
from dragoman.documents.strings.splices import XmlSource, path
from dragoman.documents.xml import Element

# Qt's own sign between a text's variants of different lengths.
VARIANTS = "\x9c"
# Begins a translation that is still the source language's wording, in the draft of an update.
WORDING = "source wording"

_UNWRITABLE = re.compile(r"[\x00-\x08\x0b-\x1f]|[^\S\x00-\x7f]")


class LinguistMessage:
    def __init__(self, element: Element, context: str) -> None:
        self.element, self.translation = element, element.find("translation")
        self.source, self.comment = _text(element.find("source")), _text(element.find("comment"))
        self.id = element.get("id", "")
        self.name = path("", self.id or ".".join(filter(None, (context, self.comment))))
        self.is_plural = element.get("numerus") == "yes"
        self.state = "unfinished" if self.translation is None else self.translation.get("type", "")
        forms = [] if self.translation is None else self.translation.findall("numerusform")
        self.forms = list(map(_with_variants, forms)) or [_with_variants(self.translation)]

    @property
    def is_gone(self) -> bool:
        return self.state in ("vanished", "obsolete")

    @property
    def is_outdated(self) -> bool:
        """Whether its translation is that of another source, which `lupdate` has found to be similar."""
        old = self.element.find("oldsource")
        return self.state == "unfinished" and old is not None and _text(old) != self.source

    @property
    def holds_wording(self) -> bool:
        comments = () if self.translation is None else self.translation.iterchildren(etree.Comment)
        return any(each.text == WORDING for each in comments)


class LinguistFile(XmlSource):
    def __init__(self, document: Document) -> None:
        super().__init__(document, "TS", "a Qt Linguist file")

    def messages(self) -> Iterator[LinguistMessage]:
        for context in self.root.iterchildren("context"):
            yield from messages_of(context)

    def set_language(self, label: str) -> None:
        if (root := of_element(self, self.root, "", "language")).label:
            self.replace(*root.label, f'"{label}"')
        else:
            self.insert(root.inside - (1 if root.inside < root.end else 2), f' language="{label}"')

    def put(self, message: LinguistMessage, forms: Sequence[str], state: str, remark: str = "") -> None:
        """Write a message's translation. An empty `state` says that it is finished."""
        children = list(message.element.iterchildren("{*}*"))
        anchor = of_element(self, children[-1] if message.translation is None else message.translation, "")
        space, attributes = self.space_before(anchor.start), f' type="{state}"' if state else ""
        step = "    " if space.startswith(self.newline) else ""
        inner = f"<!--{remark}-->" if remark else ""
        if message.is_plural:
            each_form = (self._element("numerusform", "", "", each, space + step, step) for each in forms)
            inner += "".join(space + step + each for each in each_form) + space
            written = f"<translation{attributes}>{inner}</translation>"
        else:
            written = self._element("translation", attributes, inner, forms[0], space, step)
        if message.translation is None:
            self.insert(anchor.end, space + written)
        else:
            self.replace(anchor.start, anchor.end, written)

    def forget_old_source(self, message: LinguistMessage) -> None:
        for element in message.element.iterchildren("oldsource"):
            old = of_element(self, element, "")
            self.replace(old.start - len(self.space_before(old.start)), old.end, "")

    def _element(self, tag: str, attributes: str, opening: str, text: str, space: str, step: str) -> str:
        if VARIANTS not in text:
            return f"<{tag}{attributes}>{opening}{self._escaped(text)}</{tag}>"
        variants = (f"<lengthvariant>{self._escaped(each)}</lengthvariant>" for each in text.split(VARIANTS))
        inner = "".join(space + step + each for each in variants)
        return f'<{tag}{attributes} variants="yes">{opening}{inner}{space}</{tag}>'

    def _escaped(self, text: str) -> str:
        def spelt(found: re.Match[str]) -> str:
            code = ord(found[0])
            return f'<byte value="x{code:x}"/>' if code < 0x20 else f"&#x{code:x};"

        escaped = html.escape(text).replace("&#x27;", "&apos;")
        return _UNWRITABLE.sub(spelt, escaped).replace("\n", self.newline)


def messages_of(context: Element) -> Iterator[LinguistMessage]:
    name = path("", context_name(context))
    return (LinguistMessage(element, name) for element in context.iterchildren("message"))


def context_name(context: Element) -> str:
    return _text(context.find("name"))


def _with_variants(element: Element | None) -> str:
    variants = [] if element is None else element.findall("lengthvariant")
    text = VARIANTS.join(filter(None, map(_text, variants))) if variants else _text(element)
    return text if text.strip() or "\n" not in text else ""


def _text(element: Element | None) -> str:
    """An element's own text. A character that XML cannot hold is a `<byte>`."""
    if element is None:
        return ""
    parts = [element.text or ""]
    for child in element:
        if child.tag == "byte" and (
            code := re.fullmatch(r"x([0-9a-fA-F]{1,2})|([0-9]{1,3})", child.get("value", ""))
        ):
            parts.append(chr(int(code[1], 16) if code[1] else int(code[2])))
        parts.append(child.tail or "")
    return "".join(parts)
