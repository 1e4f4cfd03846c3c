"""A string with placeholders and tags in it. Its translation has the same ones, and no others."""

import html
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import filterfalse
from typing import Any, Literal

import regex

from dragoman.documents.document import Document, Unit, Walk, ask
from dragoman.documents.strings import entities
from dragoman.documents.strings.icu import QUOTED
from dragoman.text.markup import TOKEN, Ends, MarkupPiece, joined, marked, partners
from dragoman.text.spans import fills_by_position

# Whose rules for apostrophes hold: nobody's, ICU's, Java's, or those of a branch of Java's choice format.
# A `printf` string is plain, and its program takes numbered placeholders such as `%2$s`. So is one of
# Apple's. Those, Qt's and Fluent's have some syntax of their own.
Dialect = Literal["plain", "printf", "apple", "qt", "fluent", "icu", "java", "choice"]

_PRINTF = (
    r"%(?P<numbered>\d+\$|\([\w.-]+\)|<\w+>|\[\d+\])?[-+#0',]*+(?:\d++|\*)?(?:\.(?:\d+|\*))?"
    r"(?:hh?|ll?|[zLt])?[@A-Za-z]"
)
_ATTRIBUTES = r"""(?:\s++[^<>=]{1,100}+=(?:"[^"]{0,2000}+"|[^<>"]){0,2000}?)?\s*+"""
# Sphinx's catalogues have reStructuredText: the two ends of a link with a title, and what stays whole.
_ROLE = r"(?::[a-z][\w:+.-]{0,40}:)"
_RESTRUCTURED = "|".join(
    [
        rf"(?<![\w`]){_ROLE}?(?P<tag>`)(?=[^`<>]{{1,300}} <[^`<>]{{1,500}}+>`)",
        r"(?P<slash> <[^`<>]{1,500}+>)(?P<tag>`)(?<=`[^`<>]{1,300} <[^`<>]{1,500}>`)_{0,2}",
        rf"(?<![\w`])(?:``[^`]{{1,500}}+``|{_ROLE}`[^`]{{1,500}}+`|`[^`]{{1,500}}+`__?|\[(?:\*|#?[\w-]{{0,40}})\]_)",
        r"""(?<![^\s(\["'*/„“«-])\|\w(?:[^|\n]{0,60}[\w+])?\|_{0,2}(?![^\s.,;:!?)\]"'*/“”»’-])""",
    ]
)
_SYNTAX = "|".join(
    [
        rf"(?<= )(?P<logic>&middot;|&bull;)(?= )|(?P<entity>{entities.ENTITY}|%%)",
        rf"<(?P<whole>code|kbd|script|style){_ATTRIBUTES}(?<!/)>(?s:.{{0,2000}}?)</(?P=whole)\s*>",
        rf"<(?P<slash>/?)(?P<tag>\d{{1,4}}|[A-Za-z][\w:.-]{{0,60}}+){_ATTRIBUTES}/?>|<!--(?s:.{{0,2000}}?)-->",
        _RESTRUCTURED,
        r"(?P<logic>\{\{(?:[#/^]|else\b)[^{}]{0,200}\}\}|\{%[^\n]{0,200}?%\}|\||(?<= )::\Z)",
        r"[$%#]?(?:\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,200}+\}){0,200}+\}){0,200}+\})|[{}]",
        r"\$t\((?:[^()]|\([^()]{0,200}+\)){0,200}+\)|\$\(\w+\)|\$[A-Za-z_][\w@]*+\$?|\$\d(?![\d.,]?\d)|\$\$|\*\.[\w*]+",
        rf"%#@\w+@|%[A-Z_][A-Z0-9_]+%|%[a-z_]{{3,}}%|(?P<printf>{_PRINTF})|(?<!\d)%\d++",
        r"@(?:\.[a-z]+)?:(?:\([\w.-]+\)|[\w-]+(?:\.[\w-]+)*)|(?<![\w:]):[a-z][a-z_]++(?!:)|__[A-Za-z]\w{0,60}?__",
    ]
)
# Plural variables, arguments such as `%1$(count)lld`, and what SwiftUI reads as Markdown: links,
# `^[%lld file](inflect: true)` and bold type.
_APPLE = "|".join(
    [
        r"(?P<printf>%(?:\d++\$)?(?:#@[^@\s]{1,200}+@|q[diouxX]|\(\w++\)[\d.]*+(?:ll?)?[@a-z])|%arg)",
        r"\^?(?P<tag>\[)(?=[^\[\]]{1,300}+\]\([^()]{1,500}+\))",
        r"(?P<slash>\])\((?<=(?P<tag>\[)[^\[\]]{1,300}\]\()[^()]{1,500}+\)",
        r"(?<![\w*])(?P<tag>\*\*)(?=[^\s*][^*]{0,300}+\*\*)|(?<=[^\s*])(?P<tag>(?P<slash>\*\*))",
    ]
)
# Arguments, a file dialogue's filters, a menu's shortcut, and the frame that Designer puts around rich text.
_QT = "|".join(
    [
        r"%L?(?:\d\d?+(?![$\d]|\.\d+f)|n)|%(?=%L?[\dn])|&&|\(\*[^()]{0,500}+\)",
        r"(?P<logic>;;|\t(?:Ctrl|Alt|Shift|Meta|F\d)\S*+|<head>(?s:.{0,2000}?)</head>"
        r"|<(?i:!DOCTYPE|/?(?:html|head|body|qt))\b[^<>]{0,2000}+>)",
    ]
)
_FLUENT = r"""[$%#]?(?P<placeable>\{(?:[^{}"]++|"(?:[^"\\\n]|\\.)*+"|(?&placeable))*+\})"""
_PATTERNS = {
    "apple": regex.compile(f"{_APPLE}|{_SYNTAX}"),
    "qt": regex.compile(f"{_QT}|{_SYNTAX}"),
    "fluent": regex.compile(f"{_FLUENT}|{_SYNTAX}"),
    **dict.fromkeys(("plain", "printf"), regex.compile(_SYNTAX)),
    "icu": regex.compile(rf"(?P<entity>'')|{QUOTED}|{_SYNTAX}|#"),
    "java": regex.compile(rf"(?P<entity>'')|{QUOTED}|{_SYNTAX}"),
    "choice": regex.compile(rf"(?P<entity>''''|'')|{QUOTED}|{_SYNTAX}|[#<≤]"),
}
_BREAKS = regex.compile(r"(?i)blockquote|br|dd|div|dl|dt|h[1-6r]|li|ol|p|table|t[dhr]|ul")
_TAG = regex.compile(r"<[^<>]*>")
_TAG_START = regex.compile(r"<[\w/!?]")
_OUTSIDE_WORDS = regex.compile(r"(?<!\w)'|'(?!\w)")
_LAST = regex.compile(r"'\Z")
_COLON = ":：.。 \xa0\u202f"
_NEEDS_SPACE = regex.compile(rf"{_ROLE}?`|\|\w|\[[^\]]*+\]_")
_TOUCHES_BEFORE = regex.compile(r"""(?<=[^\s(\["'*/„“«-])\Z""")
_TOUCHES_AFTER = regex.compile(r"""\A(?=[^\s.,;:!?)\]"'*/“”»’-])""")
_REORDERED = "a string was left as it was, since its translation needs its placeholders in another order"
_DEFUSED = "a memory's translation lost signs that a program would take for a tag or a placeholder"
_NUMBERABLE = regex.compile(r"%(?!\[)[^*%$]++")
# They look like directives of `printf`, but name their value.
_FREE_TO_MOVE = regex.compile(r"%(?:arg|L\d++|\d++\$(?:#@.*|\(.*|q.))")
# Xcode's names are only labels for the programmer, unlike Python's.
_LABELLED = regex.compile(r"%\(\w++\)(?:@|ll[du])")
_HARMLESS = str.maketrans("%$#@|'≤", "％＄＃＠｜’≦", "{}<>&_")
SYNTAX_SIGNS = "".join(map(chr, _HARMLESS)).replace("'", "")


