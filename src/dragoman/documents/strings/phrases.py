"""A string with placeholders and tags in it. Its translation has the same ones, and no others."""

import html
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal

import regex

from dragoman.documents.document import Document, Walk, ask
from dragoman.documents.strings.icu import QUOTED
from dragoman.text.markup import Ends, MarkupPiece, joined, marked, partners
from dragoman.text.spans import fills_by_position

# Whose rules for apostrophes hold: nobody's, ICU's, Java's, or those of a branch of Java's choice format.
Dialect = Literal["plain", "icu", "java", "choice"]

_PRINTF = (
    r"%(?P<numbered>\d+\$|\([\w.-]+\)|<\w+>|\[\d+\])?[-+#0',]*+(?:\d++|\*)?(?:\.(?:\d+|\*))?"
    r"(?:hh?|ll?|[zLt])?[@A-Za-z]"
)
_ATTRIBUTES = r"""(?:\s++[^<>=]{1,100}+=(?:"[^"]{0,2000}+"|[^<>"]){0,2000}?)?\s*+"""
_SYNTAX = "|".join(
    [
        r"(?P<entity>&(?:[a-zA-Z]\w{1,30}|#\d{1,7}|#[xX][0-9a-fA-F]{1,6});|%%)",
        rf"<(?P<whole>code|kbd|script|style){_ATTRIBUTES}(?<!/)>(?s:.{{0,2000}}?)</(?P=whole)\s*>",
        rf"<(?P<slash>/?)(?P<tag>\d{{1,4}}|[A-Za-z][\w:.-]{{0,60}}+){_ATTRIBUTES}/?>|<!--(?s:.{{0,2000}}?)-->",
        r"(?P<logic>\{\{(?:[#/^]|else\b)[^{}]{0,200}\}\}|\{%[^\n]{0,200}?%\}|\|)",
        r"[$%#]?(?:\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}+\}){0,200}+\}){0,200}+\})|[{}]",
        r"\$t\((?:[^()]|\([^()]{0,200}+\)){0,200}+\)|\$\(\w+\)|\$[A-Za-z_][\w@]*+\$?|\$\d(?![\d.,]?\d)|\$\$|\*\.[\w*]+",
        rf"%#@\w+@|%[A-Z_][A-Z0-9_]+%|%[a-z_]{{3,}}%|(?P<printf>{_PRINTF})|(?<!\d)%\d++",
        r"@(?:\.[a-z]+)?:(?:\([\w.-]+\)|[\w-]+(?:\.[\w-]+)*)|(?<![\w:]):[a-z][a-z_]++(?!:)|__[A-Za-z]\w{0,60}?__",
    ]
)
_PATTERNS = {
    "plain": regex.compile(_SYNTAX),
    "icu": regex.compile(rf"(?P<entity>'')|{QUOTED}|{_SYNTAX}|#"),
    "java": regex.compile(rf"(?P<entity>'')|{QUOTED}|{_SYNTAX}"),
    "choice": regex.compile(rf"(?P<entity>''''|'')|{QUOTED}|{_SYNTAX}|[#<≤]"),
}
_BREAKS = regex.compile(r"(?i)blockquote|br|dd|div|dl|dt|h[1-6r]|li|ol|p|table|t[dhr]|ul")
_TAG = regex.compile(r"<[^<>]*>")
_TAG_START = regex.compile(r"<[\w/!?]")
_OUTSIDE_WORDS = regex.compile(r"(?<!\w)'|'(?!\w)")
_LAST = regex.compile(r"'\Z")
_REORDERED = (
    "placeholders such as %s were put back in their order, which the translation changed; number them"
)
_HARMLESS = str.maketrans("%$#@|'≤", "％＄＃＠｜’≦", "{}<>&_")


def phrase(document: Document, text: str, name: str | None, dialect: Dialect = "plain") -> Walk[str]:
    """Translate a string. Line breaks, block tags and the bars between alternatives divide it into units."""
    written: list[str] = []
    spelling = _spelling(text, dialect)
    for source, pieces in _runs(document, text, dialect):
        unit = marked(pieces, name, _shown)
        translation = yield from ask(unit)
        if translation and translation.text.strip() and translation != unit:
            source = _checked(document, source, list(translation.pieces()), spelling, dialect)
        written.append(source)
    return "".join(written)


def _shown(kept: Any) -> str:
    return html.unescape(_TAG.sub("", kept) or kept)


def _meaning(token: regex.Match[str]) -> str | None:
    """The character that an escape stands for, if it is part of the prose."""
    if not token["entity"]:
        return None
    character = html.unescape(token[0]) if token[0][0] == "&" else token[0][0]
    return character if character.isalpha() or character in "&%'\"’" else None


def _spelling(text: str, dialect: Dialect) -> dict[int, str]:
    """How a string writes the characters that it has to escape."""
    pattern = _PATTERNS[dialect]
    tokens, prose = list(pattern.finditer(text)), pattern.sub("", text)
    spelling = {meaning: token[0] for token in tokens if (meaning := _meaning(token))}
    if "%" not in prose and any(token["printf"] or (token["whole"] and "%" in token[0]) for token in tokens):
        spelling["%"] = "%%"
    if dialect == "java" and "'" not in prose:
        spelling["'"] = "''"
    elif dialect in ("java", "choice"):
        spelling["'"] = "’"
    return {ord(character): written for character, written in spelling.items() if len(character) == 1}


