"""Running a format with no engine: any function from a sentence to a sentence stands for one."""

import io

from hypothesis import strategies as st

from dragoman.documents import extraction
from dragoman.documents.document import Document
from dragoman.settings import LimitSettings
from dragoman.text import sentences
from dragoman.text.alignment.lifting import Lifted
from dragoman.text.alignment.projection import Projection

# What a hostile engine may answer: pieces of every format's syntax.
_PIECES = [
    *[
        "word",
        "Tür",
        "猫",
        " ",
        ". ",
        "\n",
        "\x00",
        "[X1X]",
        "[X2X]",
        "<b>",
        "</i>",
        "&",
        "&amp;",
        "]]>",
        '"',
        "'",
    ],
    *[
        "\\",
        "\\n",
        "{",
        "}",
        "#",
        "%",
        "=",
        "+",
        "-",
        "@",
        ":",
        ",",
        ";",
        "|",
        "*",
        "_",
        "`",
        "[",
        "](x)",
        "-->",
    ],
]
HOSTILE = st.lists(st.lists(st.sampled_from(_PIECES), max_size=8).map("".join), min_size=1, max_size=4).map(
    lambda answers: lambda sentence: answers[len(sentence) % len(answers)]
)


def backwards(sentence):
    return " ".join(sentence.split()[::-1])


def document(content, name="sample", to="de", limits=None, **more):
    data = content.encode() if isinstance(content, str) else content
    fields = {"targets": (to,), "language": to, "limits": LimitSettings(**limits or {}), **more}
    return Document(file=io.BytesIO(data), name=name, **fields)


def units(walk, content, **options):
    return list(extraction.units(walk, document(content, **options)))


def texts(walk, content, **options):
    return [unit.plain for unit in units(walk, content, **options)]


def rewritten(walk, content, engine=str.upper, **options):
    """The translated file: text for text, and bytes for bytes. An `engine` of None translates nothing."""
    written = document(content, output=io.BytesIO(), **options)
    writer = extraction.Writer(walk, written)
    for unit in units(walk, content, **options):
        assert writer.unit.text == unit.text
        writer.add(
            engine and _translated(extraction.decoded(extraction.encoded(unit)), engine, written.language)
        )
    assert writer.unit is None
    return written.output.getvalue().decode() if isinstance(content, str) else written.output.getvalue()


def _translated(unit, engine, language):
    lifted = Lifted(unit, "en")
    layout = sentences.split(lifted.unit.text, "en", joining=False)
    projection = Projection(lifted.unit, layout, list(map(engine, layout.sentences)), language)
    answers = {phrase: engine(phrase) for phrase in projection.questions() | lifted.phrases}
    return lifted.restored(projection.finish(answers), answers)
