import asyncio
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.protection import checks, masks, protect
from dragoman.text.protection.protect import Answer


class Fake:
    """A model from English into backwards English, unless `behave` gives another answer."""

    source, target = "en", "de"

    def __init__(self, behave=lambda sentence, thorough: None):
        self.behave = behave
        self.seen = []

    def reads(self, character):
        return character.isascii()

    writes = reads

    async def translate(self, sentence, *, thorough=False):
        self.seen.append(sentence)
        answer = self.behave(sentence, thorough)
        return Answer(backwards(sentence)) if answer is None else answer


def backwards(text):
    return re.sub(r"\b[A-Za-z]+\b", lambda word: word[0][::-1], text)


async def outcome(text, model):
    done = await protect.translate(text, model)
    return done.text, [warning.code for warning in done.warnings]


@pytest.mark.parametrize(
    ("source", "text", "shown", "target", "answer", "expected"),
    [
        ("en", "ENTRY PERMIT", "Entry permit", "tr", "Giriş izni", "GİRİŞ İZNİ"),
        ("en", "NO ENTRY, %s", "No entry, X1", "az", "Giriş qadağandır, X1", "GİRİŞ QADAĞANDIR, %s"),
        ("tr", "İZİNSİZ IŞIK", "İzinsiz ışık", "en", "Illicit light", "ILLICIT LIGHT"),
        ("az", "QIZIL İŞIQ", "Qızıl işıq", "en", "Golden light", "GOLDEN LIGHT"),
        ("en", "VISIT İZMİR", "Visit izmir", "el", "Δείτε τη Σμύρνη", "ΔΕΙΤΕ ΤΗ ΣΜΥΡΝΗ"),
        ("nl", "IJS TE KOOP", "IJs te koop", "en", "Ice for sale", "ICE FOR SALE"),
        ("de", "GROßE HALLE", "Große halle", "en", "Great hall", "GREAT HALL"),
        ("en", "MAIN STREET", "Main street", "de", "Hauptstraße", "HAUPTSTRASSE"),
    ],
)
async def test_capitals_follow_each_language(source, text, shown, target, answer, expected):
    model = Fake(lambda *_: Answer(answer))
    model.source, model.target, model.reads = source, target, lambda _: True
    assert await outcome(text, model) == (expected, [])
    assert model.seen == [shown]


async def test_a_good_answer_is_taken_at_once_and_whitespace_survives():
    model = Fake()
    text = "  One two.  Three four.\r\n\r\n\t- Five\n"
    assert await outcome(text, model) == (backwards(text), [])
    assert model.seen == ["One two.", "Three four.", "Five"]


async def test_a_lost_mask_is_tried_in_another_style():
    model = Fake(lambda sentence, _: Answer("olleH") if "X1" in sentence else None)
    assert await outcome("Hello {name}", model) == ("olleH {name}", [])
    assert model.seen == ["Hello X1", "Hello ZQ1"]


async def test_a_model_that_loses_every_mask_sees_only_the_prose():
    model = Fake(lambda sentence, _: Answer("lost") if "1" in sentence else None)
    assert await outcome("Give {name} the key", model) == ("eviG {name} eht yek", ["pieced"])


async def test_a_lost_number_is_masked():
    model = Fake(lambda sentence, _: Answer("mooR si desolc") if "417" in sentence else None)
    assert await outcome("Room 417 is closed", model) == ("mooR 417 si desolc", [])


@pytest.mark.parametrize(
    "bad",
    [
        Answer(""),
        Answer("und so weiter", finished=False),
        Answer("ja ja ja ja ja ja ja ja ja ja ja ja ja ja ja ja ja ja ja ja"),
        Answer("Wir warten."),
        Answer("Die Regierung hat in der letzten Woche ein neues Gesetz beschlossen.", doubtful=True),
        Answer("We wait at the old harbour, and you bring the boat around the island."),
    ],
    ids=["empty", "cut off", "looping", "short", "invented", "copied"],
)
async def test_a_bad_answer_is_replaced_by_the_clauses(bad):
    text = "We wait at the old harbour, and you bring the boat around the island."
    model = Fake(lambda sentence, _: bad if sentence == text else None)
    assert await outcome(text, model) == (backwards(text), [])


async def test_an_unknown_token_calls_for_the_thorough_search():
    model = Fake(lambda sentence, thorough: None if thorough else Answer("eh\ufffd"))
    assert await outcome("Hello", model) == ("olleH", [])


async def test_what_cannot_be_translated_is_kept_and_reported():
    assert await outcome("Hello there.", Fake(lambda *_: Answer(""))) == ("Hello there.", ["untranslated"])
    assert await outcome("Привет, мир.", Fake()) == ("Привет, мир.", ["untranslated"])


async def test_a_passage_that_the_model_cannot_read_is_reported_without_another_try():
    model, passage = Fake(), "мы придём завтра утром и принесём лодку"
    assert await outcome(f"He wrote {passage} today", model) == (
        f"eH etorw {passage} yadot",
        ["untranslated"],
    )
    assert len(model.seen) == 1


@pytest.mark.parametrize(
    "quoted", ["спасибо", "Александр Сергеевич Пушкин, Москва", "https://example.org/" + "страница" * 5]
)
async def test_terms_names_and_addresses_are_not_reported(quoted):
    assert (await outcome(f"He wrote {quoted} today", Fake()))[1] == []