def _runs(document: Document, text: str, dialect: Dialect) -> Iterator[tuple[str, list[MarkupPiece]]]:
    """A text in consecutive parts, each with its pieces. A part that is not to be translated has none."""
    tokens = list(_PATTERNS[dialect].finditer(text))
    tags = [
        (index, token["tag"], bool(token["slash"]))
        for index, token in enumerate(tokens)
        if token["slash"] or (token["tag"] and not token[0].endswith("/>"))
    ]
    ends = {}
    for first, last in partners(tags):
        ends[first] = ends[last] = Ends(tokens[first][0], tokens[last][0])
    pieces: list[MarkupPiece] = []
    start = place = depth = 0
    for index, token in enumerate(tokens):
        if token.start() > place:
            pieces.append(("text", text[place : token.start()]))
        place = token.end()
        if not depth and (token["logic"] or _BREAKS.fullmatch(token["tag"] or "")):
            yield from _trimmed(text[start : token.start()], pieces)
            yield token[0], []
            pieces, start = [], place
        elif index in ends:
            depth += -1 if token["slash"] else 1
            document.check_depth(depth)
            pieces.append(("close" if token["slash"] else "open", ends[index]))
        elif (meaning := _meaning(token)) and not (meaning == "%" and pieces and pieces[-1][0] == "kept"):
            pieces.append(("text", meaning))
        else:
            pieces.append(("kept", token[0]))
    yield from _trimmed(text[start:], [*pieces, ("text", text[place:])])


def _trimmed(source: str, pieces: Sequence[MarkupPiece]) -> Iterator[tuple[str, list[MarkupPiece]]]:
    """A part, with the space at its ends split off. Placeholders that touch become one."""
    core = joined(pieces, ("text", "kept"))
    for end, strip in ((0, str.lstrip), (-1, str.rstrip)):
        if core and core[end][0] == "text":
            core[end] = ("text", strip(core[end][1]))
    lead = len(source) - len(source.lstrip())
    yield source[:lead], []
    yield source.strip(), core
    yield source[lead + len(source.strip()) :], []


def _checked(
    document: Document, source: str, pieces: Sequence[MarkupPiece], spelling: dict[int, str], dialect: Dialect
) -> str:
    """The translation as it is if that is valid, or else without its signs, or else the source."""

    def syntax(text: str) -> list[str]:
        return [token[0] for token in _PATTERNS[dialect].finditer(text) if not _meaning(token)]

    def is_valid(text: str) -> bool:
        found = syntax(text)
        return (
            Counter(found) == Counter(wanted)
            and list(filter(_is_ordered, found)) == list(filter(_is_ordered, wanted))
            and len(_TAG_START.findall(text)) <= len(_TAG_START.findall(source))
        )

    wanted, apostrophes = syntax(source), _risky_apostrophes(source, dialect)
    # A program fills these in turn, so they keep their order and the translation gives only their places.
    ordered = [it for kind, it in pieces if kind == "kept" and any(map(_is_ordered, syntax(it)))]
    in_turn = _in_turn(ordered, source)
    if in_turn != ordered:
        document.warn("placeholders_reordered", _REORDERED)
    for defused in (False, True):
        texts, turns, moving = [], iter(in_turn), set(ordered)
        for kind, it in pieces:
            if kind == "text":
                texts.append(_prose(it, spelling, defused, apostrophes))
            elif kind == "kept":
                kept = next(turns) if it in moving else it
                texts.append(f" {kept} " if defused else kept)
            else:
                texts.append(it.at(kind))
        text = "".join(texts).strip()
        if text and is_valid(text):
            return text
    document.warn("message_kept", "a string was left as it was, since its translation broke its placeholders")
    return source


def _is_ordered(token: str) -> bool:
    printf = regex.fullmatch(_PRINTF, token)
    return not printf["numbered"] if printf else token in ("{", "}") or fills_by_position(token)


def _in_turn(kept: Sequence[str], source: str) -> list[str]:
    """Placeholders in the order in which they stand in the source."""
    if len(set(kept)) < 2:
        return list(kept)
    pattern = "|".join(map(regex.escape, sorted(set(kept), key=len, reverse=True)))
    found = regex.findall(rf"%%(*SKIP)(*FAIL)|{pattern}", source)
    return found if Counter(found) == Counter(kept) else list(kept)


def _prose(text: str, spelling: dict[int, str], defused: bool, apostrophes: regex.Pattern[str] | None) -> str:
    if defused:
        return regex.sub(r":(?=[a-z])", ": ", text.translate(_HARMLESS))
    return (apostrophes.sub("’", text) if apostrophes else text).translate(spelling)


def _risky_apostrophes(source: str, dialect: Dialect) -> regex.Pattern[str] | None:
    """A pattern for apostrophes that ICU would take for quotes. A string with no choice may be ICU too."""
    if dialect == "icu":
        return None if "''" in source else _OUTSIDE_WORDS
    return _LAST if dialect == "plain" and "{" in source and "'{" not in source else None
