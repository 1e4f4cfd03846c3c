"""The pages that programs put into a Word document as they are, for Word to convert when it opens it."""

import email
import email.policy
from email.message import EmailMessage

from dragoman.documents import html
from dragoman.documents.document import Document, Walk, ask_text
from dragoman.documents.office.ooxml import OoxmlPackage
from dragoman.text import encoding

_MARK = "\ufeff"  # Without it Word takes UTF-8 for the system's code page.


def walk(package: OoxmlPackage, part: str) -> Walk[None]:
    """Translate an imported part that is HTML, a web archive or plain text."""
    document, data = package.document, package.read(part)
    if b"mime-version:" in data[:1000].lower():
        package.put(part, (yield from _web_archive(document, data)))
    elif b"\0\0" in data[:1000]:
        document.warn("not_translated", "content imported from another file was left; save it in Word first")
    elif (text := encoding.decode(data, document.name, document.warnings)).lstrip().startswith("<"):
        written = yield from html.page(document, text, saved=True)
        package.put(part, (_MARK + written).encode(errors="replace"))
    else:
        lines = []
        for line in text.split("\n"):
            lines.append((yield from ask_text(line)))
        package.put(part, (_MARK + "\n".join(lines)).encode(errors="replace"))


def _web_archive(document: Document, data: bytes) -> Walk[bytes]:
    message = email.message_from_bytes(data, policy=email.policy.SMTP)
    for page in message.walk():
        if isinstance(page, EmailMessage) and page.get_content_type() == "text/html":
            written = yield from html.page(document, page.get_content(), saved=True)
            location = page["Content-Location"]
            page.set_content(written, subtype="html", cte="quoted-printable")
            if location:
                page["Content-Location"] = location
    return message.as_bytes()
