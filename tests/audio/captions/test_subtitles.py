"""Subtitle files, read back by two other programs."""

import html
import re

import pysubs2
import pytest

from dragoman.audio.captions.subtitles import render
from dragoman.flow.meta import Passage
from tests.audio.signals import ffmpeg

AWKWARD = [
    "a --> b",
    "00:00:01,000 --> 00:00:02,000",
    "<b>not bold</b> <font color=red>",
    "R&D &amp; &lt;",
    r"{\an8}not on top",
    r"C:\New\name\here",
    "1 < 2 and 3 > 2",
    "42",
    "WEBVTT",
    "NOTE this",
    "before\n\n\r\nafter\0",
    "the end",
]
PASSAGES = [Passage(3 * index, 3 * index + 2, text) for index, text in enumerate(AWKWARD)]
EXPECTED = [" ".join(text.strip("\0").split()) for text in AWKWARD]


def test_the_files_are_laid_out_as_the_formats_require():
    passages = [Passage(0.5, 2, " Hello."), Passage(3599.9996, 3661.25, "Tom & Jerry < 3")]
    assert render(passages, "srt") == (
        "1\n00:00:00,500 --> 00:00:02,000\nHello.\n\n2\n01:00:00,000 --> 01:00:07,000\nTom & Jerry < 3\n\n"
    )
    assert render(passages, "vtt") == (
        "WEBVTT\n\n00:00:00.500 --> 00:00:02.000\nHello.\n\n"
        "01:00:00.000 --> 01:00:07.000\nTom &amp; Jerry &lt; 3\n\n"
    )


@pytest.mark.parametrize(("kind", "empty"), [("srt", ""), ("vtt", "WEBVTT\n\n")])
def test_nothing_said_is_an_empty_file(kind, empty):
    assert render([], kind) == render([Passage(0, 1, " \n")], kind) == empty


@pytest.mark.parametrize("kind", ["srt", "vtt"])
def test_pysubs2_finds_every_cue_and_no_markup(kind):
    events = pysubs2.SSAFile.from_string(render(PASSAGES, kind), format_=kind)
    assert [(event.start, event.end) for event in events] == [
        (p.start * 1000, p.end * 1000) for p in PASSAGES
    ]
    shown = [html.unescape(event.text) if kind == "vtt" else event.text for event in events]
    assert [text.replace("\u2060", "") for text in shown] == EXPECTED


@pytest.mark.parametrize(("kind", "demuxer"), [("srt", "srt"), ("vtt", "webvtt")])
def test_ffmpeg_shows_the_text_as_it_was_written(kind, demuxer):
    # The `text` codec drops whatever FFmpeg took for markup.
    arguments = ["-f", demuxer, "-i", "-", "-c:s", "text", "-f", "srt", "-"]
    blocks = ffmpeg(*arguments, stdin=render(PASSAGES, kind).encode()).decode().strip().split("\n\n")
    # It leaves in its own escapes for braces.
    assert [re.sub(r"\u2060|\\(?=[{}])", "", block.split("\n", 2)[2]) for block in blocks] == EXPECTED
