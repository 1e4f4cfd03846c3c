"""Where tags land, against those that people placed: beside the release, and by alignment or by letters.

DIR/tags/dev-glossary.LANGUAGE are aligned lines, in which `<g id="1">` and `</g>` stand around some words.
"""

import asyncio
import html
import re

import builds
import corpus
from report import table, verdicts

from dragoman import BlockingDragoman, settings
from dragoman.models.hardware import Hardware
from dragoman.models.tasks import Sentence
from dragoman.pipelines.runtime import Runtime
from dragoman.text.alignment.anchoring import WordAlignment
from dragoman.text.alignment.projection import Projection
from dragoman.text.alignment.words import Words
from dragoman.text.markup import Mark, Marked, marked
from dragoman.text.sentences import Layout

T5 = {"models": {"translators": {"en-de": "google-t5/t5-small"}}}
SMALL = {
    "models": {"translators": {"en-de": str(builds.BENCHMARKS.parent / "tests/models/fixtures/firefox")}}
}
TAG = re.compile(r'<[gb] id="(\d+)">|(</[gb]>)')
NAME_OR_NUMBER = re.compile(r"\b(?:\d+|[A-Z]\w+)\b")


def parsed(line):
    """A line as text with marks, whose tags are their ids."""
    pieces, opened, place = [], [], 0
    for tag in TAG.finditer(line):
        pieces.append(("text", html.unescape(line[place : tag.start()])))
        if tag[1]:
            opened.append(tag[1])
        pieces.append(("open", tag[1]) if tag[1] else ("close", opened.pop()))
        place = tag.end()
    return marked([*pieces, ("text", html.unescape(line[place:]))])


def letters(text):
    return re.sub(r"\W", "", text).casefold()


def held(unit):
    return {mark.tag: unit.text[mark.start : mark.end] for mark in unit.all_marks()}


def judged(found, references, is_fair=lambda line, words: True):
    """For each of the references' tags, whether the one that was found holds its words."""
    return [
        letters(own.get(tag, "")) == letters(words)
        for line, (own, reference) in enumerate(zip(found, references, strict=True))
        for tag, words in held(reference).items()
        if is_fair(line, words)
    ]


def share(outcomes):
    return sum(outcomes) / len(outcomes)


def shown(outcomes):
    return f"{share(outcomes):.1%} of {len(outcomes)}"


def on_t5(build, lines):
    pages = [line.replace("<g ", "<b ").replace("</g>", "</b>") for line in lines]
    with build.api(settings=T5) as dragoman:
        _, results = dragoman("translate", pages, "de", source="en", format="html")
    return [parsed(each.text) for each in results]


def written_in(*outputs):
    """A test of whether a line has some words in all of these outputs."""

    def is_written(line, words):
        return all(
            re.search(rf"(?i)(?<!\w){re.escape(words.strip())}(?!\w)", each[line].text) for each in outputs
        )

    return is_written


def beside_the_release(lines, references):
    """Print the table. Gives each build's share of right tags, among those whose words both wrote."""
    outputs = {build.name: on_t5(build, lines) for build in builds.both()}
    rows, shares = [], []
    for name, units in outputs.items():
        found = list(map(held, units))
        survived = [tag in own for own, line in zip(found, lines, strict=True) for tag in held(parsed(line))]
        own, common = (judged(found, references, written_in(*each)) for each in ([units], outputs.values()))
        chrf = corpus.chrf([each.text for each in references], [each.text for each in units])
        rows.append([name, shown(survived), shown(own), shown(common), f"{chrf:.1f}"])
        shares.append(share(common))
    header = [
        "Build",
        "Tags that survive",
        "Right, where it wrote the words",
        "Right, where both did",
        "chrF",
    ]
    table(header, rows, f"{len(lines)} lines on t5-small")
    return shares


async def forced(originals, references):
    """The small model's links, when it is made to write the references."""
    async with Runtime(settings.load(flags=SMALL)) as runtime:
        [found] = await runtime.engines.route("en", "de")
        pairs = zip(originals, references, strict=True)
        asked = [Sentence(original.text, "en", "de", prefix=reference.text) for original, reference in pairs]
        return [(each.links,) if each.links else () for each in found.model.load(Hardware())(asked)]


def projected(originals, references, links, dragoman):
    """What each tag holds in the references' text, and how many phrases had to be translated."""
    projections = [
        Projection(original, Layout(["", ""], [original.text]), [reference.text], "de", links=[own])
        for original, reference, own in zip(originals, references, links, strict=True)
    ]
    phrases = sorted({phrase for each in projections for phrase in each.questions()})
    results = dragoman.translate(phrases, "de", source="en")
    answers = {phrase: result.text for phrase, result in zip(phrases, results, strict=True)}
    return [held(each.finish(answers)) for each in projections], len(phrases)


def by_links_alone(original, reference, links):
    old, new = Words(original.text), Words(reference.text)
    alignment = WordAlignment(links, old, new)
    found = {mark.tag: alignment.of(old.touched(mark.start, mark.end)) for mark in original.all_marks()}
    return {tag: new.phrase(linked.run) for tag, linked in found.items() if linked}


def with_names(original, reference):
    """Both texts with a tag on each name and number that they have once, in place of their own tags."""
    old, new = (NAME_OR_NUMBER.findall(unit.text) for unit in (original, reference))
    common = {word for word in old if old.count(word) == new.count(word) == 1}
    return [
        Marked(
            text, [Mark(*each.span(), each[0]) for each in NAME_OR_NUMBER.finditer(text) if each[0] in common]
        )
        for text in (original.text, reference.text)
    ]


def on_small_model(originals, references):
    """By way of placing: the outcomes for the people's tags, those for names and numbers, and the phrases."""
    links, none = asyncio.run(forced(originals, references)), [()] * len(originals)
    named = list(zip(*map(with_names, originals, references), strict=True))
    with BlockingDragoman(settings=SMALL) as small, BlockingDragoman(settings=T5) as t5:
        ways = {
            "Letters, with phrases from the small model": lambda *texts: projected(*texts, none, small),
            "Letters, with phrases from t5-small": lambda *texts: projected(*texts, none, t5),
            "Alignment alone": lambda *texts: (list(map(by_links_alone, *texts, links)), 0),
            "Alignment and letters, as in use": lambda *texts: projected(*texts, links, small),
        }
        outcomes = {}
        for name, place in ways.items():
            found, phrases = place(originals, references)
            outcomes[name] = judged(found, references), judged(place(*named)[0], named[1]), phrases
    return outcomes


def read(data, language):
    return (data / f"tags/dev-glossary.{language}").read_text(encoding="utf-8").splitlines()


def main(data):
    lines, references = read(data, "en"), list(map(parsed, read(data, "de")))
    today, release = beside_the_release(lines, references)
    half = len(lines) // 2
    outcomes = on_small_model(list(map(parsed, lines[half:])), references[half:])
    table(
        ["Placed by", "Right", "Right, on names and numbers", "Phrases translated"],
        [[name, shown(own), shown(names), str(phrases)] for name, (own, names, phrases) in outcomes.items()],
        f"{len(lines) - half} lines on the small model",
    )
    (by_letters, names_by_letters, _), *_, (by_both, names_by_both, _) = outcomes.values()
    verdicts(
        {
            "on the same tags, no worse than the release on T5": today >= release,
            "with alignment, no worse than letters on the same model": share(by_both) >= share(by_letters),
            "names and numbers are no worse for it": share(names_by_both) >= share(names_by_letters),
        }
    )


if __name__ == "__main__":
    main(corpus.parser(__doc__).parse_args().data)
