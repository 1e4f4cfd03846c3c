"""Apple's plurals. A format string names a variable, as in `%#@files@`, which has a text for each form."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from dragoman.documents.strings import singulars
from dragoman.documents.strings.messages import plural_forms, shared_forms
from dragoman.documents.strings.singulars import DIRECTIVE, directives

# Among a source's forms, this is its `one` with the number put in. It is never written under this name.
COUNTED = "counted"

_VARIABLE = re.compile(r"%(?:\d+\$)?#@(?P<name>[^@\s]{1,200}+)@")


class Frame(NamedTuple):
    """The words around a format string's one variable. Moved into its forms, they make whole sentences."""

    before: str
    variable: str
    name: str
    after: str
    position: int | None = None
    """The variable's among the arguments, if there are others. Within a form, each then needs its number."""

    def around(self, form: str) -> str:
        return self.before + (_numbered(form, self.position) if self.position else form) + self.after

    def fits(self, forms: Iterable[str]) -> bool:
        """Whether it is clear which argument each of the forms' directives takes."""
        return not self.position or all(_is_plain(form) and len(_unnumbered(form)) <= 1 for form in forms)


def frame_of(text: str, position: int | None = None) -> Frame | None:
    """None if it has no words, or several variables. A string catalogue states the variable's `position`."""
    if len(variables := list(_VARIABLE.finditer(text))) != 1:
        return None
    [found] = variables
    before, after = text[: found.start()], text[found.end() :]
    if not any(map(str.isalpha, DIRECTIVE.sub("", before + after))) or not _is_plain(before + after):
        return None
    if not directives(before + after):
        return Frame(before, found[0], found["name"], after)
    [own] = directives(found[0])
    if len(_unnumbered(text)) == len(directives(text)):
        place = len(directives(before)) + 1
        if position not in (None, place):
            return None
        variable = found[0] if position else _numbered(found[0], place)
        return Frame(_numbered(before, 1), variable, found["name"], _numbered(after, place + 1), place)
    position = int(own["position"]) if own["position"] else position
    is_clear = position and not _unnumbered(before + after)
    return Frame(before, found[0], found["name"], after, position) if is_clear else None


def with_counted(sources: Mapping[str, str], targets: Iterable[str]) -> dict[str, str]:
    """A source's forms, with `COUNTED` if one of the targets has use for it."""
    is_needed = any("one" in shared_forms(target, lowest=1) for target in targets)
    text = is_needed and singulars.counted(sources.get("one", ""), sources.get("other", ""))
    return {**sources, COUNTED: text} if text else dict(sources)


def models(language: str, sources: Mapping[str, str]) -> dict[str, str]:
    """For each form that a language needs, the source's form whose translation it gets.

    "One file" will not do where `one` also serves 21. Where it only serves 0 too, as in French, that gets a
    `zero`, which Apple allows in every language.
    """
    if "other" not in sources:
        return {form: form for form in sources}
    numberless = {form for form, text in sources.items() if singulars.lacks_number(text, sources["other"])}
    needed = {*plural_forms(language), *(sources.keys() & {"zero"})}
    fitting = sources.keys() - numberless.intersection(shared_forms(language, lowest=1))
    if "one" in fitting & numberless and "one" in shared_forms(language):
        needed.add("zero")
    spare = {"one": COUNTED} if COUNTED in sources else {}
    return {form: form if form in fitting else spare.get(form, "other") for form in sorted(needed)}


def _is_plain(text: str) -> bool:
    """Whether it has neither a variable nor a percent sign that is not understood."""
    return "%" not in DIRECTIVE.sub("", text) and not _VARIABLE.search(text)


def _unnumbered(text: str) -> list[re.Match[str]]:
    """The directives that take their arguments in turn. A catalogue's `%arg` is its variable's own."""
    return [found for found in directives(text) if not found["position"] and found["kind"] != "arg"]


def _numbered(text: str, first: int) -> str:
    numbers = {found.start(): number for number, found in enumerate(_unnumbered(text), first)}
    return DIRECTIVE.sub(
        lambda found: f"%{numbers[found.start()]}${found['kind']}" if found.start() in numbers else found[0],
        text,
    )
