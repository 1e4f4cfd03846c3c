"""Examples in which ⟦brackets⟧ mark the text that readers see, and an engine that writes syntax."""

import io
import re
from random import Random

from dragoman.documents import extraction
from tests.documents import kit


def source_of(example):
    return re.sub("[⟦⟧]", "", example)


def check(walk, example):
    """Assert that what is marked is translated, and that nothing else changes."""
    expected = re.sub("⟦([^⟧]*)⟧", lambda found: found[1].upper(), example)
    for end in ("\n", "\r\n"):
        source = source_of(example).replace("\n", end)
        assert kit.rewritten(walk, source) == expected.replace("\n", end)
        assert kit.rewritten(walk, source, str) == source


def hostile(seed, signs):
    """An engine that shuffles a sentence's words, and puts some of the `signs` among them."""

    def engine(sentence):
        random, words = Random(f"{seed} {sentence}"), sentence.split()
        random.shuffle(words)
        for sign in random.choices(signs, k=3):
            words.insert(random.choice([0, len(words), random.randint(0, len(words))]), sign)
        return "".join(word + random.choice(["", " ", " "]) for word in words)

    return engine


def warnings(walk, content, engine=str.upper, **options):
    document = kit.document(content, output=io.BytesIO(), **options)
    writer = extraction.Writer(walk, document)
    while writer.unit:
        writer.add(kit._translated(extraction.bare(writer.unit), engine, document.language))
    return [f"{each.code}: {each.message}" for each in document.warnings]
