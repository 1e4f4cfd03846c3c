"""A Fluent file: its messages and terms, and those of their attributes that people read."""

import regex
from fluent.syntax import ast

from dragoman.documents.document import Document, Walk
from dragoman.documents.strings import icu
from dragoman.documents.strings.fluent import patterns, syntax
from dragoman.documents.strings.fluent.syntax import INDENT, span
from dragoman.documents.strings.keyed import Keyed, KeyedFile
from dragoman.documents.strings.splices import Splices, path

_FOR_PROGRAMS = regex.compile(
    r"(?i).*(?:access-?key.*|command-?key|keycode)|key|modifiers|(?:.*-)?(?:style|href|src|url|width|height)"
    r"|class|dir|lang|type"
)
_PRODUCT_NAME = regex.compile(r"(?i)brand|vendor|(?:app|product|company)-?(?:short|full)?-?name")
_ACCESS_KEY = regex.compile(r"(?i)access-?key")
# Where an access key's label may be, the likeliest first. The message's own value has no name.
_LABELS = ("label", "value", "", "title", "placeholder", "aria-label")
_NOT_WORDS = regex.compile(r"\{[^{}]*+\}|<[^<>]*+>|&#?\w++;")
_TYPED_LETTER = regex.compile(r"(?=\p{L})[\p{Latin}\p{Cyrillic}\p{Greek}]")
_TERM = regex.compile(r"[{(,]\s*+(-[A-Za-z][\w-]*+)")
_INVALID = "a message was left as it was, since its translation would not be valid Fluent"


def walk(document: Document) -> Walk[None]:
    splices = Splices(document.text())
    for entry in syntax.entries(document, splices.text):
        if not document.wants(span(entry)[0]):
            continue
        if isinstance(entry, ast.Message):
            yield from _message(document, splices, entry)
        elif not _PRODUCT_NAME.search(entry.id.name):  # A term's attributes are for selectors to read.
            yield from _pattern(document, splices, entry, f"-{entry.id.name}")
    if document.output:
        document.write(splices.result())


def index(document: Document) -> KeyedFile:
    """A message is one entry with its attributes and variants, which each language has its own of."""
    text, members = document.text(), []
    for entry in syntax.entries(document, text):
        (start, end), named = span(entry), span(entry.id)[1]
        key, content = text[start:named], " ".join(text[named:end].split())
        members.append(
            Keyed(key, start, end, content, (start, named), start, needs=tuple(_TERM.findall(content)))
        )
    return KeyedFile(text, members)


def _message(document: Document, splices: Splices, message: ast.Message) -> Walk[None]:
    name = path("", message.id.name)
    labels = {"": (yield from _pattern(document, splices, message, name))} if message.value else {}
    for attribute in message.attributes:
        if not _FOR_PROGRAMS.fullmatch(own := attribute.id.name):
            labels[own.lower()] = yield from _pattern(document, splices, attribute, path(name, own))
    for attribute in message.attributes:
        if _ACCESS_KEY.search(own := attribute.id.name.lower()):
            names = [_ACCESS_KEY.sub("label", own), _ACCESS_KEY.sub("", own).strip("-") or "label"]
            names += _LABELS if _ACCESS_KEY.fullmatch(own) else ()
            _move_key(splices, attribute.value, next((labels[each] for each in names if each in labels), ""))


def _pattern(
    document: Document, splices: Splices, owner: ast.Message | ast.Term | ast.Attribute, name: str
) -> Walk[str]:
    """Translate a value, and return its new words, if it has any and no choice among them."""
    assert owner.value
    text, (start, end) = splices.text, span(owner.value)
    parts = syntax.parts_of(owner.value, text)
    new = yield from patterns.translated(document, parts, name)
    if new == parts:
        return ""
    after_sign = text.index("=", span(owner.id)[1]) + 1
    indent = splices.space_before(span(owner)[0]).lstrip("\r\n") + INDENT
    written = syntax.written(new, indent, as_block="\n" in text[after_sign:start])
    if not syntax.is_valid(written):
        document.warn("message_kept", _INVALID)
        return ""
    if "\n" not in written:
        written = (text[after_sign:start] if "\n" not in text[after_sign:start] else " ") + written[1:]
    splices.replace(after_sign, end, written.replace("\n", "\r\n" if splices.newline == "\r\n" else "\n"))
    has_choice = any(isinstance(part, icu.Selection) for part in new)
    return "" if has_choice else _NOT_WORDS.sub("", written)


def _move_key(splices: Splices, key: ast.Pattern, label: str) -> None:
    """An access key that its new label lacks becomes the first letter. Other scripts show it in brackets."""
    start, end = span(key)
    letter, first = splices.text[start:end].strip(), _TYPED_LETTER.search(label)
    if len(letter) == 1 and letter.lower() not in label.lower() and first:
        splices.replace(start, end, splices.text[start:end].replace(letter, first[0]))
