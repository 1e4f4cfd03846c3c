"""Apple's `.stringsdict`: a property list of strings that vary by plural, device or width."""

from collections.abc import Iterator

from dragoman.documents.document import Document, Walk
from dragoman.documents.strings.apple import plurals
from dragoman.documents.strings.keyed import KeyedFile, of_element
from dragoman.documents.strings.messages import CATEGORIES, message
from dragoman.documents.strings.splices import XmlSource, character_data, path
from dragoman.documents.xml import Element

_KIND = "an Apple strings dictionary"
_FORMAT, _RULE, _VALUE_TYPE = (
    "NSStringLocalizedFormatKey",
    "NSStringFormatSpecTypeKey",
    "NSStringFormatValueTypeKey",
)


def walk(document: Document) -> Walk[None]:
    source = XmlSource(document, "plist", _KIND)
    for key, value in _pairs(document, _top(document, source)):
        if document.wants(source.places[key].start):
            yield from _Entry(document, source).translate(value, path("", _text(key)))
    if document.output:
        document.write(source.result())


def index(document: Document) -> KeyedFile:
    """A string is one entry with all its forms, since its words may move between them."""
    source = XmlSource(document, "plist", _KIND)
    whole = of_element(source, top := _top(document, source), "")
    for key, value in _pairs(document, top):
        entry = of_element(source, key, _text(key))
        entry.label, entry.end = (entry.start, entry.end), of_element(source, value, "").end
        entry.content = "\n".join(map(_text, value.iter("key", "string")))
        entry.is_blank = not entry.content
        whole.children.append(entry)
    whole.start, whole.end = 0, len(source.text)
    return KeyedFile(source.text, [whole])


class _Entry:
    """The translation of one string, with all that it varies by."""

    def __init__(self, document: Document, source: XmlSource) -> None:
        self._document, self._source = document, source

    def translate(self, value: Element, name: str) -> Walk[None]:
        if value.tag == "string":
            self._fill(value, (yield from self._translation(_text(value), name)))
        if value.tag != "dict":
            return
        members = self._members(value)
        frame = plurals.frame_of(_text(members[_FORMAT])) if _FORMAT in members else None
        if frame and self._takes(members.get(frame.name), frame):
            text, variable = members.pop(_FORMAT), members.pop(frame.name)
            if (yield from self._plural(variable, path(name, frame.name), frame)):
                self._fill(text, frame.variable)
        for key, member in members.items():
            if self._is_plural(member):
                yield from self._plural(member, path(name, key), plurals.Frame("", "", key, ""))
            elif key not in (_RULE, _VALUE_TYPE):
                yield from self.translate(member, name if key == _FORMAT else path(name, key))

    def _plural(self, variable: Element, name: str, frame: plurals.Frame) -> Walk[bool]:
        """Translate a variable's forms, and tell whether they now have the frame in them."""
        elements, texts = self._forms(variable), {}
        sources = {form: _text(each) for form, each in elements.items()}
        sources = plurals.with_counted(sources, self._document.targets)
        for form, text in sources.items():
            texts[form] = yield from self._translation(frame.around(text), path(name, form))
        differs = any(texts[form] != frame.around(text) for form, text in sources.items())
        texts = texts if differs else sources
        models = plurals.models(self._document.language, sources)
        for form, element in elements.items():
            self._fill(element, texts[models.get(form, form)])
        for form in CATEGORIES:
            if form in models and form not in elements:
                self._add_before(elements["other"], form, texts["other"])
        return differs

    def _translation(self, text: str, name: str) -> Walk[str]:
        return (yield from message(self._document, text, name, dialect="apple"))

    def _members(self, dictionary: Element) -> dict[str, Element]:
        return {_text(key): value for key, value in _pairs(self._document, dictionary)}

    def _forms(self, variable: Element) -> dict[str, Element]:
        return {form: each for form, each in self._members(variable).items() if form in CATEGORIES}

    def _takes(self, variable: Element | None, frame: plurals.Frame) -> bool:
        """Whether it is a plural that the frame can move into."""
        if variable is None or not self._is_plural(variable):
            return False
        return frame.fits(map(_text, self._forms(variable).values()))

    def _is_plural(self, value: Element) -> bool:
        rule = self._members(value).get(_RULE) if value.tag == "dict" else None
        return rule is not None and _text(rule) == "NSStringPluralRuleType"

    def _fill(self, element: Element, text: str) -> None:
        if text != _text(element):
            where = of_element(self._source, element, "")
            self._source.replace(where.start, where.end, self._string(text))

    def _add_before(self, other: Element, form: str, text: str) -> None:
        source = self._source
        start = source.places[next(other.itersiblings("key", preceding=True))].start
        between = source.space_before(source.places[other].start)
        source.insert(start, f"<key>{form}</key>{between}{self._string(text)}{source.space_before(start)}")

    def _string(self, text: str) -> str:
        written = character_data(text, False).replace("\r", "&#13;").replace("\n", self._source.newline)
        return f"<string>{written}</string>"


def _top(document: Document, source: XmlSource) -> Element:
    if (top := source.root.find("dict")) is None:
        raise document.refusal(f"it is not {_KIND}: it has no <dict>")
    return top


def _pairs(document: Document, dictionary: Element) -> Iterator[tuple[Element, Element]]:
    children = dictionary.iterchildren("{*}*")
    for key in children:
        value = next(children, None)
        if key.tag != "key" or value is None or value.tag == "key":
            raise document.refusal("not a valid property list: each <key> needs one value", key.sourceline)
        yield key, value


def _text(element: Element) -> str:
    return str(element.xpath("string()"))
