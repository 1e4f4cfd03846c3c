"""One string of a user interface, in whichever format it is kept, and the plural forms that it needs."""

from collections.abc import Collection, Sequence
from functools import lru_cache

import regex
from babel import Locale, UnknownLocaleError

from dragoman import languages
from dragoman.documents.document import Document, Walk
from dragoman.documents.strings import icu
from dragoman.documents.strings.phrases import Dialect, phrase
from dragoman.documents.values import is_data

# The ampersand of `&File` and `E&xit`, but not that of `R&D` or of an entity. GTK's is `_File`.
_ACCESS_KEY = regex.compile(
    r"(?<!&)(?:(?<!\p{Lu})&(?=\p{L})|&(?=\p{Ll}))(?!\w++[;=])|(?<!\S)_(?=\p{L}[^_]*+$)"
)
# Forms that are made from `other` repeat all that is in it, so those of nested plurals multiply.
_DEEPEST_COMPLETED = 3

_CATEGORIES = ("zero", "one", "two", "few", "many", "other")


def message(
    document: Document, text: str, name: str | None = None, *, java: bool = False, printf: bool = False
) -> Walk[str]:
    """Translate a string. If the translation would be invalid, the string stays as it was.

    With `java`, one that has arguments is for `java.text.MessageFormat`, where every apostrophe quotes.
    With `printf`, placeholders get numbers if they must change places.
    """
    if not any(map(str.isalpha, text)) or is_data(text):
        return text
    if not icu.has_choice(text):
        formatted = java and regex.search(r"\{\d|''", text)
        doubles = "''" in text and "{" in text
        dialect: Dialect = "java" if formatted or doubles else "printf" if printf else "plain"
        return (yield from phrase(document, text, name, dialect))
    if (parts := icu.parsed(text, document.check_depth)) is None:
        document.warn("message_kept", "a string was left as it was, since its plural or select is not valid")
        return text
    translation = _Translation(document, name)
    written = yield from translation.of(icu.whole(parts), "java" if java else "icu", 0)
    return written if translation.differs else text


def label(document: Document, text: str, name: str | None = None, *, printf: bool = False) -> Walk[str]:
    """Translate a string with an access key, which returns on the same letter or else on the first."""
    keys = list(_ACCESS_KEY.finditer(text))
    if len(keys) != 1 or is_data(text):
        return (yield from message(document, text, name, printf=printf))
    sign, letter = keys[0][0], text[keys[0].end()]
    bare = _ACCESS_KEY.sub("", text).replace(2 * sign, sign)
    if (new := (yield from message(document, bare, name, printf=printf))) == bare:
        return text
    new = regex.sub(rf"{sign}(?!#?\w+;)", 2 * sign, new)
    for wanted in (letter, r"[\p{Latin}\p{Cyrillic}\p{Greek}]"):
        if found := regex.search(rf"(?i)(?:\{{[^{{}}]*\}}|<[^<>]*>|[%$&][\w#]+)(*SKIP)(*FAIL)|{wanted}", new):
            return f"{new[: found.start()]}{sign}{new[found.start() :]}"
    # Scripts that are not typed letter by letter show the key after the label.
    stem = new.rstrip(".…:： ")
    return f"{stem}({sign}{letter.upper()}){new[len(stem) :]}"


def without_access_keys(text: str, translation: str) -> tuple[str, str]:
    """A label and a person's translation as they read, which is how `label` asks for them."""
    keys = _ACCESS_KEY.findall(text)
    if len(keys) != 1 or is_data(text):
        return text, translation
    sign = keys[0]
    bare, count = regex.subn(rf" ?[(（]{sign}\w[)）]|(?<!{sign}){sign}(?=\w)(?!\w++[;=])", "", translation)
    if count > 1:
        return text, translation
    return _ACCESS_KEY.sub("", text).replace(2 * sign, sign), bare.replace(2 * sign, sign)


class _Translation:
    """The translation of an ICU message with choices, and whether it `differs` from the source."""

    def __init__(self, document: Document, name: str | None) -> None:
        self._document, self._name, self.differs = document, name, False

    def of(self, parts: icu.Parts, dialect: Dialect, plurals_above: int) -> Walk[str]:
        """Translate a message's parts. A choice that is still within a sentence is a placeholder in it."""
        names = [
            part if isinstance(part, str) else f"{{{part.name}#{place}}}" for place, part in enumerate(parts)
        ]
        source = "".join(names)
        text = source if is_data(source) else (yield from phrase(self._document, source, self._name, dialect))
        self.differs |= text != source
        choices = {}
        for name, part in zip(names, parts, strict=True):
            if isinstance(part, icu.Selection):
                choices[name] = yield from self._choice(part, dialect, plurals_above + part.counts)
        return regex.sub(r"\{[\w.-]++#\d++\}", lambda found: choices.get(found[0], found[0]), text)

    def _choice(self, choice: icu.Selection, dialect: Dialect, depth: int) -> Walk[str]:
        branches = []
        for selector, parts in choice.branches:
            inner = "choice" if choice.kind == "choice" else "icu" if dialect == "java" else dialect
            branches.append((selector, (yield from self.of(parts, inner, depth))))
        if choice.counts and depth <= _DEEPEST_COMPLETED:
            branches = self._completed(branches, choice.kind == "selectordinal")
        return choice.written(branches)

    def _completed(self, branches: Sequence[tuple[str, str]], ordinal: bool) -> list[tuple[str, str]]:
        keys = [selector[:-1].strip() for selector, _ in branches]
        if "other" not in keys:
            return list(branches)
        selector, text = branches[place := keys.index("other")]
        lacking = missing_forms(self._document.language, keys, ordinal=ordinal)
        added = [(selector.replace("other", each), text) for each in lacking]
        return [*branches[:place], *added, *branches[place:]]


@lru_cache(maxsize=512)
def plural_forms(language: str, *, ordinal: bool = False) -> Sequence[str]:
    """A language's plural forms in CLDR's order, which ends with `other`. An unknown one has only that."""
    try:
        locale = Locale.parse(languages.base(language))
    except (UnknownLocaleError, ValueError):
        return ["other"]
    tags = (locale.ordinal_form if ordinal else locale.plural_form).tags
    return [each for each in _CATEGORIES if each == "other" or each in tags]


def missing_forms(language: str, present: Collection[str], *, ordinal: bool = False) -> list[str]:
    """The forms that a message needs in a language, and that are to be made from its `other`."""
    return [each for each in plural_forms(language, ordinal=ordinal) if each not in present]


def missing_keys(language: str, key: str, keys: Collection[str]) -> list[str]:
    """The keys to add to a mapping with the value of `key`: `few` for `other`, `cat_few` for `cat_other`."""
    stem = key.removesuffix("other")
    if not (key.endswith("_other") or (key == "other" and all(each in _CATEGORIES for each in keys))):
        return []
    present = [each for each in _CATEGORIES if stem + each in keys]
    ordinal = stem.endswith("_ordinal_")
    return (
        [stem + each for each in missing_forms(language, present, ordinal=ordinal)]
        if "one" in present
        else []
    )
