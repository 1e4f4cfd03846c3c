import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dragoman import BlockingDragoman, DragomanError, ModelError
from dragoman.engines.services import chat


class Endpoint(BaseHTTPRequestHandler):
    """Gives the answers that the test has lined up, and then the user's message with one word changed."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.path, self.headers["Authorization"], request))
        text = request["messages"][1]["content"].replace("Open", "Öffne")
        answer = self.server.answers.pop(0) if self.server.answers else text
        if answer == "hang":
            self.rfile.read(1)
            return
        choice = (
            answer if isinstance(answer, dict) else {"message": {"content": answer}, "finish_reason": "stop"}
        )
        body = json.dumps(
            {"error": "too long"} if isinstance(answer, int) else {"choices": [choice]}
        ).encode()
        self.send_response(answer if isinstance(answer, int) else 200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setattr(chat, "_FIRST_WAIT", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.asked, server.answers = [], []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def translate(port, text, **options):
    service = {"use": "chat", "url": f"http://127.0.0.1:{port}/v1/", "model": "m", "key": "k", **options}
    with BlockingDragoman(
        settings={"services": {"llm": service}, "profiles": {"p": {"translator": "llm"}}}
    ) as d:
        return d.translate(text, "de", source="en", profile="p")[0]


def test_the_model_sees_masked_sentences_and_is_told_the_languages(endpoint):
    result = translate(endpoint.server_port, "Open {file} now. 🎉\n\nOpen https://example.org/a now.")
    assert result.text == "Öffne {file} now. 🎉\n\nÖffne https://example.org/a now."
    assert (result.engine, result.warnings) == ("llm", ())
    assert [request["messages"][1]["content"] for _, _, request in endpoint.asked] == ["Open X1 now."] * 2
    path, key, request = endpoint.asked[0]
    assert (path, key, request["model"]) == ("/v1/chat/completions", "Bearer k", "m")
    assert "from English into German" in request["messages"][0]["content"]


@pytest.mark.parametrize(
    "answers",
    [
        [503, 429],
        [500],
        ["hang"],
        ["Öffne es."],
        [{"message": {"content": "Öffne X1"}, "finish_reason": "length"}],
        ["Sure! " + "Here is a long explanation of X1. " * 5],
        ['<think>Hm, X1.</think>\nIn German:\n\n"Öffne X1 now."'],
    ],
    ids=["busy", "error", "hang", "lost mask", "cut off", "chatter", "thoughts"],
)
def test_a_bad_answer_is_mended_or_asked_again(endpoint, answers):
    endpoint.answers += answers
    assert translate(endpoint.server_port, "Open {file} now.", timeout=1).text == "Öffne {file} now."
    assert not endpoint.answers


@pytest.mark.parametrize(
    ("answers", "down", "cause"),
    [
        ([503] * 3, True, "busy or down"),
        ([401], True, "check its url, key and model"),
        ([{}], True, "did not answer as a chat endpoint"),
        ([400], False, 'HTTP 400: {"error": "too long"}'),
    ],
)
def test_a_failure_says_whether_the_endpoint_or_the_text_is_at_fault(endpoint, answers, down, cause):
    endpoint.answers += answers
    with pytest.raises(DragomanError) as raised:
        translate(endpoint.server_port, "Open it.")
    assert (isinstance(raised.value, ModelError), cause in str(raised.value)) == (down, True)
    assert len(endpoint.asked) == len(answers)


def test_an_endpoint_that_is_not_there_is_down():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(ModelError, match="cannot reach llm"):
            translate(closed.getsockname()[1], "Open it.", retries=0)
