"""Qt's `.ts`. A message with no translation, or an outdated one, gets one.

That is `unfinished`, unless it is a person's own from a memory. In a file for the source's own language, the
translations are a better wording of the sources, and are translated in their place.
"""

import re
from collections.abc import Iterator, Sequence

from dragoman import languages
from dragoman.documents.bilingual.qt import linguist, numerus
from dragoman.documents.bilingual.qt.linguist import VARIANTS, LinguistFile, LinguistMessage
from dragoman.documents.bilingual.targets import are_approved, check_target, translation_of
from dragoman.documents.document import Document, Walk, key_in, language_in, locale_in, noted
from dragoman.documents.strings import messages, singulars
from dragoman.documents.strings.keyed import Keyed, KeyedFile, note_of, of_element
from dragoman.documents.xml import Element
from dragoman.text.lexicons.entry import ANY_SOURCE, ANY_TARGET, Entry, in_context

_QTS_CODES = {"zh": "zh_CN", "zh-Hant": "zh_TW", "pt": "pt_PT", "no": "nb", "tl": "fil"}
_SOURCE = re.compile(r"(?s)<source>.*?</source>")
_TRANSLATORS_COMMENT = re.compile(r"(?s)<translatorcomment>.*?</translatorcomment>\s*")
_TRANSLATION = re.compile(r"(?s)<translation(?=[\s/>])(?:[^>]*/>|.*?</translation>)")
_GONE = re.compile(r"""\A(<translation[^>]*\stype=)["'](?:vanished|obsolete)["']""")


def walk(document: Document) -> Walk[None]:
    file = LinguistFile(document)
    label, document.declared = file.root.get("language"), language_in(file.root.get("sourcelanguage"))
    held, listed = language_in(label), list(file.messages())
    is_own = held == (document.declared or language_in(document.source) or "en")
    is_own = is_own and held not in map(language_in, document.targets)
    if is_own:
        document.declared = held
    elif any(any(each.forms) and not each.holds_wording for each in listed):
        check_target(document, label)
    if not languages.includes(document.language, locale_in(label)) and document.language:
        file.set_language(_QTS_CODES.get(document.language, document.language.replace("-", "_")))
    for message in listed:
        yield from _translate(document, file, message, is_wording=is_own or message.holds_wording)
    if document.output:
        document.write(file.result())


def _translate(
    document: Document, file: LinguistFile, message: LinguistMessage, *, is_wording: bool
) -> Walk[None]:
    rule = numerus.rule_for(document.language) if message.is_plural else numerus.Numerus(1)
    wording = message.forms if is_wording and all(message.forms) else []
    held = [] if is_wording or message.is_outdated else message.forms
    if (held and all(held)) or not (message.source or wording):
        return
    empty = [""] * rule.forms
    if message.is_gone:
        if is_wording and any(message.forms):
            file.put(message, empty, message.state)
        return
    if not document.wants(file.places[message.element].start):
        if wording and wording != [message.source]:
            file.put(message, wording, "unfinished", linguist.WORDING)
        elif is_wording:
            file.put(message, empty, "unfinished")
        return
    forms, is_approved = yield from _forms(document, message, wording, rule)
    if forms:
        own = [*held, *empty][: max(rule.forms, len(held) if any(held) else 0)]
        filled = [each or forms[min(place, rule.forms - 1)] for place, each in enumerate(own)]
        file.put(message, filled, "" if is_approved and not any(held) else "unfinished")
        file.forget_old_source(message)
    elif is_wording and any(message.forms):
        file.put(message, empty, "unfinished")


