"""What rules say about an element, and how that combines with what it inherits."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Literal

from dragoman.documents.xml_tree import XmlElement
from dragoman.text.markup import MarkRole

# A `block` ends the sentence around it. An `inline` element's text is part of that sentence. The text of a
# `nested` one is apart, and the sentence goes on around it, as it does around a footnote.
ElementPlacement = Literal["block", "inline", "nested"]


@dataclass(frozen=True, slots=True)
class LocaleFilter:
    """The locales that some content is for, or with `excludes` is not for, as extended language ranges."""

    ranges: str = "*"
    excludes: bool = False
    # One long list may hold for each element of a file.
    _answers: dict[str, bool] = field(default_factory=dict, init=False, compare=False)

    def admits(self, locale: str) -> bool:
        if self.ranges == "*":
            return not self.excludes
        if locale not in self._answers:
            tags = locale.lower().split("-")
            matches = (_matches(each.strip().split("-"), tags) for each in self.ranges.lower().split(","))
            self._answers[locale] = any(matches) != self.excludes
        return self._answers[locale]


def _matches(wanted: list[str], tags: list[str]) -> bool:
    """Extended filtering, of RFC 4647."""
    rest = iter(tags[1:])
    return wanted[0] in ("*", tags[0]) and all(each in rest for each in wanted[1:] if each != "*")


@dataclass(frozen=True, slots=True, kw_only=True)
class Treatment:
    """What is said about an element or an attribute. None leaves it to other rules, or to its parent.

    `language_attribute` is where the element may name its language. A root that does not is made to.
    An attribute that `follows_element` is translated if its element is.
    """

    translate: bool | None = None
    placement: ElementPlacement | None = None
    preserves_space: bool | None = None
    locales: LocaleFilter | None = None
    id: str | None = None
    role: MarkRole | None = None
    language_attribute: str | None = None
    follows_element: bool | None = None
    attributes: Mapping[str, "Treatment"] = field(default_factory=dict)

    def overruled_by(self, later: "Treatment") -> "Treatment":
        if later is SILENT or self is SILENT:
            return self if later is SILENT else later
        said = {name: value for name in _FIELDS if (value := getattr(later, name)) is not None}
        said["attributes"] = dict(self.attributes)
        for name, own in later.attributes.items():
            said["attributes"][name] = self.attributes.get(name, SILENT).overruled_by(own)
        return replace(self, **said)


_FIELDS = [each.name for each in fields(Treatment)]
SILENT, TRANSLATED, UNTRANSLATED = Treatment(), Treatment(translate=True), Treatment(translate=False)
AS_ITS_ELEMENT = Treatment(follows_element=True)

RuleSet = Callable[[XmlElement], Treatment]


def yes_or_no(value: str) -> bool | None:
    return {"yes": True, "no": False}.get(value.strip())


def names(listed: str) -> frozenset[str]:
    return frozenset(listed.split())