async def test_a_number_with_spaces_in_it_is_masked_whole():
    model = Fake(lambda sentence, _: Answer("yaP 1200 won") if "000" in sentence else None)
    assert await outcome("Pay 12\u202f000 now", model) == ("yaP 12\u202f000 won", [])


async def test_a_failure_stops_the_other_sentences():
    class Failing(Fake):
        async def translate(self, sentence, *, thorough=False):
            if sentence == "It fails.":
                raise RuntimeError
            await asyncio.Event().wait()

    before = asyncio.all_tasks()
    with pytest.raises(RuntimeError):
        await protect.translate("It waits. It fails. It waits too.", Failing())
    assert asyncio.all_tasks() == before


async def test_a_long_sentence_reaches_the_model_in_clauses():
    model = Fake()
    text = ", ".join(f"part {number} holds the next one" for number in range(100))
    assert await outcome(text, model) == (backwards(text), [])
    assert all(len(seen) <= protect.LONGEST and seen.startswith("part") for seen in model.seen)


KEPT = ["{a}", "%1$s", "🎉", "https://example.org/a", "`x y`", "Москва"]
pieces = st.sampled_from(
    [*KEPT, *["word", "Other", "LOUD", "X1", "12", ".", ",", "\n", "\r\n", "\t", "\ufffd"]]
)


@given(st.lists(pieces, max_size=30).map(" ".join), st.integers())
def test_no_model_can_break_placeholders_or_lines(text, seed):
    chance = random.Random(seed)

    def hostile(sentence, _):
        tokens = sentence.split() + chance.sample(["X1", "ZQ2", "\ufffd", "\n", "neu"], chance.randint(0, 2))
        answer = " ".join(chance.sample(tokens, max(0, len(tokens) - chance.randint(0, 1))))
        return Answer(answer, finished=chance.random() > 0.1, doubtful=chance.random() < 0.1)

    output = asyncio.run(protect.translate(text, Fake(hostile))).text
    assert re.findall(r"[\r\n\t]", output) == re.findall(r"[\r\n\t]", text)
    assert [output.count(kept) for kept in [*KEPT, "\ufffd"]] == [
        text.count(kept) for kept in [*KEPT, "\ufffd"]
    ]


@pytest.mark.parametrize(
    ("source", "output", "lost"),
    [
        ("It costs 1,250.50 now", "Es kostet 1.250,50", set()),
        ("Come at 5 p.m. on the 3rd", "Komm am Dritten um 17 Uhr", set()),
        ("Room 12", "الغرفة ١٢", set()),
        ("Bus 23 to gate 11", "Bus 23 zum Tor", {"11"}),
        ("Pay 500 now", "Zahle 5000", {"500"}),
        ("Pay 500 now", "Zahle 500.000", {"500"}),
        ("Pay 1,000 now", "Zahle 100", {"1,000"}),
        ("Pay 0.5 now", "Zahle 5", {"0.5"}),
        ("Room 12", "Raum 1 und 2", {"12"}),
        ("Pay 3.5 now", "Zahle 3,50", set()),
        ("On 4/3/2020", "Am 03.04.2020", set()),
        ("On May 5, 300 came", "En mai, le 5 300 sont venus", set()),
        ("It costs 3 billion", "Cuesta 3.000 millones", set()),
        ("It costs 1,500,000", "价格是150万", set()),
        ("In 2018-19", "En 2018-2019", set()),
    ],
)
def test_numbers_are_compared_across_conventions(source, output, lost):
    assert checks.lost_numbers(source, output) == lost


separators = st.sampled_from(["", ",", ".", " ", "\u202f", "'"])


@given(st.integers(1, 10**12), separators, separators, st.sampled_from("0٠०０"), st.integers(0, 9))
def test_a_number_is_the_same_in_any_notation_and_no_other(number, ours, theirs, zero, extra):
    def written(value):
        return "".join(chr(ord(zero) + int(c)) if c != "," else theirs for c in f"{value:,}")

    source = f"{number:,}".replace(",", ours)
    assert not checks.lost_numbers(f"Pay {source} now", f"Zahle {written(number)} jetzt")
    assert checks.lost_numbers(f"Pay {number} now", f"Zahle {written(number * 10 + extra)} jetzt")


def test_a_repeat_in_the_original_is_no_loop():
    assert not checks.loops("no no no no no", "nein nein nein nein nein")
    assert checks.loops("no thank you very much", "nein nein nein nein nein")


def test_chinese_is_not_taken_for_a_short_translation():
    english, chinese = (
        "The library closes early on Friday because of the storm.",
        "由于暴风雨，图书馆周五提前关门。",
    )
    assert not checks.is_short(english, chinese)
    assert not checks.loops(chinese, english)


@pytest.mark.parametrize(
    ("language", "right"),
    [("de", "Öffnen Sie die Änderung für Österreich, Öl und Ältere"), ("fr", "À Noël, ma sœur est naïve")],
)
def test_letters_that_the_model_lacks_are_filled_in(language, right):
    damaged = re.sub("[ÄÖÀëœï]", "\ufffd", right)
    assert masks.repair(damaged, language, lambda letter: False) == right
    assert masks.repair(damaged, language, lambda letter: True) == damaged
