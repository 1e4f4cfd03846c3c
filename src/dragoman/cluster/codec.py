"""Frames, messages, metadata and errors as they cross the wire. Nothing that arrives is run or imported."""

import base64
import dataclasses
import json
import secrets
from collections.abc import Mapping
from importlib import resources
from typing import Any

import numpy as np
from google.protobuf import descriptor_pb2, message_factory

from dragoman.errors import DragomanError, GraphError, Problem, TooLarge, explained
from dragoman.flow import Audio, Message, Urgency
from dragoman.flow.meta import Context, Passage
from dragoman.text.alignment.links import Links
from dragoman.text.details import Details, Wanted
from dragoman.text.matches import NearMatch
from dragoman.text.terms import Term

VERSION = 2
LARGEST_CONTENT = 256 << 20

# `cluster.proto` is loaded in its compiled form, so that no code is generated.
_compiled = descriptor_pb2.FileDescriptorSet.FromString(
    (resources.files(__package__) / "cluster.binpb").read_bytes()
)
_classes: dict[str, Any] = message_factory.GetMessages(_compiled.file)
Packet, Frames, Frame = (_classes[f"dragoman.{name}"] for name in ("Packet", "Frames", "Frame"))
_PLAIN = (str, int, float, bool, type(None))
_ENCODER = json.JSONEncoder(separators=(",", ":"), check_circular=False)
# Metadata may hold what JSON does, and what these two tables have.
_RESTORE: dict[str, Any] = {"dict": dict, "tuple": tuple, "urgency": Urgency, "bytes": base64.b64decode}
_SHAPES: dict[str, type] = {
    shape.__name__: shape
    for shape in (Audio, Context, Details, Links, Message, NearMatch, Passage, Problem, Term, Wanted)
}


class ProtocolError(DragomanError):
    """Another member sent what no member may. It ends the link to that member."""

    code = "bad_frame"


def data_fields(message: Message[Any]) -> dict[str, Any]:
    """A message as the fields of a `Data` frame, with its metadata as tagged JSON."""
    content = message.content
    if isinstance(content, Audio):
        if len(content.pcm) % 2 or not 0 < content.rate < 2**32:
            raise GraphError("audio must be whole 16-bit samples, at a rate above 0")
        kind, data, rate = "pcm", bytes(content.pcm), int(content.rate)
    elif isinstance(content, str):
        kind, data, rate = "text", content.encode(errors="surrogatepass"), 0
    else:
        kind, data, rate = "opaque", content, 0
    meta = dumps(message.meta)
    if len(data) + len(meta) > LARGEST_CONTENT:
        raise TooLarge(f"a message for another machine may be at most {LARGEST_CONTENT >> 20} MB")
    place = {"final": message.final, "segment": message.segment, "part": message.part}
    return {kind: data, "rate": rate, "meta": meta, **place}


def message_from(data: Any, node: str) -> Message[Any]:
    kind = data.WhichOneof("content")
    if kind is None or (kind == "pcm" and (not data.rate or len(data.pcm) % 2)):
        raise ProtocolError("a message has no content, or audio that is not 16-bit samples at a rate")
    content = Audio(data.pcm, data.rate) if kind == "pcm" else data.opaque
    if kind == "text":
        try:
            content = data.text.decode(errors="surrogatepass")
        except UnicodeDecodeError:
            raise ProtocolError("a message's text is not UTF-8") from None
    return Message(content, loads(data.meta), data.final, data.segment, data.part, node)


def dumps(meta: Mapping[str, Any]) -> str:
    return _ENCODER.encode(_tagged(meta))


def loads(text: str) -> dict[str, Any]:
    try:
        return dict(_DECODER.decode(text or "{}"))
    except (ValueError, TypeError, LookupError, RecursionError):
        raise ProtocolError("metadata is not a JSON object of the known kinds") from None


def _tagged(value: Any) -> Any:
    kind = type(value)
    if kind in _PLAIN:
        return value
    if kind is dict or isinstance(value, Mapping):
        if all(type(key) is str and key != "$" for key in value):
            return {key: _tagged(each) for key, each in value.items()}
        return {"$": "dict", "of": [_tagged(list(item)) for item in value.items()]}
    if isinstance(value, list):
        return list(map(_tagged, value))
    if isinstance(value, tuple):
        return {"$": "tuple", "of": list(map(_tagged, value))}
    if kind is Urgency:
        return {"$": "urgency", "of": value.value}
    if kind is bytes:
        return {"$": "bytes", "of": base64.b64encode(value).decode()}
    if isinstance(value, np.generic | np.ndarray):
        return _tagged(value.tolist())
    if _SHAPES.get(kind.__name__) is kind:
        own = {each.name: _tagged(getattr(value, each.name)) for each in dataclasses.fields(value)}
        return {"$": kind.__name__, "of": own}
    raise GraphError(f"metadata of the type {kind.__name__} cannot go to another machine; use JSON's types")


def _restored(fields: dict[str, Any]) -> Any:
    if "$" not in fields:
        return fields
    kind, value = fields["$"], fields["of"]
    return _RESTORE[kind](value) if kind in _RESTORE else _SHAPES[kind](**value)


_DECODER = json.JSONDecoder(object_hook=_restored)


def error_fields(error: Exception) -> dict[str, Any]:
    """An error as the fields of a frame. Its `token` lets a receiver tell copies of one error."""
    ours = explained(error)
    token = vars(error).setdefault("token", secrets.token_hex(8))
    words = [str(each).encode(errors="replace").decode() for each in ours.args]
    return {"kinds": [kind.__name__ for kind in type(ours).__mro__], "words": words, "token": token}


def error_from(fields: Any, known: dict[str, Exception]) -> Exception:
    """Rebuild an error, as the nearest class that this process has. Copies of one become one object."""
    if fields.token not in known:
        classes = {kind.__name__: kind for kind in _family(DragomanError)}
        kind = next((classes[name] for name in fields.kinds if name in classes), DragomanError)
        error = known[fields.token] = kind.__new__(kind)
        error.args = tuple(fields.words) or ("a worker failed",)
        vars(error)["token"] = fields.token
    return known[fields.token]


def _family(kind: type[DragomanError]) -> list[type[DragomanError]]:
    return [kind, *(each for child in kind.__subclasses__() for each in _family(child))]
