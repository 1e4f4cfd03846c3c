"""The files that the stored databases' jobs are given. They are small, since each job keeps a copy."""

import io
import wave
import zipfile

import docx
import numpy as np

from tests.documents.pdf import pdfs
from tests.support.speech import HELLO, pcm, silence

RULES = """<its:rules xmlns:its="http://www.w3.org/2005/11/its" version="2.0">
  <its:translateRule selector="//sku" translate="no"/>
  <its:translateRule selector="//img/@alt" translate="yes"/>
</its:rules>"""
GREETING = pcm(HELLO)[:24_000]
_CUES = b"WEBVTT\n\n00:00.200 --> 00:00.700\n<v Ann>Hello.\n\n00:01.000 --> 00:01.500\n<v Bob>Bye.\n"


def files():
    left, right = GREETING + silence(1.75), silence(1.75) + GREETING
    return {
        "notes.md": b"# Notes\n\nSend the *invoice* to `billing`.\n\n- Good morning.\n",
        "table.csv": b"id,text\n1,First row.\n2,Second row.\n",
        "plain.txt": b"One paragraph.\n\nAnd another.\n",
        "menu.json": b'{"button": "Open", "state": "Open", "greeting": "Send the invoice, {name}."}\n',
        "shop.xml": b'<shop><sku>Not this</sku><name>A lamp</name><img alt="Its shade"/></shop>\n',
        "letter.docx": _letter(),
        "leaflet.pdf": pdfs.LEAFLET,
        "greeting.wav": _wav(GREETING),
        "call.wav": _wav(left, right),
        "cues.vtt": _CUES,
    }


def _letter():
    document, whole, small = docx.Document(), io.BytesIO(), io.BytesIO()
    paragraph = document.add_paragraph("Send the invoice ")
    paragraph.add_run("today").bold = True
    paragraph.add_run(", please.")
    document.add_paragraph("Good morning.")
    for relation in list(document.part.rels.values()):  # The template's styles would be most of the database.
        del document.part.rels[relation.rId]
    document.save(whole)
    with zipfile.ZipFile(whole) as source, zipfile.ZipFile(small, "w", zipfile.ZIP_DEFLATED) as copy:
        for name in source.namelist():
            copy.writestr(name, b"" if "thumbnail" in name else source.read(name))
    return small.getvalue()


def _wav(*channels):
    """With only its samples' upper bytes, speech packs to a third."""
    samples = np.stack([np.frombuffer(each, "<i2") for each in channels], axis=1) // 256 * 256
    with wave.open(file := io.BytesIO(), "wb") as sound:
        sound.setparams((len(channels), 2, 16_000, 0, "NONE", ""))
        sound.writeframes(samples.tobytes())
    return file.getvalue()
