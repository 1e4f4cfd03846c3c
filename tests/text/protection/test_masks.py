import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text.protection.masks import mask


def ascii_only(character):
    return character.isascii()


@pytest.mark.parametrize(
    "kept",
    [
        *[
            "%s",
            "%1$d",
            "%(name)s",
            "%.2f",
            "%@",
            "%1",
            "%PATH%",
            "$HOME",
            "${user.name}",
            "#{count}",
            "[X12X]",
        ],
        *["{}", "{0}", "{depot_name}", "{n, number}", "{{order.id}}", "{{ user | upper }}", "{% if a %}"],
        *[
            "https://example.org/a_b?c=1&d=2#e",
            "www.example.org/x",
            "https://example.org/a_(b)",
            "example.com",
        ],
        *["jo.lee+a@example.co.uk", "@jo", "@jo@example.social", "#release", "`git push -f`", "--dry-run"],
        *[
            "/etc/hosts",
            "C:\\Users\\jo",
            "~/notes.txt",
            "report.pdf",
            "max_size",
            "<br/>",
            "</s>",
            "&amp;",
            "\\n",
        ],
        *["ASP.NET", ".NET", "System.IO.File", "Shelf.GetBook()", "java.io.File", "Amazon.Com", ".gitignore"],
        *["os.path", "Node.js", "my-shop.com.au", "main.c"],
        *["🎉", "👩🏽‍🚀", "🇩🇪", "1️⃣", "❤️", "10²", "m³", "½", "©", "Москва", "東京", "Muñoz", "a" * 90],
    ],
)
def test_what_must_survive_is_masked(kept):
    masked = mask(f"Look at {kept}, please.", ascii_only)
    assert masked.text == "Look at X1, please."
    assert masked.restore("Sieh X1 an.") == f"Sieh {kept} an."


@pytest.mark.parametrize(
    "prose",
    [
        "It is 50% done, or 20%ish.",
        "He paid $500 and/or more.",
        "If a < b and c > d, stop.",
        "On 3/4/2020, e.g. here.",
        "The U.S.A. has a Ph.D. at 5 p.m., z.B. Mr.Smith of EE.UU. does.",
        "It was the end.Then he arrived.Police came...and left.",
    ],
)
def test_prose_is_left_alone(prose):
    assert mask(prose, ascii_only).text == prose


def test_ordinary_words_are_respelt_for_a_model_that_lacks_their_letters():
    assert mask("¿Cuál es la “contraseña”?", ascii_only).text == 'Cual es la "contrasena"?'


@pytest.mark.parametrize("answer", ["nothing", "X1", "X1 X2 X2", "X1 X2 X3", "X1 X22", "X2 X1"])
def test_a_mask_that_is_lost_doubled_invented_or_swapped_is_noticed(answer):
    assert mask("Move %s to %d.", ascii_only).restore(answer) is None


def test_numbered_placeholders_may_change_places():
    assert mask("Move %1$s to %2$s.", ascii_only).restore("Nach X2 kommt x1.") == "Nach %2$s kommt %1$s."


def test_text_that_looks_like_a_mask_is_not_taken_for_one():
    masked = mask("The X2 costs {price}5.", ascii_only)
    assert masked.restore(masked.text) == "The X2 costs {price}5."


def test_a_mask_is_set_apart_from_a_word_only_for_the_model():
    masked = mask("Open the <b>map</b> now.", ascii_only)
    assert masked.text == "Open the X1 map X2 now."
    assert masked.restore("Jetzt die X1 Karte X2 öffnen.") == "Jetzt die <b>Karte</b> öffnen."


def test_capitals_are_lowered_for_the_model_and_raised_again_around_the_masks():
    masked = mask("PLEASE CALL {name} NOW", ascii_only)
    assert masked.text == "Please call X1 now"
    assert masked.restore("Bitte X1 anrufen") == "BITTE {name} ANRUFEN"


def everything(character):
    return True


@pytest.mark.parametrize(
    ("sentence", "answer", "restored"),
    [
        ("我买了{count}个苹果。", "I bought X1 apples.", "I bought {count} apples."),
        ("ユーザー{name}さんです。", "This is user X1.", "This is user {name}."),
        ("사과 {count}개를 샀다.", "I bought X1 apples.", "I bought {count} apples."),
        ("ฉันมีแมว{count}ตัว", "I have X1 cats", "I have {count} cats"),
        ("请点击<b>这里</b>继续", "Click X1 here X2 to go on", "Click <b>here</b> to go on"),
        ("点击<1/>继续", "Click X1 to go on", "Click <1/> to go on"),
        ("你好\\n世界", "Hello X1 world", "Hello\\nworld"),
        ("我买了{count}个苹果。", "りんごを X1 個買った。", "りんごを{count}個買った。"),
    ],
)
def test_spaces_around_a_mask_follow_the_script_of_the_translation(sentence, answer, restored):
    assert mask(sentence, everything).restore(answer) == restored


