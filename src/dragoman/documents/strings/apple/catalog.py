"""A string catalogue's text: where its strings are, and adding to them as Xcode would write it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from dragoman import languages
from dragoman.documents.document import Document, language_in, locale_in
from dragoman.documents.strings.apple import localizations
from dragoman.documents.strings.apple.localizations import Localization
from dragoman.documents.strings.json_values import STRING, JsonParser, JsonValue
from dragoman.documents.strings.singulars import DIRECTIVE
from dragoman.documents.strings.splices import Splices
from dragoman.documents.values import is_data
from dragoman.errors import InputError

_APPLES_CODES = {"zh": "zh-Hans", "pt": "pt-PT", "no": "nb", "tl": "fil"}
_OTHER_SCRIPT = re.compile(r"[-_](?!Han[st])[A-Z][a-z]{3}\b")
# Plural forms that are made from `other` repeat all that is in it, so those of nested plurals multiply.
_DEEPEST_PLURAL = 2


@dataclass(frozen=True, slots=True)
class CatalogString:
    """A key with its `value`. It `starts` at the key, and has its `localizations` by their labels."""

    key: str
    start: int
    value: JsonValue
    localizations: Mapping[str, Localization]
    is_wanted: bool


class Catalog(Splices):
    def __init__(self, document: Document) -> None:
        super().__init__(document.text())
        self._document = document
        roots, count = JsonParser(document, self).values()
        top = _members(next(roots))
        own = top["sourceLanguage"].string if "sourceLanguage" in top else None
        if count > 1 or not own or "strings" not in top or not _is_object(top["strings"]):
            raise document.refusal('it is not an Apple string catalogue, with "sourceLanguage" and "strings"')
        self.strings = [
            self._string(str(key), start, value) for key, start, value in top["strings"].members()
        ]
        self._labels = list(dict.fromkeys(label for each in self.strings for label in each.localizations))
        self.own_label = self.source_label = own
        if document.source and language_in(document.source) != language_in(own):
            self.source_label = self._label_among(document.source) or own

    def label(self, target: str) -> str:
        """What the catalogue calls a language, or else what Xcode would."""
        return self._label_among(target) or _APPLES_CODES.get(target, target)

    def source_of(self, string: CatalogString) -> Localization | None:
        """What is to be translated. A key is its own source, unless it has another or is only a name."""
        source = string.localizations.get(self.source_label, {})
        if not string.is_wanted:
            return None
        if any(map(any, localizations.texts_of(source).values())):
            return source
        is_text = self.source_label == self.own_label and string.key.strip() and not _is_name(string.key)
        return localizations.plain(string.key) if is_text and not localizations.is_begun(source) else None

    def lacks(self, string: CatalogString, label: str) -> bool:
        """Whether a string waits for a translation, or for a part of one."""
        if label in (self.source_label, self.own_label) or (source := self.source_of(string)) is None:
            return False
        held = string.localizations.get(label, {})
        return not localizations.is_begun(held) or bool(localizations.gaps(held, source))

    def put(self, string: CatalogString, changes: Mapping[str, Localization]) -> None:
        """Add or replace some of a string's languages. This may be done once for each string."""
        if (held := _members(string.value).get("localizations")) is None:
            self._put(string.value, {"localizations": changes}, 2)
        else:
            self._put(held, changes, 3)

    def _put(self, parent: JsonValue, changes: Mapping[str, Any], depth: int) -> None:
        """New members go in alphabetical order, which is Xcode's."""
        members = {str(key): (start, value) for key, start, value in parent.members()}
        if not members:
            self.replace(*parent.span, self._written(changes, self._line_start(depth)))
            return
        colon, space = self._colon, self.space_before(min(start for start, _ in members.values()))
        for key, change in sorted(changes.items()):
            written = self._written(change, space)
            member = f"{json.dumps(key, ensure_ascii=False)}{colon}{written}"
            if key in members:
                self.replace(*members[key][1].span, written)
            elif later := next((start for other, (start, _) in members.items() if other > key), None):
                self.insert(later, f"{member},{space}")
            else:
                self.insert(max(value.span[1] for _, value in members.values()), f",{space}{member}")

    def _written(self, value: Any, line_start: str) -> str:
        indent = self._indent if line_start.startswith(self.newline) else None
        text = json.dumps(
            value, ensure_ascii=False, indent=indent, separators=(",", self._colon), sort_keys=True
        )
        return text.replace("\n", line_start)

    def _line_start(self, depth: int) -> str:
        return "" if self._indent is None else self.newline + depth * self._indent

    @cached_property
    def _indent(self) -> str | None:
        return found[1] if (found := re.match(r"\s*+\{[ \t]*+[\r\n]++([ \t]{0,16})", self.text)) else None

    @cached_property
    def _colon(self) -> str:
        return found[1] if (found := re.match(rf"\s*+\{{\s*+{STRING.pattern}( ?: ?)", self.text)) else " : "

    def _label_among(self, target: str) -> str | None:
        return self._by_locale.get(target) or next(
            (self._by_locale[each] for each in languages.regions(target)[:1] if each in self._by_locale), None
        )

    @cached_property
    def _by_locale(self) -> dict[str | None, str]:
        labels = [self.own_label, *self._labels]
        return {locale_in(label): label for label in reversed(labels) if not _OTHER_SCRIPT.search(label)}

    def _string(self, key: str, start: int, value: JsonValue) -> CatalogString:
        try:
            fields = json.loads(self.text[slice(*value.span)], strict=False)
        except ValueError:
            raise self._fault("it has a comment or a comma that JSON does not allow", start) from None
        held = fields.get("localizations", {}) if isinstance(fields, dict) else None
        if not isinstance(held, dict) or not all(map(localizations.is_valid, held.values())):
            raise self._fault("this string does not have the fields that Xcode writes", start)
        paths = (path for each in held.values() for path, _ in localizations.leaves(each))
        if any(path[::2].count("plural") > _DEEPEST_PLURAL for path in paths):
            raise self._fault(f"this string's plurals are more than {_DEEPEST_PLURAL} deep", start)
        is_wanted = fields.get("shouldTranslate") is not False and fields.get("extractionState") != "stale"
        return CatalogString(key, start, value, held, is_wanted)

    def _fault(self, cause: str, place: int) -> InputError:
        return self._document.refusal(f"not a valid string catalogue: {cause}", self.line(place))


def _is_name(key: str) -> bool:
    """SwiftUI's keys have their arguments after the name, as in `files.count %lld`."""
    name, *arguments = key.split()
    return is_data(name if all(map(DIRECTIVE.fullmatch, arguments)) else key)


def _is_object(value: JsonValue) -> bool:
    return value.text[value.span[0]] == "{"


def _members(value: JsonValue) -> dict[str, JsonValue]:
    return {str(key): member for key, _, member in value.members()}
