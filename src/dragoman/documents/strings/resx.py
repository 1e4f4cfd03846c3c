""".NET resources: the strings, and of a form's properties those that it shows."""

import regex

from dragoman.documents import xml
from dragoman.documents.document import Document, Walk
from dragoman.documents.strings.messages import label
from dragoman.documents.strings.splices import XmlSource, character_data

_SHOWN = regex.compile(
    r"[^.]*|.*\.(?:\w*(?:Text|ToolTip|Title|Caption|Description|Header|Message|Error|Items|Label)\d*"
    r"|AccessibleName|Filter)"
)


def walk(document: Document) -> Walk[None]:
    source = XmlSource(document, "root", "a RESX file")
    entries = source.root.findall("data")
    is_form = any(entry.get("name", "").startswith(">>") for entry in entries)
    for entry in entries:
        name, value = entry.get("name", ""), entry.find("value")
        if value is None or not _is_string(entry) or (is_form and not _SHOWN.fullmatch(name)):
            continue
        text = value.xpath("string()")
        if (new := (yield from label(document, text, name))) != text:
            written = character_data(new, source.content(value).startswith("<![CDATA[") and "\r" not in new)
            source.fill(value, written.replace("\r", "&#13;").replace("\n", source.newline))
    if document.output:
        document.write(source.result())


def _is_string(entry: xml.Element) -> bool:
    return (
        entry.get("type", "System.String").partition(",")[0] == "System.String"
        and "mimetype" not in entry.attrib
        and not entry.get("name", "").startswith(">>")
        and "{Locked}" not in entry.findtext("comment", "")
    )
