"""JSON's values with their places in the text.

It is parsed here because no library tells where a value is, or keeps comments and repeated keys.
"""

import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.documents.document import Document
from dragoman.documents.strings.outline import Outline
from dragoman.documents.strings.splices import Splices
from dragoman.errors import InputError

_SPACE = re.compile(r"(?:\s++|//[^\r\n]*+|/\*.*?\*/)*+", re.DOTALL)
STRING = re.compile(r'"(?:[^"\\\r\n]++|\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})*+"')
_LITERAL = re.compile(r"(?:-?(?:\d+(?:\.\d+)?(?:[eE][-+]?\d+)?|Infinity)|true|false|null|NaN)(?![\w.-])")
_DECODER = json.JSONDecoder(strict=False)


class JsonValue(NamedTuple):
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

    def children(self) -> Iterator["JsonValue"]:
        return (JsonValue(self.text, self.outline, node) for node in self.outline.children(self.node))

    def members(self) -> Iterator["JsonMember"]:
        children = self.children()
        if self.text[self.span[0]] == "{":
            return ((key.string or "", key.span[0], next(children)) for key in children)
        return ((number, child.span[0], child) for number, child in enumerate(children))

    def keys(self) -> set[str]:
        is_object = self.text[self.span[0]] == "{"
        return {str(key) for key, _, _ in self.members()} if is_object else set()


# A key or an index, where the member starts, and its value.
JsonMember = tuple[str | int, int, JsonValue]


class JsonParser:
    def __init__(self, document: Document, splices: Splices) -> None:
        self._document, self._splices, self._text, self._place = document, splices, splices.text, 0
        self._outline = Outline()

    def values(self) -> tuple[Iterator[JsonValue], int]:
        """The text's values, and how many there are."""
        whole, count = self._outline.add(0, len(self._text)), 0
        self._skip(0)
        while not count or self._place < len(self._text):
            self._value(1)
            count += 1
        self._outline.close(whole)
        return JsonValue(self._text, self._outline, whole).children(), count

    def _value(self, depth: int) -> None:
        start = self._place
        if found := STRING.match(self._text, start) or _LITERAL.match(self._text, start):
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
        if not (found := STRING.match(self._text, self._place)):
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
        elif self._text[self._place] == '"' and not STRING.match(self._text, self._place):
            cause = "a string is not closed on its line, or has a backslash that must be doubled"
        elif self._text.startswith("```", self._place):
            cause = "it is in a Markdown fence; remove that"
        elif self._text[self._place] in "'“”‘’„":
            cause = 'strings must be in straight double quotes (")'
        return self._document.refusal(f"not valid JSON: {cause}", self._splices.line(self._place))
