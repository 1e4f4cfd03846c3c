"""Reading a chat endpoint's answers, as the many servers and models write them."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal

from dragoman.timestamps import retry_after

# Servers have many words for each ending. Any other than these means that a filter or a fault stopped it.
_FINISHED = re.compile(r"(?i)stop|eos|end|complete|normal")
_CUT_OFF = re.compile(r"(?i)length|max_|limit")
_FILTERED = re.compile(
    r"(?i)content[_ ](?:filter|policy|management)|responsible_?ai|moderation|invalid_prompt|data_inspection"
    r"|prohibited_content|content exists risk"
)
_DECLINES = re.compile(
    r"(?i)(?:(?:I['’]m |I am )?(?:\w+ )?sorry|I apologi[sz]e|unfortunately|as an AI[\w ]{0,20})?"
    r"[,.]? ?(?:but )?"
    r"I(?: can(?:no|['’])t| won['’]t| will not|(?: am|['’]m) (?:unable|not able|not allowed) to) "
    r"(?:assist|help|comply|translate|fulfil|provide|continue|engage|do that)"
)
_THINK = r"(?:\w{1,8}:)?(?:think|thinking|thought|reasoning)"
_THOUGHTS_BEGIN = re.compile(rf"(?i)<{_THINK}>|\[THINK\]|◁think▷|<\|channel\|?>(?:analysis|thought)")
_THOUGHTS_END = re.compile(
    rf"(?i)</{_THINK}>|\[/THINK\]|◁/think▷|<channel\|>|<\|channel\|>final<\|message\|>"
)
_PREAMBLE = re.compile(r"^[^\n]*:[ \t]*\n\s*(?=\S)")
_QUOTES = '"“”„«»'
_LONGEST_PAUSE = 24 * 3600


@dataclass(frozen=True, slots=True)
class Reply:
    """A model's answer without its thoughts, how it ended, and whether there were any thoughts."""

    text: str
    ending: Literal["finished", "cut off", "refused"]
    thought: bool = False


REFUSED = Reply("", "refused")


def reply_in(body: bytes, asked: str) -> Reply | None:
    """The answer to the sentence `asked`. None if the body is not a chat endpoint's."""
    try:
        return _reply(json.loads(body), asked)
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return None


def _reply(answer: dict[str, Any], asked: str) -> Reply:
    if not answer["choices"]:
        return REFUSED
    choice = answer["choices"][0]
    reason = str(choice.get("finish_reason") or "stop")
    if not (_FINISHED.match(reason) or _CUT_OFF.search(reason)):
        return REFUSED
    message = choice["message"]
    content = message.get("content") or ""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    kinds = {part.get("type", "text") for part in parts}
    if message.get("refusal") or "refusal" in kinds:
        return REFUSED
    said = "".join(part["text"] for part in parts if part.get("type", "text") in ("text", "output_text"))
    thoughts, said = _without_thoughts(said, asked)
    thought = bool(
        thoughts
        or kinds & {"thinking", "reasoning"}
        or message.get("reasoning_content")
        or message.get("reasoning")
        or ((answer.get("usage") or {}).get("completion_tokens_details") or {}).get("reasoning_tokens")
    )
    if _CUT_OFF.search(reason) or (thought and not said):
        # Tokens that left no trace were spent on hidden thoughts.
        return Reply(said, "cut off", thought or not said)
    return Reply(_bare(said, asked), "finished", thought) if said else REFUSED


def declines(answer: str) -> bool:
    """Whether an answer reads as a model's own refusal, in English."""
    return bool(_DECLINES.match(answer))


def _without_thoughts(said: str, asked: str) -> tuple[str, str]:
    """The thoughts, and the rest. A server's template may have opened them, and a limit may cut them off."""
    ends = [found.end() for found in _THOUGHTS_END.finditer(said) if found[0] not in asked]
    thoughts, rest = (said[: ends[-1]], said[ends[-1] :]) if ends else ("", said)
    if (begun := _THOUGHTS_BEGIN.search(rest)) and begun[0] not in asked:
        thoughts, rest = thoughts + rest[begun.start() :], rest[: begun.start()]
    return _THOUGHTS_BEGIN.sub("", _THOUGHTS_END.sub("", thoughts)).strip(), rest.strip()


def _bare(answer: str, asked: str) -> str:
    """Without the preamble, tags and quotation marks that models like to add."""
    if "<answer>" not in asked:
        answer = answer.removeprefix("<answer>").removesuffix("</answer>").strip()
    answer = _PREAMBLE.sub("", answer) if ":" not in asked else answer
    quoted = len(answer) > 1 and answer[0] in _QUOTES and answer[-1] in _QUOTES
    return answer[1:-1] if quoted and not any(mark in asked for mark in _QUOTES) else answer


def status_of(status: int, body: bytes) -> int:
    """An answer's true status. A gateway that has already sent 200 puts its provider's in the body."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        return int(json.loads(body)["error"]["code"]) if status == 200 else status
    return status


def is_filtered(complaint: str) -> bool:
    """Whether the body of an error says that a content filter stopped the request."""
    return bool(_FILTERED.search(complaint))


def pause_in(headers: Mapping[str, str]) -> float:
    """The seconds for which the endpoint wants no requests. Azure and OpenAI also give milliseconds."""
    seconds = retry_after(headers)
    with suppress(ValueError):
        seconds = max(seconds, float(headers.get("retry-after-ms", "")) / 1000)
    return min(seconds, _LONGEST_PAUSE)
