"""JSON, with comments or as JSON Lines too. Its string values are translated where they stand.

It is parsed here because no library tells where a value is, or keeps comments and repeated keys.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass

from dragoman.documents.document import Document, Walk, language_in
from dragoman.documents.strings.messages import message, missing_keys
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


@dataclass(frozen=True, slots=True)
class _Value:
    """A JSON value and its place. An object's or array's `members` each have their key and their start."""

    start: int
    end: int
    string: str | None = None
    members: Sequence[tuple[str | int, int, "_Value"]] = ()


def walk(document: Document) -> Walk[None]:
    splices = Splices(document.text())
    roots = _Parser(document, splices).values()
    # A file that has escaped all else may be for a reader that takes only ASCII.
    escapes = splices.text.isascii() and re.search(r"\\u(?!00[0-7])", splices.text) is not None

    def put(value: _Value, new: str) -> str:
        written = splices.text[value.start : value.end]
        if new != value.string:
            slash = "\\/" if "\\/" in written.replace("\\\\", "") else "/"
            written = json.dumps(new, ensure_ascii=escapes).replace("/", slash)
            splices.replace(value.start, value.end, written)
        return written

    def within(parent: _Value, name: str, under: str | int) -> Walk[None]:
        keys = {key for key, _, _ in parent.members if isinstance(key, str)}
        for key, start, value in parent.members:
            if value.string is None:
                yield from within(value, path(name, key), key)
                continue
            # A list's strings stand under the list's key, and its objects are records.
            own = key if isinstance(key, str) else str(under)
            if is_setting(own, value.string, keys, in_record=isinstance(under, int)):
                continue
            written = put(value, (yield from message(document, value.string, path(name, key) or None)))
            for form in missing_keys(document.language, str(key), keys):
                keys.add(form)
                member = f"{json.dumps(form, ensure_ascii=escapes)}: {written},"
                splices.insert(start, member + splices.space_before(start))

    for number, root in enumerate(roots):
        for key, _, value in root.members:
            if key == "@@locale" and value.string:
                document.declared = language_in(value.string)
                put(value, document.language.replace("-", "_"))
        under = number if len(roots) > 1 else ""
        yield from within(_readable(root), str(under), under)
    if document.output:
        document.write(splices.result())


def _readable(root: _Value) -> _Value:
    """A root without the notes for translators and tools. In ARB, their keys begin with `@`."""
    if root.string is not None:
        return _Value(root.start, root.end, members=[("", root.start, root)])
    members = [member for member in root.members if not str(member[0]).startswith("@")]
    for wanted, notes in _ANNOTATED.items():
        fields = ({key for key, _, _ in value.members} for _, _, value in members)
        if all(keys - notes == {wanted} for keys in fields):
            members = [
                (key, start, _Value(0, 0, members=[each for each in value.members if each[0] == wanted]))
                for key, start, value in members
            ]
            break
    return _Value(root.start, root.end, members=members)


class _Parser:
    def __init__(self, document: Document, splices: Splices) -> None:
        self._document, self._splices, self._text, self._place = document, splices, splices.text, 0

    def values(self) -> list[_Value]:
        self._skip(0)
        found = [self._value(1)]
        while self._place < len(self._text):
            found.append(self._value(1))
        return found

    def _value(self, depth: int) -> _Value:
        start = self._place
        if found := _STRING.match(self._text, start) or _LITERAL.match(self._text, start):
            self._skip(found.end())
            return _Value(start, found.end(), _DECODER.decode(found[0]) if found[0][0] == '"' else None)
        closing = "}" if self._takes("{") else "]" if self._takes("[") else ""
        if not closing:
            raise self._fault("a value")
        self._document.check_depth(depth)
        members: list[tuple[str | int, int, _Value]] = []
        while not self._takes(closing):
            place = self._place
            members.append((self._key() if closing == "}" else len(members), place, self._value(depth + 1)))
            if not self._takes(",") and not self._text.startswith(closing, self._place):
                raise self._fault(f"a comma or {closing}")
        return _Value(start, self._place, members=members)

    def _key(self) -> str:
        if not (found := _STRING.match(self._text, self._place)):
            raise self._fault("a key in double quotes")
        self._skip(found.end())
        if not self._takes(":"):
            raise self._fault("a colon")
        return str(_DECODER.decode(found[0]))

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
