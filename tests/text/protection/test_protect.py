import asyncio
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.protection import checks, protect, spelling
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

    async def compute(self, step):
        return step()

    async def candidates(self, sentence, *, masks=()):
        return ()

    async def translate(self, sentence, *, masks=(), thorough=False):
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
    ("reference", "garbled"),
    [
        ("3(a)(1)(A)", "3a)(1)(A)"),
        ("3(a)(1)", "3 a)(1)"),
        ("3(a)(1)(A)", "3(a)(1)"),
        ("2(b)(1)-(2)", "2 Buchstabe b)(1)-(2)"),
        ("1.401(a)(4)", "1.401a)(4)"),
        ("(h)(3)", "3"),
        ("(h)(7)", "h(7)"),
        ("12a(1)(iii)", "12a(1)(ii)"),
        ("3(a)(1)", "3(a)(1)(1)(1)"),
        ("3(a)(1)", "3a)(1) und 3(a)(1)"),
    ],
)
async def test_a_garbled_reference_is_masked(reference, garbled):
    def behave(sentence, _):
        return Answer(f"Siehe Abschnitt {garbled if '(' in sentence else 'ZQ1'} unten")

    done = await outcome(f"See section {reference} below", Fake(behave))
    assert done == (f"Siehe Abschnitt {reference} unten", [])


@pytest.mark.parametrize(
    "answer",
    [
        "Siehe Artikel 3(1)(a) unten",
        "Siehe Artikel 3 (1) (a) unten",
        "Siehe Artikel 3 Absatz 1 Buchstabe a unten",
        "Siehe Artikel 3(1) Buchstabe a unten",
        "Siehe unten (Artikel 3(1)(a))",
        "Voir l'article 3, paragraphe 1, point a), plus bas",
        "Véase la letra a) del apartado 1 del artículo 3",
        "Вж. член 3, параграф 1, буква а) по-долу",
        "انظر المادة ٣(١)(أ) أدناه",
    ],
)
async def test_a_reference_may_be_spelt_out(answer):
    model = Fake(lambda *_: Answer(answer))
    assert await outcome("See Article 3(1)(a) below", model) == (answer, [])
    assert len(model.seen) == 1


async def test_a_name_with_a_bracket_is_no_reference():
    model = Fake(lambda *_: Answer("Mein 401k-Plan ist gut"))
    assert await outcome("My 401(k) plan is good", model) == ("Mein 401k-Plan ist gut", [])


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
        async def translate(self, sentence, *, masks=(), thorough=False):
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


def test_a_repeat_in_the_original_is_no_loop():
    assert not checks.loops("no no no no no", "nein nein nein nein nein")
    assert checks.loops("no thank you very much", "nein nein nein nein nein")


def test_chinese_is_not_taken_for_a_short_translation():
    english, chinese = (
        "The library closes early on Friday because of the storm.",
        "由于暴风雨，图书馆周五提前关门。",
    )
    assert not checks.is_short(english, chinese, ("en", "zh"))
    assert not checks.loops(chinese, english)


@pytest.mark.parametrize(
    ("language", "right"),
    [("de", "Öffnen Sie die Änderung für Österreich, Öl und Ältere"), ("fr", "À Noël, ma sœur est naïve")],
)
def test_letters_that_the_model_lacks_are_filled_in(language, right):
    damaged = re.sub("[ÄÖÀëœï]", "\ufffd", right)
    assert spelling.repair(damaged, language, lambda letter: False) == right
    assert spelling.repair(damaged, language, lambda letter: True) == damaged


def answering(source, target, *answers):
    """A model that reads everything, and gives these answers in turn, and then the last for ever."""
    model = Fake(lambda *_: Answer(answers[min(len(model.seen), len(answers)) - 1]))
    model.source, model.target, model.reads = source, target, lambda _: True
    return model


@pytest.mark.parametrize(
    "text",
    [
        *(f"The gov{hint}ern{hint}ment met." for hint in "\xad\u200b\u200c\u200d\u2060\ufeff\u200e"),
        *["The gov&shy;ern&#173;ment met.", "\u202bThe government met.\u202c", "\u200fThe government met."],
    ],
)
async def test_a_model_is_shown_nothing_invisible(text):
    model = answering("en", "de", "Die Regierung tagte.")
    assert await outcome(text, model) == ("Die Regierung tagte.", [])
    assert model.seen == ["The government met."]


async def test_joiners_that_are_spelling_and_marks_around_a_placeholder_stay():
    model = answering("fa", "en", "X1 is going")
    assert await outcome("\u2068{name}\u2069 می\u200cرود", model) == ("\u2068{name}\u2069 is going", [])
    assert model.seen == ["X1 می\u200cرود"]


async def test_an_entity_that_spells_part_of_a_word_is_read_as_that():
    model = answering("en", "de", "Das ist kein Café von AT X1 T.")
    assert await outcome("It isn&#39;t a caf&eacute; of AT&amp;T.", model) == (
        "Das ist kein Café von AT&amp;T.",
        [],
    )
    assert model.seen == ["It isn't a café of AT X1 T."]


@pytest.mark.parametrize(
    ("text", "answer", "expected"),
    [
        ("It is 10\xa0km away.", "Es ist 10 km entfernt.", "Es ist 10\xa0km entfernt."),
        (
            "Wait 5\xa0days, see page\xa07.",
            "Warte 5 Tage, siehe Seite 7.",
            "Warte 5\xa0Tage, siehe Seite\xa07.",
        ),
        ("Use Acme\xa0Cloud now.", "Nutze jetzt Acme Cloud.", "Nutze jetzt Acme\xa0Cloud."),
        ("Is it true?", "Est-ce vrai\u202f?", "Est-ce vrai\u202f?"),
    ],
)
async def test_no_break_spaces_survive(text, answer, expected):
    assert await outcome(text, answering("en", "de", answer)) == (expected, [])


