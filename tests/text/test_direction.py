import pytest

from dragoman.text import direction


def test_a_language_is_written_as_its_usual_script_is():
    assert all(map(direction.is_right_to_left, ["ar", "he", "fa", "ur", "ps", "yi", "dv", "ug", "ckb", "sd"]))
    assert not any(map(direction.is_right_to_left, ["en", "zh-Hant", "pt-BR", "tr", "hi", "ku", "", "xx"]))


@pytest.mark.parametrize(
    ("language", "source", "original", "expected"),
    [
        ("ar", None, "Open the door", True),
        ("he", "ar", "افتح الباب", False),
        ("en", None, "افتح الباب في Windows", True),
        ("en", "he", "", True),
        ("de", None, "The word for peace is שלום.", False),
    ],
)
def test_a_translation_turns_if_only_one_side_is_written_from_the_right(language, source, original, expected):
    assert direction.turns(language, source, original) is expected


def test_a_phrase_in_latin_letters_runs_from_its_first_letter_to_its_last_digit():
    text = "פתח 3 קבצים (Word 16)."
    ways = direction.from_the_right(text)
    assert "".join(each for each, way in zip(text, ways, strict=True) if not way) == "Word 16"
