"""Messages and errors in the types that XML-RPC has."""

import re
import sys
from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from dragoman.cluster.codec import error_fields, error_from
from dragoman.errors import ComponentError, InputError, problem_of
from dragoman.flow import Audio, Content, Message
from dragoman.flow.meta import shown

# What XML cannot hold, or would turn into something else.
_NOT_XML = re.compile(r"[\x00-\x08\x0b-\x1f\ud800-\udfff\ufffe\uffff]")
_LARGEST = sys.float_info.max


def struct(message: Message[Any], *, content: bool = True, meta: bool = True) -> dict[str, Any]:
    fields: dict[str, Any] = {"final": message.final, "node": safe(message.node)}
    if content:
        fields["content"] = _value(message.content)
    if meta:
        fields["meta"] = safe(shown(message.meta))
    return fields


def message_from(fields: object) -> Message[Any]:
    match fields:
        case {"content": content, **rest} if isinstance(meta := rest.get("meta", {}), dict):
            final, node = bool(rest.get("final", True)), str(rest.get("node", ""))
            return Message(_content(content), meta, final, node=node)
    raise InputError("a message is a struct with a content, and perhaps a struct as its meta")


def failure(error: Exception | None) -> Any:
    """An error as `closed` is told it: a struct, or the empty string if there is none."""
    if error is None:
        return ""
    return safe({"code": problem_of(error).code, "message": problem_of(error).message, **error_fields(error)})


def failure_from(name: str, said: object) -> Exception:
    match said:
        case {"kinds": [*kinds], "words": [*words], "token": str(token)}:
            return error_from(SimpleNamespace(kinds=map(str, kinds), words=map(str, words), token=token), {})
        case {"message": message}:
            said = message
    return ComponentError(f"{name} answered with an error", str(said)[:500])


def safe(value: Any) -> Any:
    """A value as XML-RPC can hold it: with no None, no control character, and no integer over 32 bits."""
    if isinstance(value, Mapping):
        return {safe(key): safe(each) for key, each in value.items() if each is not None}
    if isinstance(value, list):
        return [safe("" if each is None else each) for each in value]
    if isinstance(value, str):
        return _NOT_XML.sub("\ufffd", value)
    if isinstance(value, int) and not isinstance(value, bool):
        # The library takes no subclass, as an enum is.
        return float(min(max(value, -_LARGEST), _LARGEST)) if abs(value) >= 2**31 else int(value)
    return value


def _value(content: Content) -> Any:
    if isinstance(content, Audio):
        return {"pcm": content.pcm, "rate": content.rate}
    if isinstance(content, str) and _NOT_XML.search(content):
        return {"utf8": content.encode(errors="replace")}
    return content


def _content(value: object) -> Content:
    match value:
        case str() | bytes():
            return value
        case {"utf8": bytes(data)}:
            return data.decode(errors="replace")
        case {"pcm": bytes(pcm), "rate": int(rate)} if 0 < rate < 2**31 and len(pcm) % 2 == 0:
            return Audio(pcm, rate)
    raise InputError("a content is a string, base64, or a struct of 16-bit pcm and its rate")
