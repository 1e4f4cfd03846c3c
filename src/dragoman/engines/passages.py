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


def _letters(text: str) -> str:
    return "".join(text.split())
