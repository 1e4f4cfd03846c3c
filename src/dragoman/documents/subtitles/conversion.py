"""One subtitle format turned into another, with its times, lines, speakers, italics, bold and underlining."""

from collections.abc import Callable, Iterator

import regex

from dragoman.audio.captions import subtitles
from dragoman.documents.subtitles import ass, cue_text, srt, ttml, vtt
from dragoman.documents.subtitles.cue_text import Syntax
from dragoman.documents.subtitles.cues import Cue, Refusal
from dragoman.errors import InputError
from dragoman.flow.meta import Passage

_READERS = {"srt": srt, "vtt": vtt, "ass": ass}
_SWITCH = regex.compile(
    r"(?i)<(?P<off>/)?(?P<name>[ibu])[.>]|\\(?P<name>[ibu])(?:[1-9]|(?P<off>0|(?=[\\}])))|\\r"
)


def cues_in(
    text: str, name: str, refusal: Refusal, check_depth: Callable[[int], None] = lambda _: None
) -> tuple[str, list[Cue], Syntax]:
    """The cues of subtitles in the format `name`, with the text that they lie in and its syntax."""
    if name == "ttml":
        return *ttml.script(text, refusal, check_depth), ttml.SYNTAX
    return text, list(_READERS[name].find(text, refusal)), _READERS[name].SYNTAX


def converted(text: str, source: str, extension: str) -> str:
    """Convert subtitles from any format to `srt` or `vtt`."""
    if source == extension:
        return text
    text, found, syntax = cues_in(text, source, lambda cause, line: InputError(f"line {line}: {cause}"))
    new, cues = _READERS[extension], []
    for cue in found:
        body = "".join(_respelt(text[slice(*cue.span)], syntax, new.SYNTAX))
        if regex.sub(r"</?[ibu]>", "", body).strip():
            # Like the name of an ASS line, a voice is not shown.
            voice = f"<v {new.SYNTAX.escape(cue.speaker)}>" if cue.speaker and new is vtt else ""
            lines = filter(None, (line.strip(" \t") for line in body.split("\n")))
            cues.append(Passage(cue.start, cue.end, voice + "\n".join(lines)))
    return subtitles.write(sorted(cues, key=lambda cue: (cue.start, cue.end)), extension)


def _respelt(body: str, old: Syntax, new: Syntax) -> Iterator[str]:
    """A cue's text in another syntax, with its switches of style as tags that nest."""
    opened: list[str] = []
    for token in cue_text.tokens(body.strip(), old):
        if token.kind != "tag":
            yield "\n" if token.kind == "line" else new.escape(old.read(token.source))
            continue
        if voice := cue_text.VOICE.match(token.source):
            yield new.escape(f"{old.read(voice[1]).strip()}: ")
        for switch in _SWITCH.finditer(token.source):
            name = (switch["name"] or "").lower()
            if name and switch["off"] is None:
                if name not in opened:
                    opened.append(name)
                    yield f"<{name}>"
            elif name in opened or not name:  # A switch with no name ends every style.
                first = opened.index(name) if name else 0
                yield from (f"</{each}>" for each in reversed(opened[first:]))
                opened[first:] = opened[first + 1 :] if name else []
                yield from (f"<{each}>" for each in opened[first:])
    yield from (f"</{each}>" for each in reversed(opened))
