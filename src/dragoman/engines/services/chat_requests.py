"""Writing a chat endpoint's requests, without whatever its model refuses."""

import re
from collections.abc import Set
from typing import Any

from dragoman.engines.services import chat_templates
from dragoman.flow import Message
from dragoman.settings import ServiceSettings
from dragoman.text.protection.examples import as_seen

# The names of the limit on an answer's tokens, in the order in which they are tried.
_LIMITS = ("max_tokens", "max_completion_tokens")
_EXAMPLES = 3
_ABOUT_LIMIT = re.compile(r"(?i)max[_ ]?(?:completion_?|new_|output_?)?tokens|maximum context length")
_ABOUT_SYSTEM = re.compile(r"(?i)system (?:role|message|prompt)|support 'system'|developer instruction")


def request_for(
    message: Message[str], settings: ServiceSettings, refused: Set[str], room_to_think: int
) -> dict[str, Any]:
    """The request for a sentence. `refused` has names that `objections` gave, and the room is in tokens."""
    text, meta = message.content.encode(errors="replace"), message.known
    source, target, thorough = meta.get("source"), str(meta["target"]), meta["thorough"]
    messages = chat_templates.messages(
        text.decode(),
        source,
        target,
        settings,
        takes_system="system" not in refused,
        terms=meta.get("wanted_terms", ()),
    )
    earlier = [
        turn
        for asked, answered in _examples(message)
        for turn in (
            chat_templates.messages(asked, source, target, settings, takes_system="system" not in refused)[
                -1
            ],
            {"role": "assistant", "content": answered},
        )
    ]
    request: dict[str, Any] = {"messages": [*messages[:-1], *earlier, messages[-1]]}
    if settings.model:
        request["model"] = settings.model
    if "temperature" not in refused:
        request["temperature"] = 0.5 if thorough else 0  # An answer that failed would only come again.
    if limit := _limit_name(refused):
        request[limit] = len(text) + 64 + max(room_to_think, 1024 if thorough else 0)
    return request


def objections(complaint: str, refused: Set[str]) -> set[str]:
    """What the body of an error complains of in a request, beyond what is known to be `refused`."""
    found = set()
    if "temperature" in complaint.lower():
        found.add("temperature")
    if _ABOUT_SYSTEM.search(complaint):
        found.add("system")
    if _ABOUT_LIMIT.search(complaint) and (limit := _limit_name(refused)):
        found.add(limit)
    return found - refused


def _examples(message: Message[str]) -> list[tuple[str, str]]:
    """A memory's nearest matches with their masks, to stand as earlier turns. The nearest comes last."""
    meta = message.known
    matches = [match for own in meta.get("near_matches", ()) for match in own][:_EXAMPLES]
    pair = meta.get("source") or "en", str(meta["target"])
    return [
        seen
        for match in reversed(matches)
        for seen in as_seen(match.source, match.target, lambda _: True, pair)
    ]


def _limit_name(refused: Set[str]) -> str | None:
    return next((name for name in _LIMITS if name not in refused), None)
