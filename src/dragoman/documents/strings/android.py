"""Android's string resources: strings, arrays of them, and plurals."""

import html
import re

from dragoman.documents import xml
from dragoman.documents.document import Document, Walk
from dragoman.documents.strings import singulars
from dragoman.documents.strings.keyed import Keyed, KeyedFile, note_of, of_element
from dragoman.documents.strings.messages import message, missing_forms, shared_forms
from dragoman.documents.strings.splices import MARKUP, XmlSource, character_data
from dragoman.text.encoding import paired

_SPACE = " \t\r\n"
_SIGN = re.compile(r'\\(?P<escape>u[0-9a-fA-F]{4}|.?)|(?P<tag><[A-Za-z][^<>]*>)|"|[ \t\r\n]+', re.DOTALL)
_MEANINGS = {"n": "\n", "t": "\t", "u000c": " ", "u000C": " "}
_SPELLINGS = str.maketrans({"\\": "\\\\", "'": "\\'", '"': '\\"', "\n": "\\n", "\t": "\\t"})
_UNSEEN = r"[\x00-\x1f\x7f-\xa0\u2028\u2029\ufffe\uffff]"
# A string may hold both elements and HTML that is escaped. In the message, the tags of the former are told
# by a form feed, which XML cannot hold, and by their number.
_STAND_IN = re.compile(r"<code\fn=(\d+)>[^<>]*</code>|</?\w+\fn=(\d+)>")


def walk(document: Document) -> Walk[None]:
    source = XmlSource(document, "resources", "an Android resource file")
    for resource in source.root:
        kind, name = _kind(resource), resource.get("name", "")
        if kind == "string":
            content = yield from _string(document, source, resource, name)
            _fill(source, resource, content)
            _excuse_percent_signs(source, resource, content)
        elif kind == "plurals":
            yield from _plurals(document, source, resource, name)
        elif kind:
            for number, item in enumerate(resource.findall("item")):
                _fill(source, item, (yield from _string(document, source, item, f"{name}.{number}")))
    if document.output:
        document.write(source.result())


def index(document: Document) -> KeyedFile:
    source = XmlSource(document, "resources", "an Android resource file")
    whole = of_element(source, source.root, "")
    for resource in source.root.iterchildren("{*}*"):
        kind, name = _kind(resource), resource.get("name", "")
        if kind == "string":
            entry = _keyed(source, resource, name, "name")
        elif kind:
            entry, wordings = of_element(source, resource, f"{kind}:{name}"), _with_numbers(source, resource)
            for number, item in enumerate(resource.findall("item")):
                entry.children.append(child := _keyed(source, item, item.get("quantity", str(number))))
                child.label = child.start, child.start
                if item.get("quantity") in shared_forms(document.language):
                    child.made_from = " ".join(wordings.get(item, "").split())
        else:
            entry = note_of(source, resource, name if resource.tag == "string" else None)
        whole.children.append(entry)
    return KeyedFile(source.text, [whole])


def _keyed(source: XmlSource, element: xml.Element, key: str, attribute: str | None = None) -> Keyed:
    """Strings of one name may differ by the `product` that they are for."""
    product = element.get("product")
    entry = of_element(
        source, element, f"{key}:{product}" if product else key, None if product else attribute
    )
    entry.content = " ".join(source.content(element).split())
    entry.is_blank = not entry.content
    return entry


def _kind(resource: xml.Element) -> str | None:
    """`string`, `string-array` or `plurals`, or None for a resource that is not to be translated."""
    kind = xml.local(resource)
    if kind == "item" and resource.get("type") == "string":
        kind = "string"
    is_text = kind in ("string", "string-array", "plurals")
    return kind if is_text and resource.get("translatable") != "false" else None


def _string(
    document: Document, source: XmlSource, element: xml.Element, name: str, wording: str = ""
) -> Walk[str]:
    """Translate an element, or another `wording` of it, and return its content as it will be written."""
    content = source.content(element)
    if content.strip(_SPACE).startswith(("@", "?")) or element.get("translatable") == "false":
        return content
    if not document.wants(source.places[element].start):
        return content
    content = wording or content
    string = _String(core := content.strip(_SPACE))
    new = yield from message(document, string.text, name, dialect="printf")
    if new != string.text and (written := string.written(new)) is not None:
        return content.replace(core, written, 1)
    return content


def _fill(source: XmlSource, element: xml.Element, content: str) -> None:
    if content != source.content(element):
        source.fill(element, content)


def _excuse_percent_signs(source: XmlSource, element: xml.Element, content: str) -> None:
    """`aapt` takes those of "5% to 6%." for placeholders, and refuses two unless they have numbers."""
    signs = re.findall(r"%(?:\d+\$)?", content.replace("%%", ""))
    is_new = content != source.content(element) and "formatted" not in element.attrib
    if is_new and len(signs) > 1 and "%" in signs:
        source.insert(source.places[element].opened - 1, ' formatted="false"')


def _plurals(document: Document, source: XmlSource, resource: xml.Element, name: str) -> Walk[None]:
    """Translate a plural's forms, and add those that the language needs."""
    wordings, contents = _with_numbers(source, resource), {}
    for number, item in enumerate(resource.findall("item")):
        form = item.get("quantity", str(number))
        counting = [each for each in document.targets if item in wordings and form in shared_forms(each)]
        content = source.content(item)
        if not counting or len(counting) < len(document.targets):
            content = yield from _string(document, source, item, f"{name}.{form}")
        if counting:
            counted = yield from _string(document, source, item, f"{name}.counted", wordings[item])
            content = counted if document.language in counting else content
        contents[item] = content
    _complete(source, contents, document.language)
    for item, content in contents.items():
        _fill(source, item, content)


