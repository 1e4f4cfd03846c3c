"""Formats as a later release might read them. A server that loads this module's engine has them."""

import os
import re
from dataclasses import replace
from pathlib import Path

from dragoman.documents import txt
from dragoman.documents.document import ask_text
from dragoman.documents.markdown import blocks
from dragoman.documents.office import docx
from dragoman.documents.tables import csv
from dragoman.pipelines.io import subprocesses
from dragoman.pipelines.jobs import downloads
from tests.releases.engines import CHANGED, IMPATIENT, capitals

__all__ = ["capitals"]


def split(document, _):
    """Each line is a unit."""
    for line in re.split("(\n+)", document.text()):
        document.write((yield from ask_text(line)))


def merged_and_added(document, _):
    """The last cells of all rows are one unit, and that of the heading is a new one."""
    heading, *rows = (line.split(",") for line in document.text().splitlines())
    cells = yield from ask_text(" ".join(row[-1] for row in rows))
    document.write(f"{(yield from ask_text(heading[-1]))}\n{cells}\n")


def reordered_and_removed(document, original):
    """The units come last to first, and the first is none any more."""
    answers = []
    for unit in list(original(replace(document, output=None)))[:0:-1]:
        answers.append((yield unit))
    walk = original(document)
    next(walk)
    try:
        for answer in [None, *answers[::-1]]:
            walk.send(answer)
    except StopIteration:
        return


def other_markup(document, original):
    """Each unit has its old text, and none has marks."""
    walk, answer = original(document), None
    try:
        while True:
            answer = yield replace(walk.send(answer), marks=())
    except StopIteration:
        return


def _change(module, walk):
    original = module.walk

    def either(document):
        changed = Path(os.environ["DRAGOMAN_HOME"], CHANGED).exists()
        return walk(document, original) if changed else original(document)

    module.walk = either


def _download(*arguments, real=downloads.Download.file, **options):
    downloads._WAIT = 0 if Path(os.environ["DRAGOMAN_HOME"], IMPATIENT).exists() else 600
    return real(*arguments, **options)


downloads.Download.file = _download
subprocesses._PRELOADED += (__name__,)
_change(txt, split)
_change(csv, merged_and_added)
_change(blocks, reordered_and_removed)
_change(docx, other_markup)
