import pytest

from dragoman.documents import sniffing
from dragoman.errors import InputError
from tests.documents import kit

PROSE = "Dear Ann,\n\nThe roses came today (all twelve); thank you.\nNote: water them.\n\nYours,\nBen\n"
STRUCTURED = {
    "note.xml": "<note>Water the plants.</note>\n",
    "shop.ts": 'export const name = "The corner shop";\nexport function greet() {\n  alert(name);\n}\n',
    "Info.plist": '<plist version="1.0"><dict/></plist>',
    "guide.adoc": "= The guide\n:toc:\n\nRead this.\n",
    "shop.toml": '# The shop\n[shop]\nname = "The corner shop"\n',
    "shop.ini.bak": "; The shop\n[shop]\nname=The corner shop\n",
    "run.sh": "#!/bin/sh\necho Good morning\n",
    "shop.py": 'import os\n\ndef greet():\n    print("Good morning")\n',
    "shop.pl": 'use strict;\nmy $a = "Good morning";\nprint("Good morning");\n',
    "MAIN.JS": 'function greet() {\n  alert("Good morning");\n}\n',
    "shop.h": "/* The shop */\n#ifndef SHOP\n#define SHOP\n#endif\n",
    "shop.el": "(defun greet ()\n  (message (concat a b)))\n(setq a '(1 2))\n",
    "settings": "title: The corner shop\ntheme: dark\n",
    "RECORD": "shop/main.py,sha256=47DEQ,12\nshop/a b.py,sha256=8HBSa\n" * 20,
    "Dockerfile": "FROM debian\nRUN make all\n",
    "index.php": "<?php echo 1 ?>\nGood morning\n",
    "work.ipynb": '{"cells": [{"cell_type": "code", "source": ["print(1)"]}], "nbformat": 4}',
    "film.sbv": "0:00:01.000,0:00:03.000\nGood morning\n\n0:00:04.000,0:00:05.000\nBye\n",
    "film.sub": "{10}{50}Good morning\n",
    "song.lrc": "[ti:Morning]\n[00:01.00]Good morning\n",
    "day.ics": "BEGIN:VCALENDAR\r\nSUMMARY:Lunch\r\n",
}


def format_of(content, name, *asked, **options):
    return sniffing.detect_format(kit.document(content, name), *asked, **options).name


@pytest.mark.parametrize("name", STRUCTURED)
def test_a_structured_file_is_refused_with_or_without_its_name_unless_it_is_said_to_be_text(name):
    for known_as, alone in [(name, True), (name, False), ("standard input", True), ("a.2024", False)]:
        with pytest.raises(InputError, match=r"is not supported.*(--format txt|--its)"):
            format_of(STRUCTURED[name].encode("utf-16"), known_as, alone=alone)
        assert format_of(STRUCTURED[name], known_as, "txt", alone=alone) == "txt"


@pytest.mark.parametrize("name", ["a.ts", "a.java", "a.cfg", "a.xml", "a.toml~", "Makefile"])
def test_a_name_is_enough(name):
    with pytest.raises(InputError, match="is not supported"):
        format_of(PROSE, name)


@pytest.mark.parametrize("alone", [True, False])
@pytest.mark.parametrize(
    "name", ["README", "README.pl", "notes.text", "letter.2024", "mail.bak", "chapter.1", "todo.txt", "a.log"]
)
def test_prose_is_read_whatever_its_name(name, alone):
    assert format_of(PROSE, name, alone=alone) == "txt"


@pytest.mark.parametrize(
    "text",
    [
        "From: Ann <ann@example.org>\nTo: Ben\nSubject: Roses\n\nThey came.\n",
        "<Ann> Are you there?\n<Ben> Yes, write to <ben@example.org>",
        "Set it up:\n\n```\n[shop]\na = 1\nb = 2\nc = 3\n```\n",
        "Put this in the file:\n\n    a = 1\n    b = 2\n\nThen start it again.\nThat is all.\n",
        "Title\n=====\n\nx = 5 is the answer.\n",
        "[Chorus]\nWe sing all day\n[Verse]\nWe sleep all night\n",
        '"Hello", she said.\n"Goodbye", he said.\n',
    ],
)
def test_prose_may_have_a_little_syntax(text):
    assert format_of(text, "standard input") == "txt"


@pytest.mark.parametrize(
    ("content", "name", "expected"),
    [
        ("1\n00:00:01,000 --> 00:00:02,000\nHello\n", "film.sub", "srt"),
        ("<p>Hello <b>you</b></p>\n", "standard input", "html"),
        ('{"a": "one"}\n{"a": "two"}\n', "standard input", "json"),
        (STRUCTURED["shop.toml"], "a.txt", "txt"),
    ],
)
def test_a_known_format_is_still_found(content, name, expected):
    assert format_of(content, name) == expected


@pytest.mark.parametrize(("name", "saved_as"), [("work.ipynb", "a.json"), ("Info.plist", "a.xml")])
def test_another_name_does_not_hide_a_format(name, saved_as):
    with pytest.raises(InputError, match="is not supported"):
        format_of(STRUCTURED[name], saved_as)


def test_a_template_is_no_page():
    with pytest.raises(InputError, match=r"it is a \.php file"):
        format_of("<!DOCTYPE html><p><?php echo $a->b ?>", "index.php")