@pytest.mark.parametrize(
    ("source", "text", "target", "answers", "expected"),
    [
        (
            "en",
            "It costs $1,250.50.",
            "de",
            ["Es kostet $1,250,50.", "Es kostet $ZQ1."],
            "Es kostet $1,250.50.",
        ),
        ("en", "It weighs 1,250 kg.", "de", ["Es wiegt 1,250 kg."], "Es wiegt 1.250 kg."),
        ("en", "It weighs 1.250 kg.", "de", ["Es wiegt 1.250 kg."], "Es wiegt 1,250 kg."),
        ("de", "Es wiegt 1.250 kg.", "en", ["It weighs 1.250 kg."], "It weighs 1,250 kg."),
        ("en", "It weighs 1,250 kg.", "fr", ["Il pèse 1,250 kg."], "Il pèse 1\u202f250 kg."),
        ("es", "Pesa 1,250 kg.", "en", ["It weighs 1,250 kg."], "It weighs 1,250 kg."),
        ("en", "It weighs 1,250 kg.", "de", ["Es wiegt viel.", "Es wiegt ZQ1 kg."], "Es wiegt 1.250 kg."),
        ("en", "Get Python 3.11 now.", "de", ["Hol Python 3,11 jetzt."], "Hol Python 3.11 jetzt."),
        ("en", "See section 2.100.", "de", ["Siehe Abschnitt 2.100."], "Siehe Abschnitt 2.100."),
        ("en", "It is 3.5 m long.", "de", ["Es ist 3,5 m lang."], "Es ist 3,5 m lang."),
        ("ja", "3万5000人が来た。", "en", ["35,000 people came."], "35,000 people came."),
        ("ja", "3万5000人が来た。", "en", ["3,500 people came.", "ZQ1 people came."], "35,000 people came."),
        (
            "zh",
            "价值23亿美元。",
            "en",
            ["It is worth $23 billion.", "It is worth $ZQ1."],
            "It is worth $2.3 billion.",
        ),
        ("ja", "3月に来た。", "en", ["It came in March."], "It came in March."),
    ],
)
async def test_an_amount_keeps_its_value(source, text, target, answers, expected):
    assert await outcome(text, answering(source, target, *answers)) == (expected, [])


async def test_a_month_is_never_masked():
    model = answering("ja", "en", "It came in May.")
    assert await outcome("3月に来た。", model) == ("It came in May.", ["number_changed"])
    assert model.seen == ["3月に来た。"]


async def test_a_model_that_lacks_wide_marks_is_shown_ascii():
    model = answering("ja", "en", 'He said "yes", and left.')
    model.reads = lambda text: not set(text) & set("。、「」")
    assert await outcome("彼は「はい」と言い、去った。", model) == ('He said "yes", and left.', [])
    assert model.seen == ['彼は "はい" と言い, 去った.']


async def test_chinese_gets_its_own_marks_but_not_in_an_address():
    model = answering("en", "zh", "你好,请看 X1 !", "谢谢.")
    done = await outcome("Hi, see https://a.org/?b=1,2! Thanks.", model)
    assert done == ("你好，请看 https://a.org/?b=1,2！谢谢。", [])


async def test_a_character_is_read_in_its_word_or_else_reported():
    model = answering("zh", "en", "The hurricane is here.", "The X1 wind is here.")
    model.reads = lambda text: "飓" not in text.replace("飓风", "")
    assert await outcome("大飓风来了。", model) == ("The hurricane is here.", [])
    assert await outcome("大飓来了。", model) == ("The 飓 wind is here.", ["untranslated"])


def test_a_language_that_takes_more_letters_is_not_taken_for_a_lost_clause():
    german = "Die Vereinigten Staaten sollten die Ausgaben verdoppeln, sagte sie."
    assert not checks.is_short(german, "The US should double funds, she said.", ("de", "en"))
    assert checks.is_short(german, "she said.", ("de", "en"))


NUMERALS = [*"0159.,٣３万億兆월月:h%\xa0 ", "000", "9" * 14, " million", " Mrd", " feet", "ab "]
numerals = st.lists(st.sampled_from(NUMERALS), max_size=12).map("".join)
codes = st.sampled_from(["en", "de", "ja", "ko", "zh-Hant", "ar", "hi", "pt-BR", "haw", "tok"])


@given(numerals, numerals, codes, codes)
def test_no_numeral_trips_up_the_checks(original, answer, source, target):
    model = answering(source, target, f"Zahle {answer}")
    assert asyncio.run(protect.translate(f"Pay {original}", model)).text.startswith(("Pay", "Zahle"))


async def test_typed_note_marks_hide_neither_a_word_nor_a_sentences_end():
    model = Fake()
    text = "The patients¹² slept at home.[3] Then [X1X] left.† It is 5 m² wide."
    expected = "ehT stneitap¹² tpels ta emoh.[3] nehT [X1X] tfel.† tI si 5 m² ediw."
    assert await outcome(text, model) == (expected, [])
    assert {"The patients slept at home.", "Then X1 left."} <= set(model.seen)


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        (
            Answer("A hotel that is very central, and well served by public transport.", confidence=0.43),
            "Second.",
        ),
        (Answer("A hotel.", doubtful=True, confidence=0.3), "Second."),
        (Answer("A long answer to this, of which the model is perfectly sure.", confidence=0.9), None),
    ],
)
async def test_a_brief_sentence_that_seems_invented_is_searched_again(first, expected):
    model = Fake(lambda _, thorough: Answer("Second.") if thorough else first)
    assert await outcome("It stays here.", model) == (expected or first.text, [])
