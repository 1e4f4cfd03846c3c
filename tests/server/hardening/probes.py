"""For each limit, ways to come up to it. Each gives a status, and the text that came with it."""

import io
import json
import socket
import struct
import tempfile
import zipfile
from contextlib import closing
from http.client import HTTPConnection, HTTPResponse
from urllib.parse import urlsplit

from websockets.exceptions import InvalidStatus

from tests.documents.pdf import pdfs
from tests.server.running import bearer

SENTENCE = "The quick brown fox jumps over the lazy dog, and then it rests. "
# Its queue is paused, so that what is measured is the taking in.
HELD = "source=en&target=de&queue=held"
_EDGE = "--edge\r\nContent-Disposition: form-data; name="


class Caller:
    """A tenant of its own. What it holds open is closed with the `stack`."""

    def __init__(self, server, tenant, stack):
        self.server, self.limits, self.stack = server, server.limits, stack
        self.key = server.key(tenant)

    def send(self, method, path, content=None, media="application/json"):
        headers = bearer(self.key) | {"content-type": media}
        answer = self.server.http.request(method, path, content=content, headers=headers)
        return answer.status_code, answer.text

    def post(self, path, **fields):
        return self.send("POST", path, json.dumps(fields))

    def job(self, content, media="application/json"):
        self.send("POST", "/v1/queues/held/pause")
        return self.send("POST", f"/v1/jobs?{HELD}", content, media)

    def upload(self, name, content):
        """A document that is taken must be written again too."""
        head = f'{_EDGE}"file"; filename="{name}"\r\n\r\n'.encode()
        status, text = self.job(head + content + b"\r\n--edge--", "multipart/form-data; boundary=edge")
        if status == 202:
            self.server.ask(self.key, "GET", f"/v1/jobs/{json.loads(text)['id']}/file?partial=true")
        return status, text

    def begin(self, path, size):
        """A request whose body has been asked for, so it is under way. Or else its refusal."""
        address = urlsplit(self.server.url)
        held = self.stack.enter_context(socket.create_connection((address.hostname, address.port), 600))
        held.sendall(
            f"POST {path} HTTP/1.1\r\nHost: {address.netloc}\r\nAuthorization: Bearer {self.key}\r\n"
            f"Content-Length: {size}\r\nExpect: 100-continue\r\n\r\n".encode()
        )
        return held, held.recv(12, socket.MSG_PEEK | socket.MSG_WAITALL).endswith(b"100")

    def open(self, path):
        try:
            stream = self.stack.enter_context(self.server.socket(path, self.key))
        except InvalidStatus as refusal:
            return refusal.response.status_code, refusal.response.body.decode()
        if json.loads(first := stream.recv(600))["type"] == "ready":
            return 200, first
        return 429 if json.loads(first)["code"] == "too_many" else 400, first


def answer_on(held):
    with HTTPResponse(held) as answer:
        answer.begin()
        return answer.status, answer.read().decode()


