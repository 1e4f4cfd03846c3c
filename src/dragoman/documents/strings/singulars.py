"""A singular with no number in it, such as "One file". It will not do for a form that also serves 0 or 21."""

import re
from collections import Counter

# A `printf` directive, with Apple's additions. Qt's `%n` is one too.
DIRECTIVE = re.compile(
    r"%%|%(?:(?P<position>\d{1,4})\$)?"
    r"(?P<kind>#@[^@\s]{1,200}+@|arg|(?:\(\w++\))?[-+#0',]*+\d*+(?:\.\d++)?(?:hh?|ll?|[qzLt])?[@A-Za-z])"
)
# The number in i18next, Rails and their like.
_COUNT = re.compile(r"\{\{\s*count\b[^{}]{0,50}\}\}|%?\{(?:count|n)\}|%<count>[a-z]")
_ONE = re.compile(r"(?i)(?<![^\s(>*\"])(?:1|one|an?)(?=[\s<*]|[.!?)\"]*+\Z)")
_NEXT_LETTERS = re.compile(r"(?:<[^<>]{0,200}+>|[\s*]){0,20}+(\w{0,2})")


def directives(text: str) -> list[re.Match[str]]:
    return [found for found in DIRECTIVE.finditer(text) if found["kind"]]


def lacks_number(singular: str, plural: str) -> bool:
    return len(directives(singular)) < len(directives(plural))


def counted(singular: str, plural: str) -> str | None:
    """The singular with the plural's number: `%d file` for "One file". None if its place is not clear."""
    wanted = [found[0] for found in directives(plural)]
    missing = Counter(wanted) - Counter(found[0] for found in directives(singular))
    numbers = [found for found in directives(plural) if found[0] in missing]
    if len(numbers) != 1:
        return None
    [number] = numbers
    words = [word for word in _ONE.finditer(singular) if _noun_after(word) == _noun_after(number)]
    if len(words) != 1:
        return None
    text = singular[: words[0].start()] + number[0] + singular[words[0].end() :]
    return text if [found[0] for found in directives(text)] == wanted else None


def with_count(singular: str, plural: str) -> str:
    """The same where the number has a name, as in `{{count}} files`; or else the plural."""
    if _COUNT.search(singular) or not (number := _COUNT.search(plural)):
        return singular
    words = [word for word in _ONE.finditer(singular) if _noun_after(word) == _noun_after(number)]
    return (
        singular[: words[0].start()] + number[0] + singular[words[0].end() :] if len(words) == 1 else plural
    )


def _noun_after(found: re.Match[str]) -> str:
    """Enough of the next word to know it in both singular and plural."""
    letters = _NEXT_LETTERS.match(found.string, found.end())
    return letters[1].lower() if letters else ""
