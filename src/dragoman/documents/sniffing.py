"""Which format a file is in. Its content counts for more than its name."""

import json
import re
from contextlib import suppress
from pathlib import PurePath

from dragoman.audio.decoding.framing import first_frame
from dragoman.documents import unsupported
from dragoman.documents.dialects import dialect_of
from dragoman.documents.document import Document
from dragoman.documents.extraction import explained
from dragoman.documents.formats import BY_EXTENSION, FORMATS, TEXT, Format, named
from dragoman.documents.xml_rules import recognition
from dragoman.errors import InputError
from dragoman.text import encoding

_ZIPS, _OLE = (b"PK\x03\x04", b"PK\x05\x06"), b"\xd0\xcf\x11\xe0"
_PROPERTY_LIST = b"bplist0"
_RTF = b"{\\rtf"
# What a file is, by its first bytes.
BINARY_KINDS = {
    **dict.fromkeys(_ZIPS, "a zip archive or an office document"),
    _OLE: "an office document",
    _PROPERTY_LIST: "a binary property list",
    _RTF: "an RTF document",
    b"%PDF": "a PDF",
}
_BINARY = tuple(BINARY_KINDS)
# Recordings that chardet has no signature for. With silence or 8-bit samples they can pass for text.
_RECORDING = re.compile(
    rb"#!AMR|YUV4MPEG2 |NIST_1A\n|Creative Voice File\x1a|(?:\.snd|caff)\0|riff\.\x91|RF64\xff|DSD \x1c"
    rb"|\0\0\x01\xba|\xff[\xfa-\xfd]|\xff[\xe0-\xf9][^\0]{0,62}\0"  # MPEG, and its bare audio frames.
)
_HEAD = 1 << 16
# Programs that serve a PDF often print a little before it.
_PDF, PDF_HEAD = re.compile(rb"(?:\xef\xbb\xbf|\s)*%PDF-"), 1024
_ROOT = re.compile(
    r"\s*+(?:(?:<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*+(?:\[.*?\]\s*)?>)\s*+)*+<(?:[\w.-]+:)?([\w.-]+)[\s/>]",
    re.DOTALL | re.IGNORECASE,
)
_ROOTS = {"xliff": "xliff", "tmx": "tmx", "resources": "android", "html": "html", "ts": "ts", "tt": "ttml"}
# What a piece of a page begins with.
_PAGE_ELEMENTS = {
    "a",
    "b",
    "body",
    "div",
    "em",
    "h1",
    "h2",
    "h3",
    "i",
    "li",
    "ol",
    "p",
    "span",
    "strong",
    "ul",
}
_JSON_OBJECT = re.compile(r'\s*(?:\[\s*)*\{\s*"[^"\n]*"\s*:')
_SIGNATURES = {
    "html": r"(?i)\s*<!doctype html",
    "vtt": r"\s*WEBVTT(?:\s|\Z)",
    "srt": r"\s*+(?:\d+[ \t]*+[\r\n]+)?\d+:\d\d:\d\d[,.]\d+ *--> *\d+:\d\d:\d\d",
    "ass": r"(?i)\s*\[Script Info\]",
    "po": r'(?:\s*+#.*+)*+\s*+(?:msgctxt|msgid) "(?s:.*?)[\r\n]msg(?:str|id_plural)',
    "strings": r'(?:\s|/\*(?s:.*?)\*/|//.*+)*+"(?:[^"\\\n]|\\.)*+"\s*+=\s*+"(?:[^"\\]|\\.)*+"\s*+;',
    "stringsdict": r"\s*+(?:<[?!][^>]*+>\s*+)*+<plist(?s:.*?)<key>"
    r"NSString(?:LocalizedFormatKey|(?:VariableWidth|DeviceSpecific)RuleType)<",
    "xcstrings": r'\s*+\{(?:\s*+"sourceLanguage"\s*+:\s*+"[\w-]++"\s*+,\s*+"strings"\s*+:'
    r'|(?s:.*?)"localizations"\s*+:\s*+\{[^{}]*+\{\s*+"(?:stringUnit|variations)"\s*+:)',
    # Messages, of which one has a variable, a term or an attribute.
    "ftl": r"(?:\s*+#.*+)*+\s*+-?[A-Za-z][\w-]*+ *+=(?s:.*?)"
    r"(?:\{ [$-][A-Za-z][\w-]*+ (?:\}|->)|\n ++\.[a-z-]++ =)",
}


