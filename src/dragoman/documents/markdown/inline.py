"""Reading the inside of a Markdown paragraph, heading or cell, so that each tag knows how it was written."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from types import SimpleNamespace
from typing import Any

from markdown_it import MarkdownIt, helpers, rules_inline
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token

from dragoman.documents.markdown import tags
from dragoman.text import markup
from dragoman.text.markup import MarkupPiece
from dragoman.text.scripts import glue

_CONTROL = "if|unless|case|for|raw"
# What is not CommonMark but is in wide use, by the type of its token. Only `branches` have prose in them.
_EXTENSIONS = {
    "branches": rf"""\{{%-?\s*+(?P<control>{_CONTROL})\b
        (?:(?!\{{%-?\s*+(?:end)?(?P=control)\b)[\s\S])*+\{{%-?\s*+end\w++\s*+-?%\}}""",
    "template": f"{tags.CODE}|{tags.TEMPLATE}",
    "delimiter": r"""\{(?:\+\+|--|==) | (?:\+\+|--|==)\}
        | (?<![\w=^])(?:==|\^\^)(?=[^\s=^]) | (?<=[^\s=^])(?:==|\^\^)(?!\w)""",
    "extension": r"""
          \[\^[^\s\[\]]++\](?!\() | \[\[[^\[\]\n]++\]\](?![(\[])  # Footnotes and wiki links
        | (?P<script>[~^])\w++(?:\\[ ]\w++)++(?P=script)  # Several words, lowered or raised
        | \[=[ ]*+\d[^\[\]\n]*+\]  # Progress bars
        | \$\$[^$]++\$\$ | \$(?![\s$])[^$\n]++(?<![\s\\])\$(?!\d)
        | \\\((?![A-Za-z ]{3,}+\\\))(?:(?!\\[()])[\s\S])++\\\)
        | (?<![\w+])\+\+(?:[\w-]++|"[^"\n]++")(?:\+(?:[\w-]++|"[^"\n]++"))*+\+\+  # Keys
        | \{[\w:-]++\}`[^`]++` | \{~~[^{}]++\} | \{>>[^{}]++\}  # Roles, and critics' changes and comments
        """,
    "attributes": tags.ATTRIBUTE_LIST,
    "html_inline": rf"(?=<[A-Z]){tags.CODE_ELEMENT}|(?=<[^<>]*?[=\s]\{{|</?[A-Z]\w*+\.){tags.ELEMENT}",
}
_EXTENSION = re.compile("|".join(f"(?P<{name}>{it})" for name, it in _EXTENSIONS.items()), re.VERBOSE)
_EXPRESSION = re.compile(f"(?P<expression>{tags.BRACES})")
_DESTINATION = re.compile(rf"(?:[^\s(){{]*+{tags.TEMPLATE})++[^\s()]*+(?: [^\s()\"']++)*+")
_DELIMITERS = {"==": "mark", "^^": "ins"}
# Addresses, emoji and icons, and words with something raised or lowered.
_IN_TEXT = re.compile(
    r"""((?<![A-Za-z0-9])(?:https?://|www\.)[!-;=?-~]*[\w/=#-]|(?<!\w):(?:[a-z][a-z0-9_+-]*+|[+-]1|100):(?!\w)"""
    r"""|(?<!\w)\w++(?:(?:~[\w+-]++~|\^[\w+-]++\^)\w*+)++)""",
    re.ASCII,
)
_UNTOUCHED = re.compile(
    r"""(?i)<(?:code|kbd|samp|var|tt|math|svg|script|style)[\s>]|.*(?:translate=["']?no|notranslate)"""
)
_SHOWS_SOMETHING = re.compile(r"(?s)<(?i:img|input)|<[A-Z][a-z].*(?:/|</\w+)>")
_BREAK = re.compile(r"(?i)<br\s*/?>")


@dataclass(slots=True, eq=False)
class Tag:
    """A mark, or a kept thing, which has only an `opening`. `token` is the one that may hold more text.

    `attributes` is the token of an attribute list, which must follow at once.
    """

    name: str
    opening: str
    closing: str = ""
    token: Token | None = None
    attributes: Token | None = None


@dataclass(slots=True)
class Inline:
    """A block's content as markup pieces. `breaks` has the spelling of each hard line break in them.

    `escapes` has the spelling of signs that the source escapes, since they may be syntax on its site.
    """

    pieces: list[MarkupPiece]
    breaks: list[str]
    wrapped: bool = False
    escapes: dict[str, str] = field(default_factory=dict)


def _located(rule: Callable[[StateInline, bool], bool]) -> Callable[[StateInline, bool], bool]:
    """Wrap a parser rule so that its token records its place in the source, which the library does not."""

    def locating(state: StateInline, silent: bool) -> bool:
        start, count = state.pos, len(state.tokens)
        if not rule(state, silent):
            return False
        if len(state.tokens) > count:
            state.tokens[-1].meta["span"] = start, state.pos
            if rule in (rules_inline.link, rules_inline.image):
                bracket = start + (rule is rules_inline.image)
                state.tokens[-1].meta["label"] = bracket + 1, state.md.helpers.parseLinkLabel(state, bracket)
        return True

    return locating


def _extension(state: StateInline, silent: bool) -> bool:
    found = _EXTENSION.match(state.src, state.pos, state.posMax)
    if not found and state.env.get("mdx"):
        found = _EXPRESSION.match(state.src, state.pos, state.posMax)
    # While the library looks for a link's end, it would take these brackets for a link within the link.
    if not found or (silent and found[0][0] == "["):
        return False
    if not silent:
        state.push(str(found.lastgroup), "", 0).content = found[0]
    state.pos = found.end()
    return True


def _destination(text: str, start: int, end: int) -> Any:
    """Find a link's target. It may have spaces within a template's tag, which a site replaces first."""
    if found := _DESTINATION.match(text, start, min(end, start + 1000)):
        return SimpleNamespace(ok=True, pos=found.end(), str=found[0])
    return helpers.parseLinkDestination(text, start, end)


class Parser(MarkdownIt):
    def __init__(self, preset: str, options: dict[str, Any] | None = None) -> None:
        super().__init__(preset, options)
        self.helpers: Any = SimpleNamespace(**{**vars(helpers), "parseLinkDestination": _destination})

    def validateLink(self, url: str) -> bool:
        """Accept every link. Nothing is rendered here, and no link's target may be taken for text."""
        return True


_PARSER = Parser("commonmark", {"maxNesting": 32}).enable("strikethrough")
_PARSER.inline.ruler.before("escape", "extension", _located(_extension))
_PARSER.inline.ruler.at("backticks", _located(rules_inline.backtick))
for _name in ("link", "image", "autolink", "html_inline"):
    _PARSER.inline.ruler.at(_name, _located(getattr(rules_inline, _name)))


def read(source: str, env: dict[str, Any]) -> Inline:
    """Parse a block's inline content. `env` has the document's link definitions, and says if it is MDX."""
    tokens = _PARSER.inline.parse(source, _PARSER, env, [])
    partners = dict(_partners(tokens))
    hard_break = "\\\n" if "\\\n" in source else "  \n"
    closers = set(partners.values())
    inline, opened, place = Inline([], []), list[Tag](), 0
    while place < len(tokens):
        token, last = tokens[place], tokens[partners.get(place, place)]
        written = source[slice(*last.meta.get("span", (0, 0)))]
        if place in closers:
            inline.pieces.append(("close", opened.pop()))
        elif token.markup == "autolink" or (last is not token and _UNTOUCHED.match(token.content)):
            start = token.meta.get("span", last.meta["span"])[0]
            inline.pieces.append(("kept", Tag("whole", source[start : last.meta["span"][1]])))
            place = partners[place]
        elif last is not token:
            opened.append(_mark(token, last, source))
            inline.pieces.append(("open", opened[-1]))
        elif token.type == "softbreak":
            after = tokens[place + 1].content if place + 1 < len(tokens) else ""
            inline.pieces.append(("text", glue(tokens[place - 1].content, after)))
            inline.wrapped = True
        elif token.type == "hardbreak" or _BREAK.fullmatch(written):
            if written and place + 1 < len(tokens) and tokens[place + 1].type == "softbreak":
                written, place = written + "\n", place + 1
            inline.breaks.append(written or hard_break)
            inline.pieces.append(("text", "\n"))
        elif token.type == "attributes" and (owner := _ended(inline.pieces)):
            owner.attributes = token
        else:
            inline.pieces += _leaf(token, written)
            if token.type == "text_special" and _is_sign(token):
                inline.escapes[token.content] = token.markup
        place += 1
    return inline


def _is_sign(token: Token) -> bool:
    """Whether an escape or an entity spells a sign that a site may read as syntax, or replace."""
    if token.info == "entity":
        return len(token.content) == 1 and unicodedata.category(token.content)[0] in "PS"
    return token.content in tuple("{}<>$|^~=+:@")


def _ended(pieces: Sequence[MarkupPiece]) -> Tag | None:
    """The tag that the pieces end with, unless it has attributes."""
    return next((it for kind, it in pieces[-1:] if kind in ("kept", "close") and not it.attributes), None)


def _mark(first: Token, last: Token, source: str) -> Tag:
    if first.type == "link_open":
        last.attrs = first.attrs
        return Tag("a", "[", source[last.meta["label"][1] : last.meta["span"][1]], last)
    if not first.nesting:
        return Tag(_DELIMITERS.get(first.content, "html"), first.content, last.content, first)
    return Tag(first.tag, first.markup, last.markup)


def _leaf(token: Token, written: str) -> list[MarkupPiece]:
    if token.type in ("text", "delimiter"):
        parts = [(index, part) for index, part in enumerate(_IN_TEXT.split(token.content)) if part]
        return [("kept", Tag("whole", part)) if index % 2 else ("text", part) for index, part in parts]
    if token.type == "text_special":
        layout = token.content in ("\n", "\r", "\t", " ")
        return [("kept", Tag("whole", token.markup)) if layout else ("text", token.content)]
    if token.type == "html_inline" and not _SHOWS_SOMETHING.match(written):
        return [("open", tag := Tag("html", written, "", token)), ("close", tag)]
    return [("kept", Tag("whole", written, "", token))]


def _partners(tokens: Sequence[Token]) -> Iterator[tuple[int, int]]:
    """The indexes of tokens that pair up. HTML tags do so only if they cross no pair of Markdown's."""
    levels: list[tuple[int, list[tuple[int, str, bool]]]] = [(0, [])]
    opened = set[str]()
    for place, token in enumerate(tokens):
        if token.nesting > 0:
            levels.append((place, []))
        elif token.nesting < 0:
            first, within = levels.pop()
            yield from [(first, place), *markup.partners(within)]
        elif token.type in ("html_inline", "template") and (name := tags.name_of(token.content)):
            levels[-1][1].append((place, *name))
        elif token.type == "delimiter":
            sign = token.content.strip("{}")
            levels[-1][1].append((place, sign, sign in opened))
            opened ^= {sign}
    yield from markup.partners(levels[0][1])
