"""The two ways in which OPUS-CAT's plug-ins get a segment's inline tags into its translation.

Trados's may write each tag as a word in capitals, which has to come back. Otherwise a plug-in sends bare
text, and moves the tags itself along an alignment in the answer.
"""

import html
from collections.abc import Iterable

import regex

from dragoman.documents.tagged import Tagged
from dragoman.pipelines.text.texts import Form

# Aligning a segment of more characters than this is bulk work.
SHORT = 2000

_ALONE, _START, _END = "PLACEHOLDER", "TAGPAIRSTART", "TAGPAIREND"
# The plug-in adds a space on each side of a word.
_WORD = regex.compile(rf" ?\b({_ALONE}|{_START}|{_END})\b ?")
_WORDS = {"<g>": _START, "</g>": _END, "<x/>": _ALONE, "<s/>": _START, "<e/>": _END}
# A tag whose partner is in another segment stands alone.
_EMPTY_ELEMENTS = {_ALONE: "<x/>", _START: "<s/>", _END: "<e/>"}
_ELEMENT = regex.compile("|".join(_WORDS))
_XML = Tagged((), (), (), outline=False)
# A word or a mark, with the space before it. In scripts without spaces, a tag may follow any character.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}"
_TOKEN = regex.compile(rf"\s*+(?:[^\W{_UNSPACED}]++|\X)|\s++")
_SENTENCEPIECE = 1


def by_form(segments: Iterable[str]) -> dict[Form, list[str]]:
    """The segments as they are translated: as plain text, or as XML if they have words for tags."""
    found: dict[Form, list[str]] = {}
    for segment in segments:
        if _WORD.search(segment):
            found.setdefault(_XML, []).append(_as_xml(segment))
        else:
            found.setdefault("text", []).append(segment)
    return found


def _as_xml(segment: str) -> str:
    first, *rest = _WORD.split(segment)
    parts = [html.escape(first, quote=False)]
    opened: list[int] = []
    for word, text in zip(rest[::2], rest[1::2], strict=True):
        element = _EMPTY_ELEMENTS[word]
        if word == _START:
            opened.append(len(parts))
        elif word == _END and opened:
            parts[opened.pop()], element = "<g>", "</g>"
        parts += [element, html.escape(text, quote=False)]
    return "".join(parts)


def as_words(xml: str) -> str:
    """A translation with words for its tags.

    The plug-in takes away the space inside a pair's word. Any other would stay, so it is added only to keep
    two words apart.
    """
    parts: list[str] = []
    for piece in filter(None, regex.split(f"({_ELEMENT.pattern})", xml)):
        word = _WORDS.get(piece)
        text = f"{word} " if word == _START else f" {word}" if word == _END else word or html.unescape(piece)
        if parts and regex.fullmatch(r"\w\w", parts[-1][-1:] + text[:1]):
            parts.append(" ")
        parts.append(text)
    return "".join(parts)


def alignment(segment: str, translation: str) -> dict[str, object]:
    """The fields by which a plug-in places tags. Tokens go together by their positions alone.

    A plug-in rebuilds the translation from these tokens, in which `▁` is a space.
    """
    source, target = _tokens(segment), _tokens(translation)
    forward, backward = _in_step(len(source), len(target)), _in_step(len(target), len(source))
    return {
        "SegmentedSourceSentence": source,
        "SegmentedTranslation": target,
        "SegmentedAlignmentSourceToTarget": {str(own): [other] for own, other in enumerate(forward)},
        "SegmentedAlignmentTargetToSource": {str(own): [other] for own, other in enumerate(backward)},
        "AlignmentString": " ".join(f"{own}-{other}" for own, other in enumerate(forward)),
        "RawTranslation": " ".join(target),
        "Segmentation": _SENTENCEPIECE,
    }


def _tokens(text: str) -> list[str]:
    return [token.replace(" ", "▁") for token in _TOKEN.findall(text)] or [""]


def _in_step(own: int, others: int) -> list[int]:
    """For each of `own` tokens, the one that is as far along the `others`."""
    return [round(number * (others - 1) / max(own - 1, 1)) for number in range(own)]
