"""ICU MessageFormat and Java's, cut at their choices with every character kept.

The libraries that parse them drop the spacing and the quoting, and cannot write a message back.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from math import prod

import regex

# From an apostrophe before a sign to the next single one, all is literal.
QUOTED = r"'[{}](?:[^']|'')*+'|'[#|<]++'"

_HEAD = regex.compile(
    r"\{\s*+(?P<name>[\w.-]++)\s*+,\s*+(?P<kind>plural|selectordinal|select|choice)\s*+,"
    r"(?:\s*+offset\s*+:\s*+(?P<offset>\d++))?"
)
_SELECTOR = regex.compile(r"\s*+[^\s{}]++\s*+\{")
_LIMIT = regex.compile(r"\s*+-?(?:[\d.]++|∞)\s*+[#<≤]")
_END = regex.compile(r"\s*+\}")
_ARGUMENT = r"\{\{[^{}]*+\}\}|\{[^{}#,]*+(?:,[^{}]*+)?\}"
_TEXT = regex.compile(rf"(?:''|{QUOTED}|(?!{_HEAD.pattern})(?:{_ARGUMENT})|[^{{}}])*+")
_CHOICE_TEXT = regex.compile(rf"(?:''|{QUOTED}|(?!{_HEAD.pattern})(?:{_ARGUMENT})|[^{{}}|])*+")
_NUMBER_SIGN = regex.compile(rf"(?:''|{QUOTED}|{_ARGUMENT})(*SKIP)(*FAIL)|#")
_OPEN_QUOTE = regex.compile(rf"(?:''|{QUOTED})(*SKIP)(*FAIL)|'\Z")
# Each choice in a sentence multiplies its versions.
_MOST_VERSIONS = 32


@dataclass(frozen=True, slots=True)
class Selection:
    """A plural, select or choice argument. Each branch has its selector, and all is as it was written."""

    name: str
    kind: str
    offset: int
    head: str
    branches: Sequence[tuple[str, "Parts"]]
    tail: str

    @property
    def counts(self) -> bool:
        return self.kind in ("plural", "selectordinal")

    def written(self, branches: Sequence[tuple[str, str]]) -> str:
        if self.kind == "choice":
            return self.head + "|".join(selector + text for selector, text in branches) + self.tail
        return self.head + "".join(f"{selector}{text}}}" for selector, text in branches) + self.tail


Parts = Sequence[str | Selection]


def has_choice(text: str) -> bool:
    return _HEAD.search(text) is not None


def parsed(text: str, check_depth: Callable[[int], None]) -> Parts | None:
    """A message's parts, or None if it is not well formed."""
    place = 0

    def take(pattern: regex.Pattern[str]) -> regex.Match[str] | None:
        nonlocal place
        found = pattern.match(text, place)
        place = found.end() if found else place
        return found

    def need(pattern: regex.Pattern[str]) -> str:
        if not (found := take(pattern)):
            raise ValueError
        return found[0]

    def parts(depth: int, plain: regex.Pattern[str]) -> Parts:
        check_depth(depth)
        found: list[str | Selection] = [need(plain)]
        while head := take(_HEAD):
            found += [choice(head, depth + 1), need(plain)]
        return found

    def choice(head: regex.Match[str], depth: int) -> Selection:
        nonlocal place
        branches = []
        if head["kind"] == "choice":
            branches.append((need(_LIMIT), parts(depth, _CHOICE_TEXT)))
            while text.startswith("|", place):
                place += 1
                branches.append((need(_LIMIT), parts(depth, _CHOICE_TEXT)))
        else:
            while not branches or not _END.match(text, place):
                branches.append((need(_SELECTOR), parts(depth, _TEXT)))
                need(_END)
        return Selection(head["name"], head["kind"], int(head["offset"] or 0), head[0], branches, need(_END))

    try:
        found = parts(0, _TEXT)
    except ValueError:
        return None
    return found if place == len(text) else None


def versions(parts: Parts) -> int:
    """In how many ways a message can read."""
    choices = (part for part in parts if isinstance(part, Selection))
    return prod(sum(versions(branch) for _, branch in choice.branches) for choice in choices)


def whole(parts: Parts, within: Selection | None = None) -> Parts:
    """The same message with whole sentences for branches, as far as that can be had."""
    places = [place for place, part in enumerate(parts) if isinstance(part, Selection)]
    has_words = any(map(str.isalpha, "".join(part for part in parts if isinstance(part, str))))
    if places and (has_words or places[1:]) and len(places) <= 5 and versions(parts) <= _MOST_VERSIONS:
        choice = parts[places[0]]
        assert isinstance(choice, Selection)
        before, after = (
            _moved(some, within, choice) for some in (parts[: places[0]], parts[places[0] + 1 :])
        )
        if before is not None and after is not None:
            branches = [(selector, [*before, *branch, *after]) for selector, branch in choice.branches]
            parts = [replace(choice, branches=branches)]
    return [
        part
        if isinstance(part, str)
        else replace(part, branches=[(selector, whole(branch, part)) for selector, branch in part.branches])
        for part in parts
    ]


def _moved(parts: Parts, old: Selection | None, new: Selection) -> Parts | None:
    """Parts as they must be written in a branch of `new`. None if they cannot mean the same there."""
    text = "".join(part for part in parts if isinstance(part, str))
    if _OPEN_QUOTE.search(text):
        return None
    if new.kind == "choice":
        if regex.search(r"[#<≤|]|'[{}]", regex.sub("''", "", text)):
            return None
        # A branch with an argument in it is unquoted twice.
        return [part if isinstance(part, Selection) else part.replace("''", "’") for part in parts]
    if "#" not in text or not (old or new.counts):
        return parts
    if "'#" in text or "#'" in text or (old and (old.offset or not old.counts)):
        return None
    sign = f"{{{old.name}, number}}" if old else "'#'"
    return [part if isinstance(part, Selection) else _NUMBER_SIGN.sub(sign, part) for part in parts]
