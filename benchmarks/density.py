"""The peak of memory in listing a dense file's units, beside its size. An archive counts unpacked."""

import io
import tempfile
import zipfile
from collections import deque
from collections.abc import Callable
from pathlib import Path

import docx
import openpyxl
import psutil
from contest import System, contest
from report import table, verdicts

from dragoman.documents import extraction, formats
from dragoman.documents.document import Document
from dragoman.settings import LimitSettings


def dense(head: str, each: str, tail: str = "") -> Callable[[int], str]:
    """Makes a text of about so many characters. Each `#` in what is repeated becomes a running number."""
    return lambda size: head + "".join(each.replace("#", str(n)) for n in range(size // len(each))) + tail


def dense_docx(size: int) -> bytes:
    document = docx.Document()
    end = document.add_paragraph()
    for _ in range(size // 35):
        end.insert_paragraph_before("A")
    document.save(file := io.BytesIO())
    return file.getvalue()


def dense_xlsx(size: int) -> bytes:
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


def reading() -> System:
    def read(path: Path) -> float:
        with path.open("rb") as file:
            document = Document(file=file, name=path.name, limits=LimitSettings(), language="de")
            deque(extraction.units(formats.named(path.suffix).walk, document), 0)
        return psutil.Process().memory_info().rss / 2**20

    return read


def measure(folder: Path) -> None:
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
    verdicts({"reading a file takes at most 50 times its size": worst <= 50})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        measure(Path(name))