def _complete(source: XmlSource, contents: dict[xml.Element, str], language: str) -> None:
    """Add the forms that a language needs. A memory's "One file" gives way to `other` where it serves 21."""
    items = {item.get("quantity", ""): item for item in contents}
    if (other := items.get("other")) is None:
        return
    start = source.places[other].start
    for form in missing_forms(language, items):
        source.insert(start, f'<item quantity="{form}">{contents[other]}</item>{source.space_before(start)}')
    for item in (items[form] for form in shared_forms(language, lowest=1) if form in items):
        are_new = all(contents[each] != source.content(each) for each in (item, other))
        if are_new and singulars.lacks_number(contents[item], contents[other]):
            contents[item] = contents[other]


def _with_numbers(source: XmlSource, resource: xml.Element) -> dict[xml.Element, str]:
    """What to translate in place of an item such as "One file", where its form also serves 0 or 21."""
    items = {item.get("quantity"): item for item in resource.findall("item")}
    plural, wordings = source.content(items["other"]) if "other" in items else "", {}
    for item in (items[form] for form in ("zero", "one", "two") if form in items):
        if singulars.lacks_number(singular := source.content(item), plural):
            wordings[item] = singulars.counted(singular, plural) or plural
    return wordings


class _String:
    """A string resource. Its `text` is as the app gets it, but with stand-ins for its tags."""

    def __init__(self, source: str) -> None:
        self._tags: list[str] = []
        self._is_quoted = len(source) > 1 and source[0] == source[-1] == '"'
        self._has_cdata = self._in_quotes = False
        parts: list[str] = []
        data, place, depth, kept_from = "", 0, 0, 0
        for found in MARKUP.finditer(source):
            before, place = source[place : found.start()], found.end()
            opens = bool(found["tag"]) and not found["slash"] and not found[0].endswith("/>")
            if depth:
                depth += opens - bool(found["slash"])
                if not depth:
                    parts.append(self._kept(source[kept_from:place]))
                continue
            data += html.unescape(before) + (found["data"] or "")
            if found["data"] is not None:
                self._has_cdata = True
                continue
            parts.append(self._read(data))
            data, name = "", found["tag"] if re.fullmatch(r"[A-Za-z]{1,20}\d?", found["tag"] or "") else "x"
            if opens and (found["tag"].endswith(":g") or name == "code"):
                depth, kept_from = 1, found.start()
            elif opens or found["slash"]:
                parts.append(self._stand_in(found["slash"] + name, found[0]))
            else:
                parts += [self._stand_in(name, found[0]), self._stand_in(f"/{name}", "")]
        self.text = "".join(parts) + self._read(data + html.unescape(source[place:]))

    def written(self, text: str) -> str | None:
        """A translation as XML. None if its elements would not nest, as when they cross branches."""
        quotes = '"' if self._is_quoted and not self._tags else ""
        parts: list[str] = []
        opened: list[str] = []
        place = 0
        for found in _STAND_IN.finditer(text):
            tag = self._tags[int(found[1] or found[2])]
            parts += [self._spelt(text[place : found.start()], not place, False), tag]
            place = found.end()
            if found[2] and (markup := MARKUP.match(tag)) and markup["tag"] and not tag.endswith("/>"):
                if not markup["slash"]:
                    opened.append(markup["tag"])
                elif not opened or opened.pop() != markup["tag"]:
                    return None
        last = self._spelt(text[place:], not place, True, bool(quotes))
        return None if opened else quotes + "".join(parts) + last + quotes

    def _stand_in(self, name: str, source: str) -> str:
        self._tags.append(source)
        return f"<{name}\fn={len(self._tags) - 1}>"

    def _kept(self, source: str) -> str:
        shown = re.sub(r"[<>{}]", "", MARKUP.sub("", source))[:200]
        return f"{self._stand_in('code', source)}{shown or ' '}</code>"

    def _read(self, data: str) -> str:
        """Undo escapes and quotes. Outside of double quotes, a run of whitespace is one space."""

        def meaning(sign: re.Match[str]) -> str:
            if sign["tag"]:  # People leave the quotes of attributes unescaped, and mean them to stay.
                return re.sub(r"\\(.)", r"\1", re.sub(r"\s+", " ", sign[0]))
            if (escape := sign["escape"]) is not None:
                return _MEANINGS.get(escape) or (chr(int(escape[1:], 16)) if escape[1:] else escape)
            self._in_quotes ^= sign[0] == '"'
            return "" if sign[0] == '"' else sign[0] if self._in_quotes else " "

        return paired(_SIGN.sub(meaning, data))

    def _spelt(self, text: str, is_first: bool, is_last: bool, in_quotes: bool = False) -> str:
        escaped = _UNSEEN
        if not in_quotes:  # Android would drop a second space, and one at either end.
            escaped += "|(?<= ) " + (r"|\A " if is_first else "") + (r"| \Z" if is_last else "")
        text = re.sub(escaped, lambda it: f"\\u{ord(it[0]):04X}", text.translate(_SPELLINGS))
        text = f"\\{text}" if is_first and text.startswith(("@", "?")) else text
        return character_data(text, self._has_cdata) if text else ""
