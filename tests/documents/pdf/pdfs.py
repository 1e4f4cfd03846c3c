"""Small PDFs from a page's instructions, and what other programs see in one."""

import io
import subprocess
from xml.etree import ElementTree

import numpy as np
import pikepdf
import pypdfium2 as pdfium
from pikepdf import Dictionary, Name

from dragoman.documents import extraction
from dragoman.documents.pdf.geometry import Box
from dragoman.documents.pdf.translation import walk
from tests.documents import kit

FONTS = {"R": "Helvetica", "B": "Helvetica-Bold", "I": "Times-Italic", "T": "Times-Roman", "C": "Courier"}
WIDTH, HEIGHT = 400, 300
PROSE = [
    "The keeper climbed the stairs of the tower every",
    "evening, and he carried the oil for the great lamp",
    "in two heavy cans that had belonged to his father",
    "before him.",
]


def text(x, y, *lines, font="R", size=10, pitch=12):
    shown = " T* ".join(pikepdf.String(line.encode("cp1252")).unparse().decode() + " Tj" for line in lines)
    return f"BT /{font} {size} Tf {pitch} TL {x} {y} Td {shown} ET\n"


def made(*pages, change=None, **saving):
    """`change` is called with the file before it is saved."""
    with pikepdf.new() as pdf:
        fonts = {
            f"/{key}": Dictionary(
                Type=Name.Font, Subtype=Name.Type1, BaseFont=Name(f"/{name}"), Encoding=Name.WinAnsiEncoding
            )
            for key, name in FONTS.items()
        }
        resources = pdf.make_indirect(Dictionary(Font=Dictionary(fonts)))
        for content in pages:
            page = pdf.add_blank_page(page_size=(WIDTH, HEIGHT))
            page.Contents, page.Resources = pdf.make_stream(content.encode("latin-1")), resources
        if change:
            change(pdf)
        pdf.save(file := io.BytesIO(), **saving)
    return file.getvalue()


def of_picture(picture):
    picture.save(file := io.BytesIO(), "PDF", resolution=72 * picture.width / WIDTH)
    return file.getvalue()


def texts(data, **options):
    return kit.texts(walk, data, name="a.pdf", **options)


def translated(data, engine=str.upper, **options):
    return kit.rewritten(walk, data, engine, name="a.pdf", **options)


def warnings(data, engine=None, **options):
    """Those of writing it, with each unit's text put through the `engine`."""
    document = kit.document(data, "a.pdf", output=io.BytesIO(), **options)
    writer = extraction.Writer(walk, document)
    while writer.unit:
        writer.add(engine and extraction.Marked(engine(writer.unit.text)))
    return [(each.code, each.message) for each in document.warnings], document.output.getvalue()


def poppler(data, *options):
    done = subprocess.run(["pdftotext", *options, "-", "-"], input=data, capture_output=True, check=True)
    assert done.stderr == b""
    return done.stdout.decode()


def words(data):
    """Each word that Poppler finds, with its box."""
    found = ElementTree.fromstring(poppler(data, "-bbox")).iterfind(".//{*}word")
    edges = (({key: float(value) for key, value in each.items()}, each.text) for each in found)
    return [
        (word, Box(it["xMin"], HEIGHT - it["yMax"], it["xMax"], HEIGHT - it["yMin"])) for it, word in edges
    ]


def overlaps(data):
    boxes = [box.grown(-0.2, -0.1 * box.height) for _, box in words(data)]
    return [
        (one, other)
        for at, one in enumerate(boxes)
        for other in boxes[:at]
        if one.shared_width(other) > 0 and one.shared_height(other) > 0
    ]


def picture(data, scale=1, page=0):
    with pdfium.PdfDocument(data) as pdf:
        return pdf[page].render(scale).to_pil().convert("RGB")


def pixels(data, box):
    return np.asarray(picture(data).crop((box.left, HEIGHT - box.top, box.right, HEIGHT - box.bottom)))


LEAFLET = made(text(30, 260, "The lighthouse", font="B", size=16) + text(30, 230, *PROSE))
