"""The settings at the top of a page, in YAML, TOML or JSON. Those that a site shows are translated."""

import json
import re
import tomllib
from contextlib import suppress

from dragoman.documents.document import Document, Walk
from dragoman.documents.strings import yaml
from dragoman.documents.strings.messages import message
from dragoman.text.spans import spliced

_FRONT_MATTER = re.compile(
    r"""(?s)[\r\n]*+(---|\+\+\+)[ \t]*+(?>\r\n?|\n)
    (?=\s*+(?:\#[^\r\n]*+\s*+)*+(?:[\w"'-][^\r\n:=]*+[:=]|\[++[\w.]++\]++[\r\n]))
    (.*?[\r\n])(?:\1|\.\.\.)[ \t]*+(?![^\r\n])
    | \{[ \t]*+[\r\n]\s*+"[\w-]++":.*?[\r\n]\}(?![^\r\n])""",
    re.VERBOSE,
)
_VISIBLE = re.compile(
    r"""(?ix)(?:link|menu|nav|short|sub|seo|page)?[-_]?title | (?:sidebar|pagination)_label
    | description | summary | excerpt | abstract | tagline | lead | headline | (?:image_)?(?:caption|alt)"""
)
# In the theme Just the Docs, these repeat the title of another page.
_PARENT = re.compile(r"""(?<![^\r\n])((?:grand_)?parent|ancestor): *+["']?[^\Wa-z]""")
_YAML_KEY = re.compile(r"""(?<![^\r\n])["']?([\w-]++)""")
# A comment, or a string with its key, in TOML or JSON.
_SETTING = re.compile(
    r"""\#[^\r\n]*+ | (?:(?<![\w-])(?P<quote>"?)(?P<key>[\w-]++)(?P=quote)[ \t]*+[=:][ \t]*+(?=["']))?
    (?P<string>"{3}(?:\\.|(?!"{3}).)*+"{3,5} | '{3}(?:(?!'{3}).)*+'{3,5}
      | "(?:\\.|[^"\n])*+"? | '[^'\n]*+')""",
    re.VERBOSE | re.DOTALL,
)


def of(page: str) -> str:
    """A page's front matter with its fences, or nothing."""
    return found[0] if (found := _FRONT_MATTER.match(page)) else ""


def has_title(matter: str) -> bool:
    return "title" in _YAML_KEY.findall(matter)


def translated(document: Document, matter: str) -> Walk[str]:
    if not matter.lstrip().startswith("---"):
        return (yield from _toml_or_json(document, matter))
    settings = matter.rstrip(" \t")[:-3]
    keys = {*filter(_VISIBLE.fullmatch, _YAML_KEY.findall(settings)), *_PARENT.findall(settings)}
    return (yield from yaml.scalars(document, settings, keys)) + matter[len(settings) :]


def _toml_or_json(document: Document, matter: str) -> Walk[str]:
    edits = []
    for found in _SETTING.finditer(matter):
        value = ""
        if _VISIBLE.fullmatch(found["key"] or ""):
            with suppress(ValueError):
                string = found["string"]
                value = json.loads(string) if matter[0] == "{" else tomllib.loads(f"it = {string}")["it"]
        if (said := (yield from message(document, value, found["key"]))) != value:
            # A string in JSON is one in TOML, but for this control character.
            edits.append((*found.span("string"), json.dumps(said.replace("\x7f", ""), ensure_ascii=False)))
    return spliced(matter, edits)
