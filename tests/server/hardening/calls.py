"""Every route, with who may call it and a call that succeeds. A new route needs a row here."""

import re
from dataclasses import dataclass, field
from enum import Enum
from urllib.parse import quote

from tests.support.speech import HELLO


class Access(Enum):
    OPEN = "It needs no key, and shows nothing of any tenant."
    LINK = "It needs no key, but a secret that the owner hands out."
    KEY = "It needs a key, and shows or changes only what that tenant has."
    OWNER = "It names something, which for another tenant does not exist."


OPEN, LINK, KEY, OWNER = Access


@dataclass(frozen=True)
class Call:
    """In `fields` and `names`, braces hold a field of the owner's belongings.

    `names` are for the path's parameters, where those are not such fields. `more` are the other fields
    that the route reads. `status` is for a route that never succeeds.
    """

    access: Access
    fields: dict = field(default_factory=dict)
    more: str = ""
    names: dict = field(default_factory=dict)
    file: tuple[str, bytes] | None = None
    status: int | None = None

    def parameters(self, template, owner):
        return {
            name: self.names.get(name, f"{{{name}}}").format(**vars(owner))
            for name in re.findall(r"{(\w+)}", template)
        }

    def given(self, owner):
        return {
            name: value.format(**vars(owner)) if isinstance(value, str) else value
            for name, value in self.fields.items()
        }

    def request(self, route, owner):
        """The arguments of an HTTP client's `request`."""
        method, template = route.split()
        body = "params" if method in ("GET", "HEAD", "DELETE") else "data" if self.file else "json"
        return {
            "method": method,
            "url": path_of(template, self.parameters(template, owner)),
            body: self.given(owner) or None,
            "files": self.file and {"file": self.file},
        }


def path_of(template, parameters):
    quoted = {name: quote(str(value), safe="", errors="surrogatepass") for name, value in parameters.items()}
    return template.format(**quoted)


PAGE = ("page.md", b"# A *new* book\n")
FEW_PAIRS = ("few.csv", b"en,de\nA car.,Ein Wagen.\n")
# Its header promises more than the second that is left.
SOUND = ("hello.wav", HELLO.read_bytes()[:48_000])
HELLO_DE = {"text": "Hello", "source": "en", "target": "de"}
CHOICE = "profile engine glossary memory"
IN_PATH = {"profile": "en-de", "segment": "Hello"}
FIRST = {"index": "0"}
WAITING = {"job": "{waiting}"}
DOCUMENT = Call(OWNER, {"document_key": "{document_key}"}, names={"name": "{document}"})
GLOSSARY = Call(OWNER, names={"name": "{glossary}"})
MEMORY = Call(OWNER, names={"name": "{memory}"})
ENTRY = {"en": "bus", "de": "Bus"}
DEEPL = "auth_key profile engine formality glossary_id glossary_ids translation_memory_id style_id"
EN_DE = {"source_lang": "EN", "target_lang": "DE"}
DICTIONARY = {"entries": "car\tWagen", "entries_format": "tsv", **EN_DE}
DICTIONARIES = {"name": "{dictionaries}"}
OPENAI = "model engine language response_format timestamp_granularities[] stream include"
HEARING = Call(KEY, {}, OPENAI, file=SOUND)
ENGINE = {"name": "{engine}"}
KEPT = {"kind": "talk", "name": "{talk}"}
CAT_PAIR = {"srcLangCode": "en", "trgLangCode": "de"}
SEGMENT = Call(KEY, {"input": "A TAGPAIRSTART car TAGPAIREND", **CAT_PAIR}, "modelTag tokenCode")


def either_way(path, call):
    return {f"GET {path}": call, f"POST {path}": call}


