"""How documents scale, and what a large glossary costs.

Each size of each format is translated with `echo` in a new process, so that its peak of memory is its own.
The glossary is measured on the real model. Among its 10,000 terms may be each line's longest word.
"""

import csv
import io
import json
import random
import re
import statistics
import tempfile
import zipfile
from collections import deque
from functools import partial
from html import escape
from itertools import cycle, islice
from pathlib import Path

import corpus
import docx
import openpyxl
import psutil
import pysubs2
from contest import contest
from report import table, verdicts

from dragoman import BlockingDragoman
from dragoman.documents import extraction, formats
from dragoman.documents.document import Document
from dragoman.settings import LimitSettings

UNITS, TERMS, LINES, ROUNDS = 1000, 10_000, 200, 5


def thirds(line):
    words = line.split()
    return [" ".join(part) + " " for part in (words[:2], words[2:4], words[4:])]


def words(line):
    """Without the signs that some format would have to escape."""
    return " ".join(re.findall(r"[A-Za-z0-9,]+", line))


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
    "rst": as_text("", lambda line: "{} **{}** {}\n\n".format(*map(str.strip, thirds(words(line))))),
    "tex": as_text("", lambda line: "{}\\emph{{{}}}{}\n\n".format(*thirds(words(line)))),
    "rtf": as_text("{\\rtf1 ", lambda line: "{}{{\\b {}}}{}\\par\n".format(*thirds(words(line))), "}"),
    "dita": as_text(
        '<topic id="a"><title>A</title><body>',
        lambda line: "<p>{}<b>{}</b>{}</p>\n".format(*map(escape, thirds(line))),
        "</body></topic>",
    ),
    "strings": as_text("", lambda line: f'"{hash(line)}" = "{words(line)}";\n'),
    "ftl": as_text("", lambda line: f"m{hash(line)} = {words(line)}\n"),
    "ts": as_text(
        '<TS version="2.1"><context><name>A</name>',
        lambda line: f'<message><source>{escape(line)}</source><translation type="unfinished"/></message>\n',
        "</context></TS>",
    ),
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
        rounds = []
        # A short run is mostly noise, so it is repeated more often.
        while len(rounds) < 15 and sum(sum(each.values()) for each in rounds) < 20:
            rounds.append({size: system(paths[size])[0] for size, system in systems.items()})
        return [
            (statistics.median(each[size] for each in rounds), system.peak_megabytes() - before[size])
            for size, system in systems.items()
        ]


def scaling(folder, lines, extensions, count):
    rows, worst = [], 0
    for extension in extensions:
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
    return {f"ten times {count:,} units cost at most 12 times the time and memory": worst <= 12}