def phrase(document: Document, text: str, name: str | None, dialect: Dialect = "plain") -> Walk[str]:
    """Translate a string. Line breaks, block tags and the bars between alternatives divide it into units."""
    if text.endswith("::") and not (stem := text[:-1].rstrip()).endswith(("::", " :")):
        # In reStructuredText, this shows as one colon and opens a block of code.
        opening = yield from phrase(document, stem, name, dialect)
        return f"{opening.rstrip(_COLON)}::"
    written: list[str] = []
    spelling = _spelling(text, dialect)
    for source, pieces in _runs(document, text, dialect):
        unit = marked(pieces, name, _shown)
        translation = yield from ask(replace(unit, takes_lines=True))
        if translation and translation.text.strip() and translation != unit:
            turns = _turns(unit, dialect)
            # A person's singular may spell its number out.
            spelt_out = [token for token in unit.kept if token not in translation.text]
            spelt_out = spelt_out if translation.is_approved else []
            if _turns(translation, dialect) == turns or (spelt_out and spelt_out == turns):
                wanted = _syntax(source, dialect)
                for each in (found for token in spelt_out for found in _syntax(unit.kept[token], dialect)):
                    wanted.remove(each)
            elif numbered := _numbered(unit, turns, text, dialect):
                translation = replace(translation, kept={**unit.kept, **numbered})
                wanted = [*numbered.values(), *filterfalse(_is_ordered, _syntax(source, dialect))]
            else:
                document.warn("message_kept", _REORDERED)
                written.append(source)
                continue
            said = _set_off(entities.restored(list(translation.pieces()), pieces, spelling))
            source = _checked(document, source, said, wanted, spelling, dialect, translation.is_approved)
        written.append(source)
    return "".join(written)


