"""Three translators from Spanish into English, and their consensus.

The weights are chosen on the lines after those that are scored, from a grid in which none is above the sum of
the others.
"""

import asyncio
import statistics
from collections import Counter
from itertools import product

import corpus
import sacrebleu
from report import say, table, verdicts

from dragoman import Dragoman, Graph, Node
from dragoman.text.consensus import agreement

LINES = 300
GRID = (1, 1.5, 2, 2.5, 3, 4)
APERTIUM = {
    "command": ["apertium", "-u", "spa-eng"],
    "protocol": "once",
    "role": "translator",
    "processes": 2,
}
MEMBERS = [
    Node("flan-t5-base", "translator", options={"model": "google/flan-t5-base"}, returns=True),
    Node("Apertium", "apertium", options=APERTIUM, returns=True),
    Node("flan-t5-small", "translator", options={"model": "google/flan-t5-small"}, returns=True),
]
NAMES = [member.name for member in MEMBERS]


def chrf(texts, references):
    return sacrebleu.corpus_chrf(texts, [references]).score


async def translate(dragoman, lines, *combiners):
    graph = Graph(*MEMBERS, *combiners, window=64)
    results = await dragoman.run(graph, lines, source="es", target="en")
    return {name: [each for each in results if each.node == name] for name in graph.written}


def tune(said, references):
    def score(weights):
        picks = []
        for versions in zip(*(said[name] for name in NAMES), strict=True):
            scores = agreement([each.content for each in versions], weights)
            picks.append(versions[scores.index(max(scores))].content)
        return chrf(picks, references)

    fair = [
        each for each in product(GRID, repeat=len(NAMES)) if min(each) == 1 and 2 * max(each) <= sum(each)
    ]
    return dict(zip(NAMES, max(fair, key=score), strict=True))


async def main(data):
    spanish, english = (corpus.news(data, language, 2 * LINES) for language in ("es", "en"))
    async with Dragoman() as dragoman:
        weights = tune(await translate(dragoman, spanish[LINES:]), english[LINES:])
        weighted = f"Consensus, weights {' : '.join(f'{each:g}' for each in weights.values())}"
        said = await translate(
            dragoman,
            spanish[:LINES],
            Node("Consensus, equal weights", "consensus", after=NAMES),
            Node(weighted, "consensus", after=NAMES, options={"weights": weights}),
        )
    scores = {name: chrf([each.content for each in its], english[:LINES]) for name, its in said.items()}

    def picks(name):
        counts = Counter(each.meta.get("chosen") for each in said[name])
        return "" if name in NAMES else " / ".join(str(counts[member]) for member in NAMES)

    table(
        ["System", "chrF", "Lines from each"],
        [[name, f"{its:.2f}", picks(name)] for name, its in scores.items()],
    )
    members = [scores[name] for name in NAMES]
    say(f"The members' mean is {statistics.mean(members):.2f}.")
    verdicts(
        {
            "above the members' mean": scores[weighted] > statistics.mean(members),
            "within 0.5 of the best member, or better": scores[weighted] >= max(members) - 0.5,
        }
    )


if __name__ == "__main__":
    asyncio.run(main(corpus.parser(__doc__).parse_args().data))
