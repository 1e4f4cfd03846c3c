"""How documents scale, and what a large glossary costs.

Each size of each format is translated with `echo` in a new process, so that its peak of memory is its own.
The glossary is measured on the real model. One term in each line is in it, among 10,000.
"""

import csv
import json
import random
import re
import statistics
import tempfile
from functools import partial
from html import escape
from itertools import cycle, islice
from pathlib import Path

import corpus
import docx
import openpyxl
import psutil
import pysubs2
from contest import contest, table, verdicts

from dragoman import BlockingDragoman

UNITS, TERMS, LINES, ROUNDS = 1000, 10_000, 200, 5


def thirds(line):
    words = line.split()
    return [" ".join(part) + " " for part in (words[:2], words[2:4], words[4:])]


def write_docx(path, lines):
    document = docx.Document()
    end = document.add_paragraph()
    for line in lines:
        paragraph = end.insert_paragraph_before()
        for index, part in enumerate(thirds(line)):
            paragraph.add_run(part).bold = index == 1
    document.save(path)


def write_xlsx(path, lines):
    sheet = (book := openpyxl.Workbook()).active
    for number, line in enumerate(lines):
        sheet.append([number, line])
    book.save(path)


def write_csv(path, lines):
    with path.open("w", newline="") as file:
        csv.writer(file).writerows(enumerate(lines))


def write_srt(path, lines):
    file = pysubs2.SSAFile()
    file.events = [pysubs2.SSAEvent(n * 3000, n * 3000 + 2500, text=line) for n, line in enumerate(lines)]
    file.save(path)


def as_text(head, each, tail=""):
    return lambda path, lines: path.write_text(head + "".join(map(each, lines)) + tail)


WRITERS = {
    "html": as_text("<html>", lambda line: "<p>{}<b>{}</b>{}</p>\n".format(*map(escape, thirds(line)))),
    "md": as_text("", lambda line: "{}[{}](x){}\n\n".format(*thirds(line))),
    "docx": write_docx,
    "xlsx": write_xlsx,
    "xliff": as_text(
        '<xliff version="1.2"><file source-language="en"><body>',
        lambda line: f'<trans-unit id="{hash(line)}"><source>{escape(line)}</source></trans-unit>',
        "</body></file></xliff>",
    ),
    "po": as_text("", lambda line: f'msgid {json.dumps(line, ensure_ascii=False)}\nmsgstr ""\n\n'),
    "json": lambda path, lines: path.write_text(json.dumps(dict(enumerate(lines)), indent=1)),
    "srt": write_srt,
    "csv": write_csv,
}


def echoing():
    dragoman = BlockingDragoman(settings={"profiles": {"echo": {"translator": "echo"}}})

    def translate(path):
        dragoman.translate_file(path, "de", source="en", profile="echo", output=path.with_stem("out"))
        return psutil.Process().memory_info().rss / 2**20

    return translate


def costs(folder, extension, lines, count):
    """Seconds, and megabytes beyond those that a file of one unit takes, at `count` units and ten times."""
    paths = {size: folder / f"{size}.{extension}" for size in (1, count, 10 * count)}
    for size, path in paths.items():
        WRITERS[extension](path, (f"{line} {n}" for n, line in enumerate(islice(cycle(lines), size))))
    with contest(dict.fromkeys([count, 10 * count], echoing)) as systems:
        before = {size: system(paths[1])[1] for size, system in systems.items()}
        rounds = [
            {size: system(paths[size])[0] for size, system in systems.items()}
            for _ in range(1 if count > 10**5 else 3)
        ]
        return [
            (statistics.median(each[size] for each in rounds), system.peak_megabytes() - before[size])
            for size, system in systems.items()
        ]


def scaling(folder, lines):
    rows, worst = [], 0
    for extension, count in [*((each, UNITS) for each in WRITERS), ("csv", 200_000)]:
        (time, memory), (more_time, more_memory) = costs(folder, extension, lines, count)
        worst = max(worst, more_time / time, more_memory / memory)
        rows.append(
            [
                f"{extension.upper()}, {count:,} units",
                *(f"{time:.2f}", f"{more_time:.2f}", f"{more_time / time:.1f}×"),
                *(f"{memory:.0f}", f"{more_memory:.0f}", f"{more_memory / memory:.1f}×"),
            ]
        )
    table(["File", "Seconds", "Ten times as many", "Ratio", "MB", "Ten times as many", "Ratio"], rows)
    return worst


def translating(glossary):
    dragoman = BlockingDragoman()
    return lambda lines: dragoman.translate(lines, "de", source="en", glossary=glossary)


def glossary_cost(folder, lines):
    chance = random.Random(0)

    def word():
        return "".join(chance.choices("abcdefghiklmnoprstuw", k=9))

    used = [max(re.findall(r"(?<= )[a-z]+(?= )", line), key=len, default=None) for line in lines]
    terms = {term: word().title() for term in used if term}
    while len(terms) < TERMS:
        terms[" ".join(word() for _ in range(chance.randint(1, 3)))] = word().title()
    (path := folder / "terms.csv").write_text("en,de\n" + "".join(f"{a},{b}\n" for a, b in terms.items()))
    with contest({"none": partial(translating, None), "terms": partial(translating, path)}) as systems:
        first = {name: system(lines[:1])[0] for name, system in systems.items()}
        rounds = [{name: system(lines) for name, system in systems.items()} for _ in range(ROUNDS)]
    seconds = {name: statistics.median(each[name][0] for each in rounds) for name in systems}
    results = [
        (terms[term], result) for term, result in zip(used, rounds[0]["terms"][1], strict=True) if term
    ]
    right = sum(term in result.text for term, result in results) / len(results)
    guessed = sum(each.code == "term_guessed" for _, result in results for each in result.warnings)
    ratio = seconds["terms"] / seconds["none"]
    table(
        ["Glossary", "First call, s", "Seconds", "Ratio", "Terms as given", "Placed by position"],
        [
            ["None", f"{first['none']:.2f}", f"{seconds['none']:.2f}", "", "", ""],
            [
                *(f"{TERMS:,} terms", f"{first['terms']:.2f}", f"{seconds['terms']:.2f}", f"{ratio:.2f}×"),
                *(f"{right:.1%} of {len(results)}", str(guessed)),
            ],
        ],
    )
    return right, ratio


def main(data):
    with tempfile.TemporaryDirectory() as folder:
        right, ratio = glossary_cost(Path(folder), corpus.news(data, "en", LINES))
        worst = scaling(Path(folder), corpus.news(data, "en", 1000))
    verdicts(
        {
            "every term comes out as given": right == 1,
            "10,000 terms add under 10%": ratio < 1.1,
            "ten times the document costs at most 12 times the time and memory": worst <= 12,
        }
    )


if __name__ == "__main__":
    main(corpus.parser(__doc__).parse_args().data)
