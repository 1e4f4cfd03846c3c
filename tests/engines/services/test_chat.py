import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace
from typing import NamedTuple

import pytest

from dragoman import BlockingDragoman, DragomanError, ModelError
from dragoman.engines.services import chat
from tests.server.running import Server, eventually


class Raw(NamedTuple):
    status: int
    body: object = "busy"
    headers: tuple = ()


def choice(content, reason="stop", **more):
    return {"message": {"content": content, **more}, "finish_reason": reason}


def translated(request):
    return request["messages"][-1]["content"].rpartition("\n")[2].replace("Open", "Öffne")


class Endpoint(BaseHTTPRequestHandler):
    """Gives the answers that the test has lined up, and then what its `model` makes of a request."""

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((self.path, self.headers["Authorization"], request))
        answer = self.server.answers.pop(0) if self.server.answers else self.server.model(request)
        if answer == "hang":
            self.rfile.read(1)
            return
        if isinstance(answer, int):
            answer = Raw(answer, {"error": "too long"})
        elif not isinstance(answer, Raw):
            answer = Raw(200, {"choices": [answer if isinstance(answer, dict) else choice(answer)]})
        body = json.dumps(answer.body).encode()
        self.send_response_only(answer.status)
        for header in [*answer.headers, ("Content-Length", str(len(body)))]:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def endpoint(monkeypatch):
    monkeypatch.setattr(chat, "_FIRST_WAIT", 0.001)
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.asked, server.answers, server.model = [], [], translated
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.fixture
def clock(monkeypatch):
    """The chat engine's time, which passes only when it sleeps."""
    clock = SimpleNamespace(now=0.0)

    async def sleep(seconds):
        clock.now += seconds

    monkeypatch.setattr(chat, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(chat, "asyncio", SimpleNamespace(sleep=sleep, timeout=chat.asyncio.timeout))
    return clock


def translate(port, text, source="en", target="de", **options):
    service = {"use": "chat", "url": f"http://127.0.0.1:{port}/v1/", "model": "m", "key": "k", **options}
    with BlockingDragoman(
        settings={"services": {"llm": service}, "profiles": {"p": {"translator": "llm"}}}
    ) as d:
        return d.translate(text, target, source=source, profile="p")[0]


def test_the_model_sees_masked_sentences_and_is_told_the_languages(endpoint):
    result = translate(endpoint.server_port, "Open {file} now. 🎉\n\nOpen https://example.org/a now.")
    assert result.text == "Öffne {file} now. 🎉\n\nÖffne https://example.org/a now."
    assert (result.engine, result.warnings) == ("llm", ())
    assert [request["messages"][1]["content"] for _, _, request in endpoint.asked] == ["Open X1 now."] * 2
    path, key, request = endpoint.asked[0]
    assert (path, key, request["model"]) == ("/v1/chat/completions", "Bearer k", "m")
    assert "from English into German" in request["messages"][0]["content"]


HY_MT = "Translate the following text into German. Note that you should only output"
GEMMA = "You are a professional English (en) to German (de) translator."


@pytest.mark.parametrize(
    ("options", "start", "end"),
    [
        ({"model": "tencent/Hy-MT2-1.8B-GGUF"}, HY_MT, "explanation:\n\nOpen X1 now."),
        ({"model": "translategemma:4b"}, GEMMA, "English text into German:\n\n\nOpen X1 now."),
        ({"template": "hy-mt2"}, HY_MT, "explanation:\n\nOpen X1 now."),
    ],
)
def test_a_translation_model_gets_its_own_words_and_no_system_message(endpoint, options, start, end):
    assert translate(endpoint.server_port, "Open {file} now.", **options).text == "Öffne {file} now."
    [message] = endpoint.asked[0][2]["messages"]
    assert (message["role"], message["content"][: len(start)]) == ("user", start)
    assert message["content"].endswith(end)


@pytest.mark.parametrize("options", [{"template": "general"}, {"prompt": "Put {source} into {target}."}])
def test_a_setting_overrules_the_models_name(endpoint, options):
    translate(endpoint.server_port, "Open it.", model="hy-mt2", **options)
    system, _ = endpoint.asked[0][2]["messages"]
    assert "English into German" in system["content"]
    with pytest.raises(DragomanError, match="has its own prompt"):
        translate(endpoint.server_port, "Open it.", template="hy-mt2", prompt="Translate.")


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
        ([402], True, "check its credit"),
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


REFUSAL = "I'm sorry, but I can't assist with that."
NO_TRANSLATION = {
    "filtered": choice("Öffne die", "content_filter"),
    "filtered whole": {"finish_reason": "content_filter"},
    "aborted": choice("Öffne die", "abort"),
    "cut off": choice("Öffne die", "length"),
    "out of tokens": choice("Öffne die", "MAX_TOKENS"),
    "refusal field": choice(None, refusal="No."),
    "refusal part": choice([{"type": "refusal", "refusal": "No."}]),
    "refusal in words": choice(REFUSAL),
    "only thoughts": choice("<think>The user wants the door"),
    "no choice": Raw(200, {"choices": []}),
    "filtered prompt": Raw(400, {"error": {"code": "content_filter"}}),
}


@pytest.mark.parametrize("answer", NO_TRANSLATION.values(), ids=NO_TRANSLATION)
def test_a_filtered_refused_or_cut_off_answer_is_no_translation(endpoint, answer):
    endpoint.model = lambda request: answer if "door" in translated(request) else translated(request)
    result = translate(endpoint.server_port, "Open the door. Open it.")
    assert result.text == "Open the door. Öffne it."
    assert [warning.code for warning in result.warnings] == ["untranslated"]
    with pytest.raises(DragomanError, match="llm gave no translation"):
        translate(endpoint.server_port, "Open the door.", protect=False)


def test_an_english_refusal_is_told_from_the_translation_of_one(endpoint):
    original = "Lo siento, pero no puedo ayudar con eso."
    endpoint.answers += [REFUSAL, "Es tut mir leid, dabei kann ich nicht helfen."]
    assert translate(endpoint.server_port, original, "es", "en").text == REFUSAL
    endpoint.model = lambda _: REFUSAL
    result = translate(endpoint.server_port, "Abre la puerta roja ahora.", "es", "en")
    assert (result.text, result.warnings[0].code) == ("Abre la puerta roja ahora.", "untranslated")


def test_what_a_model_refuses_is_left_out_from_then_on(endpoint):
    def model(request):
        if "max_tokens" in request:
            return Raw(400, "'max_tokens' is not supported. Use 'max_completion_tokens' instead.")
        if "temperature" in request:
            return Raw(400, "'temperature' does not support 0 with this model.")
        if request["messages"][0]["role"] == "system":
            return Raw(500, "System role not supported")
        return translated(request)

    endpoint.model = model
    result = translate(endpoint.server_port, "Open one. Open two. Open three.", connections=1)
    assert (result.text, len(endpoint.asked)) == ("Öffne one. Öffne two. Öffne three.", 3 + 3)
    assert set(endpoint.asked[-1][2]) == {"model", "messages", "max_completion_tokens"}


@pytest.mark.parametrize("needed", [3000, 20_000])
@pytest.mark.parametrize(
    ("cut_off", "whole"),
    [
        (choice("", "length"), choice),
        (choice(None, "length", reasoning_content="Hm"), lambda text: choice(text, reasoning_content="Hm")),
        (choice("<think>Hm", "length"), lambda text: choice(f"<think>Hm</think>\n\n{text}")),
        (choice("[THINK]Hm", "length"), lambda text: choice(f"[THINK]Hm[/THINK]{text}")),
        (
            choice([{"type": "thinking"}], "length"),
            lambda text: choice([{"type": "thinking"}, {"type": "text", "text": text}]),
        ),
    ],
    ids=["hidden", "field", "tags", "brackets", "parts"],
)
def test_a_thinking_model_gets_room_and_its_thoughts_are_dropped(endpoint, cut_off, whole, needed):
    endpoint.model = lambda request: whole(translated(request)) if request["max_tokens"] > needed else cut_off
    result = translate(endpoint.server_port, "Open one. Open two.", connections=1)
    assert (result.text, result.warnings) == ("Öffne one. Öffne two.", ())
    assert [translated(request) for _, _, request in endpoint.asked].count("Öffne two.") == 1


@pytest.mark.parametrize(("cut_off", "thoughts"), [("Okay, the user wants", "Hm.</think>"), ("Öff", "")])
def test_thoughts_that_show_only_in_a_longer_answer(endpoint, cut_off, thoughts):
    def model(request):
        enough = request["max_tokens"] > 3000
        return thoughts + translated(request) if enough else choice(cut_off, "length")

    endpoint.model = model
    assert (
        translate(endpoint.server_port, "Open one. Open two.", connections=1).text == "Öffne one. Öffne two."
    )


@pytest.mark.parametrize(
    "headers",
    [
        [("Retry-After", "90")],
        [("retry-after-ms", "90000")],
        [("Retry-After", "Sun, 06 Nov 1994 08:01:30 GMT"), ("Date", "Sun, 06 Nov 1994 08:00:00 GMT")],
    ],
)
def test_a_command_waits_as_long_as_it_is_asked_to(endpoint, clock, headers):
    endpoint.model = lambda request: translated(request) if clock.now >= 90 else Raw(429, headers=headers)
    result = translate(endpoint.server_port, "Open one. Open two.", connections=1)
    assert (result.text, len(endpoint.asked), clock.now) == ("Öffne one. Öffne two.", 3, 90)


def test_a_command_does_not_wait_for_hours(endpoint, clock):
    endpoint.answers.append(Raw(429, headers=[("Retry-After", "7200")]))
    with pytest.raises(ModelError, match="tried again in 7,200 s") as raised:
        translate(endpoint.server_port, "Open it.")
    assert (raised.value.retry_after, len(endpoint.asked), clock.now) == (7200, 1, 0)


def test_a_server_passes_a_pause_on_and_its_jobs_lose_nothing(endpoint, tmp_path):
    url = f"http://127.0.0.1:{endpoint.server_port}"
    service = f'{{ use = "chat", url = "{url}", retries = 0, connections = 1 }}'
    settings = 'short.translator = "short"\nlong.translator = "long"\n[queues]\nattempts = 1\n'
    server = Server(tmp_path, settings)
    config = tmp_path / "config.toml"
    config.write_text(
        config.read_text().replace("[services]", f"[services]\nshort = {service}\nlong = {service}")
    )
    times = []

    def model(request):
        times.append(time.monotonic())
        return Raw(429, headers=[("Retry-After", "2")]) if len(times) == 2 else translated(request)

    endpoint.answers.append(Raw(429, headers=[("Retry-After", "3600")]))
    endpoint.model = model
    with server.running():
        for _ in range(2):
            answer = server.http.post(
                "/translate", json={"q": "Open it.", "source": "en", "target": "de", "profile": "long"}
            )
            assert (answer.status_code, int(answer.headers["Retry-After"]) > 3000) == (503, True)
        assert len(endpoint.asked) == 1
        texts = [f"Open door {number}." for number in range(5)]
        fields = {"text": texts, "source": "en", "target": "de", "profile": "short"}
        job = server.http.post("/v1/jobs", json=fields).json()["id"]
        eventually(lambda: server.http.get(f"/v1/jobs/{job}").json()["state"] == "done")
        results = server.http.get(f"/v1/jobs/{job}/results").text.splitlines()
    assert [json.loads(line)["text"] for line in results] == [text.replace("Open", "Öffne") for text in texts]
    assert times[2] - times[1] >= 2


def test_near_matches_are_earlier_turns_with_their_masks(endpoint):
    memory = {
        "Send {name} the invoice today.": "Schick {name} heute die Faktura.",
        "Good night": "Gute Nacht",
    }
    settings = {
        "services": {"translator": {"use": "chat", "url": f"http://127.0.0.1:{endpoint.server_port}/v1"}}
    }
    with BlockingDragoman(settings=settings) as dragoman:
        dragoman.translate("Send {user} the invoice tomorrow.", "de", source="en", memory=memory)
    assert [(each["role"], each["content"]) for each in endpoint.asked[0][2]["messages"][1:]] == [
        ("user", "Send X1 the invoice today."),
        ("assistant", "Schick X1 heute die Faktura."),
        ("user", "Send X1 the invoice tomorrow."),
    ]


def test_terms_are_in_the_prompt_and_are_masked_if_the_model_ignores_them(endpoint):
    settings = {
        "services": {"translator": {"use": "chat", "url": f"http://127.0.0.1:{endpoint.server_port}/v1"}}
    }
    with BlockingDragoman(settings=settings) as dragoman:
        [result] = dragoman.translate("Send the invoice.", "de", source="en", glossary={"invoice": "Faktura"})
    first, last = (endpoint.asked[index][2]["messages"] for index in (0, -1))
    assert first[0]["content"].endswith('{"invoice": "Faktura"}')
    assert (first[1]["content"], last[1]["content"]) == ("Send the invoice.", "Send the X1.")
    assert "Faktura" not in last[0]["content"]
    assert "Faktura" in result.text
