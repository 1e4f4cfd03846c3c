import pytest

from dragoman import Dragoman
from dragoman.text import chinese
from dragoman.text.detect import detect

SIMPLIFIED = "他说：“头发很干燥。”皇后后来在里面，见 https://a.org/汉字 。\nThis line is in English.\n"
TRADITIONAL = "他說：「頭髮很乾燥。」皇后後來在裡面，見 https://a.org/汉字 。\nThis line is in English.\n"


@pytest.mark.parametrize("given", [True, False])
@pytest.mark.parametrize(
    ("text", "source", "target", "right"),
    [(SIMPLIFIED, "zh", "zh-TW", TRADITIONAL), (TRADITIONAL, "zh-Hant", "zh-CN", SIMPLIFIED)],
    ids=["to traditional", "to simplified"],
)
async def test_one_script_is_converted_into_the_other_with_no_model(
    monkeypatch, tmp_path, text, source, target, right, given
):
    monkeypatch.setenv("DRAGOMAN_MODELS", str(tmp_path))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    async with Dragoman() as dragoman:
        [result] = await dragoman.translate(text, target, source=source if given else None)
    assert (result.text, result.engine, list(result.warnings)) == (right, "opencc", [])


def test_detection_tells_the_scripts_apart():
    assert [detect(text).language for text in ("这是我们的学校。", "這是我們的學校。")] == ["zh", "zh-Hant"]


def test_only_output_in_the_other_script_is_converted():
    assert chinese.in_script("这个台风", "zh-Hant") == "這個颱風"
    assert chinese.in_script("這個台灣", "zh-Hant") == "這個台灣"
    assert chinese.in_script("国の学校", "ja") == "国の学校"
