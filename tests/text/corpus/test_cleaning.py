import random

import pytest

from dragoman.errors import InputError, LanguageError
from dragoman.text.corpus.cleaning import clean
from dragoman.text.corpus.pairs import SentencePair
from tests.text.corpus import sentences

GOOD = sentences.pairs(300)
SOURCES, TARGETS = (list(side) for side in zip(*GOOD, strict=True))


def reasons(cleaned):
    assert cleaned.read == len(cleaned.pairs) + sum(each.count for each in cleaned.dropped)
    return {each.reason: each.count for each in cleaned.dropped}


def paired(sources, targets):
    return list(map(SentencePair, sources, targets))


@pytest.mark.parametrize("key", [lambda _: 0, tuple, lambda pair: len(pair.source)])
def test_good_data_stays_in_any_order(key):
    pairs = sorted(GOOD, key=key)
    cleaned = clean(pairs, "en", "de")
    assert (cleaned.pairs, cleaned.dropped) == (pairs, ())


@pytest.mark.parametrize(
    ("source", "target", "reason"),
    [
        ("Open the door.", " \u200b", "empty"),
        ("Go on. " * 150, "Weiter. " * 150, "too_long"),
        ("Open the door.", "Ã–ffne die TÃ¼r.", "garbled"),
        ("It's open.", "Es ist â€žoffenâ€œ.", "garbled"),
        ("Open the door.", "\ufffdffne die T\ufffdr.", "garbled"),
        ("Open\0 the door.", "Öffne die Tür.", "garbled"),
        ('%s: "%s"', "%s: »%s«", "not_words"),
        ("No. 4711-0815/2233", "Nr. 4711-0815/2233", "not_words"),
        ("https://example.org/en/help", "https://example.org/de/hilfe", "not_words"),
        ("Open the door.", "Open the door!", "copied"),
        ("Open it.", "Öffne die Tür, aber nur, wenn du weißt, wer draußen steht.", "length"),
        ("Cannot open %s", "Die Datei ist gesperrt", "placeholders"),
        ("Hello, {name}!", "Hallo, {user}!", "placeholders"),
        ("Wait for 30 seconds.", "Warte 45 Sekunden.", "numbers"),
        (
            "Please close all of the windows tonight.",
            "Veuillez fermer toutes les fenêtres ce soir.",
            "language",
        ),
        ("Vous devez fermer toutes les fenêtres ce soir.", "Bitte schließt heute alle Fenster.", "language"),
    ],
)
def test_rubbish_is_dropped_with_its_reason(source, target, reason):
    cleaned = clean([*GOOD[:20], SentencePair(source, target)], "en", "de")
    assert (cleaned.pairs, reasons(cleaned)) == (GOOD[:20], {reason: 1})


@pytest.mark.parametrize(
    ("source", "target", "language"),
    [
        ("name", "Name", "de"),
        ("FAQ", "Häufige Fragen", "de"),
        ("Copied %d files to %s", "Nach %2$s wurden %1$d Dateien kopiert", "de"),
        ("Save 20% on all shoes", "Spare 20 % auf alle Schuhe", "de"),
        ("It costs 1,250.50 at 3 pm.", "Es kostet um 15 Uhr 1.250,50.", "de"),
        ("Take 2 of the 12 pills.", "Nimm zwei der 12 Tabletten.", "de"),
        (
            "CREATE TABLE AS cannot be used with ON COMMIT DROP",
            "CREATE TABLE AS geht nicht mit ON COMMIT DROP",
            "de",
        ),
        ("He read The Importance of Being Earnest.", "Er las The Importance of Being Earnest.", "de"),
        ("The meeting has been put off until further notice.", "会议无限期推迟。", "zh"),
        ("NO, SAYS “SISTER”", "NÃO, DIZ A «IRMÃ»", "pt"),
        ("He said “summer” to her", "Il lui a dit «\xa0été\xa0»", "fr"),
    ],
)
def test_a_translator_s_liberties_are_no_flaw(source, target, language):
    assert clean([SentencePair(source, target)], "en", language).pairs == [(source, target)]


def test_the_last_sound_translation_of_a_source_counts():
    targets = ["Alt: %s", "Neu: %s", "Neu:  %s", "Kaputt"]
    cleaned = clean([*paired(["New: %s"] * 4, targets), GOOD[0]], "en", "de")
    assert cleaned.pairs == [("New: %s", "Neu:  %s"), GOOD[0]]
    assert reasons(cleaned) == {"placeholders": 1, "duplicate": 1, "superseded": 1}


def test_examples_are_few_short_and_safe_to_print():
    pairs = [SentencePair(f"\x1b{number} {'word ' * 100}", "Wort") for number in range(8)]
    [dropped] = clean(pairs, "en", "de").dropped
    assert (dropped.count, [each.source[:2] for each in dropped.examples]) == (
        8,
        [f"\ufffd{n}" for n in range(5)],
    )
    assert {len(each.source) for each in dropped.examples} == {200}


def test_nothing_is_clean():
    assert clean([], "en", "de").pairs == []


@pytest.mark.parametrize(
    ("source", "target", "cause"),
    [
        ("de", "en", "the sources are in English and the translations in German; swap --from and --to"),
        ("en", "nl", r"the translations are in German \(de\), not Dutch; correct --to"),
        ("fr", "de", r"the sources are in English \(en\), not French; correct --from"),
        ("fo", "de", r"the sources are in English \(en\), not Faroese"),
    ],
)
def test_wrong_languages_are_refused(source, target, cause):
    with pytest.raises(LanguageError, match=cause):
        clean(GOOD, source, target)


def test_a_rare_language_may_look_like_its_relative():
    assert clean(GOOD, "en", "gsw").pairs == GOOD


@pytest.mark.parametrize(
    ("targets", "cause"),
    [
        (TARGETS[1:], "from the start, each translation is 1 line above its source"),
        ([*TARGETS[:150], "Eins.", "Zwei.", *TARGETS[150:]], "from about pair 151 on, .* 2 lines below"),
        (random.Random(1).sample(TARGETS, 300), "the translations do not belong to their sources"),
    ],
)
def test_misaligned_data_is_refused(targets, cause):
    with pytest.raises(InputError, match=f"the data is misaligned: .*{cause}"):
        clean(paired(SOURCES, targets), "en", "de")


def numbered(count):
    """Pairs whose lengths tell nothing."""
    numbers = range(1000, 1000 + count)
    return [f"The order {n} is ready." for n in numbers], [f"Der Auftrag {n} ist fertig." for n in numbers]


def test_numbers_show_a_shift_where_lengths_do_not():
    sources, targets = numbered(200)
    with pytest.raises(InputError, match="7 lines above"):
        clean(paired(sources, targets[7:]), "en", "de")


def test_a_short_misaligned_stretch_is_dropped():
    sources, targets = numbered(2500)
    targets[500:600] = [*targets[501:600], targets[500]]
    assert reasons(clean(paired(sources, targets), "en", "de")) == {"misaligned": 100}


def test_short_terms_in_no_order_are_refused():
    rng = random.Random(2)
    lengths = [rng.randint(3, 20) for _ in range(400)]
    sources, targets = ([letter * length for length in lengths] for letter in "xy")
    assert clean(paired(sources, targets), "fo", "gsw").read == 400
    with pytest.raises(InputError, match="do not belong"):
        clean(paired(sources, rng.sample(targets, 400)), "fo", "gsw")
