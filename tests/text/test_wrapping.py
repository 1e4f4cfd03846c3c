import re
import textwrap

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dragoman.text import wrapping
from dragoman.text.sentences import find, split

SENTENCES = [
    "The ferry to the island will not run on Friday, because the harbour wall is being repaired.",
    "Ask Mr. Lee.",
    "Passengers who have already paid can travel on any other day of the month, or have their money back.",
]
PROSE = " ".join(SENTENCES)
CHINESE = (
    "由于港口的堤岸正在维修开往岛上的渡轮本周五将停运一天"
    "已经付款的乘客可以在本月的其他任何一天乘船也可以到售票处办理全额退款手续。"
)


def wrap(text, width=72, first="", rest="", end="\n"):
    return end.join(textwrap.wrap(text, width, initial_indent=first, subsequent_indent=rest)) + end


def line_ends(text):
    return re.findall(r"\r\n?|\n", text)


@pytest.mark.parametrize("width", [32, 40, 50, 60, 72, 80, 100])
@pytest.mark.parametrize(
    ("first", "rest"), [("", ""), ("    ", ""), ("> ", "> "), (">> ", ">> "), ("- ", "  "), ("1. ", "   ")]
)
def test_a_wrapped_paragraph_is_read_as_sentences(width, first, rest):
    assert split(wrap(PROSE, width, first, rest, "\r\n"), "en").sentences == SENTENCES


def test_a_letter_keeps_its_greeting_and_knows_its_lines():
    text = f"Dear Ann,\n{wrap(PROSE)}Regards,\nJo"
    layout = split(text, "en")
    assert layout.sentences == ["Dear Ann,", *SENTENCES, "Regards,", "Jo"]
    assert layout.lines() == [1, 2, 3, 3, 5, 6]
    assert [text[start:end].replace("\n", " ") for start, end in find(text, "en")] == layout.sentences


def test_capitals_are_joined_where_the_rest_of_the_text_is_wrapped():
    loud = SENTENCES[0].upper()
    assert split(f"{wrap(PROSE)}\n{wrap(loud)}", "en").sentences == [*SENTENCES, loud]


def test_a_clause_of_a_list_is_joined_where_the_rest_of_the_text_is_wrapped():
    clause = SENTENCES[2].lower().rstrip(".")
    assert split(f"{wrap(PROSE)}\n{wrap(clause, 72, '  a) ', '     ')}", "en").sentences[-1] == clause


def test_unspaced_lines_are_joined_without_a_space():
    assert split(wrap(CHINESE, 30), "zh").sentences == [CHINESE]


LONG = [
    "the ferry to the island will not run on Friday or on Saturday",
    "the harbour wall is being repaired by a firm from the mainland",
] * 2


@pytest.mark.parametrize(
    "text",
    [
        pytest.param("\n".join(f"{line.capitalize()}." for line in LONG), id="a sentence a line"),
        pytest.param("\n".join(f"{line.capitalize()}," for line in LONG) + ".", id="verse"),
        pytest.param("\n".join(LONG), id="transcript"),
        pytest.param("\n".join(LONG) + ".", id="list without markers"),
        pytest.param("\n".join(f"- {line}" for line in LONG) + ".", id="list"),
        pytest.param("\n".join(f"a\t{line}" for line in LONG) + ".", id="table"),
        pytest.param("\n".join(f"| a | {line} |" for line in LONG), id="ruled table"),
        pytest.param("\n".join(f"key: {line}" for line in LONG) + ".", id="yaml"),
        pytest.param("\n".join(f"key = {line}" for line in LONG) + ".", id="settings"),
        pytest.param(f"# {LONG[0]}\n{LONG[1]}.", id="heading"),
        pytest.param(f"> {LONG[0].capitalize()}\n{LONG[1]}.", id="answer to a quotation"),
        pytest.param(f"{PROSE}\n{LONG[0].capitalize()}\n{LONG[1]}.", id="among long lines"),
        pytest.param(wrap(PROSE, 22), id="a few words a line"),
        pytest.param("No ferry will run on Friday,\nthe wall is being repaired,\nand we stay in.", id="song"),
        pytest.param(f"1\n00:00:01,000 --> 00:00:04,000\n{wrap(PROSE)}", id="subtitles"),
    ],
)
def test_lines_that_are_meant_as_lines_stay_apart(text):
    assert wrapping.breaks(text) == []


def test_a_translation_is_wrapped_evenly_behind_the_same_margin():
    layout = split(wrap(PROSE, 72, "> ", "> "), "en")
    longer = [sentence.replace("e", "ee") for sentence in SENTENCES]
    lines = layout.fill(longer, "de").splitlines()
    assert " ".join(line.removeprefix("> ") for line in lines) == " ".join(longer)
    assert [line[:2] for line in lines] == ["> "] * 3
    assert all(65 < len(line) < 90 for line in lines)


def test_an_unspaced_translation_is_wrapped_between_characters():
    lines = split(wrap(SENTENCES[0]), "en").fill([CHINESE], "zh").splitlines()
    assert ("".join(lines), len(lines), all(lines)) == (CHINESE, 2, True)


@pytest.mark.parametrize("whole", ["`a b c d e f g h`", "x - - - - - y", "« mot » ; « mot » !"])
def test_a_line_does_not_end_where_it_would_change_the_sense(whole):
    filled = split(wrap(SENTENCES[0]), "en").fill([f"Un deux trois quatre cinq {whole} six"], "fr")
    assert not re.search(r"\n[-»;!]|«\n|`.*\n.*`", filled)


words = st.sampled_from(
    [*PROSE.split(), "well-known", "`a b`", "🎉", '"', "你好。", "再见", "-", "end. ", "12"]
)
paragraphs = st.builds(
    lambda body, width, margin, end: wrap(f"Here {' '.join(body)} ends.", width, *margin, end),
    st.lists(words, min_size=15, max_size=60),
    st.integers(56, 90),
    st.sampled_from([("", ""), ("  ", ""), ("> ", "> "), ("* ", "  ")]),
    st.sampled_from(["\n", "\r\n", " \n", "\r"]),
)
documents = st.lists(paragraphs | st.sampled_from(["\n", "Title\n"]), min_size=1, max_size=4).map("".join)


@given(documents)
def test_the_sentences_themselves_give_back_the_text(text):
    layout = split(text, "en")
    assert layout.fill(layout.sentences, "zh") == text
    assert not any(map(line_ends, layout.sentences))
    assert layout.lines() == [len(line_ends(text[:start])) + 1 for start, _ in find(text, "en")]


@given(documents, st.data())
def test_any_translation_keeps_its_words_and_the_line_ends(text, data):
    layout = split(text, "en")
    translation = st.lists(st.sampled_from(["Ж", "жж,", "語語", "ж" * 30]), min_size=1).map(" ".join)
    translations = [data.draw(translation) for _ in layout.sentences]
    filled = layout.fill(translations, "ru")
    assert line_ends(filled) == line_ends(text)
    assert re.findall("[Жж]+|語", filled) == re.findall("[Жж]+|語", " ".join(translations))


def test_breaks_that_a_sender_calls_soft_end_no_sentence_or_paragraph():
    text = "The red \r\n  door.\nIt is\n\nnew\n这本\n书"
    joined, found = wrapping.unwrap(text, wrapping.breaks_within_sentences(text))
    assert joined == "The red door.\nIt is\n\nnew 这本书"
    assert wrapping.rewrap(joined, joined, found) == text
