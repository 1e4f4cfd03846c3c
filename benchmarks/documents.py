"""How documents scale.

Each size of each format is translated with `echo` in a new process, so that its peak of memory is its own.
"""

import csv
import json
import re
import statistics
import tempfile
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

UNITS = 1000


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


def main(data):
    news = corpus.news(data, "en", 1000)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        verdicts(scaling(folder, news, list(WRITERS), UNITS) | scaling(folder, news, ["csv"], 200_000))


if __name__ == "__main__":
    main(corpus.parser(__doc__).parse_args().data)
