"""What the formats share that hold a translation beside its source: XLIFF, TMX and PO."""

import html

from dragoman import languages
from dragoman.documents import xml
from dragoman.documents.document import Answers, Document, Walk, language_in, recorded
from dragoman.documents.strings import icu, messages
from dragoman.documents.strings.phrases import SYNTAX_SIGNS, Dialect
from dragoman.documents.xml import Element
from dragoman.text import access_keys
from dragoman.text.markup import TOKEN


def check_target(document: Document, label: str | None, line: int | None = None) -> None:
    """Refuse a target other than the language of a file's translations: it has room for only one."""
    held = language_in(label)
    if held is None and len(document.targets) > 1:
        raise document.refusal(
            "it holds translations and does not say in which language; ask for that language alone", line
        )
    if held and (
        other := next((target for target in document.targets if languages.normalize(target) != held), None)
    ):
        raise document.refusal(
            f"it holds translations into {_named(held)}, so it cannot be translated into {_named(other)}; "
            "use a copy without translations",
            line,
        )


def _named(code: str) -> str:
    return f"{languages.name(languages.normalize(code))} ({code})"


def translation_of(
    document: Document, text: str, name: str | None = None, *, java: bool = False, dialect: Dialect = "plain"
) -> Walk[str | None]:
    """A string's translation, as by `messages.label`, or None unless every part of it was translated."""
    inner = (
        messages.message(document, text, name, java=True)
        if java
        else messages.label(document, text, name, dialect=dialect)
    )
    written, answers = yield from recorded(inner, name)
    said = [access_keys.split(each.text)[0] if each.access_key else each.text for _, each in answers if each]
    # The text also comes back in place of a translation that could not be used.
    discarded = written == text and said != [unit.text for unit, _ in answers]
    return written if 0 < len(said) == len(answers) and not discarded else None


def are_approved(document: Document, answers: Answers, source: str, written: str) -> bool:
    """Whether what is `written` for a source is all people's.

    It is not if it has plural forms that are copies of `other`, or has lost signs that were like markup.
    """
    if icu.has_choice(source) and len(messages.plural_forms(document.language)) > 2:
        return False
    if not answers or not all(answer and answer.is_approved for _, answer in answers):
        return False
    said = "".join(TOKEN.sub("", answer.text) for _, answer in answers if answer)
    return all(sign in written or sign in html.unescape(written) for sign in SYNTAX_SIGNS if sign in said)


def made_like(other: Element, name: str) -> Element:
    """An empty element in the same namespace."""
    return other.makeelement(xml.sibling(other, name), nsmap=other.nsmap)


def add_after(sibling: Element, new: Element) -> None:
    """Insert an element after a sibling, on a line of its own if the sibling has one."""
    before, parent = sibling.getprevious(), sibling.getparent()
    assert parent is not None
    indentation = parent.text if before is None else before.tail
    sibling.addnext(new)
    new.tail, sibling.tail = sibling.tail, indentation if indentation and indentation.isspace() else None


def save(document: Document, root: Element) -> None:
    """Write a tree to the output. A parser reads every line end as LF, so those of Windows are put back."""
    if document.output:
        document.file.seek(0)
        windows = b"\r\n" in document.file.read(4096).replace(b"\0", b"")
        document.write(xml.serialised(root).replace(b"\n", b"\r\n" if windows else b"\n"))
