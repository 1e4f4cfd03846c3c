"""The messages of `cluster.proto`, which is loaded in its compiled form so that no code is generated."""

from importlib import resources
from typing import Any

from google.protobuf import descriptor_pb2, message_factory
from google.protobuf.message import DecodeError

from dragoman.errors import DragomanError

__all__ = ["VERSION", "DecodeError", "Frame", "Frames", "Packet", "ProtocolError"]

VERSION = 2

_compiled = descriptor_pb2.FileDescriptorSet.FromString(
    (resources.files(__package__) / "cluster.binpb").read_bytes()
)
_classes: dict[str, Any] = message_factory.GetMessages(_compiled.file)
Packet, Frames, Frame = (_classes[f"dragoman.{name}"] for name in ("Packet", "Frames", "Frame"))


class ProtocolError(DragomanError):
    """Another member sent what no member may. It ends the link to that member."""

    code = "bad_frame"
