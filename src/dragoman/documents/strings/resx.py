""".NET resources: the strings, and of a form's properties those that it shows."""

import regex

from dragoman.documents import xml
from dragoman.documents.document import Document, Walk
from dragoman.documents.strings.messages import is_data, message
from dragoman.documents.strings.xml_source import Source, character_data

_SHOWN = regex.compile(
    r"[^.]*|.*\.(?:\w*(?:Text|ToolTip|Title|Caption|Description|Header|Message|Error|Items|Label)\d*"
    r"|AccessibleName|Filter)"
)
# The ampersand of `&File` and `E&xit`, but not that of `R&D` or of an entity.
_ACCESS_KEY = regex.compile(r"(?<!&)(?:(?<!\p{Lu})&(?=\p{L})|&(?=\p{Ll}))(?!\w++[;=])")


def walk(document: Document) -> Walk[None]:
    source = Source(document, "root", "a RESX file")
    entries = source.root.findall("data")
    is_form = any(entry.get("name", "").startswith(">>") for entry in entries)
    for entry in entries:
        name, value = entry.get("name", ""), entry.find("value")
        if value is None or not _is_string(entry) or (is_form and not _SHOWN.fullmatch(name)):
            continue
        text = value.xpath("string()")
        if (new := (yield from _label(document, text, name))) != text:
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


def _label(document: Document, text: str, name: str) -> Walk[str]:
    """An access key is taken out of its word. It returns on the same letter, or else on the first."""
    keys = list(_ACCESS_KEY.finditer(text))
    if len(keys) != 1 or is_data(text):
        return (yield from message(document, text, name))
    letter, bare = text[keys[0].end()], _ACCESS_KEY.sub("", text).replace("&&", "&")
    if (new := (yield from message(document, bare, name))) == bare:
        return text
    new = regex.sub(r"&(?!#?\w+;)", "&&", new)
    for wanted in (letter, r"[\p{Latin}\p{Cyrillic}\p{Greek}]"):
        if found := regex.search(rf"(?i)(?:\{{[^{{}}]*\}}|<[^<>]*>|[%$&][\w#]+)(*SKIP)(*FAIL)|{wanted}", new):
            return f"{new[: found.start()]}&{new[found.start() :]}"
    # Scripts that are not typed letter by letter show the key after the label.
    stem = new.rstrip(".…:： ")
    return f"{stem}(&{letter.upper()}){new[len(stem) :]}"
