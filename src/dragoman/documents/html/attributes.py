"""What an HTML tag's attributes say: which of them a reader sees, and how its element is to be treated."""

import re

from dragoman.documents.html.elements import names
from dragoman.documents.html.tokens import HtmlToken
from dragoman.text.markup import MarkRole

_READABLE = names(
    """alt title placeholder aria-label aria-description aria-placeholder aria-roledescription aria-valuetext
    aria-braillelabel aria-brailleroledescription aria-colindextext aria-rowindextext data-bs-title
    data-bs-content data-original-title data-tooltip data-placeholder data-confirm"""
)
_READABLE_ON = {
    **dict.fromkeys(["optgroup", "option", "track"], "label"),
    **dict.fromkeys(["td", "th"], "abbr"),
    "table": "summary",
}
_READABLE_META = re.compile(r"(?:og:|twitter:|dc\.|dcterms\.)?(?:title|description|image:alt)|keywords")
# Also as templates bind it: `:value`, `[ngValue]`, `th:value`.
_VALUE = re.compile(r"(?:v-bind|x-bind|th)?:value|\[(?:ng)?value\]|(?:ng-)?value")
_CODE = re.compile(r"(?im)<[a-z/!?]|[{};]\s*$|^\s*[\[{]|^-----")
_HIDDEN = re.compile(r"display\s*:\s*none")

# What an inline element's name, class, style or role has in it.
_ROLES: dict[MarkRole, re.Pattern[str]] = {
    "raised": re.compile(
        r"^sup |vertical-align\s*:\s*super|noteref|note-ref|superscript|[\"' ]sup(?:er)?[\"' ]"
    ),
    "lowered": re.compile(r"^sub |vertical-align\s*:\s*sub|subscript\b"),
    "initial": re.compile(r"^big |drop|initial|first-?(?:letter|char)|lettrine|caps?\b|float\s*:|font-size"),
}


def readable(token: HtmlToken) -> dict[str, str]:
    """The attributes that are shown or read aloud, and have words."""
    if "=" not in token.source:
        return {}
    said = token.values()
    own = {_READABLE_ON.get(token.name)}
    if token.name == "meta":
        kinds = (said.get(key, "").lower() for key in ("name", "property", "itemprop"))
        own.add("content" if any(map(_READABLE_META.fullmatch, kinds)) else None)
    is_button = token.name == "input" and said.get("type", "").lower() in ("button", "reset", "submit")
    if is_button and not submits_its_label(token):
        own.add("value")
    return {
        name: value
        for name, value in said.items()
        if (name in _READABLE or name in own) and any(map(str.isalpha, value))
    }


def translates(token: HtmlToken) -> bool | None:
    """Whether an element asks to be translated or not to be. None if it does as its parent does."""
    if token.kind != "start" or "translate" not in token.source.lower():
        return None
    said = {name: value.lower() for name, value in token.values().items()}
    if said.get("translate") == "no" or "notranslate" in said.get("class", "").split():
        return False
    return True if said.get("translate") in ("yes", "") else None


def submits_its_text(token: HtmlToken) -> bool:
    """Whether a tag opens an option that has no value, so that a form sends its text instead."""
    return token.name == "option" and not any(map(_VALUE.fullmatch, token.attributes()))


def submits_its_label(token: HtmlToken) -> bool:
    """Whether a tag is a button whose words are both shown and sent to the server."""
    said = token.values() if token.name == "input" else {}
    is_sent = said.get("type", "").lower() == "submit" and bool(said.get("name"))
    return is_sent and any(map(str.isalpha, said.get("value", "")))


def holds_prose(textarea: HtmlToken, text: str) -> bool:
    """Whether a text area shows words, and not code or data."""
    said = textarea.values()
    is_hidden = "hidden" in said or _HIDDEN.search(said.get("style", ""))
    return not (is_hidden or "code" in said.get("class", "").lower() or _CODE.search(text))


def role(token: HtmlToken) -> MarkRole:
    said = token.values()
    own = " ".join([token.name, *(said.get(key, "") for key in ("class", "style", "role", "epub:type")), ""])
    return next((name for name, pattern in _ROLES.items() if pattern.search(own.lower())), "")
