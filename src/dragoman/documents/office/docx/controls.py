"""Word's content controls and form fields. Their labels are translated, and the values behind them stay."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from lxml import etree

from dragoman.documents.document import Walk, ask_text
from dragoman.documents.office import choices
from dragoman.documents.office.docx.properties import is_on, value
from dragoman.documents.xml import SPACE, Element, attribute, local, sibling

_LISTS = ("dropDownList", "comboBox")
_VALUES = (*_LISTS, "date", "checkbox", "citation", "equation")
# A binding to the document's title or subject, which are translated too.
_PROPERTY = re.compile(r"/\w+:coreProperties\[1\]/\w+:(title|subject)\[1\]")
# The most characters that Word allows in each part of a form field.
_LONGEST = {"listEntry": 255, "helpText": 255, "statusText": 138, "default": 255}
_BUTTON = re.compile(r"(?is)(\s*(?:MACRO|GOTO)BUTTON\s+\S+\s+)(.+)")


def holds_value(control: Element) -> bool:
    """Whether a control's content is no part of the sentence around it."""
    return any(local(each) in _VALUES for each in control.iterfind("{*}sdtPr/*"))


@contextmanager
def rebound(root: Element, properties: Element | None) -> Iterator[None]:
    """Around a translation, see to it that Word will not fill a control again with the old words.

    `properties` are the document's own, which have been translated.
    """
    bound = {
        control: _text_in(control)
        for control in root.iter(sibling(root, "sdt"))
        if control.find("{*}sdtPr/{*}dataBinding") is not None
    }
    yield
    for control, said in bound.items():
        path = _PROPERTY.fullmatch(attribute(control.findall("{*}sdtPr/{*}dataBinding")[0], "xpath"))
        if _text_in(control) == said or _shows_prompt(control) or _chosen(control):
            continue
        if path and properties is not None and (own := properties.findtext(f"{{*}}{path[1]}")):
            _show(control, own)
        else:
            etree.strip_elements(control[0], "{*}dataBinding")


def labels(root: Element) -> list[Walk[None]]:
    """The walks for the choices, prompts and hints of all that can be filled in or clicked."""
    return [
        *map(_control, filter(holds_value, root.iter(sibling(root, "sdt")))),
        *map(_form_field, root.iter(sibling(root, "ffData"))),
        *map(_button, _instructions(root)),
    ]


def _button(instruction: list[Element]) -> Walk[None]:
    button = _BUTTON.fullmatch("".join(each.text or "" for each in instruction))
    if button and (label := (yield from ask_text(button[2]))) != button[2]:
        _fill(instruction, button[1] + label)


def _control(control: Element) -> Walk[None]:
    items, shown = _items(control), _text_in(control)
    said = yield from choices.translated(map(_label, items))
    for item in items:
        if (old := _label(item)) != said[old]:
            item.set(sibling(item, "value"), item.get(sibling(item, "value"), old))
            item.set(sibling(item, "displayText"), said[old])
    if shown in said:
        _show(control, said[shown])
    elif _shows_prompt(control) or control.find("{*}sdtPr/{*}comboBox") is not None:
        _show(control, (yield from ask_text(shown)))


def _form_field(field: Element) -> Walk[None]:
    entries = field.findall("{*}ddList/{*}listEntry")  # The choice is kept as a number.
    said = yield from choices.translated(attribute(each, "val") for each in entries)
    helps = field.iterchildren("{*}helpText", "{*}statusText")
    hints = [each for each in helps if attribute(each, "type") != "autoText"]
    if value(field, "{*}textInput/{*}type") in ("", "regular"):
        hints += field.iterfind("{*}textInput/{*}default")
    for each in [*entries, *hints]:
        if old := attribute(each, "val"):
            new = said[old] if old in said else (yield from ask_text(old))
            each.set(sibling(each, "val"), new if new == old else new[: _LONGEST[local(each)]])


def _instructions(root: Element) -> Iterator[list[Element]]:
    """The pieces of each field's instruction, unless it holds another field."""
    pieces: list[Element] | None = None
    for each in list(root.iter(sibling(root, "fldChar"), sibling(root, "instrText"))):
        if local(each) == "fldChar":
            begins = attribute(each, "fldCharType") == "begin"
            if pieces and not begins:
                yield pieces
            pieces = [] if begins else None
        elif pieces is not None:
            pieces.append(each)


def _items(control: Element) -> list[Element]:
    return control.findall("{*}sdtPr/*/{*}listItem")


def _label(item: Element) -> str:
    return attribute(item, "displayText") or attribute(item, "value")


def _chosen(control: Element) -> bool:
    return _text_in(control) in map(_label, _items(control))


def _shows_prompt(control: Element) -> bool:
    return is_on(control.find("{*}sdtPr/{*}showingPlcHdr"))


def _text_in(control: Element) -> str:
    return "".join(each.text or "" for each in control.iter("{*}t"))


def _show(control: Element, text: str) -> None:
    if text != _text_in(control):
        _fill(control.iter("{*}t"), text)


def _fill(holders: Iterable[Element], text: str) -> None:
    for place, holder in enumerate(holders):
        holder.text = "" if place else text
        holder.set(SPACE, "preserve")
