"""Xcode's string catalogues. One file holds every language, and the target is added beside the others."""

import json
from collections.abc import Iterator
from copy import deepcopy
from functools import reduce

from dragoman.documents.bilingual.targets import are_approved, translation_of
from dragoman.documents.document import Document, Walk, key_in, language_in, noted
from dragoman.documents.strings.apple import localizations
from dragoman.documents.strings.apple.catalog import Catalog, CatalogString
from dragoman.documents.strings.apple.localizations import Localization
from dragoman.documents.strings.keyed import Keyed, KeyedFile, KeyPath
from dragoman.documents.strings.splices import path
from dragoman.text.lexicons.entry import Entry, in_context

# For each leaf, its translations and whether they are people's.
_Translations = dict[KeyPath, tuple[list[str], bool] | None]


def walk(document: Document) -> Walk[None]:
    catalog = Catalog(document)
    document.declared = language_in(catalog.source_label)
    labels = {target: catalog.label(target) for target in document.targets}
    for string in catalog.strings:
        waiting = [target for target, label in labels.items() if catalog.lacks(string, label)]
        if not (waiting and document.wants(string.start) and (source := catalog.source_of(string))):
            continue
        source, done = localizations.with_counted(source, waiting), dict[str, _Translations]()
        for target in waiting:
            held = string.localizations.get(labels[target], {})
            cut = localizations.cut_like(source, held)
            if (known := fingerprint(cut)) not in done:
                done[known] = {}
                for where, texts in localizations.texts_of(cut).items():
                    done[known][where] = yield from _translations(document, texts, _name(string, where))
            if target == document.language and (new := _filled(held, cut, done[known], target)):
                catalog.put(string, {labels[target]: new})
    if document.output:
        document.write(catalog.result())


def index(document: Document) -> KeyedFile:
    catalog, members = Catalog(document), []
    for string in catalog.strings:
        content = fingerprint(catalog.source_of(string) or {})
        members.append(Keyed(string.key, string.start, string.value.span[1], content, place=string.start))
    return KeyedFile(catalog.text, members)


def fingerprint(localization: Localization) -> str:
    """What it says, whatever its states and its layout."""
    return json.dumps(sorted(localizations.texts_of(localization).items()))


def entries(document: Document) -> Iterator[Entry]:
    """The approved translations. Those with substitutions are cut differently in each language."""
    catalog = Catalog(document)
    own = key_in(catalog.source_label)
    for string in catalog.strings:
        if not own or (source := catalog.source_of(string)) is None or "substitutions" in source:
            continue
        found = {where: {own: texts} for where, texts in localizations.texts_of(source).items()}
        for label, held in string.localizations.items():
            if "substitutions" in held or not (language := key_in(label)):
                continue
            for where, leaf in localizations.leaves(held):
                if where in found and leaf.get("state") == "translated" and leaf.get("value", "").strip():
                    found[where].setdefault(language, [leaf["value"].strip()])
        for where, texts in found.items():
            if text := texts[own][0].strip():
                yield in_context({**texts, own: [text]}, _name(string, where))


def _name(string: CatalogString, where: KeyPath) -> str:
    return reduce(path, (path("", each) for each in (string.key, *where[1::2])))


def _translations(document: Document, texts: list[str], name: str) -> Walk[tuple[list[str], bool] | None]:
    """A leaf's translations and whether they are people's, or None. A text with no words is its own."""
    written, are_final = [], True
    for text in texts:
        new, answers = yield from noted(translation_of(document, text, name, dialect="apple"))
        written.append(new if answers else text)
        are_final &= not answers or are_approved(document, answers, text, new or "")
    done = [each for each in written if each is not None]
    return (done, are_final) if len(done) == len(texts) else None


def _filled(
    held: Localization,
    source: Localization,
    translations: _Translations,
    language: str,
) -> Localization | None:
    """What is `held` with its gaps filled, or a whole new localization. None if a translation is missing."""
    new, origins = localizations.with_forms(source, language)
    if localizations.is_begun(held):
        gaps = localizations.gaps(held, source)
        new, origins = deepcopy(held), {where: origins.get(where, model) for where, model in gaps.items()}
    for where, leaf in localizations.leaves(new):
        if where not in origins:
            continue
        if (translation := translations[origins[where]]) is None:
            return None
        texts, is_final = translation
        leaf.update({"values": texts} if "values" in leaf else {"value": texts[0]})
        leaf["state"] = "translated" if is_final and origins[where] == where else "needs_review"
    return new