def test_pieces_of_an_unspaced_sentence_are_spaced():
    masked = mask("你好，{name}，我买了{count}个苹果。", everything)
    assert (
        masked.piece_together(["Hello,", ", I bought", "apples."])
        == "Hello, {name}, I bought {count} apples."
    )


def test_in_an_unspaced_script_only_the_unknown_character_is_masked():
    masked = mask("我喜欢吃鳕鱼和米饭。", lambda text: "鳕" not in text)
    assert (masked.text, masked.kept) == ("我喜欢吃 X1 鱼和米饭。", ["鳕"])


ADDRESSES = [
    *["https://example.org/a?b=1", "www.example.org", "example.com", "jo@example.org", "report.pdf"],
    *["max_size", "--dry-run", "$HOME", "%1", "@jo", "/etc/hosts", "C:\\Users\\jo", "`git push`"],
]


@pytest.mark.parametrize("kept", ADDRESSES)
@pytest.mark.parametrize("around", ["请访问{}了解详情。", "サーバー{}をご覧ください", "주소{}에서", "ดูที่{}นะ"])
def test_an_address_is_told_from_the_prose_that_touches_it(around, kept):
    assert mask(around.format(kept), everything).kept == [kept]


@pytest.mark.parametrize(
    "kept",
    [
        *["https://example.org/wiki/北京", "https://example.org/?q=北京&n=2", "C:\\用户\\文档", "Müller.pdf"],
        *["<0>", "</1>", "<1/>", "<br />", "<input disabled>", "<a href=/a/b>", "<jo@example.org>"],
        *[
            "<a href=\"a>b\" title='c d'>",
            '<xliff:g id=\\"a b\\">',
            "<a href={{ url }}>",
            "<https://example.org>",
        ],
    ],
)
def test_addresses_and_tags_are_masked_whole(kept):
    assert mask(f"看{kept}，好吗", everything).kept == [kept]


@pytest.mark.parametrize("prose", ["If x<5 and y>3, stop.", "If a<b and c>d, stop.", "选择是/否/取消"])
def test_what_only_looks_like_markup_is_prose(prose):
    assert mask(prose, everything).text == prose


def test_a_backtick_may_be_an_apostrophe():
    masked = mask("I don`t think it`s in `make test`.", lambda character: character != "`")
    assert (masked.text, masked.kept) == ("I don't think it's in X1.", ["`make test`"])


@given(
    st.lists(st.sampled_from(["{a}", "%s", "1", "23", "٣", " ", "ab", "我", "🎉", "X1", "."])).map("".join)
)
def test_masks_hide_no_less_and_no_more_than_can_be_put_back(sentence):
    masked = mask(sentence, lambda character: character not in "٣🎉")
    assert masked.restore(masked.text).replace(" ", "") == sentence.replace(" ", "")
    assert not any(piece[-1:].isdecimal() for piece in masked.prose[:-1])
    assert not any(piece[:1].isdecimal() for piece in masked.prose[1:])


def test_a_first_word_that_was_respelt_and_copied_gets_its_letters_back():
    masked = mask("Zoë is here.", ascii_only)
    assert (masked.text, masked.restore("Zoe ist hier.")) == ("Zoe is here.", "Zoë ist hier.")


@pytest.mark.parametrize(
    ("sentence", "target", "answer", "restored"),
    [
        ("Open README.md first.", "de", "Öffne zuerst X1 .", "Öffne zuerst README.md."),
        ("If {a} fails, stop!", "de", "Bei X1 , halt!", "Bei {a}, halt!"),
        ("Is {a} open?", "de", "Offen ist X1 ?", "Offen ist {a}?"),
        ("Is {a} open?", "fr", "Ouvert, X1 ?", "Ouvert, {a} ?"),
        ("Go to http://a.example .", "de", "Geh zu X1 .", "Geh zu http://a.example ."),
        ("Wait for {a} now", "de", "Warte auf X1 ...", "Warte auf {a} ..."),
    ],
)
def test_a_mark_follows_a_mask_with_no_space_of_the_models_own(sentence, target, answer, restored):
    assert mask(sentence, ascii_only, target=target).restore(answer) == restored


@pytest.mark.parametrize("kept", ["docs/index.rst", "src/app/main.test.js", "std::vector", "Foo::Bar::new()"])
def test_a_relative_path_or_a_scoped_name_is_masked_whole(kept):
    assert mask(f"Open {kept}.", ascii_only).text == "Open X1."
