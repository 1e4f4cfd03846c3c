"""Translating a pattern. The words around a selector move into its variants, so that each is a sentence."""

import re
from dataclasses import replace

from dragoman.documents.document import Document, Walk
from dragoman.documents.strings import icu
from dragoman.documents.strings.messages import CATEGORIES, missing_forms, shared_forms, singular
from dragoman.documents.strings.phrases import phrase
from dragoman.documents.strings.splices import path
from dragoman.documents.values import is_data

# A choice that is still within a sentence is a placeable in it.
_STAND_IN = re.compile(r"\{#(\d+)\}")
_COUNT = re.compile(r"(?:NUMBER\( *)?(\$[\w-]++)")
_ORDINAL = re.compile(r'type *: *"ordinal"')
_NUMBER = re.compile(r"-?[\d.]++")
# Forms that are made from `other` repeat all that is in it, so those of nested plurals multiply.
_DEEPEST_COMPLETED = 3


def translated(document: Document, parts: icu.Parts, name: str) -> Walk[icu.Parts]:
    """The pattern with the target's plural forms. It is restructured only if any of its words change."""
    whole = _joined(icu.whole(parts))
    new = yield from _translated(document, whole, name)
    return _completed(parts if new == whole else new, document.language, 0)


def _joined(parts: icu.Parts) -> icu.Parts:
    """The same with one text before, between and after its choices."""
    joined: list[str | icu.Selection] = []
    texts: list[str] = []
    for part in parts:
        if isinstance(part, str):
            texts.append(part)
        else:
            joined += [
                "".join(texts),
                replace(part, branches=[(key, _joined(each)) for key, each in part.branches]),
            ]
            texts = []
    return [*joined, "".join(texts)]


def _translated(document: Document, parts: icu.Parts, name: str) -> Walk[icu.Parts]:
    text = "".join(part if isinstance(part, str) else f"{{#{place}}}" for place, part in enumerate(parts))
    if len(text) > 1 and not is_data(text):
        text = yield from phrase(document, text, name, "fluent")
    choices = {}
    for place, part in enumerate(parts):
        if isinstance(part, icu.Selection):
            branches = []
            for key, branch in part.branches:
                walk = _translated(document, branch, path(name, form := _form(key)))
                is_singular = form in CATEGORIES[:3] or _NUMBER.fullmatch(form)
                branches.append((key, (yield from singular(walk) if is_singular else walk)))
            choices[str(place)] = replace(part, branches=branches)
    new: list[str | icu.Selection] = []
    start = 0
    for found in _STAND_IN.finditer(text):
        if found[1] in choices:
            new += [text[start : found.start()], choices.pop(found[1])]
            start = found.end()
    return parts if choices else [*new, text[start:]]


def _completed(parts: icu.Parts, language: str, depth: int) -> icu.Parts:
    return [part if isinstance(part, str) else _with_forms(part, language, depth + 1) for part in parts]


def _with_forms(choice: icu.Selection, language: str, depth: int) -> icu.Selection:
    branches = [(key, _completed(parts, language, depth)) for key, parts in choice.branches]
    forms = [_form(key) for key, _ in branches]
    count = _COUNT.match(choice.head)
    is_plural = "other" in forms and all(form in CATEGORIES or _NUMBER.fullmatch(form) for form in forms)
    if not (count and is_plural and {"one", "1"} & set(forms)) or depth > _DEEPEST_COMPLETED:
        return replace(choice, branches=branches)
    other, is_ordinal = branches[place := forms.index("other")][1], bool(_ORDINAL.search(choice.head))
    shared = () if is_ordinal else shared_forms(language)
    if not _shows(other, count[1]) and "one" not in forms:
        return replace(choice, branches=branches)
    # "One file" is right for 1, but not for 21, where a language has the same form for both.
    for number, form in enumerate(CATEGORIES[:3]):
        if form in shared and form in forms and _shows(other, count[1]):
            key, parts = branches[at := forms.index(form)]
            if not _shows(parts, count[1]):
                exact = str(number) not in forms
                branches[at] = (key.replace(form, str(number)), parts) if exact else (key, other)
                forms[at] = str(number) if exact else form
    covered = [
        form for number, form in enumerate(CATEGORIES[:3]) if str(number) in forms and form not in shared
    ]
    lacking = missing_forms(language, [*forms, *([] if is_ordinal else covered)], ordinal=is_ordinal)
    branches[place:place] = [(f"[{form}]", other) for form in lacking]
    return replace(choice, branches=branches)


def _form(key: str) -> str:
    return key.strip("*[]")


def _shows(parts: icu.Parts, variable: str) -> bool:
    return any(
        re.search(rf"{re.escape(variable)}(?![\w-])", part)
        if isinstance(part, str)
        else any(_shows(branch, variable) for _, branch in part.branches)
        for part in parts
    )
