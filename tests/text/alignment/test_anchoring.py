"""Marks that follow a model's links. No model runs."""

import re

import pytest

from dragoman.text.alignment.links import Links, concatenated
from dragoman.text.alignment.projection import Projection
from dragoman.text.markup import marked
from dragoman.text.sentences import Layout


def links(source, target):
    """Tokens are cut at spaces and at |. A written one ends in : and the number of its source token."""
    read, written = (re.findall(r" ?[^ |]+", f" {text}") for text in (source, target))
    texts, indexes = zip(*(token.rsplit(":", 1) for token in written), strict=True)
    return Links(tuple(read), texts, tuple(map(int, indexes)))


def projection(original, translation, *legs):
    kinds = {"<": ("open", "b"), ">": ("close", "b")}
    unit = marked([kinds.get(piece, ("text", piece)) for piece in re.split("([<>])", original)])
    return Projection(unit, Layout(["", ""], [unit.text]), [translation], "de", links=[legs])


def placed(expected, original, *legs):
    its = projection(original, re.sub("[<>]", "", expected), *legs)
    assert not its.questions()
    return "".join({"open": "<", "close": ">"}.get(kind, it) for kind, it in its.finish({}).pieces())


DOG = links("I have seen the dog|.", "Ich:0 habe:1 den:3 Hu:4|nd:4 ge:2|sehen:2|.:5")


@pytest.mark.parametrize(
    ("original", "expected", "legs"),
    [
        ("I have seen the <dog>.", "Ich habe den <Hund> gesehen.", [DOG]),
        ("I have <seen> <the dog>.", "Ich habe <den Hund> <gesehen>.", [DOG]),
        ("I HAVE SEEN THE <DOG>.", "ICH HABE DEN <HUND> GESEHEN.", [DOG]),
        (
            "We <bought> the <sales tax form> today.",
            "Heute <kauften> wir das <Umsatzsteuerformular>.",
            [links("We bought the X|1 today|.", "Heute:5 kauften:1 wir:0 das:2 X:3|1:4|.:6")],
        ),
        (
            "See https://example.org/a/b for <help>.",
            "<Rat> gibt es auf https://example.org/a/b.",
            [links("See X1 for help|.", "Rat:3 gibt:0 es:0 auf:2 X1:1|.:4")],
        ),
        (
            "He visto al <perro>.",
            "Ich habe den <Hund> gesehen.",
            [links("He visto al perro|.", "I:0 have:0 seen:1 the:2 dog:3|.:4"), DOG],
        ),
        (
            "Go <now>, I have seen the <dog>.",
            "<Jetzt> los, ich habe den <Hund> gesehen.",
            [concatenated([links("Go now|,", "Jetzt:1 los:3|,:2"), DOG])],
        ),
        (
            "The <old red> car stops",
            "Es hält nun das <alte rote> Auto",
            [links("The old red car stops", "Es:1 hält:4 nun:4 das:0 alte:1 rote:2 Auto:3")],
        ),
        (
            "Ask <Mbeki> today",
            "Frag heute <Mbeki>",
            [links("Ask Mbeki today", "Frag:0 heute:1 Mbeki:2")],
        ),
        (
            "Take <7> from box 7",
            "Aus Kiste 7 nimm <7>",
            [links("Take 7 from box 7", "Aus:2 Kiste:3 7:4 nimm:0 7:1")],
        ),
    ],
    ids=["word", "order", "capitals", "term", "address", "pivot", "halves", "stray", "name", "twice"],
)
def test_a_mark_goes_to_its_linked_words(original, expected, legs):
    assert placed(expected, original, *legs) == expected


@pytest.mark.parametrize("legs", [[], [DOG]], ids=["none", "another text's"])
def test_without_links_a_phrase_is_translated_by_itself(legs):
    assert projection("Ayer vi al <perro>.", "Ich habe den Hund gesehen.", *legs).questions() == {"perro"}


def test_scattered_links_yield_to_the_phrases_own_translation():
    lost = links("I have seen the dog|.", "Ich:4 ha:1|be:2 den:3 Hu:0|nd:2 ge:4|se:2|hen:1|.:5")
    its = projection("I have seen the <dog>.", "Ich habe den Hund gesehen.", lost)
    assert its.questions() == {"dog"}
    assert [(mark.start, mark.end) for mark in its.finish({"dog": "Hunde"}).marks] == [(13, 17)]


def test_a_phrase_that_nothing_is_linked_to_is_a_guess():
    its = projection("I <really> see", "Ich sehe", links("I really see", "Ich:0 sehe:2"))
    assert (len(its.finish({}).marks), its.guessed) == (1, True)
