"""JSON, with comments or as JSON Lines too. Its string values are translated where they stand."""

import json
import re
from collections.abc import Iterable, Iterator
from itertools import tee

from dragoman.documents.document import Document, Walk, language_in
from dragoman.documents.strings.json_values import STRING, JsonMember, JsonParser, JsonValue
from dragoman.documents.strings.keyed import Keyed, KeyedFile
from dragoman.documents.strings.messages import keyed_message, missing_keys
from dragoman.documents.strings.splices import Splices, path
from dragoman.documents.values import is_setting

# Catalogues in which each string has notes beside it: a browser extension's, and FormatJS's.
_ANNOTATED = {
    "message": {"description", "placeholders"},
    "defaultMessage": {"description", "id", "file", "start", "end", "line", "col"},
}


def walk(document: Document) -> Walk[None]:
    splices = Splices(document.text())
    roots, count = JsonParser(document, splices).values()
    # A file that has escaped all else may be for a reader that takes only ASCII.
    escapes = splices.text.isascii() and re.search(r"\\u(?!00[0-7])", splices.text) is not None

    def put(value: JsonValue, new: str) -> str:
        written = splices.text[slice(*value.span)]
        if new != value.string:
            slash = "\\/" if "\\/" in written.replace("\\\\", "") else "/"
            written = json.dumps(new, ensure_ascii=escapes).replace("/", slash)
            splices.replace(*value.span, written)
        return written

    def within(
        members: Iterable[JsonMember], keys: set[str], name: str, under: str | int, only: str | None = None
    ) -> Walk[None]:
        """Translate some members of one parent. Of their own members, `only` those with this key count."""
        plurals: dict[str, str] = {}
        if any(key.endswith("one") for key in keys):
            members, ahead = tee(members)
            plurals = {str(key): value.string or "" for key, _, value in ahead if str(key).endswith("other")}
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
                string = yield from keyed_message(
                    document, string, path(name, key) or None, str(key), keys, plurals
                )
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
    for number, root in enumerate(JsonParser(document, splices).values()[0]):
        whole, only = _keyed(number or "", root.span[0], root), _annotated_key(root)
        for member in whole.children:
            if member.key.startswith("@"):
                member.is_note, member.children = True, []
                member.content = "".join(root.text[member.start : member.end].split())
            for inner in member.children if only else ():
                inner.is_note, inner.children = inner.key != only, []
        members.append(whole)
    return KeyedFile(splices.text, members, is_indented=True)


def _keyed(key: str | int, start: int, value: JsonValue) -> Keyed:
    opening, end = value.span
    spelt = STRING.match(value.text, start) if start < opening else None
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


def _readable(root: JsonValue) -> Iterator[JsonMember]:
    """A root's members without the notes for translators and tools. In ARB, their keys begin with `@`."""
    if root.string is not None:
        return iter([("", root.span[0], root)])
    return (member for member in root.members() if not str(member[0]).startswith("@"))


def _annotated_key(root: JsonValue) -> str | None:
    """The key of each member's string, if the root is a catalogue that has notes beside them."""
    for wanted, notes in _ANNOTATED.items():
        if all(value.keys() - notes == {wanted} for _, _, value in _readable(root)):
            return wanted
    return None
