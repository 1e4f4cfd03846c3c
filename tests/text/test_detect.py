import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.languages import normalize
from dragoman.text import detect as detection
from dragoman.text.detect import detect

SHORT = {
    "en": ["good morning neighbour", "Hello", "Hello world", "Thank you", "Open the map", "See you soon"],
    "de": ["Guten Morgen", "Danke", "Wo ist der Bahnhof?"],
    "es": ["Hola, ¿cómo estás?", "Buenos días"],
    "fr": ["Merci beaucoup", "Bonjour", "À demain"],
}
SENTENCES = {
    "af": "Ons gaan môre saam met die kinders see toe, want dit is baie warm.",
    "ar": "سنذهب غدًا إلى البحر مع الأطفال.",
    "ca": "Demà anirem a la platja amb els nens, perquè fa molta calor.",
    "cy": "Byddwn ni'n mynd i'r traeth gyda'r plant yfory, oherwydd mae hi'n boeth.",
    "eu": "Bihar hondartzara joango gara haurrekin, bero handia egiten duelako.",
    "hi": "हम कल बच्चों के साथ समुद्र किनारे जाएंगे।",
    "id": "Besok kami akan pergi ke pantai karena cuacanya sangat panas.",
    "is": "Á morgun förum við með börnin á ströndina.",
    "ja": "明日は子供たちと海へ行きます。",
    "kk": "Ертең біз балалармен бірге теңізге барамыз.",
    "mk": "Утре ќе одиме на море со децата, бидејќи е многу топло.",
    "sk": "Zajtra pôjdeme s deťmi k moru, pretože je veľmi horúco.",
    "sw": "Kesho tutakwenda pwani pamoja na watoto kwa sababu kuna joto sana.",
    "tr": "Yarın çocuklarla birlikte denize gideceğiz.",
    "uk": "Завтра ми поїдемо з дітьми на море.",
    "zh": "我们明天带孩子们去海边。",
}
GERMAN = "Morgen fahren wir mit den Kindern ans Meer. "


@pytest.fixture(params=["as installed", "without ELD"])
def on_every_platform(request, monkeypatch):
    if request.param == "without ELD":
        monkeypatch.setitem(sys.modules, "eldc", None)
    detection._identifiers.cache_clear()
    yield
    detection._identifiers.cache_clear()


@pytest.mark.usefixtures("on_every_platform")
def test_short_texts():
    expected = {text: language for language, texts in SHORT.items() for text in texts}
    assert {text: detect(text).language for text in expected} == expected


@pytest.mark.usefixtures("on_every_platform")
def test_less_common_languages_are_not_taken_for_their_big_neighbours():
    assert [detect(text).language for text in SENTENCES.values()] == list(SENTENCES)


def test_eld_decides_words_that_fasttext_does_not_know():
    pytest.importorskip("eldc")
    assert [detect(word).language for word in ("Ciao", "Hola", "Obrigado")] == ["it", "es", "pt"]


def test_every_possible_answer_is_a_canonical_code():
    labels, _ = detection._identifiers()._fasttext.predict("a", k=-1, threshold=-1)
    codes = [label.removeprefix("__label__") for label in labels]
    answers = [detection._WIKIPEDIA_CODES.get(code, code) for code in codes]
    assert len(answers) == 176
    assert [normalize(code) for code in answers] == answers


@pytest.mark.parametrize(
    "text",
    [
        "GUTEN MORGEN",
        "Guten Morgen https://example.com/the-weather-is-fine?and=you",
        "Guten Morgen, customer.service@example.com",
        "Guten Morgen, %1$s %(first_name)s %d",
        "Guten Morgen, {name} {{ user.title }} ${HOME} $USER [X12X]",
        '<span class="good morning">Guten&nbsp;Morgen</span> `print(the, weather)`',
        "Guten Morgen 🌞👩‍👩‍👧 ℹ️ ™",
        "Guten\ud800 Morgen\x00\n",
        "Ｇｕｔｅｎ Ｍｏｒｇｅｎ",
    ],
    ids=ascii,
)
def test_only_the_words_count(text):
    assert detect(text) == detect("Guten Morgen")


@pytest.mark.parametrize(
    "text", ["", " \n", "12:30", "?!", "🌞", "\ud800", "https://example.com", "%s {name}"], ids=ascii
)
def test_nothing_to_judge_by(text):
    assert detect(text) is None


def test_a_sentence_is_surer_than_a_word_that_many_languages_have():
    assert detect("hotel").confidence < 0.7 < 0.95 < detect(GERMAN).confidence


def test_among_limits_the_answer():
    assert detect(SENTENCES["ca"], among={"en", "de", "es"}).language == "es"
    assert detect(GERMAN, among=[]).language == "de"


def test_a_text_in_none_of_the_offered_languages_has_no_confidence():
    found = detect(SENTENCES["ja"], among=["en", "de"])
    assert found.language in {"en", "de"}
    assert found.confidence < 0.01


def test_a_variant_stands_in_for_its_language():
    text = "Amanhã vamos à praia com as crianças."
    assert detect(text, among=["es", "pt-BR"]).language == "pt-BR"
    assert detect(text, among=["pt-BR", "pt"]).language == "pt"


def test_a_long_text_is_not_judged_by_its_preface():
    assert detect("This edition was prepared by volunteers. " * 100 + GERMAN * 10_000).language == "de"


def test_a_few_words_are_found_in_a_long_table():
    assert detect("1234;56\n" * 5_000 + GERMAN + "1234;56\n" * 70_000).language == "de"


def test_threads_get_the_answers_that_one_would():
    texts = list(SENTENCES.values()) * 10
    expected = [detect(text) for text in texts]
    detection._identifiers.cache_clear()
    with ThreadPoolExecutor(8) as threads:
        assert list(threads.map(detect, texts)) == expected


@settings(derandomize=True, max_examples=200, deadline=None)
@given(st.text(st.characters(exclude_categories=[])), st.sets(st.sampled_from(["en", "ja", "pt-BR", "haw"])))
def test_any_string_gives_an_offered_language_or_none(text, among):
    if found := detect(text, among):
        assert found.language in (among or {normalize(found.language)})
        assert 0 <= found.confidence <= 1
