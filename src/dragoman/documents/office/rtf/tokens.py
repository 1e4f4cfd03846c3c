"""RTF's syntax. The file is held as Latin-1, so that each character is one of its bytes."""

import re

from dragoman.documents.document import Document

ENDS_IN_WORD = re.compile(r"(?<!\\)(?:\\\\)*+\\[a-zA-Z]++-?\d*+\Z")

_BINARY = r"\\bin(?P<length>\d{1,10}) ?"
_TOKEN = re.compile(
    rf"{_BINARY}|\\(?P<word>[a-zA-Z]{{1,32}})(?P<number>-?\d{{1,10}})? ?|(?P<hex>(?:\\'[0-9a-fA-F]{{2}})++)"
    r"|\\(?P<symbol>(?s:.))|(?P<text>[^\\{}\r\n\0]++)|[\r\n\0]++|(?s:.)"
)
_BRACE = re.compile(rf"{_BINARY}|\\[\\{{}}]|[{{}}]")
_DESTINATION = re.compile(r"\{[\r\n]*+(?P<ignorable>\\\*[\r\n ]*+)?(?:\\(?P<name>[a-zA-Z]++)-?\d*+ ?)?")


def token_at(text: str, place: int) -> tuple[re.Match[str], int]:
    """A token, and the place after it and after any binary data that it announces."""
    found = _TOKEN.match(text, place)
    assert found
    return found, found.end() + int(found["length"] or 0)


def destination(text: str, place: int) -> tuple[str, bool, int]:
    """A group's first control word, whether a reader may skip the group, and the place after the word."""
    found = _DESTINATION.match(text, place)
    assert found
    return found["name"] or "", bool(found["ignorable"]), found.end()


def group_ends(document: Document, text: str) -> dict[int, int]:
    """For the place of each opening brace, the place after its closing one."""
    ends: dict[int, int] = {}
    opened: list[int] = []
    place = 0
    while found := _BRACE.search(text, place):
        place = found.end() + int(found["length"] or 0)
        if found[0] == "{":
            opened.append(found.start())
            document.check_depth(len(opened))
        elif found[0] == "}":
            ends[opened.pop()] = place
            if not opened:
                return ends
    raise document.refusal("it is cut short or damaged, since a group is never closed")
