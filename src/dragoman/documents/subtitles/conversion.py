"""One subtitle format turned into another. Times, lines, italics, bold and underlining are carried over."""

from collections.abc import Iterator

import pysubs2
import regex

from dragoman.documents.subtitles import ass, cue_text, srt, vtt
from dragoman.documents.subtitles.cue_text import Syntax
from dragoman.errors import InputError

_SYNTAXES = {"srt": srt.SYNTAX, "vtt": vtt.SYNTAX, "ass": ass.SYNTAX}
# pysubs2 would take WebVTT's notes and ids for text, and leave its entities as they are.
_FINDERS = {"srt": srt.find, "vtt": vtt.find, "ass": ass.find}
_SWITCH = regex.compile(
    r"(?i)<(?P<off>/)?(?P<name>[ibu])[.>]|\\(?P<name>[ibu])(?:[1-9]|(?P<off>0|(?=[\\}])))|\\r"
)


def converted(text: str, source: str, extension: str) -> str:
    """From `srt`, `vtt` or `ass`, to `srt` or `vtt`."""
    if source == extension:
        return text
    file = pysubs2.SSAFile()
    for cue in _FINDERS[source](text, lambda cause, line: InputError(f"line {line}: {cause}")):
        said = "".join(_respelt(text[slice(*cue.span)], _SYNTAXES[source], _SYNTAXES[extension]))
        if regex.sub(r"</?[ibu]>", "", said).strip():
            lines = r"\N".join(filter(None, map(str.strip, said.split("\n"))))
            file.append(pysubs2.SSAEvent(round(cue.start * 1000), round(cue.end * 1000), lines))
    file.sort()
    return file.to_string(extension, keep_ssa_tags=True)


def _respelt(body: str, old: Syntax, new: Syntax) -> Iterator[str]:
    opened: list[str] = []
    for token in cue_text.tokens(body.strip(), old):
        if token.kind != "tag":
            yield "\n" if token.kind == "line" else new.escape(old.read(token.source))
            continue
        for switch in _SWITCH.finditer(token.source):
            name = (switch["name"] or "").lower()
            if name and switch["off"] is None:
                yield f"<{name}>" * (name not in opened)
                opened += [name] * (name not in opened)
            elif opened and (name in opened or not name):
                inner = opened[opened.index(name) if name else 0 :]
                del opened[-len(inner) :]
                yield from (f"</{each}>" for each in reversed(inner))
                opened += inner[1:] if name else []
                yield from (f"<{each}>" for each in inner[1:] if name)
    yield from (f"</{each}>" for each in reversed(opened))