# In this order each can succeed: what ends a thing comes after what needs it.
CALLS = {
    **dict.fromkeys(["GET /", "HEAD /", "GET /docs", "GET /health", "HEAD /health"], Call(OPEN)),
    **dict.fromkeys(["GET /ready", "HEAD /ready"], Call(OPEN)),
    **dict.fromkeys(["GET /openapi.json", "HEAD /openapi.json"], Call(OPEN)),
    "GET /web/{name}": Call(OPEN, names={"name": "docs.js"}),
    **dict.fromkeys(["GET /metrics", "GET /v1/languages", "GET /v1/profiles", "GET /v1/services"], Call(KEY)),
    "GET /v1/key": Call(KEY),
    "GET /v1/usage": Call(KEY, more="since"),
    **either_way("/v1/translate", Call(KEY, HELLO_DE, f"format {CHOICE}")),
    "POST /api/translate/{key}/{profile}": Call(KEY, {"text": "Hello"}, "format engine glossary", IN_PATH),
    **either_way("/api/translate/{key}/{profile}/{segment}", Call(KEY, names=IN_PATH)),
    "POST /v1/speech": Call(KEY, {"text": "Hallo", "language": "de"}, "profile format"),
    # Jobs. Notifications' addresses are not among the fields, so that none is ever made up.
    "POST /v1/jobs": Call(
        KEY,
        HELLO_DE,
        f"queue priority deadline notify reference on_invalid output format column id_column "
        f"its element labels {CHOICE}",
    ),
    "GET /v1/jobs": Call(KEY, more="state queue reference failed file after limit"),
    "GET /v1/jobs/{job}": Call(OWNER),
    "GET /v1/jobs/{job}/results": Call(OWNER, more="from target state"),
    "GET /v1/jobs/{job}/problems": Call(OWNER),
    "GET /v1/jobs/{job}/file": Call(OWNER, more="target partial output"),
    "GET /v1/jobs/{job}/segments": Call(OWNER, more="target"),
    "GET /v1/jobs/{job}/results/{index}/suggestions": Call(OWNER, {}, "target memory alternatives", FIRST),
    "PUT /v1/jobs/{job}/results/{index}": Call(OWNER, {"text": "Ein Buch"}, "target memory tagged", FIRST),
    "PUT /v1/jobs/{job}/review": Call(OWNER, more="memory", file=PAGE, status=400),
    "PATCH /v1/jobs/{job}": Call(OWNER, {"priority": "2"}, "queue deadline", WAITING),
    "POST /v1/jobs/{job}/retry": Call(OWNER),
    "POST /v1/jobs/{job}/cancel": Call(OWNER, names=WAITING),
    "GET /v1/queues": Call(KEY),
    "POST /v1/queues/{name}/resume": Call(OWNER, more="tenant", names={"name": "{queue}"}),
    "POST /v1/queues/{name}/pause": Call(KEY, more="tenant", names={"name": "{queue}"}),
    "GET /v1/notifications": Call(KEY, more="job state after limit"),
    "POST /v1/notifications/retry": Call(KEY, more="job"),
    **either_way("/v1/notifications/secret", Call(KEY)),
    # Glossaries and memories
    **dict.fromkeys(["GET /v1/glossaries", "GET /v1/memories"], Call(KEY)),
    **dict.fromkeys(["GET /v1/glossaries/{name}", "GET /v1/glossaries/{name}/entries"], GLOSSARY),
    **dict.fromkeys(["GET /v1/memories/{name}", "GET /v1/memories/{name}/entries"], MEMORY),
    "GET /v1/glossaries/{name}/export": Call(OWNER, more="format source target", names=GLOSSARY.names),
    "GET /v1/memories/{name}/export": Call(OWNER, more="format source target", names=MEMORY.names),
    # Engines. No training or import can succeed without a model.
    "GET /v1/engines": Call(KEY),
    "GET /v1/engines/{name}": Call(OWNER, names=ENGINE),
    "GET /v1/engines/{name}/report": Call(OWNER, more="version format", names=ENGINE),
    "GET /v1/engines/{name}/export": Call(OWNER, more="version", names=ENGINE),
    "POST /v1/engines/{name}/promote": Call(OWNER, {"version": 2}, names=ENGINE),
    "POST /v1/engines/{name}/rollback": Call(OWNER, names=ENGINE),
    "POST /v1/engines/{name}/cancel": Call(OWNER, names=ENGINE),
    "PATCH /v1/engines/{name}": Call(OWNER, {"retrain_after": 0}, names=ENGINE),
    "POST /v1/engines/{name}/train": Call(
        KEY, {"source": "en", "target": "de"}, "memory base minutes retrain_after", ENGINE, FEW_PAIRS, 400
    ),
    "POST /v1/engines/{name}/import": Call(KEY, names=ENGINE, file=PAGE, status=400),
    # Live
    "WS /v1/live": Call(KEY, {"target": "de", "source": "en"}),
    "GET /v1/live": Call(OPEN, status=400),
    "GET /v1/talks": Call(KEY),
    "GET /v1/talks/languages": Call(KEY, {"source": "en"}, "profile engine"),
    "POST /v1/talks": Call(KEY, {"source": "en"}, f"target keep {CHOICE}"),
    **dict.fromkeys(["GET /v1/talks/{talk}", "GET /v1/talks/{talk}/qr"], Call(LINK)),
    "GET /v1/talks/{talk}/subtitles": Call(LINK, more="target format"),
    "GET /v1/talks/{talk}/transcript": Call(LINK, more="target before limit"),
    "WS /v1/talks/{talk}/listen": Call(LINK),
    # Channels
    "GET /v1/channels": Call(KEY),
    "GET /v1/channels/{name}": Call(OWNER, names={"name": "{channel}"}),
    "GET /v1/channels/{name}/gaps": Call(OWNER, more="since until after limit", names={"name": "{channel}"}),
    # Kept transcripts
    "PUT /v1/transcripts/{kind}/{name}": Call(OWNER, {"title": "A talk"}, names=KEPT),
    "GET /v1/transcripts/{kind}/{name}": Call(OWNER, more="since until after limit", names=KEPT),
    "GET /v1/transcripts": Call(KEY, more="kind after limit"),
    "GET /v1/search": Call(
        KEY, {"q": "book"}, "channel recording talk kind speaker language since until after limit"
    ),
    # LibreTranslate
    "POST /translate": Call(
        KEY, {"q": "Hello", "source": "auto", "target": "de"}, "format alternatives profile engine api_key"
    ),
    "POST /detect": Call(KEY, {"q": "Hello"}),
    **either_way("/languages", Call(OPEN)),
    "GET /frontend/settings": Call(OPEN),
    "POST /suggest": Call(OPEN, status=403),
    "POST /translate_file": Call(KEY, {"source": "en", "target": "de"}, "profile engine file", file=PAGE),
    "GET /download_file/{name}": Call(LINK, names={"name": "{download}"}),
    # DeepL
    **either_way(
        "/v2/translate",
        Call(KEY, {"text": "<b>Hello</b>", **EN_DE}, f"tag_handling ignore_tags outline_detection {DEEPL}"),
    ),
    **either_way("/v2/languages", Call(KEY, more="type")),
    **either_way("/v2/usage", Call(KEY)),
    "POST /v2/document": Call(KEY, EN_DE, f"filename output_format {DEEPL}", file=PAGE),
    **either_way("/v2/document/{name}", DOCUMENT),
    **either_way("/v2/document/{name}/result", DOCUMENT),
    **dict.fromkeys(["GET /v2/glossary-language-pairs", "GET /v2/glossaries"], Call(KEY)),
    "POST /v2/glossaries": Call(KEY, {"name": "Cars", "entries": "car\tWagen", **EN_DE}, "entries_format"),
    **dict.fromkeys(["GET /v2/glossaries/{name}", "GET /v2/glossaries/{name}/entries"], GLOSSARY),
    "GET /v3/languages": Call(KEY, {"resource": "translate_text"}),
    "GET /v3/glossaries": Call(KEY),
    "POST /v3/glossaries": Call(KEY, {"name": "Cars", "dictionaries": [DICTIONARY]}),
    "GET /v3/glossaries/{name}": Call(OWNER, names=DICTIONARIES),
    "GET /v3/glossaries/{name}/entries": Call(OWNER, EN_DE, names=DICTIONARIES),
    "PATCH /v3/glossaries/{name}": Call(OWNER, {"name": "Buses"}, "dictionaries", DICTIONARIES),
    "PUT /v3/glossaries/{name}/dictionaries": Call(OWNER, DICTIONARY, names=DICTIONARIES),
    # OpenAI
    **dict.fromkeys(["POST /v1/audio/transcriptions", "POST /v1/audio/translations"], HEARING),
    "POST /v1/audio/speech": Call(KEY, {"input": "Hello"}, "model voice speed response_format stream_format"),
    "GET /v1/models": Call(KEY),
    "GET /v1/models/{name}": Call(KEY, names={"name": "tts-1"}),
    # OPUS-CAT
    **dict.fromkeys(["GET /MTRestService/TranslateJson", "GET /MTRestService/Translate"], SEGMENT),
    **dict.fromkeys(["POST /MTRestService/TranslatePost", "POST /MTRestService/PreOrderBatch"], SEGMENT),
    "GET /MTRestService/ListSupportedLanguagePairs": Call(KEY),
    "GET /MTRestService/GetLanguagePairModelTags": Call(KEY, CAT_PAIR),
    "GET /MTRestService/CheckModelStatus": Call(KEY, CAT_PAIR, "modelTag"),
    # The ends of things
    "DELETE /v3/glossaries/{name}/dictionaries": Call(OWNER, EN_DE, names=DICTIONARIES),
    "DELETE /v3/glossaries/{name}": Call(OWNER, names=DICTIONARIES),
    "DELETE /v2/glossaries/{name}": GLOSSARY,
    "PUT /v1/glossaries/{name}": Call(KEY, {"car": "Wagen"}, "bus", GLOSSARY.names),
    "PUT /v1/memories/{name}": Call(KEY, {"A car.": "Ein Wagen."}, "Bus.", MEMORY.names),
    "POST /v1/glossaries/{name}/entries": Call(KEY, ENTRY, "exact", GLOSSARY.names),
    "POST /v1/memories/{name}/entries": Call(KEY, ENTRY, "context", MEMORY.names),
    "DELETE /v1/glossaries/{name}/entries": Call(OWNER, ENTRY, names=GLOSSARY.names),
    "DELETE /v1/memories/{name}/entries": Call(OWNER, ENTRY, names=MEMORY.names),
    "DELETE /v1/glossaries/{name}": GLOSSARY,
    "DELETE /v1/memories/{name}": MEMORY,
    "DELETE /v1/engines/{name}": Call(OWNER, names=ENGINE),
    "DELETE /v1/jobs/{job}": Call(OWNER),
    "DELETE /v1/transcripts/{kind}/{name}": Call(OWNER, names=KEPT),
    "DELETE /v1/talks/{talk}": Call(OWNER),
}
