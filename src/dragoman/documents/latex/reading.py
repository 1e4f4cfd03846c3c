"""Telling what each token of LaTeX is to a sentence: a word of it, markup around words, or its end."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Literal

from dragoman.documents.document import Document
from dragoman.documents.latex import characters
from dragoman.documents.latex.macros import FRONT_MATTER, Macro
from dragoman.documents.latex.tokens import TexSource
from dragoman.text.markup import MarkRole

_UNIT = r"(?:true[ ]?)?(?:pt|pc|in|bp|cm|mm|dd|cc|sp|em|ex|mu|fil{1,3})"
_LENGTH = rf"[-+]?[\d.]++[ ]?(?:{_UNIT}|\\[A-Za-z]++(?![ ]*+=))"
# What TeX's own commands take without braces.
_BARE_ARGUMENT = re.compile(
    rf"""(?<=\\input)[ ]++[^\s{{}}\\%]++
    | (?<=\\let)\s*+\\(?:[A-Za-z@]++|.)\s*+=?\s*+(?:\\[A-Za-z@]++|\\?[^{{}}])
    | (?:(?<=\\def)|(?<=\\[egx]def))[^{{}}]{{1,200}}+ | (?<=\\font)\s*+\\[^\r\n{{}}]++
    | (?:[ ]*+(?:=|to|spread|plus|minus|width|height|depth)?[ ]*+{_LENGTH}(?![A-Za-z]{{2}}))++
    | [ ]*+=[ ]*+(?:-?\d++|\\[A-Za-z]++) | (?<=\\tikz)\s*+(?:\[[^\[\]]*+\]\s*+)?\\[^;]{{1,500}}+;""",
    re.VERBOSE,
)
# On which of beamer's slides something shows. It may stand before or after any argument.
_OVERLAY = re.compile(
    r"(?:[+*]|\s{0,9}+)<(?:[-+.,|:@*()\d ]|all|alert|article|beamer|handout|(?:in)?visible|only"
    r"|presentation|second|structure|trans|uncover){1,80}+>"
)
_IN_PARENTHESES = re.compile(r"[ ]?\([^()\r\n]{0,80}+\)")
_DROP_CAP = re.compile(r"(\\(?:lettrine|(?:IEEE)?PARstart)(?:\[[^\[\]]{0,200}+\])?)\{(\w)\}\{([\w ]*+)\}")
_CONDITION = re.compile(r"[ ]?(?:\\[A-Za-z@]++|[-\d<>=#]|[ ](?=[\\\d<>=]))*+")
_SHIFTS: dict[str, MarkRole] = {"textsuperscript": "raised", "textsubscript": "lowered"}
_SENTENCE = re.compile(r"\b[^\W\d_]{2,}+(?:,?\s++[^\W\d_]++){4}")


@dataclass(slots=True, eq=False)
class TexPart:
    """A range of the source. `prose` has the ranges of tokens within it that are translated by themselves."""

    kind: Literal["text", "open", "close", "word", "point", "comment", "block"]
    start: int
    end: int
    text: str = ""
    prose: list[tuple[int, int]] = field(default_factory=list)
    role: MarkRole = ""
    is_unknown: bool = False
    is_tied: bool = False
    drop_cap: str = ""
    """The macro that sets a text's first letter large."""
    closer: "TexPart | None" = None


