"""Making a preamble fit the translation, and saying what it still lacks."""

import re
from collections.abc import Iterator

import regex

from dragoman import languages
from dragoman.documents.document import Document
from dragoman.text import encoding
from dragoman.text.spans import spliced

_Edit = tuple[int, int, str]

# Where babel's name for a language is not its English one.
_BABEL = {
    "de": "ngerman",
    "de-AT": "naustrian",
    "de-CH": "nswissgerman",
    "en-GB": "british",
    "en-US": "american",
    "pt-BR": "brazilian",
    "no": "norsk",
    "nb": "norsk",
    "nn": "nynorsk",
    "sl": "slovene",
    "hu": "magyar",
    "ms": "malay",
    "gd": "scottish",
}
_CLASSIC = (
    "af bg br ca cs cy da el en eo es et eu fi fr ga gl hr id is it la lt lv mk nl pl pt ro ru sk sq sv tr uk"
)
_OLD_NAMES = (
    "german germanb austrian frenchb francais portuges brazil USenglish UKenglish canadian australian"
)
# Their shorthands take over signs that tables, pictures and options need.
_RISKY = ("turkish", "czech", "slovak", "spanish", "galician", "latin")
_CODECS = {"latin1": "cp1252", "ansinew": "cp1252", "latin9": "iso8859-15", "applemac": "mac-roman"}

_PACKAGE = r"\\(?:usepackage|RequirePackage)\s*+(?:\[(?P<options>[^\[\]]*+)\]\s*+)?(?P<name>\{%s\})"
_CLASS = re.compile(r"\\documentclass\s*+(?:\[(?P<options>[^\[\]]*+)\]\s*+)?\{[^{}]*+\}")
_POLYGLOSSIA = re.compile(
    r"\\set(?:main|default)language\s*+(?P<all>(?:\[[^\[\]]*+\])?\{(?P<name>[\w-]++)\})"
)
_UNICODE_FONTS = re.compile(
    r"fontspec|polyglossia|\\babelfont|\\setmainfont|unicode-math|xeCJK|ctex|luatexja"
)
_GENERATED = re.compile(r"\\(?:tableofcontents|chapter|caption|begin\{abstract\}|today)(?![A-Za-z])")
_READS_FILE = re.compile(r"\\(?:input|include|subfile|(?:sub)?import)(?![A-Za-z])")
_NEEDS_T1 = re.compile("[«»‹›ąęįųǫĄĘĮŲǪðÐþÞđĐŋŊ]")
# For each script, what in a preamble shows that pdfLaTeX can set it.
_SCRIPTS = {"Cyrillic": "T2[ABC]|russian|ukrainian|bulgarian|macedonian", "Greek": "LGR|greek"}
_SCRIPTS |= {"Vietnamese": "T5|vietnam", "other": "CJK|kotex"}
_LETTERS = regex.compile(
    r"(?P<Cyrillic>\p{Cyrillic})|(?P<Greek>\p{Greek}{2})|(?P<Vietnamese>[ơưƠƯ\u1ea0-\u1ef1])"
    r"|(?P<other>(?![\p{Latin}\p{Greek}\p{Common}])\p{L})"
)


def decoded(document: Document) -> str:
    """A file's text, in the encoding that it gives to `inputenc` unless it is UTF-8."""
    data = document.data()
    found = re.search(rb"(?m)^[ \t]*+\\usepackage\[([\w-]++)\]\{inputenc\}", data)
    codec = _CODECS.get(found[1].decode(), found[1].decode()).encode() if found else b""
    return encoding.as_declared(data, lambda _: re.match(rb"(.+)", codec)) or document.text()


def without_comments(text: str) -> str:
    """The text with spaces for its comments, so that all else keeps its place."""
    return re.sub(r"(\\.)|%[^\r\n]*+", lambda found: found[1] or " " * len(found[0]), text)


def has_german_shorthands(preamble: str) -> bool:
    return re.search(r"[\[{,=]\s*+n?(?:german|austrian)b?\s*+[\]},]", preamble) is not None