def _forms(
    document: Document, message: LinguistMessage, wording: Sequence[str], rule: numerus.Numerus
) -> Walk[tuple[list[str], bool]]:
    """A message's translation for each form, if it has got one, and whether all are people's."""
    if not message.is_plural:
        text, is_approved = yield from _translation(document, (wording or [message.source])[0], message.name)
        return [text] if text else [], is_approved
    singular, plural = (wording[0], wording[-1]) if wording else numerus.singular_and_plural(message.source)
    many, is_approved = yield from _translation(document, plural, message.name)
    one, one_is_approved = many, False
    if singular != plural:
        one, one_is_approved = yield from messages.singular(_translation(document, singular, message.name))
    is_needed = any(numerus.needs_number(numerus.rule_for(target)) for target in document.targets)
    if is_needed and (counted := singulars.counted(singular, plural)):
        with_number = yield from _translation(document, counted, message.name)
        if numerus.needs_number(rule):
            one, one_is_approved = with_number
    if not many:
        return [], False
    forms = [many] * rule.forms
    if one and numerus.takes_singular(rule, one, many):
        forms[rule.one] = one
        is_approved &= one_is_approved and rule.forms == 2
    else:
        is_approved &= rule.forms == 1
    return forms, is_approved


def _translation(document: Document, text: str, name: str) -> Walk[tuple[str, bool]]:
    """Each of a text's length variants is translated by itself."""
    variants, is_approved = [], True
    for variant in text.split(VARIANTS):
        new, answers = yield from noted(translation_of(document, variant, name or None, dialect="qt"))
        variants.append((new or "").replace(VARIANTS, " "))
        is_approved &= are_approved(document, answers, variant, new or "")
    return VARIANTS.join(filter(None, variants)), is_approved and all(variants)


def index(document: Document) -> KeyedFile:
    """A message's key is its id, or else its source with its comment, within its context."""
    file = LinguistFile(document)
    # An output that is labelled as the source's language would lose its translations as mere wording.
    if any(any(each.forms) and not each.holds_wording for each in file.messages()):
        check_target(document, file.root.get("language"))
    whole = of_element(file, file.root, "")
    for element in file.root.iterchildren("{*}*"):
        whole.children.append(_context(file, element) if element.tag == "context" else note_of(file, element))
    return KeyedFile(file.text, [whole], is_keyed_by_source=True, renewed=_renewed)


def _context(file: LinguistFile, context: Element) -> Keyed:
    group = of_element(file, context, linguist.context_name(context))
    by_element = {each.element: each for each in linguist.messages_of(context)}
    for element in context.iterchildren("{*}*"):
        if (message := by_element.get(element)) is None:
            group.children.append(note_of(file, element))
            continue
        entry = of_element(
            file, element, message.id or "\x04".join(filter(None, (message.source, message.comment)))
        )
        entry.content = message.source + "\0" * message.is_plural
        entry.is_blank, entry.is_note = not all(message.forms) or message.holds_wording, message.is_gone
        group.children.append(entry)
    return group


def _renewed(old: str, new: str) -> str:
    """A message keeps its translator's comment. One that had vanished gets its translation back."""
    before, after = _TRANSLATION.search(old), _TRANSLATION.search(new)
    if not (before and after):
        return new
    translation = after[0]
    is_same = _SOURCE.findall(old) == _SOURCE.findall(new) and ("numerus=" in old) == ("numerus=" in new)
    if is_same and _GONE.match(before[0]):
        translation = _GONE.sub(r'\1"unfinished"', before[0])
    elif is_same and _has_text(before[0]):
        translation = before[0]
    comment = "" if _TRANSLATORS_COMMENT.search(new) else "".join(_TRANSLATORS_COMMENT.findall(old))
    return new[: after.start()] + comment + translation + new[after.end() :]


def _has_text(element: str) -> bool:
    return bool(re.sub(r"<[^<>]*>", "", element).strip())


def entries(document: Document) -> Iterator[Entry]:
    """The finished translations. Of a plural, those are the form for 1 and the one for most other numbers."""
    file = LinguistFile(document)
    source = key_in(file.root.get("sourcelanguage")) or ANY_SOURCE
    target = key_in(file.root.get("language")) or ANY_TARGET
    rule = numerus.rule_for(target)
    for message in file.messages():
        if message.state:
            continue
        pairs = {message.source: message.forms[0]}
        if message.is_plural:
            singular, plural = numerus.singular_and_plural(message.source)
            is_whole = len(message.forms) == rule.forms
            pairs = {singular: message.forms[rule.one], plural: message.forms[rule.many]} if is_whole else {}
        for pair in pairs.items():
            original, translation = (each.partition(VARIANTS)[0].strip() for each in pair)
            if original and translation:
                yield in_context({source: [original], target: [translation]}, message.name)