def is_document(head: bytes) -> bool:
    """Whether a file's first bytes are those of a document. If not, it may be a recording."""
    is_sound = _RECORDING.match(head) or first_frame(head) is not None
    return head.startswith(_BINARY) or is_pdf(head) or (not is_sound and encoding.is_text(head))


def detect_format(document: Document, asked: str | None = None, *, alone: bool = True) -> Format:
    """Detect a file's format. Prose is plain text whatever its name, and an unknown format is refused.

    Unless the file is `alone`, it is one of a folder's, and columns are only for those that are tables.
    """
    wanted = named(asked) if asked else None
    with explained(document):
        found = _binary(document) or wanted or _textual(document, alone)
    document.file.seek(0)
    if wanted and found is not wanted:
        raise document.refusal(f"it is {found.name}, not {wanted.name}")
    if found.has("binary") and is_text(document):
        raise document.refusal(f"it is text, not {found.name}; rename it, or give its format")
    if alone and (document.columns or document.id_column) and not found.has("table"):
        raise document.refusal(f"it is {found.name}, and only a table has columns")
    if alone and ((document.its and not found.has("rules")) or (document.elements and found.name != "xml")):
        raise document.refusal(
            f"it is {found.name}, which takes no {'elements' if document.elements else 'rules'}"
            + "; to read it as any other XML, give --format xml" * bool(root_of(beginning(document)))
        )
    return found


def is_text(document: Document) -> bool:
    head = _head(document)
    return not (head.startswith(_BINARY) or is_pdf(head) or _is_rtf(head)) and encoding.is_text(head)


def is_pdf(head: bytes) -> bool:
    return _PDF.match(head, 0, PDF_HEAD) is not None


def beginning(document: Document) -> str:
    """The start of a file as text that is good enough to find syntax in, whatever its encoding."""
    return _head(document).replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").decode(errors="replace")


def is_zip(document: Document) -> bool:
    return _head(document).startswith(_ZIPS)


def is_catalogue(beginning: str) -> bool:
    return re.match(_SIGNATURES["po"], beginning) is not None


def is_string_catalog(beginning: str) -> bool:
    return re.match(_SIGNATURES["xcstrings"], beginning) is not None


def root_of(beginning: str) -> str | None:
    found = _ROOT.match(beginning)
    return found[1].lower() if found else None


def _head(document: Document) -> bytes:
    document.file.seek(0)
    head = document.file.read(_HEAD)
    document.file.seek(0)
    return head


def _is_rtf(head: bytes) -> bool:
    """A text editor may have saved it, with a byte order mark."""
    return head.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n").startswith(_RTF)


def _binary(document: Document) -> Format | None:
    head = _head(document)
    if is_pdf(head):
        return FORMATS["pdf"]
    if head.startswith(_PROPERTY_LIST):
        raise document.refusal(
            "it is a binary property list, as an app's compiled strings are; give their source"
        )
    if _is_rtf(head):
        return FORMATS["rtf"]
    if head.startswith(_OLE):
        document.file.seek(max(document.file.seek(0, 2) - _HEAD, 0))
        if "EncryptedPackage".encode("utf-16-le") in head + document.file.read():
            raise document.refusal("it is encrypted; save it without a password")
        raise document.refusal("it is an old or encrypted office document; save it as DOCX, XLSX or PPTX")
    if not head.startswith(_ZIPS):
        return None
    from dragoman.documents.office import archive

    if found := archive.kind_of(document):
        return FORMATS[found]
    raise InputError(f"{document.name} is a zip archive, but no document; unpack it, and give the folder")


