import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.punctuation import fitted
from dragoman.text.sentences import split


@pytest.mark.parametrize(
    ("language", "written", "right"),
    [
        ("zh", '他说:"好,走吧!"', "他说：“好，走吧！”"),
        ("zh-Hant", '他說"好".', "他說「好」。"),
        ("ja", "はい, 行きます (明日).", "はい、行きます（明日）。"),
        ("zh", "在9:30花了1,250.5元...", "在9:30花了1,250.5元..."),
        ("zh", "他买了iPhone.", "他买了iPhone。"),
        ("zh", "他在U.S.", "他在U.S."),
        ("zh", "Hello, world!", "Hello, world!"),
        ("en", "Yes、he said「go」。", 'Yes, he said "go".'),
        ("ko", "네，갑니다。", "네, 갑니다."),
        ("en", "The sign says 你好，世界。", "The sign says 你好，世界。"),
    ],
)
def test_a_translation_has_its_own_languages_marks(language, written, right):
    assert fitted(written, language) == right


@given(st.text('好あab1 ,.!"()。「」、', max_size=20), st.sampled_from(["zh", "ja", "en"]))
def test_only_marks_and_spaces_change(text, language):
    assert list(filter(str.isalnum, fitted(text, language))) == list(filter(str.isalnum, text))


@pytest.mark.parametrize(
    ("text", "source", "translation", "target", "right"),
    [
        ("彼は言った。「帰れ。もう遅い。」そして去った。", "ja", "Go.", "en", 'Go. "Go. Go." Go.'),
        ("“回家吧。太晚了。”然后走了。", "zh", "Go.", "en", "“Go. Go.” Go."),
        ("“回家吧。太晚了。”", "zh", "走。", "zh-Hant", "「走。走。」"),
        ("Go home. It is late.\nBye.", "en", "走。", "zh", "走。走。\n走。"),
        ("回家吧。太晚了。", "zh", "ไป", "th", "ไป ไป"),
    ],
)
def test_what_stands_between_sentences_fits_the_target(text, source, translation, target, right):
    layout = split(text, source)
    assert layout.fill([translation] * len(layout.sentences), target) == right
