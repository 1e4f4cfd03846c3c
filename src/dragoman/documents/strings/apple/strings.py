"""Apple's `.strings`: lines of `"key" = "value";`, in the syntax of NeXT's property lists."""

import re
from collections.abc import Iterator

from dragoman.documents.document import Document, Walk
from dragoman.documents.strings.keyed import Keyed, KeyedFile, last_wins
from dragoman.documents.strings.messages import message
from dragoman.documents.strings.splices import Splices, path
from dragoman.text.encoding import paired

_GAP = r"(?:[\s\ufeff]++|//[^\r\n]*+|/\*.*?\*/)*+"
_STRING = r""""(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'|[\w$+/:.-]++"""
_COMMENT = re.compile(r"//[^\r\n]*+|/\*.*?\*/", re.DOTALL)
_SPACE = re.compile(_GAP, re.DOTALL)
# A key with no value is its own.
_PAIR = re.compile(rf"(?P<key>{_STRING}){_GAP}(?:={_GAP}(?P<value>{_STRING}){_GAP})?(?P<end>;)?", re.DOTALL)
_ESCAPE = re.compile(r"\\(?:[Uu](?P<hex>[0-9a-fA-F]{1,4})|(?P<octal>[0-7]{1,3})|(?P<sign>.))|\r\n", re.DOTALL)
_MEANINGS = {"a": "\a", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", "v": "\v"}
_SPELLINGS = {"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r", "\t": "\\t"}
# Such an escape stands for a character of NeXT's own code page, which Python does not have.
_NEXTSTEP = re.compile(r"(?<!\\)(?:\\\\)*+\\[23][0-7]{2}")


def walk(document: Document) -> Walk[None]:
    splices = Splices(document.text())
    places = {key: pair.start() for pair, key, _ in _pairs(document, splices)}  # A repeated key's last.
    for pair, key, value in _pairs(document, splices):
        if not document.wants(places[key]):
            continue
        if _NEXTSTEP.search(pair["value"] or pair["key"]):
            document.warn("message_kept", "a string was left as it was, since it has octal escapes; use \\U")
        elif (new := (yield from message(document, value, path("", key), dialect="apple"))) != value:
            if pair["value"]:
                splices.replace(*pair.span("value"), _quoted(new))
            else:
                splices.insert(pair.end("key"), f" = {_quoted(new)}")
    if document.output:
        document.write(splices.result())


def index(document: Document) -> KeyedFile:
    """An entry includes the comment that `genstrings` writes above it, which is often the same for many."""
    splices, members = Splices(document.text()), list[Keyed]()
    for pair, key, value in _pairs(document, splices):
        start = _with_comment(splices.text, members[-1].end if members else 0, pair.start())
        members.append(Keyed(key, start, pair.end(), value, pair.span("key"), pair.start(), not value))
    return KeyedFile(splices.text, last_wins(members), renewed=_with_old_comment)


def _with_comment(text: str, after: int, key: int) -> int:
    """Where an entry starts, given the end of the one before it."""
    comments = list(_COMMENT.finditer(text, after, key))
    if not comments or not (last := comments[-1])[0].startswith("/*") or "MARK:" in last[0]:
        return key
    starts_line = text[max(last.start() - 1, 0) : last.start()] in ("", "\n")
    return last.start() if starts_line and text.count("\n", last.end(), key) <= 1 else key


def _with_old_comment(old: str, new: str) -> str:
    """Translators may have written in it."""
    before, after = _SPACE.match(old), _SPACE.match(new)
    return before[0] + new[after.end() :] if before and before[0] and after else new


def _pairs(document: Document, splices: Splices) -> Iterator[tuple[re.Match[str], str, str]]:
    """Each entry, with its key and its value."""
    text, place = splices.text, 0
    while (space := _SPACE.match(text, place)) and (place := space.end()) < len(text):
        pair = _PAIR.match(text, place)
        if not (pair and pair["end"]):
            raise document.refusal(
                f"not a valid strings file: {_fault(text, place, pair)}", splices.line(place)
            )
        yield pair, _unquoted(pair["key"]), _unquoted(pair["value"] or pair["key"])
        place = pair.end()


def _fault(text: str, place: int, pair: re.Match[str] | None) -> str:
    if text.startswith("/*", place):
        return "a comment is not closed"
    if text.startswith("<", place):
        return "it is XML, as a compiled strings file may be; give its source"
    if pair and pair["value"]:
        return "a semicolon is missing, or a quote within the text lacks its backslash"
    return 'an entry must read "key" = "value"; with straight quotes'


def _unquoted(written: str) -> str:
    def meaning(escape: re.Match[str]) -> str:
        if escape["hex"] or escape["octal"]:
            return chr(int(escape["hex"], 16) if escape["hex"] else int(escape["octal"], 8))
        return _MEANINGS.get(escape["sign"], escape["sign"] or "\n")

    return paired(_ESCAPE.sub(meaning, written[1:-1])) if written[0] in "\"'" else written


def _quoted(text: str) -> str:
    escaped = re.sub(r'[\\"\x00-\x1f\x7f]', lambda it: _SPELLINGS.get(it[0]) or f"\\U{ord(it[0]):04X}", text)
    return f'"{escaped}"'
