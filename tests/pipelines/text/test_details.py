"""Confidence, alternatives and links, from a model to a result."""

import json
import re
import sys

import pytest

from dragoman import BlockingDragoman, InputError, service
from dragoman.models import families
from dragoman.models.backends.guided_batch import GuidedBatch
from dragoman.models.model import InPlace
from dragoman.models.tasks import TranslationModel
from dragoman.text.alignment.links import Links
from dragoman.text.protection.protect import Answer
from tests.cluster.running import Fleet
from tests.conftest import SETTINGS
from tests.models import samples
from tests.support.speech import HELLO

FIREFOX = {"en-de": str(samples.FIXTURES / "firefox")}
asked = []


def said(sentence, mark):
    """The words in the other order, each in a cipher and with a mark. Masks and numbers stay."""
    words = sentence.rstrip(".").split()
    cipher = str.maketrans("abcdefghijklmnopqrstuvwxyz", "nopqrstuvwxyzabcdefghijklm")
    written = [f" {each.translate(cipher)}{mark}" if each.isalpha() else f" {each}" for each in words[::-1]]
    links = Links(tuple(f" {each}" for each in words), tuple(written), tuple(range(len(words)))[::-1])
    return "".join(written).strip() + ".", links


class Cipher(TranslationModel):
    """A wide search finds another best, a repeat, an answer without its digits, and one that is cut off."""

    family = "cipher"

    @classmethod
    def by_name(cls, name):
        return InPlace(name, cls.family, samples.FIXTURES) if name == "cipher" else None

    def load(self, hardware):
        return lambda batch: list(map(self._answer, batch))

    def _answer(self, sentence):
        asked.append(sentence)
        if "copy" in sentence.text:
            return Answer(sentence.text, confidence=0.99)
        confidence = 0.5 if "hard" in sentence.text else 0.8
        text, links = said(sentence.text, "")
        if not sentence.alternatives:
            return Answer(text, confidence=confidence, links=links)
        wide, last = (said(sentence.text, mark) for mark in "äö")
        others = [
            Answer(text),
            Answer(wide[0]),
            Answer(re.sub(r"X?\d+", "", wide[0])),
            Answer(said(sentence.text, "ü")[0], finished=False),
            Answer(last[0], links=last[1]),
        ]
        return Answer(wide[0], confidence=0.9, links=wide[1], alternatives=tuple(others))


@service(takes=str, gives=str)
async def scored(inbox, emit):
    async for message in inbox:
        asked.append(message.content)
        await emit(message.content.upper(), confidence=float(message.content.split()[-1]))


@service(takes=str, gives=str)
async def editor(inbox, emit):
    async for message in inbox:
        await emit(message.content.replace("qbt", "hound"))


# It answers with the metadata that it is given.
TELLTALE = """
import json, sys
for line in sys.stdin:
    asked = json.loads(line)
    print(json.dumps({"id": asked["id"], "text": json.dumps(asked["meta"])}), flush=True)
"""


@pytest.fixture
def cipher(monkeypatch, tmp_path):
    asked.clear()
    named = families.named
    monkeypatch.setitem(families.FAMILIES, "cipher", "Cipher")
    monkeypatch.setattr(families, "named", lambda name: Cipher if name == "cipher" else named(name))
    profiles = {"scored": {"translator": "scored"}, "echo": {"translator": "echo"}}
    lines = {
        "edited": ["translator", "editor"],
        "told": ["translator", "telltale"],
        "detected": ["detector", "translator", "telltale"],
    }
    for name, line in lines.items():
        nodes = (
            f'[nodes.{each}]\nservice = "{each}"\nafter = {line[:n][-1:]}\n' for n, each in enumerate(line)
        )
        (file := tmp_path / f"{name}.toml").write_text("".join(nodes))
        profiles[name] = {"graph": str(file)}
    settings = {
        "models": {"translators": dict.fromkeys(["zu-en", "en-xh"], "cipher")},
        "services": {
            "scored": {"python": f"{__name__}:scored"},
            "editor": {"python": f"{__name__}:editor"},
            "telltale": {"command": [sys.executable, "-c", TELLTALE], "protocol": "jsonl"},
        },
        "profiles": profiles,
    }
    with BlockingDragoman(settings=settings) as dragoman:
        yield dragoman


@pytest.fixture
def translate(cipher):
    return lambda text, **options: cipher.translate(text, "xh", **{"source": "en", **options})[0]


def test_alternatives_change_nothing_else_and_none_cost_nothing(translate):
    plain = translate("the dog")
    assert (plain.text, plain.confidence, plain.alternatives, len(asked)) == ("qbt gur.", 0.8, None, 1)
    offered = translate("the dog", alternatives=5)
    assert (offered.text, offered.confidence) == (plain.text, plain.confidence)
    assert offered.alternatives == ("qbtä gurä.", "qbtö gurö.")
    assert translate("the dog", alternatives=1).alternatives == ("qbtä gurä.",)
    assert translate("the dog") == plain


@pytest.mark.parametrize("kept", ["417", "%s", "ann@example.com"])
def test_an_alternative_passes_the_checks_and_has_its_masks_restored(translate, kept):
    assert translate(f"see {kept} now", alternatives=5).alternatives == (
        f"abjä {kept} frrä.",
        f"abjö {kept} frrö.",
    )


