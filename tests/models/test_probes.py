import pytest

from dragoman.models import probes


@pytest.mark.parametrize(
    ("pair", "answer"),
    [
        *[
            ("en-de", "Die Wohnung ist sehr groß."),
            ("de-en", "The house is huge."),
            ("en-sr", "Кућа је јако велика."),
        ],
        *[
            ("en-zh", "房子很大。"),
            ("en-ja", "家はとても大きいです"),
            ("en-ko", "집이 매우 큽니다."),
            ("en-ta", "வீடு பெரியது."),
            ("en-zu", "Indlu inkulu kakhulu."),
        ],
    ],
)
def test_any_plain_translation_passes(pair, answer):
    assert probes.mistranslation(answer, *pair.split("-")) is None


@pytest.mark.parametrize(
    ("pair", "answer", "fault"),
    [
        ("en-de", "der und ist von mit das sich", "into German"),
        ("en-de", "La maison est très grande.", "into German"),
        ("en-zh", "这是一个的了", "into Chinese"),
        ("en-de", "The house is very big.", "copies"),
        ("es-pt", "La casa es muy grande", "copies"),
        ("en-zu", "The house is very big.", "copies"),
    ],
)
def test_word_salad_and_copies_fail(pair, answer, fault):
    assert fault in probes.mistranslation(answer, *pair.split("-"))