def adapted(document: Document, original: str, text: str, said: str) -> str:
    """A translation with its language and encoding declared. `said` is all the text that is new in it."""
    code = without_comments(text)
    head = code.partition("\\begin{document}")[0]
    edits = [*_encoding(head, text), *_babel(document, head, code), *_polyglossia(document, head, code)]
    declared, has_fonts = _CLASS.search(head), _UNICODE_FONTS.search(head)
    if _NEEDS_T1.search(said) and not has_fonts and not re.search(r"\bT1\b", head):
        if declared:
            newline = "\r\n" if "\r\n" in text else "\n"
            edits.append((declared.end(), declared.end(), f"{newline}\\usepackage[T1]{{fontenc}}"))
        else:
            document.warn("preamble_needed", "pdfLaTeX needs \\usepackage[T1]{fontenc} for its letters")
    text = spliced(text, sorted(edits))
    _check_script(document, without_comments(text)[: len(head) + 100], original, said)
    if said and declared and _GENERATED.search(code) and not re.search("babel|polyglossia", head):
        name = languages.name(document.language)
        document.warn(
            "preamble_needed", f"load babel for {name}, or the headings that LaTeX adds stay as they are"
        )
    return text


def _check_script(document: Document, head: str, original: str, said: str) -> None:
    old, new = ({found.lastgroup or "" for found in _LETTERS.finditer(text)} for text in (original, said))
    has_fonts, name = _UNICODE_FONTS.search(head), languages.name(document.language)
    if has_fonts and new - old:
        document.warn(
            "preamble_needed", f"see that its fonts have the letters of {name}, or they are left out"
        )
    elif not has_fonts and any(not re.search(_SCRIPTS[script], head) for script in new - old):
        tag = languages.normalize(document.language)
        document.warn(
            "preamble_needed",
            f"pdfLaTeX cannot set {name} as it is; run LuaLaTeX, with \\usepackage[bidi=basic]{{babel}}, "
            f"\\babelprovide[import={tag},main]{{{_english(tag)}}} "
            "and \\babelfont{rm}{a font that has it}",
        )


def _encoding(head: str, text: str) -> Iterator[_Edit]:
    # It also holds for the chapters of a book, whose translations are UTF-8.
    has_other_files = "\\begin{document}" not in text or _READS_FILE.search(text)
    for found in re.finditer(_PACKAGE % "inputenc", head):
        is_legacy = found["options"] and not found["options"].startswith("utf8")
        if is_legacy and (has_other_files or not text.isascii()):
            yield *found.span("options"), "utf8"
    if magic := re.search(r"(?i)% ?!TeX encoding ?= ?(?!UTF-?8)([^\r\n]++)", text[:1000]):
        yield *magic.span(1), "UTF-8"


def _english(code: str) -> str:
    return re.split(r"\W", languages.name(languages.base(code)))[0].lower()


def _babel_name(locale: str) -> str | None:
    """The option that loads a language, if it has one that works with every engine."""
    code = languages.base(locale)
    return _BABEL.get(locale) or _BABEL.get(code) or (_english(code) if code in _CLASSIC.split() else None)


def _babel(document: Document, head: str, code: str) -> Iterator[_Edit]:
    """Add the new language as the main one. The old stays loaded, since the preamble may refer to it."""
    if not (package := re.search(_PACKAGE % "babel", head)):
        return
    known = {*_BABEL.values(), *map(_english, _CLASSIC.split()), *_OLD_NAMES.split()}
    lists = [each for each in (_CLASS.search(head), package) if each and each["options"]]
    named = [
        (each, option)
        for each in lists
        for option in re.compile(r"(main\s*+=\s*+)?(\w++)").finditer(head, *each.span("options"))
        if option[2] in known
    ]
    if not (name := _babel_name(document.language)):
        language = languages.name(document.language)
        document.warn("preamble_needed", f"babel's language was left; load {language} with \\babelprovide")
        return
    holder, main = max(reversed(named), key=lambda each: bool(each[1][1]), default=(package, None))
    if main and main[2] == name:
        return
    added = [name] if not main else []
    if main:
        is_loaded = any(option[2] == name for _, option in named)
        yield *main.span(), f"{main[2]},{'main=' * bool(main[1] or (is_loaded and holder is package))}{name}"
        yield from _selections(code, main[2], name)
    added += ["shorthands=off"] * (name in _RISKY and "shorthands" not in package[0])
    if added and package["options"] is None:
        yield package.start("name"), package.start("name"), f"[{','.join(added)}]"
    elif added:
        yield package.start("options"), package.start("options"), ",".join([*added, ""])


def _polyglossia(document: Document, head: str, code: str) -> Iterator[_Edit]:
    name = _english(document.language)
    if (found := _POLYGLOSSIA.search(head)) and found["name"] != name:
        yield *found.span("all"), f"{{{name}}}\\setotherlanguage{found['all']}"
        yield from _selections(code, found["name"], name)


def _selections(code: str, old: str, new: str) -> Iterator[_Edit]:
    for found in re.finditer(rf"\\selectlanguage\{{({re.escape(old)})\}}", code):
        yield *found.span(1), new