def test_alternatives_have_terms_and_markup(translate):
    page = "<p><b>the</b> invoice came</p><p>Hello</p>"
    options = {"format": "html", "glossary": {"invoice": "Rechnung"}, "memory": {"Hello": "Molo"}}
    result = translate(page, alternatives=2, **options)
    assert [result.text, *result.alternatives] == [
        f"<p>pnzr{mark} Rechnung <b>gur{mark}</b>.</p><p>Molo</p>" for mark in ("", "ä", "ö")
    ]


def test_a_note_mark_stays_in_an_alternative(translate):
    result = translate("many patients¹² came", alternatives=1)
    assert [each.split()[1] for each in (result.text, *result.alternatives)] == ["cngvragf¹²", "cngvragfä¹²"]


def test_sentences_make_whole_alternatives_and_a_mean_by_length(translate, cipher, tmp_path):
    text = "a dog.\n\n  very hard cat.\n"
    (file := tmp_path / "note.txt").write_text(text)
    [of_file] = cipher.translate_file(file, "xh", source="en", alternatives=1).translations
    for result in (translate(text, alternatives=1), of_file):
        assert result.alternatives == ("qbtä nä.\n\n  pngä uneqä irelä.\n",)
        assert result.confidence == round((6 * 0.8 + 14 * 0.5) / 20, 3)


def test_through_english_only_results_have_alternatives_and_confidence_multiplies(cipher):
    [alone] = cipher.translate("inja <b>enkulu</b> kakhulu", "xh", source="zu", format="html", alternatives=1)
    assert [each.alternatives for each in asked] == [0, 0, 1]
    assert (alone.confidence, alone.alternatives) == (0.64, ("injaä <b>enkuluä</b> kakhuluä.",))
    english, far = cipher.translate("inja yami", "en,xh", source="zu", alternatives=1)
    assert (english.confidence, english.alternatives) == (0.8, ("lnzvä vawnä.",))
    assert (far.confidence, far.alternatives) == (0.64, ("injaä yamiä.",))


def test_a_memorys_match_is_certain_and_a_copy_is_worthless(translate):
    recalled = translate("the dog", memory={"the dog": "inja"}, alternatives=2)
    assert (recalled.text, recalled.confidence, recalled.alternatives) == ("inja", 1, ())
    assert translate("please copy all of these words").confidence == 0


@pytest.mark.parametrize(
    ("profile", "text", "confidence"),
    [
        ("echo", "one", None),
        ("scored", "one 0.25", 0.25),
        ("scored", "one 7", None),
        ("scored", "a 1\nb 7", None),
    ],
)
def test_another_engine_has_its_own_confidence_and_is_asked_once(translate, profile, text, confidence):
    result = translate(text, profile=profile, alternatives=2)
    assert (result.confidence, result.alternatives, len(set(asked))) == (confidence, (), len(asked))


def test_what_a_later_service_changes_has_no_alternatives(translate):
    changed, same = (translate(text, profile="edited", alternatives=1) for text in ("the dog", "the cat"))
    assert (changed.text, changed.confidence, changed.alternatives) == ("hound gur.", 0.8, ())
    assert same.alternatives == ("pngä gurä.",)


def test_a_program_sees_no_details_and_the_detectors_confidence_is_its_own(translate):
    told = json.loads(translate("the dog", profile="told", alternatives=2).text)
    assert told.keys() <= {"source", "target", "language", "engine", "warnings", "annotations"}
    result = translate("this is the house that we have always wanted to live in", profile="detected")
    meta = json.loads(result.text)
    [detector] = (note for node, note in meta["annotations"].items() if node.endswith("detector"))
    assert meta["confidence"] == detector["confidence"] != result.confidence == 0.8


def test_links_place_a_tag_though_the_sentence_was_translated_plain_before(translate):
    translate("the old dog came")
    assert translate("<b>the old</b> dog came", format="html").text == "pnzr qbt <b>byq gur</b>."
    assert {each.text for each in asked} == {"the old dog came"}


@pytest.mark.parametrize("count", [-1, 6, "2", 1.0, True])
def test_a_wrong_number_is_refused(dragoman, count):
    with pytest.raises(InputError, match="alternatives must be an integer from 0 to 5"):
        dragoman.translate("Hello", "de", alternatives=count)


def test_a_recording_has_a_confidence_and_no_alternatives(dragoman):
    with pytest.raises(InputError, match="only text has alternatives"):
        dragoman.translate_file(HELLO, "de", alternatives=1)
    assert 0.3 < dragoman.translate_file(HELLO, "de", source="en").translations[0].confidence < 1


def test_a_firefox_model_places_tags_with_no_phrase_here_and_on_a_worker(tmp_path, monkeypatch):
    page = "could not <b>open</b> the <i>file</i>"
    options = {"source": "en", "format": "html", "alternatives": 2}
    inputs, real = [], GuidedBatch.add
    monkeypatch.setattr(GuidedBatch, "add", lambda *given: inputs.append(given[2].text) or real(*given))
    with BlockingDragoman(settings={"models": {"translators": FIREFOX}}) as dragoman:
        [here] = dragoman.translate(page, "de", **options)
    assert re.findall("<[bi]>(.*?)</", here.text) == ["Datei", "öffnen"]
    assert not {"open", "file"} & set(inputs)
    assert here.alternatives
    with Fleet(tmp_path) as fleet:
        settings = SETTINGS.replace('en-de = "google-t5/t5-small"', f'en-de = "{FIREFOX["en-de"]}"')
        worker = fleet.worker("w", "translator", settings=settings)
        caller = fleet.caller(worker, services={"translator": {"where": "workers"}})
        assert caller.translate(page, "de", **options) == [here]
