"""References to a law's or a contract's parts, such as 3(a)(1), which models garble.

They are not masked at first, since a good translation may spell one out: "Artikel 3 Absatz 1 Buchstabe a".
"""

import regex

from dragoman.text.spans import TextRange

_LEVEL = r"\((?:[0-9]{1,3}|[A-Za-z]{1,2}|[ivxIVX]{3,5})\)"
_REFERENCE = regex.compile(
    rf"(?<![A-Za-z0-9)])(?:[0-9]{{1,5}}[A-Za-z]?|{_LEVEL})(?:{_LEVEL}){{1,8}}(?:[-–]{_LEVEL})?"
)
_LABEL = regex.compile(r"[A-Za-z0-9]+")
# One that touches an opening bracket is what is left of a broken reference.
_LABEL_ALONE = regex.compile(r"(?<![A-Za-z0-9])[A-Za-z0-9]++(?!\)?\()")


def find(text: str) -> list[TextRange]:
    return [found.span() for found in _REFERENCE.finditer(text)] if "(" in text else []


def are_kept(source: str, output: str) -> bool:
    """Whether the output has each of the source's references, as it was or spelt out."""
    return all(_is_in(source[start:end], output) for start, end in find(source))


def _is_in(reference: str, output: str) -> bool:
    if reference in "".join(output.split()):
        return True
    following = iter(_LABEL_ALONE.findall(output))
    return all(label in following for label in _LABEL.findall(reference))