def prose(size):
    return (SENTENCE * (size // len(SENTENCE) + 1))[:size]


def texts(size, each, most, **fields):
    """JSON of exactly that size."""
    count = min(most, (size - 200) // (each + 4))
    return json.dumps({"text": [prose(each)] * count, **fields}).ljust(size).encode()


def request_body(caller, size, path="/v1/translate", **fields):
    body = texts(
        size, min(caller.limits.characters, 2000), caller.limits.texts, **fields or {"profile": "en-de"}
    )
    return caller.send("POST", path, body)


def request_of_no_declared_length(caller, size):
    body = texts(size, 100, 1, profile="en-de")
    return caller.send("POST", "/v1/translate", iter([body[:-1], body[-1:]]))


def request_for_deepl(caller, size):
    return request_body(caller, size, "/v2/translate", source_lang="EN", target_lang="DE")


def request_for_a_file_with_none(caller, size):
    status, text = request_body(caller, size, "/v2/document", target_lang="DE")
    return 200 if "file is missing" in text else status, text


def request_url(caller, size, start="/v1/translate?text=Hello&profile=en-de&pad="):
    """The question mark does not count."""
    with closing(HTTPConnection(urlsplit(caller.server.url).netloc, timeout=600)) as connection:
        connection.request("GET", start.ljust(size + 1, "x"), headers=bearer(caller.key))
        return (answer := connection.getresponse()).status, answer.read().decode()


def request_url_for_deepl(caller, size):
    return request_url(caller, size, "/v2/translate?text=Hello&source_lang=EN&target_lang=DE&pad=")


def request_fields_beside_a_file(caller, size):
    values = {
        "target_lang": "DE",
        "source_lang": "EN",
        "a": "x" * (size // 2),
        "b": "x" * (size - size // 2 - 4),
    }
    form = "".join(f'{_EDGE}"{name}"\r\n\r\n{value}\r\n' for name, value in values.items())
    form += f'{_EDGE}"file"; filename="a.txt"\r\n\r\nHello\r\n--edge--'
    return caller.send("POST", "/v2/document", form, "multipart/form-data; boundary=edge")


def job_body(caller, size):
    return caller.job(texts(size, len(SENTENCE), size))


def document_of_plain_text(caller, size):
    return caller.upload("book.txt", (f"{prose(400)}\n\n" * (size // 400))[:size].encode())


def upload(caller, size):
    """Silence, at six megabytes a second."""
    head, tail = f'{_EDGE}"file"; filename="hall.wav"\r\n\r\n'.encode(), b"\r\n--edge--"
    sound = size - len(head) - len(tail) - 44
    shape = struct.pack("<IHHIIHH", 16, 1, 8, 192_000, 192_000 * 32, 32, 32)
    with tempfile.TemporaryFile() as form:
        form.write(head + b"RIFF" + struct.pack("<I", sound + 36) + b"WAVEfmt " + shape)
        form.write(b"data" + struct.pack("<I", sound))
        form.seek(sound, io.SEEK_CUR)
        form.write(tail)
        form.seek(0)
        return caller.job(form, "multipart/form-data; boundary=edge")


def document(caller, size):
    cues = (f"1\n00:00:01,000 --> 00:00:02,000\n{prose(900)}\n\n" * (size // 940)).ljust(size, "\n")
    return caller.upload("film.srt", cues.encode())


def document_as_a_memory(caller, size):
    rows = "".join(f"{number} {'word ' * 90},{'Wort ' * 90}\n" for number in range(size // 920))
    return caller.send("PUT", "/v1/memories/large", f"en,de\n{rows}".ljust(size, "\n"), "text/csv")


def entries(caller, size):
    """It is reached by two additions. An entry has 25 bytes beside its texts, and these have 1,000 in all."""
    rows = [f"{number:08},{'W' * 967}" for number in range(size // 1000)]
    rows[0] += "W" * (size % 1000)
    for half in (rows[::2], rows[1::2]):
        answer = caller.send("POST", f"/v1/memories/m{size}/entries", "\n".join(["en,de", *half]), "text/csv")
    return answer


def terms(caller, count):
    """A glossary that is taken must be used too, which loads it."""
    rows = "".join(f"term{number},Wort{number}\n" for number in range(count // 2 - 1))
    table = f"en,de,fr\n{rows}car,Wagen{',voiture' * (count % 2)}\n"
    status, text = caller.send("PUT", "/v1/glossaries/large", table, "text/csv")
    return (
        caller.post("/v1/translate", text="A car", profile="en-de", glossary="large")
        if status == 200
        else (status, text)
    )


def terms_in_a_job(caller, count):
    return caller.job(
        json.dumps({"text": "A car", "glossary": {f"term{n}": "Wort" for n in range(0, count, 2)}})
    )


def terms_for_deepl(caller, count):
    rows = "".join(f"term{number}\tWort\n" for number in range(0, count, 2))
    return caller.post("/v2/glossaries", name="Large", source_lang="EN", target_lang="DE", entries=rows)


_WORD = {
    "[Content_Types].xml": '<Types xmlns="http://schemas.openxmlformats.org/package/2006/content-types">'
    '<Default Extension="xml" '
    'ContentType="application/vnd.openxmlformats-officedocument.wordprocessingml.document.main+xml"/></Types>',
    "_rels/.rels": '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
    '<Relationship Id="a" Target="word/document.xml" '
    'Type="http://schemas.openxmlformats.org/officeDocument/2006/relationships/officeDocument"/></Relationships>',
    "word/document.xml": '<document xmlns="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
    "<body><p><r><t>Hello</t></r></p></body></document>",
}


def _with_pictures(sizes):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, content in _WORD.items():
            archive.writestr(name, content)
        for number, size in enumerate(sizes):
            with archive.open(f"word/media/{number}.bmp", "w") as picture:
                for start in range(0, size, 1 << 20):
                    picture.write(bytes(min(1 << 20, size - start)))
    return file.getvalue()


def unpacked(caller, size):
    return caller.upload("album.docx", _with_pictures([size - sum(map(len, _WORD.values()))]))


def members(caller, count):
    return caller.upload("album.docx", _with_pictures([1] * (count - len(_WORD))))


def pages(caller, count):
    return caller.upload("book.pdf", pdfs.made(pdfs.text(30, 200, "Hello there"), *[""] * (count - 1)))


def depth(caller, levels):
    return caller.upload("deep.json", ('{"a": ' * levels + '"Hello"' + "}" * levels).encode())


def depth_in_a_request(caller, levels):
    return caller.post(
        "/v1/translate", text="<b>" * levels + "Hello" + "</b>" * levels, profile="en-de", format="html"
    )


def texts_in_a_request(caller, count):
    return caller.post("/v1/translate", text=["Hello"] * count, profile="en-de")


def texts_for_deepl(caller, count):
    return caller.post("/v2/translate", text=["Hello"] * count, source_lang="EN", target_lang="DE")


def characters(caller, count):
    return caller.post("/v1/translate", text=prose(count), profile="en-de")


def characters_for_deepl(caller, count):
    return caller.post("/v2/translate", text=prose(count), source_lang="EN", target_lang="DE")


def characters_in_a_line(caller, count):
    """Each is spelt with twelve bytes."""
    return caller.job(json.dumps({"text": "𐐀" * count}), "application/x-ndjson")


def characters_in_a_unit(caller, count):
    return caller.upload("strings.json", json.dumps({"a": prose(count - 1) + "x"}).encode())


def targets(caller, count):
    codes = [
        language["code"]
        for language in caller.server.ask(caller.key, "GET", "/v1/languages").json()["languages"]
    ]
    return caller.post("/v1/translate", text=SENTENCE, source="en", target=(codes * count)[:count])


def speech(caller, count):
    return caller.post("/v1/speech", text=prose(count), language="en")


def speech_for_openai(caller, count):
    return caller.post("/v1/audio/speech", input=prose(count), voice="en")


def one_more_glossary(caller, number):
    kind = ("glossaries", "memories")[number % 2]
    return caller.send("PUT", f"/v1/{kind}/{number}", '{"car": "Wagen"}')


def one_more_queue(caller, number):
    return caller.send("POST", f"/v1/queues/{number}/pause")


def one_more_request(caller, _):
    held, admitted = caller.begin("/v1/translate", 100)
    return (200, "") if admitted else answer_on(held)


def one_more_stream(caller, _):
    return caller.open("/v1/live?profile=en-de")


def one_more_talk(caller, _):
    return caller.post("/v1/talks")


def one_more_listener(caller, number):
    if not number:
        caller.talk = json.loads(caller.post("/v1/talks")[1])["id"]
    return caller.open(f"/v1/talks/{caller.talk}/listen?target=de")


# These are given a size.
SIZES = {
    "request": [
        *(request_body, request_of_no_declared_length, request_for_deepl, request_for_a_file_with_none),
        *(request_url, request_url_for_deepl, request_fields_beside_a_file),
    ],
    "job": [job_body],
    "upload": [upload],
    "document": [document, document_of_plain_text, document_as_a_memory],
    "terms": [terms, terms_in_a_job, terms_for_deepl],
    "entries": [entries],
    "unpacked": [unpacked],
    "members": [members],
    "pages": [pages],
    "depth": [depth, depth_in_a_request],
    "texts": [texts_in_a_request, texts_for_deepl],
    "characters": [characters, characters_for_deepl, characters_in_a_line, characters_in_a_unit],
    "targets": [targets],
    "speech": [speech, speech_for_openai],
}
# These add one, and are given the number so far.
COUNTS = {
    "glossaries": one_more_glossary,
    "queues": one_more_queue,
    "requests": one_more_request,
    "streams": one_more_stream,
    "talks": one_more_talk,
    "listeners": one_more_listener,
}
