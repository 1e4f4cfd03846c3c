"""Writing a translation as reStructuredText, so that its words stay words and its markup parses."""

import re
from collections.abc import Iterable, Iterator

from dragoman.documents.filling import SOFT, breakable
from dragoman.documents.rst.inline import MAY_FOLLOW, MAY_PRECEDE, InlineMarkup
from dragoman.text.markup import MarkupPiece

# An escaped space shows as nothing, and lets markup touch a word.
_JOINT = "\\ "
_SIGN = re.compile(r"[\\`]|(?<!\w )[*|]|[*|](?! \w)|_(?![^\W_])|(?<=:):|(?<![^\W_])_")
_OPENS_BLOCK = re.compile(r"""\(?(?:\d++|[a-zA-Z]|[ivxlcdmIVXLCDM]++)[.)](?: |$)|[-+*/•‣⁃|:.=>#_—]""")
_TOUCHES_START, _TOUCHES_END = re.compile(f"[^{SOFT}{MAY_PRECEDE}]|:"), re.compile(f"[^{MAY_FOLLOW}]|:\\S")
_ENDS_ADDRESS = re.compile(r"""[.,;:!?)"]*+(?:\s|$)""")

_Run = tuple[str, InlineMarkup | None]


def written(pieces: Iterable[MarkupPiece]) -> str:
    """The source of a text, with `SOFT` where it may be wrapped."""
    parts: list[str] = []
    last: InlineMarkup | None = None
    for text, markup in _spaced(_runs(pieces)):
        if markup is None:
            source = _SIGN.sub(r"\\\g<0>", text)
            if not parts and _OPENS_BLOCK.match(source):
                source = f"\\{source}"
            if last and (not _ENDS_ADDRESS.match(source) if last.is_address else _TOUCHES_END.match(source)):
                source = _JOINT + source
            parts.append(breakable(source))
        else:
            if parts and parts[-1].endswith(" ") and not last:
                parts[-1] = parts[-1][:-1] + SOFT
            elif parts and (last or _TOUCHES_START.match(parts[-1][-1]) or not text[:1].isalnum()):
                is_bracketed = not last and not text and parts[-1][-1] in "([\"'“‘„«/-"
                parts.append("" if is_bracketed else _JOINT)
            signs = r"[\\`<]" if markup.closing.endswith(("`", "_")) else r"[\\*]"
            parts.append(markup.opening + breakable(re.sub(signs, r"\\\g<0>", text)) + markup.closing)
        last = markup
    return "".join(parts)


def _runs(pieces: Iterable[MarkupPiece]) -> Iterator[_Run]:
    """Texts with their markup. That cannot nest, so emphasis gives way, and a link puts things after it."""
    outer: InlineMarkup | None = None
    words: list[str] = []
    displaced: list[_Run] = []
    for kind, it in pieces:
        if kind == "text":
            words.append(it)
        elif not it.closing and kind != "close" and outer and outer.opening[0] != "*":
            displaced += [(" ", None), ("", it)]
        elif (not it.closing and kind != "close") or (it.closing and not outer) or it is outer:
            text = "".join(words)
            if outer and not text.strip() and outer.opening[0] != "*" and outer.closing != "`":
                text = outer.shown  # A link must not be lost with its words.
            yield text, outer
            yield from displaced
            words, displaced = [], []
            if it.closing:
                outer = None if outer else it
            else:
                yield from [(" " * (it.role == "raised"), None), ("", it)]
    yield "".join(words), None


def _spaced(runs: Iterable[_Run]) -> list[_Run]:
    """The runs with single spaces, and none at the text's edges or just within markup."""
    spaced: list[_Run] = []
    plain = ""
    for text, markup in runs:
        if markup is None or (markup.closing and not text.strip()):
            plain += text
            continue
        plain += " " * text[:1].isspace()
        spaced += [(re.sub("[ \t\n]+", " ", plain if spaced else plain.lstrip()), None)]
        spaced += [(re.sub("[ \t\n]+", " ", text.strip()), markup)]
        plain = " " * text[-1:].isspace()
    spaced.append((re.sub("[ \t\n]+", " ", plain.rstrip() if spaced else plain.strip()), None))
    return [(text, markup) for text, markup in spaced if text or markup]
