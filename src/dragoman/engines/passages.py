"""Keeping a text's timed `passages` true to it, whatever services it has been through."""

from collections.abc import Sequence
from dataclasses import replace

from dragoman.audio.passage import Passage
from dragoman.flow import Message
from dragoman.text.sentences import separator


def retimed(message: Message[str]) -> Message[str]:
    """A service that knows nothing of passages leaves those of its input. Its text then takes their time."""
    meta = message.meta
    if "start" not in meta or "end" not in meta:
        return message
    passages: Sequence[Passage] | None = meta.get("passages")
    if passages is not None and _letters("".join(each.text for each in passages)) == _letters(
        message.content
    ):
        return message
    return replace(message, meta={**meta, "passages": [Passage(meta["start"], meta["end"], message.content)]})


def merged(parts: Sequence[Message[str]]) -> Message[str]:
    """Several texts of one segment as one, which names all their engines and has all their warnings."""
    meta = dict(parts[-1].meta)
    for key in ("engine", "warnings"):
        meta[key] = tuple(dict.fromkeys(each for part in parts for each in part.meta.get(key, ())))
    if "start" in parts[0].meta:
        meta["start"] = parts[0].meta["start"]
    if len(parts) > 1:
        meta.pop("passages", None)
    text = separator(meta.get("language") or "en").join(part.content for part in parts)
    return retimed(replace(parts[-1], content=text, meta=meta))


def texts_of(message: Message[str]) -> list[str]:
    """The text of each of its passages, or else its whole text."""
    return [passage.text for passage in message.meta.get("passages") or ()] or [message.content]


def reworded(message: Message[str], texts: Sequence[str], language: str) -> Message[str]:
    """With these in the place of its `texts_of`, at the same times."""
    meta = dict(message.meta)
    if passages := meta.get("passages"):
        meta["passages"] = [
            Passage(old.start, old.end, new) for old, new in zip(passages, texts, strict=True)
        ]
    return replace(message, content=separator(language).join(texts), meta=meta)


def _letters(text: str) -> str:
    return "".join(text.split())