def _textual(document: Document, alone: bool) -> Format:
    extension = PurePath(document.name).suffix.lower().removeprefix(".")
    text, claimed = beginning(document), BY_EXTENSION.get(extension)
    claimed = None if claimed is FORMATS["xml"] else claimed
    signed = _signed(text, claimed)
    if claimed is FORMATS["ts"] and signed in (None, FORMATS["html"]):  # TypeScript has the same extension.
        claimed = None
    if claimed is FORMATS["ftl"] and signed is FORMATS["html"]:  # And so has FreeMarker.
        _refuse(document, "a FreeMarker template")
    if ruled := _by_rules(document, text, signed or claimed, alone):
        return ruled
    # A template may begin like a page, and a notebook is JSON, so there the name counts first.
    if signed in (None, FORMATS["html"]) and claimed in (None, TEXT):
        _refuse(document, unsupported.by_name(document.name, text))
    signed = signed or _dialect(text, claimed)
    found = signed or (claimed if claimed and claimed is not TEXT and not claimed.has("binary") else None)
    if not found and (_is_json(document, text) or (not claimed and _JSON_OBJECT.match(text))):
        found = FORMATS["json"]
    if found is FORMATS["json"]:
        _refuse(document, unsupported.kind_of_json(text))
    if found:
        return found
    from dragoman.documents.tables import rows

    if (alone and document.columns) or extension in ("xls", "xlsx", "ods") or rows.looks_tabular(text):
        return FORMATS["csv"]
    root = root_of(text)
    is_markup = root and not claimed and (text.rstrip().endswith(">") or document.file.seek(0, 2) > _HEAD)
    if extension == "xml" or (root and text.lstrip().startswith("<?xml")):
        raise document.refusal(recognition.NEEDS_RULES)
    if is_markup and root in _PAGE_ELEMENTS:
        return FORMATS["html"]
    if is_markup and re.search("</|/>", text):
        raise document.refusal(recognition.NEEDS_RULES)
    if not claimed:
        _refuse(document, unsupported.by_content(text))
    return claimed or TEXT


def _signed(text: str, claimed: Format | None) -> Format | None:
    """The format whose signature or root element a text begins with."""
    root = root_of(text)
    signed = (name for name, signature in _SIGNATURES.items() if re.match(signature, text))
    if root == "tt" and not re.search(r"<(?:\w+:)?(?:head|body)[\s>]|/ttml|/ttaf1", text):
        return None  # It is HTML's element.
    resx = "resx" if root == "root" and re.search("<resheader|<data name=", text) else None
    # A page's extension may be right although it begins with another format's element.
    name = next(signed, None) or resx or (None if claimed is FORMATS["md"] else _ROOTS.get(root or ""))
    return FORMATS[name] if name else None


def _by_rules(document: Document, text: str, seeming: Format | None, alone: bool) -> Format | None:
    """The format of XML that is read by rules. A caller's are also for what is `seeming` to be Android's."""
    if not (found := _ROOT.match(text)):
        return None
    is_asked = bool(document.its or document.elements)
    if seeming not in (None, TEXT) and not (seeming and seeming.has("rules")):
        return FORMATS["xml"] if is_asked and alone and seeming is FORMATS["android"] else None
    if alone and document.elements:
        return FORMATS["xml"]
    if name := recognition.vocabulary(text, found[1], found.end()):
        return FORMATS[name]
    if seeming and seeming.has("rules") and re.search(r"<(?:title|para|topicref)[\s>]", text):
        return seeming
    if recognition.holds_text(found[1], text, is_asked):
        return FORMATS["xml"]
    if seeming not in (None, TEXT):
        raise document.refusal(recognition.NEEDS_RULES)
    return None


def _dialect(text: str, claimed: Format | None) -> Format | None:
    """The markup language that a text is in, if it has no name to say so, or has another's."""
    if (claimed and claimed.name not in ("txt", "md", "rst", "tex")) or (not claimed and root_of(text)):
        return None
    name = dialect_of(text, claimed.name if claimed else None)
    # A program may have reStructuredText in its comments.
    return FORMATS[name] if name and (claimed or name == "tex" or not unsupported.by_content(text)) else None


def _refuse(document: Document, kind: str | None) -> None:
    if kind:
        raise document.refusal(
            f"it is {kind}, which is not supported; to translate all of it as plain text, give --format txt"
        )


def _is_json(document: Document, text: str) -> bool:
    if re.match(r'\s*(?:\[\s*)*(?:\{\s*)?"', text) and text.lstrip()[0] in "[{":
        if document.file.seek(0, 2) > _HEAD:
            return _JSON_OBJECT.match(text) is not None
        with suppress(ValueError, RecursionError):
            return json.loads(text) is not None
    return False
