"""Inline markup on the real model: whether tags survive, land on their words, and cost quality.

Names, numbers and one phrase in each line are wrapped in tags. A name or a number is judged where the human
translation has it too: its tag is right if it holds exactly that, but for punctuation and spaces.
"""

import html
import random
import re
import time

import corpus
import sacrebleu
from report import table, verdicts

from dragoman import BlockingDragoman

LINES = 200
# Capitalised words after the start of the line, and numbers.
ENTITY = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*\b|(?<![\w.,])\d+(?:[.,]\d+)*\b")
PHRASE = re.compile(r"(?<= )[a-z]+(?: [a-z]+){1,2}(?= )")
TAG = re.compile(r"</?[abi]\b[^>]*>")


def tagged(line, chance):
    """The line as HTML, and its entities by their ids."""
    spans = [(found.span(), f'<a id="{n}">', "</a>") for n, found in enumerate(ENTITY.finditer(line))]
    if phrases := list(PHRASE.finditer(line)):
        spans.append((chance.choice(phrases).span(), "<b>", "</b>"))
    page, place = "", 0
    for (start, end), opening, closing in sorted(spans):
        page += (
            html.escape(line[place:start], False) + opening + html.escape(line[start:end], False) + closing
        )
        place = end
    return page + html.escape(line[place:], False), dict(enumerate(ENTITY.findall(line)))


def node_by_node(dragoman, pages):
    """As LibreTranslate does it, but with the spaces around each text kept."""
    parts = [re.split(f"({TAG.pattern})", page) for page in pages]
    texts = [html.unescape(text) for each in parts for text in each[::2]]
    done = iter(dragoman.translate(texts, "de", source="en"))
    return [
        "".join(part if n % 2 else html.escape(next(done).text, False) for n, part in enumerate(each))
        for each in parts
    ]


def letters(text):
    return re.sub(r"\W", "", text).casefold()


def score(outputs, pages, entities, references):
    """The share of tags that survive, that of judged tags that are right, their number, and chrF."""
    kept = sum(
        len(set(TAG.findall(page)) & set(TAG.findall(out))) for page, out in zip(pages, outputs, strict=True)
    )
    judged = [
        bool(inside := re.search(f'<a id="{n}">(.*?)</a>', out))
        and letters(html.unescape(inside[1])) == letters(name)
        for out, its, reference in zip(outputs, entities, references, strict=True)
        for n, name in its.items()
        if letters(name) in letters(reference)
    ]
    plain = [html.unescape(TAG.sub("", out)) for out in outputs]
    survived = kept / sum(len(set(TAG.findall(page))) for page in pages)
    return survived, sum(judged) / len(judged), len(judged), sacrebleu.corpus_chrf(plain, [references]).score


def main(data):
    english, german = (corpus.news(data, language, LINES) for language in ("en", "de"))
    chance = random.Random(0)
    pages, entities = zip(*(tagged(line, chance) for line in english), strict=True)
    with BlockingDragoman() as dragoman:

        def texts(given, **options):
            return [each.text for each in dragoman.translate(list(given), "de", source="en", **options)]

        systems = {
            "Untagged": lambda: [html.escape(each, False) for each in texts(english)],
            "Dragoman": lambda: texts(pages, format="html"),
            "Each text node alone": lambda: node_by_node(dragoman, pages),
        }
        texts(english[:8])
        scores, rows = {}, []
        for name, system in systems.items():
            start = time.perf_counter()
            outputs, seconds = system(), time.perf_counter() - start
            survived, right, judged, chrf = scores[name] = score(outputs, pages, entities, german)
            shares = ["", ""] if name == "Untagged" else [f"{survived:.1%}", f"{right:.1%} of {judged}"]
            rows.append([name, *shares, f"{chrf:.1f}", f"{seconds:.1f}"])
    table(["System", "Tags that survive", "Right, on names and numbers", "chrF", "Seconds"], rows)
    survived, right, _, chrf = scores["Dragoman"]
    verdicts(
        {
            "all tags survive": survived == 1,
            "at least 90% of the tags on names and numbers are right": right >= 0.9,
            "chrF within 1.5 of the untagged text": chrf >= scores["Untagged"][3] - 1.5,
        }
    )


if __name__ == "__main__":
    main(corpus.parser(__doc__).parse_args().data)
