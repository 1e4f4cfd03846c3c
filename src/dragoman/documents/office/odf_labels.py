"""What an OpenDocument file shows outside its sentences: fields, form controls and the words of numbering."""

import re

from dragoman.documents.document import Walk, ask_text
from dragoman.documents.office import choices
from dragoman.documents.office.odf_runs import TEXT
from dragoman.documents.xml import Element, attribute, local

_FORM = "{urn:oasis:names:tc:opendocument:xmlns:form:1.0}"
_PROSE_FIELDS = ("placeholder", "text-input", "title", "subject", "conditional-text", "chapter")
_NOTICES = ("note-continuation-notice-forward", "note-continuation-notice-backward", "index-entry-span")
# The attributes that are shown, by their elements' names.
_SHOWN = {
    f"{TEXT}a": ("title",),
    f"{TEXT}placeholder": ("description",),
    f"{TEXT}conditional-text": ("string-value-if-true", "string-value-if-false"),
    **{
        f"{_FORM}{name}": ("label", "title")
        for name in (
            "button",
            "checkbox",
            "radio",
            "fixed-text",
            "frame",
            "column",
            "text",
            "textarea",
            "listbox",
        )
    },
}
_PROMPT = re.compile(r"(?s)(<?)(.*?)(>?)")


def walks(root: Element) -> list[Walk[None]]:
    """The walks for a part's labels. Find them first, since a translation may reorder them."""
    fields = [*root.iter(*(f"{TEXT}{name}" for name in (*_PROSE_FIELDS, *_NOTICES)))]
    fields += root.iterfind(f".//{TEXT}bookmark-ref[@{TEXT}reference-format='text']")
    return [
        *map(_field, fields),
        *map(_attributes, root.iter(*_SHOWN)),
        *map(_list, root.iter(f"{TEXT}drop-down", f"{_FORM}listbox", "{*}content-control")),
        *map(_word_list, root.iter("{*}fieldmark", "{*}fieldmark-start")),
        *map(_numbering, root.iter(f"{TEXT}list-level-style-number", f"{TEXT}outline-level-style")),
    ]


def properties(meta: Element, pages: list[Element]) -> Walk[None]:
    """Translate the title and the subject, if a field in one of the `pages` is filled from them."""
    for each in [*meta.iterfind("{*}meta/{*}title"), *meta.iterfind("{*}meta/{*}subject")]:
        if any(page.find(f".//{TEXT}{local(each)}") is not None for page in pages):
            yield from _field(each)


def _field(field: Element) -> Walk[None]:
    if field.text and (parts := _PROMPT.fullmatch(field.text)):
        field.text = parts[1] + (yield from ask_text(parts[2])) + parts[3]


def _attributes(element: Element) -> Walk[None]:
    for key, value in element.items():
        if key.rpartition("}")[2] in _SHOWN[str(element.tag)]:
            element.set(key, (yield from ask_text(value)))


def _word_list(field: Element) -> Walk[None]:
    """Translate a list that came from Word, whose choice is kept as a number."""
    yield from _choices([each for each in field if attribute(each, "name") == "Dropdown_ListEntry"], "value")


def _list(holder: Element) -> Walk[None]:
    """Translate a list's choices and the one that it shows. The values behind them stay."""
    if local(holder) == "drop-down":
        said = yield from _choices(holder.findall(f"{TEXT}label"), "value")
    elif local(holder) == "listbox":
        options = holder.findall(f"{_FORM}option")
        before = [attribute(each, "label") for each in options]
        said = yield from _choices(options, "label")
        for option, old in zip(options, before, strict=True):
            if said[old] != old:
                option.set(f"{_FORM}value", option.get(f"{_FORM}value", old))
    else:
        said = yield from _choices(holder.findall("{*}list-item"), "display-text")
    places = [
        (each, side)
        for each in holder.iter()
        for side in ("text", "tail")
        if (each, side) != (holder, "tail")
    ]
    for element, side in places if said and local(holder) != "listbox" else ():
        if shown := getattr(element, side):
            setattr(element, side, said[shown] if shown in said else (yield from ask_text(shown)))


def _choices(items: list[Element], name: str) -> Walk[dict[str, str]]:
    said = yield from choices.translated(attribute(each, name) for each in items)
    for item in items:
        for key, value in item.items():
            if key.rpartition("}")[2] == name:
                item.set(key, said[value])
    return said


def _numbering(level: Element) -> Walk[None]:
    """Translate the words around a number, as in "Chapter 1". LibreOffice repeats them in a pattern."""
    keys = {key.rpartition("}")[2]: key for key in map(str, level.keys())}
    for name in ("num-prefix", "num-suffix"):
        if old := attribute(level, name):
            level.set(keys[name], new := (yield from ask_text(old)))
            pattern = attribute(level, "num-list-format")
            if name == "num-prefix" and pattern.startswith(old):
                level.set(keys["num-list-format"], new + pattern.removeprefix(old))
            elif name == "num-suffix" and pattern.endswith(old):
                level.set(keys["num-list-format"], pattern.removesuffix(old) + new)
