"""PDFs into German on the real model, judged by Poppler and pdfminer; and what ten times the pages cost."""

import io
import itertools
import re
import resource
import shutil
import statistics
import subprocess
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from xml.etree import ElementTree

import corpus
import numpy as np
import pikepdf
import psutil
from pdfminer.high_level import extract_pages
from pdfminer.layout import LTChar, LTContainer
from PIL import Image
from report import say, table, verdicts

from dragoman import BlockingDragoman
from dragoman.documents import extraction
from dragoman.documents.document import Document
from dragoman.documents.formats import FORMATS
from dragoman.documents.pdf import opening
from dragoman.documents.pdf.geometry import Box
from dragoman.documents.pdf.paragraphs import PageText
from dragoman.settings import LimitSettings

PDF = FORMATS["pdf"]
# A line of prose has so many words. A text's box is taken so many points larger, for underlines and accents.
PROSE, RIM = 5, 2.5
# Pixels to the point, and the difference in brightness that counts.
SCALE, VISIBLE = 2, 32
PAGES = (10, 100)


def document(file, **more):
    return Document(file=file, name="a.pdf", limits=LimitSettings(), **more)


def lines_by_page(path):
    """Each page's size, and its lines as words with their boxes, from the top."""
    found = subprocess.run(["pdftotext", "-bbox-layout", path, "-"], capture_output=True, check=True).stdout
    for page in ElementTree.fromstring(bytes(each for each in found if each >= 32)).iterfind(".//{*}page"):
        lines = [
            [
                (word.text or "", Box(*(float(word.get(edge)) for edge in ("xMin", "yMin", "xMax", "yMax"))))
                for word in line
            ]
            for line in page.iterfind(".//{*}line")
        ]
        yield Box(0, 0, float(page.get("width")), float(page.get("height"))), lines


def brightness(path, number):
    options = ["-gray", "-r", str(72 * SCALE), "-f", str(number), "-l", str(number)]
    drawn = subprocess.run(["pdftoppm", *options, path], capture_output=True, check=True).stdout
    return np.asarray(Image.open(io.BytesIO(drawn)), np.int16)


def overlap(one, other):
    """Boxes have a font's whole height, so those of neighbouring lines touch in any tight setting."""
    lower = min(one.height, other.height, one.width, other.width)
    return one.shared_width(other) > 0.25 * lower and one.shared_height(other) > 0.25 * min(
        one.height, other.height
    )


def compared(original, translation):
    """The words of prose and those that stayed; new words that overlap or stray; pixels changed elsewhere."""
    prose = stayed = faults = changed = 0
    pages = zip(lines_by_page(original), lines_by_page(translation), strict=True)
    for number, ((page, before), (_, after)) in enumerate(pages, 1):
        old, new = (
            {(text, Box(*(round(x, 1) for x in box))) for line in lines for text, box in line}
            for lines in (before, after)
        )
        for line in before:
            words = [(text, Box(*(round(x, 1) for x in box))) for text, box in line if text.isalpha()]
            if len(words) >= PROSE:
                prose, stayed = prose + len(words), stayed + len(words) * all(each in new for each in words)
        for word in new - old:
            is_inside = page.holds(word[1].left, word[1].bottom) and page.holds(word[1].right, word[1].top)
            faults += not is_inside or any(
                overlap(word[1], other[1]) for other in new if other is not word and other != word
            )
        differs = np.abs(brightness(original, number) - brightness(translation, number)) > VISIBLE
        for _, box in old ^ new:
            left, top, right, bottom = (max(round(SCALE * x), 0) for x in box.grown(RIM, RIM))
            differs[top:bottom, left:right] = False
        changed += int(differs.sum())
    return prose, stayed, faults, changed


def letters(item):
    if isinstance(item, LTChar) and item.get_text().isalpha():
        yield item
    for each in item if isinstance(item, LTContainer) else []:
        yield from letters(each)


def sizes(original, translation):
    """For each level paragraph, the usual size of the letters in its box, as a part of what it was."""
    with original.open("rb") as file, opening.opened(document(file)) as pdf:
        for page, *both in zip(pdf.pages(), extract_pages(original), extract_pages(translation), strict=True):
            text, found = PageText(page), [list(letters(each)) for each in both]
            for block in (each for each in text.blocks if text.has_words(each) and not each.angle):
                area = block.box.grown(0.5, 0)
                old, new = (
                    [each.size for each in side if area.holds(each.x0, each.matrix[5] + 0.3 * each.size)]
                    for side in found
                )
                yield statistics.median(new or [0]) / statistics.median(old)


