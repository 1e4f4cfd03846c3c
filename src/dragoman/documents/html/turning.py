"""Turning HTML and CSS round, for a translation that is written the other way."""

import re

from dragoman.documents.html.tokens import HtmlToken

_OTHER_SIDE = {"left": "right", "right": "left"}
_DIRECTION = re.compile(r"(?i)(?<![\w-])(direction\s*:\s*)(?:ltr|rtl)\b")
_SIDE = re.compile(r"(?i)(?<![\w-])((text-align|float)\s*:\s*)(left|right)\b")
_DROP_CAP = re.compile(r"(?i)drop.?cap|initial|first-?(?:letter|char)|lettrine")
_LARGE = re.compile(r"(?i)font-size\s*:\s*(?:[2-9](?:\.\d+)?r?em|[2-9]\d\d%|[4-9]\dp[xt])")
# A rule that is for code, or that is already for one direction.
_SETTLED = re.compile(r"(?i)\b(?:code|pre|kbd|samp|highlight|dir|ltr|rtl)\b")
_ALIGNED = ("caption", "div", "h1", "h2", "h3", "h4", "h5", "h6", "p", "td", "th", "tr")


def turned_attributes(token: HtmlToken, direction: str) -> dict[str, str]:
    """New values for what a tag says of its direction and alignment."""
    said, turned = token.values(), {}
    if said.get("dir", "").lower() in ("ltr", "rtl"):
        turned["dir"] = direction
    if token.name in _ALIGNED and (side := _OTHER_SIDE.get(said.get("align", "").lower())):
        turned["align"] = side
    if "style" in said:
        turned["style"] = _declarations(said["style"], direction, is_cap=token.name in ("span", "big"))
    return turned


def turned_sheet(css: str, direction: str) -> str:
    """A style sheet with its directions set, and its text aligned to the other side."""
    rules = (rule.rpartition("{") for rule in css.split("}"))
    written = []
    for selector, brace, body in rules:
        is_cap = _DROP_CAP.search(selector) or (_LARGE.search(body) and "width" not in body)
        turned = _declarations(body, direction, is_cap=bool(is_cap))
        written.append(selector + brace + (body if _SETTLED.search(selector) else turned))
    return "}".join(written)


def _declarations(css: str, direction: str, *, is_cap: bool) -> str:
    """Of all that floats only a drop cap changes sides, since a layout's margins would not."""

    def turned(found: re.Match[str]) -> str:
        stays = found[2].lower() == "float" and not is_cap
        return found[0] if stays else found[1] + _OTHER_SIDE[found[3].lower()]

    return _SIDE.sub(turned, _DIRECTION.sub(rf"\g<1>{direction}", css))
