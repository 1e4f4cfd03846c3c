"""Keeping the anchors that sites make from headings, so that links to them outlive translation.

A link may come from any other file or site, so links stay as they are and the heading keeps its old anchor.
That is an empty `<span id>`, which shows nowhere; an `<a>` would end the link in a table of contents. Hugo
drops HTML, so its pages get `{#id}`, which GitHub would show and MDX would not compile.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Literal
from urllib.parse import unquote

import regex

from dragoman.documents.markdown.block_tokens import BlockTokens
from dragoman.documents.markdown.front_matter import has_title

_EXPLICIT = re.compile(r"""(?:\{(?:/\*)?:?|<!--)(?:[^{}<>#]*[ ])?(?:\#[^\s{}]|id=)[^{}<>]*+[}>]\s*+$""")
_ID = re.compile(r"""\s(?:id|name)=["']([^"'\s]++)""")
_FRAGMENT = re.compile(r"""(?:\]\(<?|\]:[ \t]*+|["'])\#([\w%.-]++)""")
_EMOJI = re.compile(r"(?<!\w):[a-z][a-z0-9_+-]++:(?!\w)")
_HUGO_KEY = re.compile(r"(?im)\A\s*+[+{]|^(?:weight|linktitle|cascade|lastmod|publishdate|menus?|aliases):")
_OTHER_KEY = re.compile(r"(?m)^(?:layout|permalink|nav_order|parent|sidebar_\w+|id|hide|template|icon):")
_OTHER_SYNTAX = ("admonition", "tab", "block", "snippet", "options", "labelled", "container")


@dataclass(frozen=True, slots=True)
class Heading:
    """A heading's source and its plain text, each with its translation. `index` is its text's token's."""

    index: int
    source: str
    said: str
    original: str
    translated: str


def _github(text: str) -> str:
    """The slug on GitHub, and in Docusaurus, Hugo and Jekyll."""
    return regex.sub(r"[^\p{L}\p{M}\p{Nd}\p{Nl}_ -]", "", text.lower()).replace(" ", "-")


def _mkdocs(text: str) -> str:
    ascii_only = unicodedata.normalize("NFKD", _EMOJI.sub("", text)).encode("ascii", "ignore").decode()
    return re.sub(r"[-\s]+", "-", re.sub(r"[^\w\s-]", "", ascii_only).strip().lower())


def _slugs(texts: Sequence[str]) -> Iterator[list[str]]:
    """Each heading's slug by each rule. Both rules number a slug that is repeated, in their own way."""
    used = [Counter[str](), Counter[str]()]
    for text in texts:
        slugs = []
        for slug, joint, seen in zip((_github(text), _mkdocs(text)), "-_", used, strict=True):
            unique = slug
            while unique in seen:
                seen[slug] += 1
                unique = f"{slug}{joint}{seen[slug]}"
            seen[unique] = 0
            slugs.append(unique if slug else "")
        yield slugs


def _letters(slug: str) -> str:
    """What all sites' slugs for one heading have in common."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", slug.lower())))


class Anchors:
    """The anchors that one page's headings must keep."""

    def __init__(self, text: str, tokens: BlockTokens) -> None:
        self._tokens = tokens
        prose = "\n".join(token.content for token in tokens if token.type not in ("fence", "code_block"))
        self._taken = set(_ID.findall(prose))
        self._links: dict[str, list[str]] = {}
        for fragment in dict.fromkeys(map(unquote, _FRAGMENT.findall(text))):
            if re.fullmatch(r"[\w.-]+", fragment):
                self._links.setdefault(_letters(fragment), []).append(fragment)

    def is_linked(self, heading: Heading) -> bool:
        return _letters(heading.original) in self._links

    def lost(self, headings: Sequence[Heading]) -> Iterator[tuple[Heading, list[str]]]:
        """The headings whose anchors would change, with the old ones. Those that the page uses come first."""
        automatic = [each for each in headings if not self._has_id(each)]
        before = list(_slugs([each.original for each in automatic]))
        after = _slugs([each.translated for each in automatic])
        known = {slug for slugs in before for slug in slugs}
        unclaimed = dict(self._links)
        for heading, old, new in zip(automatic, before, after, strict=True):
            if not (changed := [slug for slug, now in zip(old, new, strict=True) if slug and slug != now]):
                continue
            # The page's own links show how a site with yet another rule spells the slug.
            spellings = unclaimed.pop(_letters(old[0]), []) if old[0] else []
            linked = [each for each in spellings if each in changed or each not in known]
            if wanted := [each for each in dict.fromkeys(linked + changed) if each not in self._taken]:
                self._taken.update(wanted)
                yield heading, wanted

    def _has_id(self, heading: Heading) -> bool:
        below = self._tokens[heading.index + 2]
        lists = [below.content] if below.info == "attributes" else []
        return any(map(_EXPLICIT.search, [heading.source, *lists]))


def spelling_for(name: str, matter: str, tokens: BlockTokens) -> Literal["element", "attribute", "both"]:
    """How a page's anchors are written: as attributes if it is Hugo's, and both ways if that is in doubt."""
    if any(token.type == "site" and token.info in _OTHER_SYNTAX for token in tokens):
        return "element"
    prose = (re.sub(r"`[^`]*+`", "", token.content) for token in tokens if token.type in ("site", "inline"))
    has_shortcodes = any("{{<" in each or "{{%" in each for each in prose)
    if has_shortcodes or PurePath(name).stem.startswith("_index") or _HUGO_KEY.search(matter):
        return "attribute"
    if _OTHER_KEY.search(matter) or not has_title(matter):
        return "element"
    # Jekyll's posts have dates too, and it reads attributes.
    if re.search(r"(?m)^(?:date|draft):", matter):
        return "attribute"
    # Hugo's themes make the first heading from the title.
    return "element" if any(token.tag == "h1" for token in tokens) else "both"
