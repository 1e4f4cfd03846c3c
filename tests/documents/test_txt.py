import io
import random
import textwrap

import pytest

from dragoman.documents import extraction, txt
from dragoman.text import wrapping
from dragoman.text.markup import Marked
from tests.documents import kit

WORDS = ["garden", "the", "of", "morning", "river", "and", "stone", "quietly", "a", "lantern"]
# Alone, its lines might each be meant as a line.
DOUBTFUL = (
    "The committee met on Tuesday and heard a long report from Doctor\nMaria Lindqvist about the harbour.\n"
)


def prose(seed, paragraphs=60):
    """Wrapped paragraphs, lists and long lines, with runs of paragraphs that need a neighbour's word."""
    chance = random.Random(seed)

    def sentences(count):
        return " ".join(
            " ".join(chance.choices(WORDS, k=chance.randint(4, 20))).capitalize() + "." for _ in range(count)
        )

    kinds = [
        lambda: textwrap.fill(sentences(chance.randint(2, 9)), 66) + "\n",
        lambda: "".join(f"  - {sentences(1)[:40]}\n" for _ in range(3)),
        lambda: f"{sentences(6)}\n",
        lambda: "\n".join([DOUBTFUL] * chance.randint(1, 12)),
        lambda: "14\t15\n",
    ]
    text = "\n".join(kind() for kind in [kinds[0], *chance.choices(kinds, k=paragraphs)])
    return text.replace("\n", chance.choice(["\n", "\r\n"]))


@pytest.mark.parametrize("seed", range(8))
def test_a_file_is_translated_as_its_whole_text_is(faked, engine, seed):
    engine.answer = lambda sentence: f"{sentence.upper()} UND SO WEITER"
    text, options = prose(seed), {"source": "en", "profile": "fake"}
    [whole] = faked.translate(text, "de", **options)
    [file] = faked.translate_file(io.BytesIO(text.encode()), "de", format="txt", **options).translations
    assert len(kit.units(txt.walk, text)) > 5
    assert not wrapping.breaks(DOUBTFUL)
    assert file.text == whole.text


def test_every_warning_names_its_line_in_the_file(faked, engine):
    engine.answer = lambda _: "nichts"
    text = "".join(f"Some words.\n{'More words. ' * 50}\nPay the invoice.\n\n" for _ in range(12))
    options = {"source": "en", "profile": "fake", "glossary": {"invoice": "Rechnung"}}
    [whole] = faked.translate(text, "de", **options)
    [file] = faked.translate_file(io.BytesIO(text.encode()), "de", **options).translations
    assert [each.message.partition(":")[0] for each in file.warnings] == [
        f"line {n}" for n in range(3, 48, 4)
    ]
    assert file.warnings == whole.warnings


def test_the_sentences_of_all_units_are_sorted_together(faked, engine):
    faked.translate_file(io.BytesIO(prose(0).encode()), "de", source="en", profile="fake")
    assert engine.saw == sorted(engine.saw, key=len, reverse=True)


def test_an_engine_that_trims_whole_texts_does_not_join_paragraphs():
    text = "\n  " + "".join(f"{'Some words. ' * 50}End.\r\n\r\n" for _ in range(3))
    written = kit.document(text, output=io.BytesIO())
    writer = extraction.Writer(txt.walk, written)
    while writer.unit:
        writer.add(Marked(writer.unit.text.strip().upper()))
    assert written.output.getvalue().decode() == text.upper()


@pytest.mark.parametrize("longest", [200, 100_000])
def test_units_are_within_the_limit_and_can_be_stored(longest):
    text = prose(1)
    units = kit.units(txt.walk, text, limits={"characters": longest})
    assert [extraction.decoded(extraction.encoded(unit)) for unit in units] == units
    assert kit.rewritten(txt.walk, text, None, limits={"characters": longest}) == text
