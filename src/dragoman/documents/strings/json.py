"""JSON, with comments or as JSON Lines too. Its string values are translated where they stand.

It is parsed here because no library tells where a value is, or keeps comments and repeated keys.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from dragoman.documents.document import Document, Walk, language_in
from dragoman.documents.strings.keyed import Keyed, KeyedFile
from dragoman.documents.strings.messages import message, missing_keys
from dragoman.documents.strings.outline import Outline
from dragoman.documents.strings.splices import Splices, path
from dragoman.documents.values import is_setting
from dragoman.errors import InputError

_SPACE = re.compile(r"(?:\s++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
_STRING = re.compile(r'"(?:[^"\\\r\n]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"')
_LITERAL = re.compile(r"(?:-?(?:\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|Infinity)|true|false|null|NaN)(?![\w.-])")
_DECODER = json.JSONDecoder(strict=False)
# Catalogues in which each string has notes beside it: a browser extension's, and FormatJS's.
_ANNOTATED = {
    "message": {"description", "placeholders"},
    "defaultMessage": {"description", "id", "file", "start", "end", "line", "col"},
}


class _Value(NamedTuple):
    """A value, as a `node` of its text's outline. An object's children are its keys and values in turn."""

    text: str
    outline: Outline
    node: int

    @property
    def span(self) -> tuple[int, int]:
        return self.outline.starts[self.node], self.outline.ends[self.node]

    @property
    def string(self) -> str | None:
        start, end = self.span
        return _DECODER.decode(self.text[start:end]) if self.text[start] == '"' else None

    def children(self) -> Iterator["_Value"]:
        return (_Value(self.text, self.outline, node) for node in self.outline.children(self.node))

    def members(self) -> Iterator["_Member"]:
        children = self.children()
        if self.text[self.span[0]] == "{":
            return ((key.string or "", key.span[0], next(children)) for key in children)
        return ((number, child.span[0], child) for number, child in enumerate(children))

    def keys(self) -> set[str]:
        is_object = self.text[self.span[0]] == "{"
        return {str(key) for key, _, _ in self.members()} if is_object else set()


# A key or an index, where the member starts, and its value.
_Member = tuple[str | int, int, _Value]


def walk(document: Document) -> Walk[None]:
    splices = Splices(document.text())
    roots, count = _Parser(document, splices).values()
    # A file that has escaped all else may be for a reader that takes only ASCII.
    escapes = splices.text.isascii() and re.search(r"\\u(?!00[0-7])", splices.text) is not None

    def put(value: _Value, new: str) -> str:
        written = splices.text[slice(*value.span)]
        if new != value.string:
            slash = "\\/" if "\\/" in written.replace("\\\\", "") else "/"
            written = json.dumps(new, ensure_ascii=escapes).replace("/", slash)
            splices.replace(*value.span, written)
        return written

    def within(
        members: Iterable[_Member], keys: set[str], name: str, under: str | int, only: str | None = None
    ) -> Walk[None]:
        """Translate some members of one parent. Of their own members, `only` those with this key count."""
        for key, start, value in members:
            if (string := value.string) is None:
                inner = (each for each in value.members() if only in (None, each[0]))
                yield from within(inner, {only} if only else value.keys(), path(name, key), key)
                continue
            # A list's strings stand under the list's key, and its objects are records.
            own = key if isinstance(key, str) else str(under)
            if is_setting(own, string, keys, in_record=isinstance(under, int)):
                continue
            if document.wants(start):
                string = yield from message(document, string, path(name, key) or None)
            written = put(value, string)
            for form in missing_keys(document.language, str(key), keys):
                keys.add(form)
                member = f"{json.dumps(form, ensure_ascii=escapes)}: {written},"
                splices.insert(start, member + splices.space_before(start))

    for number, root in enumerate(roots):
        for key, _, value in root.members():
            if key == "@@locale" and value.string:
                document.declared = language_in(value.string)
                put(value, document.language.replace("-", "_"))
        under = number if count > 1 else ""
        yield from within(_readable(root), root.keys(), str(under), under, _annotated_key(root))
    if document.output:
        document.write(splices.result())


def index(document: Document) -> KeyedFile:
    splices, members = Splices(document.text()), []
    for number, root in enumerate(_Parser(document, splices).values()[0]):
        whole, only = _keyed(number or "", root.span[0], root), _annotated_key(root)
        for member in whole.children:
            if member.key.startswith("@"):
                member.is_note, member.children = True, []
                member.content = "".join(root.text[member.start : member.end].split())
            for inner in member.children if only else ():
                inner.is_note, inner.children = inner.key != only, []
        members.append(whole)
    return KeyedFile(splices.text, members, is_indented=True)


def _keyed(key: str | int, start: int, value: _Value) -> Keyed:
    opening, end = value.span
    spelt = _STRING.match(value.text, start) if start < opening else None
    entry = Keyed(str(key), start, end, label=spelt.span() if spelt else (start, start), place=start)
    if children := [_keyed(*member) for member in value.members()]:
        entry.children, entry.inside, entry.has_commas = children, opening + 1, True
    elif (string := value.string) is not None:
        entry.content, entry.is_blank = string, not string
        entry.blank_kind = "" if string else '""'
    elif value.text[opening] in "{[n":
        entry.is_blank, entry.blank_kind = True, {"{": "{}", "[": "[]", "n": "null"}[value.text[opening]]
    else:
        entry.content = value.text[opening:end]
    return entry


def _readable(root: _Value) -> Iterator[_Member]:
    """A root's members without the notes for translators and tools. In ARB, their keys begin with `@`."""
    if root.string is not None:
        return iter([("", root.span[0], root)])
    return (member for member in root.members() if not str(member[0]).startswith("@"))


