"""What every translator gets from Dragoman, whether it is built in or the operator's own."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from dragoman import LanguageError, languages, model, service, settings
from dragoman.flow import Message, run
from dragoman.models import families
from dragoman.models.model import InPlace
from dragoman.models.tasks import TranslationModel
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.runtime import Runtime
from dragoman.text.protection.protect import Answer
from tests.models import samples

PAIRS = ["zu-en", "en-xh", "en-yo"]
TEXT = "The old goat sleeps in the garden."
asked = []


def answer(source, target, sentence):
    """Another sentence for each target, with whatever is not a plain word left as it is."""
    asked.append((source, target, sentence))
    words = (word[::-1] + target if word.isalpha() else word for word in sentence.split())
    return " ".join(words)


class Toy(TranslationModel):
    family = "toy"

    @classmethod
    def by_name(cls, name):
        return InPlace(name, cls.family, samples.FIXTURES) if name == "toy" else None

    def load(self, hardware):
        return lambda batch: [Answer(answer(each.source, each.target, each.text)) for each in batch]


@service(takes=str, gives=str)
async def as_service(inbox, emit):
    async for message in inbox:
        said = answer(message.meta["source"], message.meta["target"], message.content)
        await emit(said + message.meta.get("suffix", ""), confidence=0.25, by="hand")


@model(takes=str, gives=str)
def as_model(sentences, source, target):
    return [answer(source, target, sentence) for sentence in sentences]


class Endpoint(BaseHTTPRequestHandler):
    """A chat endpoint whose prompt is the two languages' names."""

    def do_POST(self):
        prompt, text = (
            each["content"]
            for each in json.loads(self.rfile.read(int(self.headers["content-length"])))["messages"]
        )
        said = answer(*map(languages.normalize, prompt.split()), text)
        self.send_response(200)
        self.end_headers()
        self.wfile.write(json.dumps({"choices": [{"message": {"content": said}}]}).encode())

    def log_message(self, *_):
        pass


# A program that has the endpoint translate each line.
PROGRAM = """
import json, sys, urllib.request
post = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
for line in sys.stdin:
    body = {"messages": [{"content": " ".join(sys.argv[2:])}, {"content": line.strip()}]}
    print(json.load(post(sys.argv[1], json.dumps(body).encode()))["choices"][0]["message"]["content"])
"""


@pytest.fixture(scope="module")
def url():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endpoint) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(params=["built in", "service", "model", "program", "chat"])
def defined(request, url, monkeypatch):
    """The settings for a translator of each kind."""
    asked.clear()
    named = families.named
    monkeypatch.setitem(families.FAMILIES, "toy", "Toy")
    monkeypatch.setattr(families, "named", lambda name: Toy if name == "toy" else named(name))
    if request.param == "built in":
        return {"models": {"translators": dict.fromkeys(PAIRS, "toy")}, "profiles": {"it": {}}}
    return own(
        {
            "service": {"python": f"{__name__}:as_service"},
            "model": {"python": f"{__name__}:as_model"},
            "program": {"command": [sys.executable, "-c", PROGRAM, url, "{source}", "{target}"]},
            "chat": {"use": "chat", "url": url, "prompt": "{source} {target}"},
        }[request.param]
    )


def own(definition, **more):
    its = {"languages": PAIRS, "protect": True, **definition, **more}
    return {"services": {"it": its}, "profiles": {"it": {"translator": "it"}}}


async def translate(runtime, text, source, targets, profile="it", **meta):
    """Each target's final message."""
    plan, said = runtime.profiles.plan(targets, source, profile), {}

    async def inputs():
        yield Message(text, {"source": source, **meta})

    async def keep(event):
        if isinstance(event, Message):
            said[event.node] = event
        elif event.error:
            raise event.error

    await run(graphs.text_graph(plan), inputs(), keep)
    return list(map(said.get, targets.split(",")))


def serving(chosen):
    return Runtime(settings.load(flags=chosen), serving=True)


