"""Apple's plurals. A format string names a variable, as in `%#@files@`, which has a text for each form."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from dragoman.documents.strings.messages import plural_forms, shared_forms

_DIRECTIVE = re.compile(r"%%|(%)")
_VARIABLE = re.compile(r"%(?:\d+\$)?#@(?P<name>[^@\s]{1,200}+)@")


class Frame(NamedTuple):
    """The words around a format string's one variable. Moved into its forms, they make whole sentences."""

    before: str
    variable: str
    name: str
    after: str

    def around(self, form: str) -> str:
        return self.before + form + self.after


def frame_of(text: str) -> Frame | None:
    """None if it has no words, or has other arguments, which would have other numbers within a form."""
    if not (found := _VARIABLE.search(text)) or _arguments(text) > 1:
        return None
    frame = Frame(text[: found.start()], found[0], found["name"], text[found.end() :])
    return frame if any(map(str.isalpha, frame.around(""))) else None


def models(language: str, sources: Mapping[str, str]) -> dict[str, str]:
    """For each form that a language needs, the source's form whose translation it gets.

    "One file" will not do where `one` also serves 21. Where it only serves 0 too, as in French, that gets a
    `zero`, which Apple allows in every language.
    """
    if "other" not in sources:
        return {form: form for form in sources}
    numberless = {form for form, text in sources.items() if _arguments(text) < _arguments(sources["other"])}
    needed = {*plural_forms(language), *(sources.keys() & {"zero"})}
    fitting = sources.keys() - numberless.intersection(shared_forms(language, lowest=1))
    if "one" in fitting & numberless and "one" in shared_forms(language):
        needed.add("zero")
    return {form: form if form in fitting else "other" for form in sorted(needed)}


def _arguments(text: str) -> int:
    return _DIRECTIVE.findall(text).count("%")