def _annotated_key(root: _Value) -> str | None:
    """The key of each member's string, if the root is a catalogue that has notes beside them."""
    for wanted, notes in _ANNOTATED.items():
        if all(value.keys() - notes == {wanted} for _, _, value in _readable(root)):
            return wanted
    return None


class _Parser:
    def __init__(self, document: Document, splices: Splices) -> None:
        self._document, self._splices, self._text, self._place = document, splices, splices.text, 0
        self._outline = Outline()

    def values(self) -> tuple[Iterator[_Value], int]:
        """The text's values, and how many there are."""
        whole, count = self._outline.add(0, len(self._text)), 0
        self._skip(0)
        while not count or self._place < len(self._text):
            self._value(1)
            count += 1
        self._outline.close(whole)
        return _Value(self._text, self._outline, whole).children(), count

    def _value(self, depth: int) -> None:
        start = self._place
        if found := _STRING.match(self._text, start) or _LITERAL.match(self._text, start):
            self._outline.add(*found.span())
            self._skip(found.end())
            return
        closing = "}" if self._takes("{") else "]" if self._takes("[") else ""
        if not closing:
            raise self._fault("a value")
        self._document.check_depth(depth)
        node = self._outline.add(start, start + 1)
        while not self._text.startswith(closing, self._place):
            if closing == "}":
                self._key()
            self._value(depth + 1)
            if not self._takes(",") and not self._text.startswith(closing, self._place):
                raise self._fault(f"a comma or {closing}")
        self._outline.ends[node] = self._place + 1
        self._outline.close(node)
        self._skip(self._place + 1)

    def _key(self) -> None:
        if not (found := _STRING.match(self._text, self._place)):
            raise self._fault("a key in double quotes")
        self._outline.add(*found.span())
        self._skip(found.end())
        if not self._takes(":"):
            raise self._fault("a colon")

    def _takes(self, sign: str) -> bool:
        if found := self._text.startswith(sign, self._place):
            self._skip(self._place + 1)
        return found

    def _skip(self, place: int) -> None:
        self._place = space.end() if (space := _SPACE.match(self._text, place)) else place

    def _fault(self, expected: str) -> InputError:
        cause = f"{expected} is expected here"
        if self._place == len(self._text):
            cause = f"it ends where {expected} is expected"
        elif self._text[self._place] == '"' and not _STRING.match(self._text, self._place):
            cause = "a string is not closed on its line, or has a backslash that must be doubled"
        elif self._text.startswith("```", self._place):
            cause = "it is in a Markdown fence; remove that"
        elif self._text[self._place] in "'“”‘’„":
            cause = 'strings must be in straight double quotes (")'
        return self._document.refusal(f"not valid JSON: {cause}", self._splices.line(self._place))
