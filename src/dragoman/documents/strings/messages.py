"""One string of a user interface, in whichever format it is kept, and the plural forms that it needs."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import TypeVar

import regex
from babel import Locale, UnknownLocaleError

from dragoman import languages
from dragoman.documents.document import Document, Walk, noted
from dragoman.documents.strings import icu, singulars
from dragoman.documents.strings.phrases import Dialect, phrase
from dragoman.documents.values import is_data
from dragoman.text import access_keys
from dragoman.text.access_keys import KEY_SIGN

T = TypeVar("T")

# The name of a plural form whose translation may spell its number out.
_SINGULAR = regex.compile(r"(?:^|[._])(?:zero|one|two)$")
# Forms that are made from `other` repeat all that is in it, so those of nested plurals multiply.
_DEEPEST_COMPLETED = 3

_KEY_SIGNS = {"qt": "&", "apple": ""}

CATEGORIES = ("zero", "one", "two", "few", "many", "other")


def message(
    document: Document, text: str, name: str | None = None, *, java: bool = False, dialect: Dialect = "plain"
) -> Walk[str]:
    """Translate a string. If the translation would be invalid, the string stays as it was.

    With `java`, one that has arguments is for `java.text.MessageFormat`, where every apostrophe quotes.
    """
    if not any(map(str.isalpha, text)) or is_data(text):
        return text
    if not icu.has_choice(text):
        formatted = java and regex.search(r"\{\d|''", text)
        doubles = "''" in text and "{" in text
        walk = phrase(document, text, name, "java" if formatted or doubles else dialect)
        return (yield from singular(walk) if _SINGULAR.search(name or "") else walk)
    if (parts := icu.parsed(text, document.check_depth)) is None:
        document.warn("message_kept", "a string was left as it was, since its plural or select is not valid")
        return text
    translation = _Translation(document, name)
    written = yield from translation.of(icu.whole(parts), "java" if java else "icu", 0)
    return written if translation.differs else text


def singular(walk: Walk[T]) -> Walk[T]:
    """A walk over the form for one thing."""
    return (yield from noted(walk, is_singular=True))[0]


def label(document: Document, text: str, name: str | None = None, *, dialect: Dialect = "plain") -> Walk[str]:
    """Translate a string with an access key. Unless a person has chosen one, it stays on its letter."""
    keys = [key for key in KEY_SIGN.finditer(text) if key[0] in _KEY_SIGNS.get(dialect, "&_")]
    if len(keys) != 1 or is_data(KEY_SIGN.sub("", text) if keys[0][0] == "_" else text):
        return (yield from message(document, text, name, dialect=dialect))
    sign, key = keys[0][0], text[keys[0].start() : keys[0].end() + 1]
    bare = (text[: keys[0].start()] + text[keys[0].end() :]).replace(2 * sign, sign)
    # Of several units, none is the label that a memory knows.
    is_whole = sum(1 for _ in islice(message(replace(document, warnings=[]), bare), 2)) == 1
    walk = message(document, bare, name, dialect=dialect)
    new, answers = yield from noted(walk, access_key=key if is_whole else "")
    if new == bare:
        return text
    answer = answers[0][1]
    is_chosen = answer and answer.is_approved and (answer.access_key or access_keys.split(new, sign)[1])
    return new if is_chosen else access_keys.with_key(new, key)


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
            walk, form = self.of(parts, inner, depth), selector[:-1].strip()
            is_singular = choice.counts and (form.startswith("=") or _SINGULAR.search(form))
            branches.append((selector, (yield from singular(walk) if is_singular else walk)))
        if choice.counts and depth <= _DEEPEST_COMPLETED:
            branches = self._with_exact_one(choice, branches)
            branches = self._completed(branches, choice.kind == "selectordinal")
        return choice.written(branches)

    def _with_exact_one(
        self, choice: icu.Selection, branches: list[tuple[str, str]]
    ) -> list[tuple[str, str]]:
        """Where `one` also serves 0 or 21, "One file" is kept for `=1`, and `one` is made from `other`."""
        texts = {selector[:-1].strip(): text for selector, text in branches}
        if (
            choice.kind != "plural"
            or "one" not in texts
            or "one" not in shared_forms(self._document.language)
        ):
            return branches
        number = regex.compile(rf"#|\{{\s*+{regex.escape(choice.name)}\s*+[,}}]")
        if number.search(texts["one"]) or not number.search(texts.get("other", "")):
            return branches
        exact = f"={choice.offset + 1}"
        return [
            (selector.replace("one", exact) if selector[:-1].strip() == "one" else selector, text)
            for selector, text in branches
            if selector[:-1].strip() != "one" or exact not in texts
        ]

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
    return [each for each in CATEGORIES if each == "other" or each in tags]


@lru_cache(maxsize=512)
def shared_forms(language: str, lowest: int = 0) -> Collection[str]:
    """Those of `zero`, `one` and `two` that serve other numbers too, as Russian's `one` serves 21."""
    try:
        form_of = Locale.parse(languages.base(language)).plural_form
    except (UnknownLocaleError, ValueError):
        return ()
    own = CATEGORIES[:3]
    return {form for n in range(lowest, 200) if (form := form_of(n)) in own and own.index(form) != n}


def missing_forms(language: str, present: Collection[str], *, ordinal: bool = False) -> list[str]:
    """The forms that a message needs in a language, and that are to be made from its `other`."""
    return [each for each in plural_forms(language, ordinal=ordinal) if each not in present]


def keyed_message(
    document: Document,
    text: str,
    name: str | None,
    key: str,
    keys: Collection[str],
    plurals: Mapping[str, str],
) -> Walk[str]:
    """Translate the value of a key. `file_one` gets the number where that form also serves 0 or 21.

    `plurals` are the strings beside it whose keys end in `other`.
    """
    stem, counted = key.removesuffix("one"), text
    if (key == "one" or key.endswith("_one")) and not stem.endswith("_ordinal_"):
        counted = singulars.with_count(text, plurals.get(f"{stem}other", ""))
    lowest = int(f"{stem}zero" in keys)
    counting = [each for each in document.targets if counted != text and "one" in shared_forms(each, lowest)]
    if not counting or len(counting) < len(document.targets):
        text = yield from message(document, text, name)
    if counting:
        counted = yield from message(document, counted, f"{name}.counted")
    return counted if document.language in counting else text


def missing_keys(language: str, key: str, keys: Collection[str]) -> list[str]:
    """The keys to add to a mapping with the value of `key`: `few` for `other`, `cat_few` for `cat_other`."""
    stem = key.removesuffix("other")
    if not (key.endswith("_other") or (key == "other" and all(each in CATEGORIES for each in keys))):
        return []
    present = [each for each in CATEGORIES if stem + each in keys]
    ordinal = stem.endswith("_ordinal_")
    return (
        [stem + each for each in missing_forms(language, present, ordinal=ordinal)]
        if "one" in present
        else []
    )