def _syntax(text: str, dialect: Dialect) -> list[str]:
    return [token[0] for token in _PATTERNS[dialect].finditer(text) if not _meaning(token)]


def _turns(unit: Unit, dialect: Dialect) -> list[str]:
    """The tokens of the placeholders that a program fills in turn, in the order in which they stand."""
    tokens = TOKEN.findall(unit.text)
    return [each for each in tokens if any(map(_is_ordered, _syntax(unit.kept.get(each, ""), dialect)))]


def _numbered(unit: Unit, turns: Sequence[str], whole: str, dialect: Dialect) -> dict[str, str]:
    """Each token's placeholder with its number, so that it may move. Empty if the `whole` has others."""
    own = [unit.kept[token] for token in turns]
    are_all = own == [each for each in _syntax(whole, dialect) if "%" in each or _is_ordered(each)]
    if dialect not in ("printf", "apple") or not are_all or not all(map(_NUMBERABLE.fullmatch, own)):
        return {}
    return {token: f"%{number}${unit.kept[token][1:]}" for number, token in enumerate(turns, 1)}


def _set_off(pieces: Sequence[MarkupPiece]) -> list[MarkupPiece]:
    """The pieces with a space between reStructuredText and a word, since it is no markup if they touch."""
    spaced = list(pieces)
    for place, (kind, it) in enumerate(pieces):
        if kind == "text" or not _NEEDS_SPACE.match(it if kind == "kept" else it.opening):
            continue
        if kind != "close" and place and spaced[place - 1][0] == "text":
            spaced[place - 1] = ("text", _TOUCHES_BEFORE.sub(" ", spaced[place - 1][1]))
        if kind != "open" and place + 1 < len(pieces) and spaced[place + 1][0] == "text":
            spaced[place + 1] = ("text", _TOUCHES_AFTER.sub(" ", spaced[place + 1][1]))
    return spaced


def _shown(kept: Any) -> str:
    return html.unescape(_TAG.sub("", kept) or kept)


def _meaning(token: regex.Match[str]) -> str | None:
    """The character that an escape stands for, if it is part of the prose."""
    if not token["entity"]:
        return None
    character = html.unescape(token[0]) if token[0][0] == "&" else token[0][0]
    return character if entities.is_prose(character) else None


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
    before, inner, after = entities.split_space(source)
    yield before, []
    yield inner, core
    yield after, []


def _checked(
    document: Document,
    source: str,
    pieces: Sequence[MarkupPiece],
    wanted: list[str],
    spelling: dict[int, str],
    dialect: Dialect,
    is_approved: bool,
) -> str:
    """The translation if it has the `wanted` syntax, or else that without its signs, or else the source."""

    def is_valid(text: str) -> bool:
        found = _syntax(text, dialect)
        return (
            Counter(found) == Counter(wanted)
            and list(filter(_is_ordered, found)) == list(filter(_is_ordered, wanted))
            and len(_TAG_START.findall(text)) <= len(_TAG_START.findall(source))
        )

    apostrophes = _risky_apostrophes(source, dialect)
    for defused in (False, True):
        texts = []
        for kind, it in pieces:
            if kind == "text":
                texts.append(_prose(it, spelling, defused, apostrophes))
            elif kind == "kept":
                texts.append(f" {it} " if defused else it)
            else:
                texts.append(it.at(kind))
        text = "".join(texts).strip()
        if text and is_valid(text):
            if defused and is_approved:
                document.warn("signs_removed", _DEFUSED)
            return text
    document.warn("message_kept", "a string was left as it was, since its translation broke its placeholders")
    return source


def _is_ordered(token: str) -> bool:
    if _FREE_TO_MOVE.fullmatch(token):
        return False
    if _LABELLED.fullmatch(token):
        return True
    printf = regex.fullmatch(_PRINTF, token)
    return not printf["numbered"] if printf else token in ("{", "}") or fills_by_position(token)


def _prose(text: str, spelling: dict[int, str], defused: bool, apostrophes: regex.Pattern[str] | None) -> str:
    if defused:
        return regex.sub(r":(?=[a-z])", ": ", text.translate(_HARMLESS))
    return (apostrophes.sub("’", text) if apostrophes else text).translate(spelling)


def _risky_apostrophes(source: str, dialect: Dialect) -> regex.Pattern[str] | None:
    """A pattern for apostrophes that ICU would take for quotes. A string with no choice may be ICU too."""
    if dialect == "icu":
        return None if "''" in source else _OUTSIDE_WORDS
    return _LAST if dialect in ("plain", "printf") and "{" in source and "'{" not in source else None
