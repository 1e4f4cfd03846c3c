"""Cutting LaTeX into tokens, and finding which of them close which."""

import re
import sys
from array import array
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dragoman.documents.document import Document
from dragoman.documents.latex.macros import Definitions

_END = r"(?:\r\n?+|\n)"
# `raw` is an argument in which `%` and `#` are characters.
_TOKEN = rf"""
  (?P<comment>%[^\r\n]*+(?:{_END}[ \t]*+(?![\r\n]))?)
| (?P<par>[ \t]*+{_END}(?:[ \t]*+{_END})++[ \t]*+) | (?P<space>[ \t\r\n]++)
| \\(?P<side>begin|end)[ \t]*+\{{(?P<environment>[^{{}}\\%\#\r\n]{{1,80}}+)\}}
| (?P<verb>\\(?:[vV]erb\*?+|lstinline|mintinline(?:\[[^\[\]]*+\])?\{{\w++\}}|url|path|nolinkurl)(?![A-Za-z@])
    (?:(?<!verb)(?:\[[^\[\]]*+\])?\{{(?:[^{{}}]|\{{[^{{}}]*+\}}){{0,2000}}+\}}
    | (?P<fence>[^\s{{}}\\\[])[^\r\n]{{0,500}}?(?P=fence)))
| (?P<code>\\(?:char|[a-z]{{2,4}}code)[ ]?(?:`\\?.|['"]?[0-9A-F]++)(?:=\d++)?)
| (?<=\\href)(?P<raw>\{{[^{{}}]*+\}})
| \\(?P<macro>[A-Za-z@]{{2,}}+|[A-Za-z](?!@)|(?s:.)|\Z)
| (?P<text>[^\\%{{}}\[\]$&~\#^_<>*"\s`'SHORT-]++(?:[ ][^\W\d_]++)*+) | (?P<sign>(?s:.))
"""


class TexToken(NamedTuple):
    """`name` is a macro's or an environment's. A sign's `kind` is the sign itself."""

    kind: str
    start: int
    end: int
    name: str = ""


class TexTokens:
    """A list of tokens that leave no gap. As tuples they would take a hundred times their size."""

    def __init__(self) -> None:
        self._kinds: list[str] = []
        self._names: list[str] = []
        self._edges = array("q", [0])

    def append(self, kind: str, end: int, name: str) -> None:
        self._kinds.append(sys.intern(kind))
        self._names.append(sys.intern(name))
        self._edges.append(end)

    def __len__(self) -> int:
        return len(self._kinds)

    def __getitem__(self, at: int) -> TexToken:
        return TexToken(self._kinds[at], self._edges[at], self._edges[at + 1], self._names[at])

    def __iter__(self) -> Iterator[TexToken]:
        return map(self.__getitem__, range(len(self)))


class TexSource:
    """A file's `tokens`. `partners` has, for the index of each that opens something, that of its end."""

    def __init__(self, document: Document, text: str) -> None:
        self.text, self.definitions = text, Definitions(text)
        self.tokens = TexTokens()
        self.partners: dict[int, int] = {}
        self._document = document
        self._cut()
        self._pair()

    def place(self, index: int) -> int:
        return self.tokens[index].start if index < len(self.tokens) else len(self.text)

    def between(self, start: int, end: int) -> str:
        return self.text[self.place(start) : self.place(end)]

    def _cut(self) -> None:
        text, place, short = self.text, 0, re.escape(self.definitions.short_verbs)
        pattern = _TOKEN.replace("SHORT", short)
        if short:
            pattern = rf"(?P<short>[{short}])[^\r\n]{{0,500}}?(?P=short) | {pattern}"
        scanner, unended = re.compile(pattern, re.VERBOSE), set()
        while found := scanner.match(text, place):
            kind, name, end = found.lastgroup or "", found["macro"] or "", found.end()
            if kind == "environment":
                kind, name = found["side"], found["environment"]
            if kind == "begin" and self.definitions.is_verbatim(name) and name not in unended:
                if (closing := text.find(f"\\end{{{name}}}", end)) < 0:
                    unended.add(name)
                else:
                    kind, end = "verbatim", closing + len(name) + len("\\end{}")
            elif (kind, name) in (("end", "document"), ("macro", "endinput")) and text[place - 1] in "\r\n":
                kind, end = "verbatim", len(text)
            kind = {"sign": found[0], "short": "verb", "code": "verb"}.get(kind, kind)
            self.tokens.append(kind, end, name)
            place = end

    def _pair(self) -> None:
        """Braces must match. All else pairs only within one group, or else has no partner."""
        groups: list[tuple[int, defaultdict[str, list[int]]]] = [(0, defaultdict(list))]
        for index, token in enumerate(self.tokens):
            waiting = groups[-1][1]
            if token.kind == "{":
                groups.append((index, defaultdict(list)))
                self._document.check_depth(len(groups))
            elif token.kind == "}":
                if len(groups) == 1:
                    raise self._document.refusal("a } closes nothing", self._line(token))
                self.partners[groups.pop()[0]] = index
            elif token.kind == "par":
                waiting["]"].clear()
                waiting["$"].clear()
            elif token.kind == "]":  # An optional argument ends at the first, however many have opened.
                self.partners.update(dict.fromkeys(waiting.pop("]", ()), index))
            elif token.kind == "$":
                self._pair_dollar(index, waiting["$"])
            elif token.kind in ("[", "begin"):
                waiting["]" if token.kind == "[" else f"end {token.name}"].append(index)
            elif opened := waiting.get(f"{token.kind} {token.name}"):
                self.partners[opened.pop()] = index
            elif token.kind == "macro" and (closer := self.definitions.closers.get(token.name)):
                waiting[f"macro {closer}"].append(index)
        if len(groups) > 1:
            raise self._document.refusal("a { is never closed", self._line(self.tokens[groups[-1][0]]))

    def _pair_dollar(self, index: int, opened: list[int]) -> None:
        """`$$` opens with two and closes with two, and the first is paired with the last."""
        is_display = len(opened) > 1
        if not opened or opened == [index - 1] or len(opened) == 2:
            opened.append(index)
        elif not is_display or opened[-1] == index - 1:
            self.partners[opened[0]] = index
            opened.clear()

    def _line(self, token: TexToken) -> int:
        return len(re.findall(_END, self.text[: token.start])) + 1
