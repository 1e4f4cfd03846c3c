"""Keeping a text's timed `passages` true to it, whatever services it has been through."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from dragoman.flow import Message
from dragoman.flow.meta import Passage
from dragoman.text.sentences import separator


def retimed(message: Message[str], spoken: Sequence[Passage] = ()) -> Message[str]:
    """A service that knows nothing of passages leaves those of its input. Its text then takes their time.

    It takes their speaker too, or that of the `spoken` passages that it was made from.
    """
    meta = message.known
    if "start" not in meta or "end" not in meta:
        return message
    written = "".join(each.text for each in meta.get("passages", ()))
    if "passages" in meta and _letters(written) == _letters(message.content):
        return message
    speaker = sole_speaker(spoken or meta.get("passages", ()))
    return message.with_meta(passages=[Passage(meta["start"], meta["end"], message.content, speaker=speaker)])


def sole_speaker(passages: Iterable[Passage]) -> str | None:
    """The one who says all of these. A text that joins the words of several is nobody's."""
    speakers = {each.speaker for each in passages}
    return speakers.pop() if len(speakers) == 1 else None


def merged(parts: Sequence[Message[str]]) -> Message[str]:
    """Several texts of one segment as one, which names all their engines and has all their warnings."""
    meta = dict(parts[-1].meta)
    for key in ("engine", "warnings"):
        meta[key] = tuple(dict.fromkeys(each for part in parts for each in part.meta.get(key, ())))
    if "start" in parts[0].meta:
        meta["start"] = parts[0].known["start"]
    if len(parts) > 1:
        meta.pop("passages", None)
    text = separator(meta.get("language") or "en").join(part.content for part in parts)
    spoken = [each for part in parts for each in part.known.get("passages", ())]
    return retimed(replace(parts[-1], content=text, meta=meta), spoken)


def written_in(message: Message[str]) -> str | None:
    """A stream's `source` may have been translated already, and the text then has a `language` of its own."""
    return message.known.get("language") or message.known.get("source")


def texts_of(message: Message[str]) -> list[str]:
    """The text of each of its passages, or else its whole text."""
    return [passage.text for passage in message.known.get("passages") or ()] or [message.content]


def reworded(message: Message[str], texts: Sequence[str], language: str) -> Message[str]:
    """With these in the place of its `texts_of`, at the same times."""
    if passages := message.known.get("passages"):
        timed = [replace(old, text=new, words=()) for old, new in zip(passages, texts, strict=True)]
        message = message.with_meta(passages=timed)
    return replace(message, content=separator(language).join(texts))


def _letters(text: str) -> str:
    return "".join(text.split())