class PartReader:
    def __init__(self, document: Document, source: TexSource, *, is_german: bool) -> None:
        self._document, self._source, self._is_german = document, source, is_german
        self._tokens, self._partners = source.tokens, source.partners
        self._macros = source.definitions.macros

    def front_matter(self, end: int) -> Iterator[TexPart]:
        """The title and the like, among the tokens of a preamble."""
        at = 0
        while at < end:
            token = self._tokens[at]
            if token.kind == "macro" and token.name in FRONT_MATTER:
                after, prose = self._arguments(at + 1, end, FRONT_MATTER[token.name].signature)
                yield TexPart("block", token.start, self._source.place(after), prose=prose)
                at = after
            elif token.kind == "macro" and token.name == "author":
                yield self._macro(at, end)[0]
                at += 1
            else:
                at = (self._partners[at] if token.kind == "{" else at) + 1

    def parts(self, at: int, end: int) -> Iterator[TexPart]:
        """The parts of a range of tokens. They leave no gap."""
        text, place = self._source.text, self._source.place(at)
        closings: set[int] = set()
        while at < end:
            token = self._tokens[at]
            if token.end <= place:
                at += 1
                continue
            if token.start < place and text[place] == " ":  # By itself it stays outside the sentence.
                part = self._text(place, place + 1)
            elif token.kind in ("text", "space") or token.start < place:
                part = self._text(place, token.end)
            elif spelt := characters.character_at(text, place, is_german=self._is_german):
                part = TexPart("text", place, spelt[1], spelt[0])
            elif token.kind == "}":
                part = TexPart("close" if at in closings else "block", place, token.end)
            else:
                part, after = self._markup(at, end)
                if part.kind == "open":
                    closings.add(after)
            yield part
            place = part.end

    def _text(self, start: int, end: int) -> TexPart:
        text = re.sub(r"[ \t\r\n]+", " ", self._source.text[start:end])
        return TexPart("text", start, end, text.replace(",,", "„"))

    def _markup(self, at: int, end: int) -> tuple[TexPart, int]:
        """The part that begins with a token, and if it opens a group, the index of that group's end."""
        token, partner = self._tokens[at], self._partners.get(at, end)
        part = TexPart("block", token.start, token.end)
        if token.kind == "{":
            return self._group(at), partner
        if token.name == "protect" and (following := self._next(at + 1, end)) < end:
            other = self._tokens[following]
            if other.kind in ("macro", "verb") and other.name != "protect":
                part, closing = self._markup(following, end)
                part.start = token.start
                return part, closing
        if token.kind == "macro" and partner >= end:
            return self._macro(at, end)
        if token.kind == "begin":
            self._environment(part, at, end)
        elif token.kind in ("$", "macro") and partner < end:
            is_inline = token.name == "(" or (token.kind == "$" and self._tokens[at + 1].kind != "$")
            part.kind, part.end = "word" if is_inline else "block", self._tokens[partner].end
        elif token.kind in ("verb", "raw", "#", "^", "_"):
            part.kind = "word"
        elif token.kind == "comment":
            part.kind = "comment"
        elif token.kind not in ("par", "end", "verbatim", "&", "$"):
            return self._text(token.start, token.end), 0
        return part, 0

    def _group(self, at: int) -> TexPart:
        start, inner, closing = self._tokens[at].start, at + 1, self._partners[at]
        if inner == closing:
            return TexPart("text", start, self._tokens[closing].end)
        if self._tokens[inner].name in ("tt", "ttfamily"):
            return TexPart("word", start, self._tokens[closing].end)
        while (macro := self._macros.get(self._tokens[inner].name)) and macro.kind == "switch":
            inner = self._arguments(inner + 1, closing, macro.signature)[0]
            inner += self._tokens[inner].kind == "space"
        return TexPart("open", start, self._source.place(inner))

    def _macro(self, at: int, end: int) -> tuple[TexPart, int]:
        token, text, limit = self._tokens[at], self._source.text, self._source.place(end)
        if first := _DROP_CAP.match(text, token.start, limit):
            return TexPart("text", *first.span(), first[2] + first[3], drop_cap=first[1]), 0
        known = self._macros.get(token.name)
        is_condition = token.name.startswith("if") and token.name != "ifthenelse"
        bare = (_CONDITION if is_condition else _BARE_ARGUMENT).match(text, token.end, limit)
        after = at + 1
        while bare and after < end and self._tokens[after].end <= bare.end():
            after += 1
        if bare:
            # The body of a definition, or of a box, belongs to it.
            has_body = after < end and self._tokens[after].kind == "{"
            last = self._source.place(self._any_arguments(after, end)) if has_body else bare.end()
            return TexPart("block", token.start, last), 0
        if not known:
            return self._unknown(at, end), 0
        after += after < end and self._tokens[after].kind == "*" and bool(known.signature)
        if known.kind == "style":
            inner = self._next(self._arguments(after, end, known.signature[:-1])[0], end)
            if inner < end and self._tokens[inner].kind == "{":
                role = _SHIFTS.get(token.name, "")
                return TexPart("open", token.start, self._tokens[inner].end, role=role), self._partners[inner]
            known = Macro("word", known.signature)
        after, prose = self._arguments(after, end, known.signature)
        part = TexPart("block", token.start, self._source.place(after), prose=prose)
        if token.name == "author":
            part.prose = self._thanks(at, after)
        elif known.kind == "word":
            part.kind = "word"
        elif known.kind in ("point", "note"):
            part.kind, part.role = "point", "raised" if known.kind == "note" else ""
        return part, 0

    def _thanks(self, at: int, end: int) -> list[tuple[int, int]]:
        """The notes among the authors' names."""
        prose = []
        while at < end:
            at += 1
            if self._tokens[at - 1].name in ("thanks", "footnote"):
                at, own = self._arguments(at, end, "oM")
                prose += own
        return prose

    def _unknown(self, at: int, end: int) -> TexPart:
        """A macro of unknown meaning, with all that may be its arguments."""
        token = self._tokens[at]
        after = self._any_arguments(at + 1, end) if token.name[:1].isalpha() else at + 1
        # It may take the next macro without braces, as `\string` does.
        while after == at + 1 < end and self._tokens[after].kind == "macro" and after not in self._partners:
            if self._tokens[after].name in self._macros or not self._tokens[after].name.isalpha():
                break
            at, after = after, self._any_arguments(after + 1, end)
        place = self._source.place(after)
        place += self._source.text[place : place + 1] == "/"  # Some are defined so, as `\amslatex/` is.
        self._warn_of_prose(f"\\{token.name}", at + 1, after)
        return TexPart("word", token.start, place, is_unknown=True)

    def _warn_of_prose(self, name: str, start: int, end: int) -> None:
        if _SENTENCE.search(self._source.between(start, end)):
            self._document.warn("not_translated", f"the text in {name[:40]} was left as it was")

    def _environment(self, part: TexPart, at: int, end: int) -> None:
        name, closing = self._tokens[at].name, self._partners.get(at, end)
        definitions = self._source.definitions
        if (signature := definitions.signature(name)) is not None:
            after, part.prose = self._arguments(at + 1, end, signature)
        else:
            after = self._any_arguments(at + 1, end)
            if closing < end and definitions.has_no_prose(name):
                after = closing + 1
            elif closing < end and not self._is_prose(after, closing):
                self._warn_of_prose(name, after, closing)
                after = closing + 1
        part.end = self._source.place(after)

    def _is_prose(self, at: int, end: int) -> bool:
        """Whether an unknown environment begins like prose, and not like a formula or a program."""
        words, end = [], min(end, at + 500)
        while at < end:
            token = self._tokens[at]
            if token.kind in ("^", "_", "#") or (
                token.kind == "text" and re.search(r"\w\(|=", self._own(at))
            ):
                return False
            if token.name in ("item", "caption", "section") or (
                token.kind == "begin" and self._source.definitions.signature(token.name) is not None
            ):
                return True
            words.append(self._own(at) if token.kind in ("text", "space") else " ")
            at = (at if token.kind == "[" else self._partners.get(at, at)) + 1
        return re.search(r"[^\W\d_]{2}(?:,?\s++[^\W\d_]++){2}|[^\W\d_]{12}", "".join(words)) is not None

    def _own(self, at: int) -> str:
        return self._source.between(at, at + 1)

    def _next(self, at: int, end: int) -> int:
        """The index of the next token that TeX does not pass over when it looks for an argument."""
        while at < end and self._tokens[at].kind in ("space", "comment"):
            at += 1
        return at

    def _after(self, pattern: re.Pattern[str], at: int, end: int) -> int:
        """The index after the whole tokens that a pattern matches at `at`, if it does."""
        found = pattern.match(self._source.text, self._source.place(at), self._source.place(end))
        after = at
        while found and self._source.place(after) < found.end():
            after += 1
        return after if found and self._source.place(after) == found.end() else at

    def _arguments(self, at: int, end: int, signature: str) -> tuple[int, list[tuple[int, int]]]:
        """The index after the arguments, and the ranges of those that are prose."""
        prose = []
        at = self._after(_OVERLAY, at, end)
        at += at < end and self._tokens[at].kind == "*" and bool(signature)
        for letter in signature:
            if (first := self._next(at, end)) == end:
                break
            kind, closing = self._tokens[first].kind, self._partners.get(first, end)
            if letter == "p":
                at = self._after(_IN_PARENTHESES, at, end)
            elif kind == ("[" if letter in "oO" else "{") and closing < end:
                prose += [(first + 1, closing)] * letter.isupper()
                at = closing + 1
            elif letter == "m" and kind in ("macro", "raw"):
                at = first + 1
            at = self._after(_OVERLAY, at, end)
        return at, prose

    def _any_arguments(self, at: int, end: int) -> int:
        at = self._after(_OVERLAY, at, end)
        at += at < end and self._tokens[at].kind == "*"
        while (first := self._next(at, end)) < end and self._partners.get(first, end) < end:
            if self._tokens[first].kind != "{" and (self._tokens[first].kind != "[" or first > at):
                break
            at = self._partners[first] + 1
        return at
