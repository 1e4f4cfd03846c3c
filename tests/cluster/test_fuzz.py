"""What another machine sends is a message that can be passed on, or is refused as its fault."""

import json
from xmlrpc import client

from google.protobuf.message import DecodeError

from dragoman import Message, Problem
from dragoman.cluster.codec import Frame, ProtocolError, data_fields, error_fields, error_from, message_from
from dragoman.cluster.xmlrpc import http, values
from dragoman.errors import ComponentError, DragomanError, InputError, problem_of
from dragoman.flow import Audio, Urgency
from dragoman.flow.meta import Passage
from tests.support import mutation

META = {
    "language": "en",
    "warnings": (Problem("a", "b"),),
    "passages": [Passage(0, 1.5, "Hello.")],
    "more": {1: b"ab", "urgency": next(iter(Urgency)), "heard": Message(Audio(b"ab", 8000), {"a": [1]})},
}
MESSAGES = [Message(content, META) for content in ("Tür\0", b"\xff", Audio(b"abcd", 16000))]
FAILURE = ComponentError("it failed", "it said")


def test_a_frame():
    def make(random):
        fields = data_fields(random.choice(MESSAGES))
        if random.random() < 0.6:
            meta = json.dumps(mutation.as_value(random, json.loads(fields["meta"])))
            return Frame(data=fields | {"meta": meta}).SerializeToString()
        frame = random.choice([Frame(data=fields), Frame(close={"error": error_fields(FAILURE)})])
        return mutation.as_bytes(random, frame.SerializeToString())

    def reads(data):
        try:
            frame = Frame.FromString(data)
            if frame.HasField("close"):
                return problem_of(error_from(frame.close.error, {}))
            message = message_from(frame.data, "node")
        except (DecodeError, ProtocolError):
            return False
        return Frame(data=data_fields(message))

    mutation.campaign("frame", 1000, make, reads)


def test_a_call_by_xml_rpc():
    def make(random):
        fields = values.struct(random.choice(MESSAGES)), values.failure(FAILURE), [True, 1.5]
        data = client.dumps(random.choice([fields] * 5 + [client.Fault(1, "no")]), "process").encode()
        return random.choice([mutation.as_text, mutation.as_xml, retyped])(random, data)

    def retyped(random, data):
        old = random.choice([b"string", b"int", b"base64", b"boolean", b"double", b"struct", b"array"])
        new = random.choice([b"nil", b"i8", b"bigdecimal", b"dateTime.iso8601", b"string", b"array", b"int"])
        return data.replace(old + b">", new + b">", random.choice([2, 4, -1]))

    def reads(data):
        try:
            arguments, _ = http.parse(data)
            assert all(isinstance(values.failure_from("it", each), DragomanError) for each in arguments)
            message = values.message_from(next(iter(arguments), None))
        except (InputError, client.Fault):
            return False
        return http.parse(client.dumps((values.struct(message),), "next").encode())

    mutation.campaign("call", 500, make, reads)
