""".NET resources: the strings, and of a form's properties those that it shows."""

import regex

from dragoman.documents import xml
from dragoman.documents.document import Document, Walk
from dragoman.documents.strings.keyed import KeyedFile, before_end_tag, note_of, of_element
from dragoman.documents.strings.messages import label
from dragoman.documents.strings.splices import XmlSource, character_data

_SHOWN = regex.compile(
    r"[^.]*|.*\.(?:\w*(?:Text|ToolTip|Title|Caption|Description|Header|Message|Error|Items|Label)\d*"
    r"|AccessibleName|Filter)"
)
_COMMENT = regex.compile(r"(?s)<comment>.*?</comment>")


def walk(document: Document) -> Walk[None]:
    source = XmlSource(document, "root", "a RESX file")
    for entry, value in _strings(source).items():
        if not document.wants(source.places[entry].start):
            continue
        name, text = entry.get("name", ""), value.xpath("string()")
        if (new := (yield from label(document, text, name))) != text:
            written = character_data(new, source.content(value).startswith("<![CDATA[") and "\r" not in new)
            source.fill(value, written.replace("\r", "&#13;").replace("\n", source.newline))
    if document.output:
        document.write(source.result())


def index(document: Document) -> KeyedFile:
    source = XmlSource(document, "root", "a RESX file")
    whole, strings = of_element(source, source.root, ""), _strings(source)
    for element in source.root.iterchildren("{*}*"):
        if element in strings:
            entry = of_element(source, element, element.get("name", ""), "name")
            entry.content = strings[element].xpath("string()")
            entry.is_blank = not entry.content
        else:
            entry = note_of(source, element, element.get("name") if element.tag == "data" else None)
        whole.children.append(entry)
    return KeyedFile(source.text, [whole], renewed=_with_comment)


def _with_comment(old: str, new: str) -> str:
    """An entry has room for one comment, and the translation's own comes first."""
    if not (comment := _COMMENT.search(old)):
        return new
    replaced, count = _COMMENT.subn(lambda _: comment[0], new)
    return replaced if count else before_end_tag(new, [comment[0]])


def _strings(source: XmlSource) -> dict[xml.Element, xml.Element]:
    """The entries that are to be translated, each with its value."""
    entries = source.root.findall("data")
    is_form = any(entry.get("name", "").startswith(">>") for entry in entries)
    return {
        entry: value
        for entry in entries
        if (value := entry.find("value")) is not None
        and _is_string(entry)
        and (not is_form or _SHOWN.fullmatch(entry.get("name", "")))
    }


def _is_string(entry: xml.Element) -> bool:
    return (
        entry.get("type", "System.String").partition(",")[0] == "System.String"
        and "mimetype" not in entry.attrib
        and not entry.get("name", "").startswith(">>")
        and "{Locked}" not in entry.findtext("comment", "")
    )