def cost(path):
    """The CPU seconds and the megabytes that reading and writing a file add to a process."""
    walk, before, start = PDF.walk, psutil.Process().memory_info().rss, time.process_time()
    with path.open("rb") as file, tempfile.TemporaryFile() as output:
        for _ in extraction.units(walk, document(file)):
            pass
        writer = extraction.Writer(walk, document(file, output=output, language="de"))
        while writer.unit:
            unit = extraction.bare(writer.unit)
            writer.add(replace(unit, text=unit.text.replace("e", "ä") + " Wort" * (len(unit.text) // 30)))
    peak = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return time.process_time() - start, (peak - before) / 1e6


def growth(path, folder):
    costs = []
    for count in PAGES:
        with pikepdf.open(path) as given, pikepdf.new() as longer:
            del given.pages[0].Annots  # Its signature.
            for page in itertools.islice(itertools.cycle(given.pages[:5]), count):
                longer.pages.append(page)
            longer.save(folder / "long.pdf")
        with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
            costs.append(pool.submit(cost, folder / "long.pdf").result())
    rows = [
        [str(count), f"{seconds:.1f}", f"{size:.0f}"]
        for count, (seconds, size) in zip(PAGES, costs, strict=True)
    ]
    table(["Pages in three columns", "CPU seconds", "MB"], rows)
    return [long / short for short, long in zip(*costs, strict=True)]


def main():
    data, rows, totals, kept = corpus.parser(__doc__).parse_args().data / "pdf", [], np.zeros(4, int), []
    with tempfile.TemporaryDirectory() as name, BlockingDragoman() as dragoman:
        folder = Path(name)
        for path in sorted(data.glob("*.pdf")):
            # A scan is compared with its copy that has the recognised text.
            with (original := Path(shutil.copyfile(path, folder / "original.pdf"))).open("r+b") as file:
                list(PDF.prepare(document(file)))
                read = " ".join(unit.plain for unit in extraction.units(PDF.walk, document(file)))
            if (truth := path.with_suffix(".txt")).exists():
                said, found = (Counter(re.findall(r"\w+", each)) for each in (truth.read_text(), read))
                scan = f"{(said & found).total() / said.total():.1%} of the scan's words are read exactly."
            [result] = dragoman.translate_file(
                original, "de", source="en", output=folder / "de.pdf"
            ).translations
            figures, ratios = compared(original, folder / "de.pdf"), list(sizes(original, folder / "de.pdf"))
            is_cut = any(each.code == "text_cut" for each in result.warnings)
            rows.append(row(path.stem + " (cut)" * is_cut, figures, ratios))
            totals, kept = totals + figures, kept + ratios
        header = [
            "File",
            "Words of prose",
            "Translated",
            "Paragraphs",
            "At 80% or more",
            "Words that overlap or leave the page",
            "Pixels changed outside the text",
        ]
        table(header, [*rows, row("All", totals, kept)])
        say(scan)
        seconds, memory = growth(data / "three-columns.pdf", folder)
    prose, stayed, faults, changed = totals
    verdicts(
        {
            "98% of the prose translated": stayed <= 0.02 * prose,
            "no text overlaps or leaves its page": not faults,
            "90% of paragraphs at 80% of their size": np.mean(np.array(kept) >= 0.8) >= 0.9,
            "the same outside the text": not changed,
            f"ten times the pages in at most 12 times the time ({seconds:.1f})": seconds <= 12,
            f"and the memory ({memory:.1f})": memory <= 12,
        }
    )


def row(name, figures, ratios):
    prose, stayed, faults, changed = figures
    share = f"{1 - stayed / prose:.1%}" if prose else ""
    return [
        name,
        f"{prose:,}",
        share,
        str(len(ratios)),
        f"{np.mean(np.array(ratios) >= 0.8):.1%}",
        str(faults),
        f"{changed:,}",
    ]


if __name__ == "__main__":
    main()
