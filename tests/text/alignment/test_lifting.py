import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dragoman.documents.html import walk
from tests.documents import kit
from tests.support.fakes import the_engine as engine

SAID = {
    "The air was clean.": "Die Luft war sauber.",
    "Nobody agreed.": "Niemand stimmte zu.",
    "Older patients sleep less.": "Weniger schlafen ältere Patienten heute.",
    "patients": "Patienten",
    "It works, but slowly.": "Es wirkt gut, aber langsam.",
    "works": "wirkt",
    "citation needed": "Beleg fehlt",
    "We measured [X1X] there.": "Wir haben dort [X1X] gemessen.",
    "She came 2nd today.": "Elle est arrivée 2e ce jour.",
    "The 19th century ended.": "Le XIXe siècle a fini.",
    "It is the 21st day.": "Es ist der 21. Tag.",
    "The house stood.": "Das Haus stand.",
    "A house stood.": "Ein Haus stand.",
    "“We go.”": "„Wir gehen.“",
}


@pytest.fixture(scope="module")
def translate(faked):
    def translate(source):
        engine.answer = lambda text: SAID.get(text, "Unknown")
        [result] = faked.translate(source, "de", source="en", profile="fake", format="html")
        assert result.warnings == ()
        return result.text

    return translate


@pytest.mark.parametrize(
    "mark",
    [
        *["<sup>3</sup>", "<sup>4,5</sup>", "<sup>a</sup>", "<sup>*</sup>", "<sup>1</sup>,<sup>2</sup>"],
        *['<a href="#n"><sup>2</sup></a>', "<sup><a>[1]</a></sup><sup><a>[2]</a></sup>", "<a>[7]</a>"],
        *['<span style="vertical-align: super">b</span>', '<a epub:type="noteref">iv</a>', "¹²", "†"],
    ],
)
def test_a_note_mark_stays_where_it_belongs_and_takes_no_word_along(translate, mark):
    assert (
        translate(f"The air was clean.{mark} Nobody agreed.")
        == f"Die Luft war sauber.{mark} Niemand stimmte zu."
    )
    assert translate(f"The air was clean{mark}.") == f"Die Luft war sauber{mark}."
    assert translate(f"Older patients{mark} sleep less.") == f"Weniger schlafen ältere Patienten{mark} heute."
    assert translate(f"It works,{mark} but slowly.") == f"Es wirkt gut,{mark} aber langsam."


@pytest.mark.parametrize(
    "formula",
    ["CO<sub>2</sub>", "H<sub>2</sub>SO<sub>4</sub>", "m<sup>2</sup>", "10<sup>-6</sup>", "Ca<sup>2+</sup>"],
)
def test_a_formula_moves_as_one_word(translate, formula):
    assert translate(f"We measured {formula} there.") == f"Wir haben dort {formula} gemessen."


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("The air was clean.[3][4] Nobody agreed.", "Die Luft war sauber.[3][4] Niemand stimmte zu."),
        (
            "The air was clean.<sup>1</sup>Nobody agreed.",
            "Die Luft war sauber.<sup>1</sup> Niemand stimmte zu.",
        ),
        ("<sup>16</sup>The air was clean.", "<sup>16</sup>Die Luft war sauber."),
        (
            "Nobody agreed.<sup>[<i>citation needed</i>]</sup>",
            "Niemand stimmte zu.<sup>[<i>Beleg fehlt</i>]</sup>",
        ),
        ("She came 2<sup>nd</sup> today.", "Elle est arrivée 2<sup>e</sup> ce jour."),
        ("The 19<sup>th</sup> century ended.", "Le XIX<sup>e</sup> siècle a fini."),
        ("It is the 21<sup>st</sup> day.", "Es ist der 21<sup></sup>. Tag."),
        ("<span>T</span>he house stood.", "<span>D</span>as Haus stand."),
        ("<span class=dropcap>A</span> house stood.", "<span class=dropcap>E</span>in Haus stand."),
        ("<b>“W</b>e go.”", "<b>„W</b>ir gehen.“"),
    ],
)
def test_endings_and_first_letters_go_by_position(translate, source, expected):
    assert translate(source) == expected


LEAVES = st.sampled_from(["study", "CO", "m", "2", "nd", ". ", " ", ",", "The", "[1]", "²", "<img>", "<br>"])
TREES = st.recursive(
    LEAVES,
    lambda inner: st.builds(
        lambda tag, parts: f"<{tag}>{''.join(parts)}</{tag}>",
        st.sampled_from(["sup", "sub", "b", "big"]),
        st.lists(inner, max_size=3),
    ),
    max_leaves=8,
)


@settings(max_examples=300)
@given(st.lists(TREES, max_size=6).map("".join), kit.HOSTILE)
def test_no_tag_is_lost_and_no_letter_unless_the_engine_loses_it(page, hostile):
    def tags(source):
        return sorted(re.findall("<[^>]+>", source))

    def letters(source):
        return sorted(re.sub(r"<[^>]+>|\s", "", source).upper())

    assert tags(kit.rewritten(walk, page, hostile)) == tags(page)
    assert letters(kit.rewritten(walk, page)) == letters(page)