async def test_text_in_the_targets_language_is_left_alone(defined):
    async with serving(defined) as runtime:
        [said] = await translate(runtime, TEXT, "en", "en")
    assert (said.content, said.meta.get("warnings", ()), said.meta.get("engine", ()), asked) == (
        TEXT,
        (),
        (),
        [],
    )


async def test_a_repeat_is_cached_for_its_tenant_alone(defined):
    async with serving(defined) as runtime:
        said = [
            (await translate(runtime, TEXT, "en", "xh", tenant=each))[0] for each in ("ann", "ann", "bob")
        ]
    assert asked == [("en", "xh", TEXT)] * 2
    assert [each.content for each in said] == [answer("en", "xh", TEXT)] * 3
    assert said[0].meta["engine"] == said[1].meta["engine"] != ()


async def test_targets_with_no_pair_share_the_way_through_english(defined):
    async with serving(defined) as runtime:
        said = await translate(runtime, TEXT, "zu", "xh,yo")
    assert sorted(each[:2] for each in asked) == [("en", "xh"), ("en", "yo"), ("zu", "en")]
    english = answer("zu", "en", TEXT)
    assert [each.content for each in said] == [answer("en", "xh", english), answer("en", "yo", english)]
    assert [(each.meta["source"], len(each.meta["engine"])) for each in said] == [("zu", 2)] * 2


async def test_an_address_is_kept_from_it_and_comes_back(defined):
    async with serving(defined) as runtime:
        [said] = await translate(runtime, "Please write to ann@example.com before noon.", "en", "xh")
    assert ("ann@example.com" in said.content, "example" in asked[0][2], len(asked)) == (True, False, 1)


async def test_a_pair_with_no_way_is_refused(defined):
    async with serving(defined) as runtime:
        with pytest.raises(LanguageError, match="xh"):
            await translate(runtime, TEXT, "xh", "yo")
    assert asked == []


async def test_a_services_metadata_is_cached_with_its_answer():
    asked.clear()
    async with serving(own({"python": f"{__name__}:as_service"})) as runtime:
        said = [(await translate(runtime, TEXT, "en", "xh"))[0] for _ in range(2)]
    assert [(each.meta["confidence"], each.meta["by"]) for each in said] == [(0.25, "hand")] * 2
    assert len(asked) == 1


async def test_an_answer_that_may_depend_on_the_operators_metadata_is_not_cached():
    async with serving(own({"python": f"{__name__}:as_service"})) as runtime:
        said = [(await translate(runtime, TEXT, "en", "xh", suffix=each))[0] for each in "!?"]
    assert [each.content[-1] for each in said] == ["!", "?"]


async def test_a_service_can_stay_out_of_the_cache():
    asked.clear()
    async with serving(own({"python": f"{__name__}:as_service"}, cache=False)) as runtime:
        for _ in range(2):
            await translate(runtime, TEXT, "en", "xh")
    assert len(asked) == 2


async def test_a_service_that_names_a_pair_of_one_language_is_asked():
    async with serving(own({"python": f"{__name__}:as_service"}, languages=["en-en"])) as runtime:
        [said] = await translate(runtime, TEXT, "en", "en")
    assert said.content == answer("en", "en", TEXT)


async def test_two_models_whose_folders_have_one_name_share_no_translation(tmp_path):
    """The second has two of its words exchanged."""
    files = samples.ready()
    tokens = json.loads(files["shared_vocabulary.json"])
    first, second = (tokens.index(word) for word in ("▁Maus", "▁Ziege"))
    tokens[first], tokens[second] = tokens[second], tokens[first]
    models = {"legal": files, "medical": files | {"shared_vocabulary.json": json.dumps(tokens).encode()}}
    chosen = {
        "services": {
            name: {"use": "translator", "model": str(samples.write(tmp_path / name / "ct2", its))}
            for name, its in models.items()
        },
        "profiles": {name: {"translator": name} for name in models},
    }
    async with serving(chosen) as runtime:
        text = "The big mouse has seen the old goat."
        said = [(await translate(runtime, text, "en", "de", name))[0].content for name in models]
    assert said == [
        "Die große Maus hat die alte Ziege gesehen.",
        "Die große Ziege hat die alte Maus gesehen.",
    ]