def dense(head, each, tail=""):
    """Makes a text of about so many characters. Each `#` in what is repeated becomes a running number."""
    return lambda size: head + "".join(each.replace("#", str(n)) for n in range(size // len(each))) + tail


def dense_docx(size):
    document = docx.Document()
    end = document.add_paragraph()
    for _ in range(size // 35):
        end.insert_paragraph_before("A")
    document.save(file := io.BytesIO())
    return file.getvalue()


def dense_xlsx(size):
    sheet = (book := openpyxl.Workbook()).active
    for _ in range(size // 220):
        sheet.append(["A b"] * 6)
    book.save(file := io.BytesIO())
    return file.getvalue()


DENSE = {
    "md, a table": dense("|a|b|c|d|\n|-|-|-|-|\n", "|a|b|c|d|\n"),
    "md, a list": dense("", "- a\n"),
    "md, emphasis": dense("", "*a* b **c** d\n\n"),
    "md, a quotation": dense("", ">a\n>\n"),
    "html": dense("<html>", "<p>a<b>b</b>"),
    "json": dense("{", '"#":"A",', '"a":"A"}'),
    "yaml": dense("[", "A,", "A]"),
    "srt": dense("", "1\n00:00:01,000 --> 00:00:02,000\nHi#.\n\n"),
    "vtt": dense("WEBVTT\n\n", "00:01.000 --> 00:02.000\nA <b>b#</b>.\n\n"),
    "po": dense("", 'msgid "A#"\nmsgstr ""\n\n'),
    "xliff": dense(
        '<xliff version="1.2"><file source-language="en"><body>',
        '<trans-unit id="#"><source>A</source></trans-unit>',
        "</body></file></xliff>",
    ),
    "android": dense('<resources><string-array name="a">', "<item>A</item>", "</string-array></resources>"),
    "rst": dense("", "- *a* b\n"),
    "tex": dense("", "a \\emph{b}\n\n"),
    "rtf": dense("{\\rtf1 ", "a{\\b b}\\par ", "}"),
    "dita": dense('<topic id="a"><body>', "<p>a<b>b</b></p>", "</body></topic>"),
    "ttml": dense(
        '<tt xmlns="http://www.w3.org/ns/ttml"><body><div>',
        '<p begin="#s" dur="1s">Hi.</p>',
        "</div></body></tt>",
    ),
    "strings": dense("", '"#"="A";\n'),
    "ftl": dense("", "a# = A\n"),
    "ts": dense("<TS><context>", "<message><source>A#</source></message>", "</context></TS>"),
    "csv": dense("", "A b,B c\n"),
    "docx": dense_docx,
    "xlsx": dense_xlsx,
}


def reading():
    def read(path):
        with path.open("rb") as file:
            document = Document(file=file, name=path.name, limits=LimitSettings(), targets=("de",))
            deque(extraction.units(formats.named(path.suffix).walk, document), 0)
        return psutil.Process().memory_info().rss / 2**20

    return read


def density(folder):
    """The peak of memory in listing a dense file's units, beside its size. An archive counts unpacked."""
    rows, worst = [], 0
    for name, make in DENSE.items():
        small, large = (folder / f"dense{size}.{name.partition(',')[0]}" for size in range(2))
        for path, content in ((small, make(1000)), (large, make(2**20))):
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        size = large.stat().st_size
        if zipfile.is_zipfile(large):
            with zipfile.ZipFile(large) as archive:
                size = sum(member.file_size for member in archive.infolist())
        with contest({name: reading}) as systems:
            before = systems[name](small)[1]
            systems[name](large)
            ratio = (systems[name].peak_megabytes() - before) * 2**20 / size
        worst = max(worst, ratio)
        rows.append([name, f"{size / 2**20:.1f}", f"{ratio:.0f}×"])
    table(["Dense file", "MB", "Memory to read it"], rows)
    return {"reading a file takes at most 50 times its size": worst <= 50}


def translating(glossary):
    dragoman = BlockingDragoman()
    return lambda lines: dragoman.translate(lines, "de", source="en", glossary=glossary)


def glossary_cost(folder, lines):
    chance = random.Random(0)

    def word():
        return "".join(chance.choices("abcdefghiklmnoprstuw", k=9))

    longest = [max(re.findall(r"(?<= )[a-z]+(?= )", line), key=len, default="") for line in lines]
    glossaries, makers = {}, {"None": partial(translating, None)}
    for name, shortest in {"No term occurs": 99, "Long words occur": 7, "Short words occur too": 1}.items():
        glossaries[name] = terms = {term: word().title() for term in longest if len(term) >= shortest}
        while len(terms) < TERMS:
            terms[" ".join(word() for _ in range(chance.randint(1, 3)))] = word().title()
        (path := folder / f"{name}.csv").write_text(
            "en,de\n" + "".join(f"{a},{b}\n" for a, b in terms.items())
        )
        makers[name] = partial(translating, path)
    with contest(makers) as systems:
        first = {name: system(lines[:1])[0] for name, system in systems.items()}
        rounds = [{name: system(lines) for name, system in systems.items()} for _ in range(ROUNDS)]
    seconds = {name: statistics.median(each[name][0] for each in rounds) for name in systems}
    rows, targets = [["None", f"{first['None']:.2f}", f"{seconds['None']:.2f}", "", "", ""]], {}
    for name, terms in glossaries.items():
        results, ratio = rounds[0][name][1], seconds[name] / seconds["None"]
        due = [
            terms[term] in result.text for term, result in zip(longest, results, strict=True) if term in terms
        ]
        given = set(terms.values())
        uses = sum(each in given for result in results for each in re.findall(r"\w+", result.text))
        rows.append(
            [
                name,
                f"{first[name]:.2f}",
                f"{seconds[name]:.2f}",
                f"{ratio:.2f}×",
                str(uses),
                f"{sum(due)} of {len(due)}",
            ]
        )
        targets[f"{name}: 10,000 terms add under 10%"] = ratio < 1.1
        targets |= {f"{name}: every term comes out as given": all(due)} if due else {}
    table(["Glossary", "First call, s", "Seconds", "Ratio", "Terms used", "Lines with their own term"], rows)
    return targets


def main(arguments):
    news, targets = partial(corpus.news, arguments.data, "en"), {}
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        parts = {
            "glossary": lambda: glossary_cost(folder, news(LINES)),
            "formats": lambda: scaling(folder, news(1000), list(WRITERS), UNITS),
            "table": lambda: scaling(folder, news(1000), ["csv"], 200_000),
            "density": lambda: density(folder),
        }
        for part in arguments.only or parts:
            targets |= parts[part]()
    verdicts(targets)


if __name__ == "__main__":
    parser = corpus.parser(__doc__)
    parser.add_argument("--only", action="append", choices=["glossary", "formats", "table", "density"])
    main(parser.parse_args())
