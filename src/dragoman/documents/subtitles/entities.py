"""HTML entities in a cue. WebVTT prescribes some, and SubRip files that came from the web have them too."""

import html
import re
from collections.abc import Callable
from html.entities import html5

_ENTITY = re.compile(r"&(?:amp;(?=#\d{1,7};))?(?:[A-Za-z][A-Za-z\d]{1,30}|#\d{1,7}|#[xX][\dA-Fa-f]{1,6});")


def unescape(text: str) -> str:
    """A text with its entities read. Each must be whole, since `R&D` and `?a=1&copy=2` have none."""
    return _ENTITY.sub(lambda found: _meaning(found[0]), text)


def escape_as_in(original: str, escape: Callable[[str], str]) -> Callable[[str], str]:
    """An `escape` that writes a character as an entity if the `original` does so."""
    meanings = {_meaning(entity): entity for entity in _ENTITY.findall(original)}
    spellings = {
        character: entity
        for character, entity in meanings.items()
        if len(character) == 1 and not re.match(r"[\w\s]", character, re.ASCII)
    }
    if not spellings:
        return escape
    spelt = re.compile(f"([{re.escape(''.join(spellings))}])")
    return lambda text: "".join(spellings.get(part) or escape(part) for part in spelt.split(text))


def _meaning(entity: str) -> str:
    """What an entity stands for. YouTube's transcripts escape an apostrophe twice, as `&amp;#39;`."""
    if entity[1] == "#" or entity.startswith("&amp;#"):
        return html.unescape(entity.replace("&amp;", "&"))
    return html5.get(entity[1:], entity)
