import re

import javaproperties
import pytest
from hypothesis import given, settings

from dragoman.documents.strings.properties import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.support.paths import SAMPLES

SAMPLE = (SAMPLES / "sample.properties").read_text(encoding="utf-8")


@pytest.mark.parametrize("engine", [str, None])
def test_what_is_not_translated_stays_byte_for_byte(engine):
    assert kit.rewritten(walk, SAMPLE, engine) == SAMPLE


def test_values_are_read_as_java_reads_them():
    text = (
        "! no \\\r\na\\ b\\:c : one \\\r\n  # two\r\nd three\\tfour\r\ne\r\nf=\\ \\ud83d\\ude00 five\\\\\r\n"
    )
    written = kit.rewritten(walk, text)
    assert javaproperties.loads(written) == {
        key: it.upper() for key, it in javaproperties.loads(text).items()
    }
    assert written.startswith("! no \\\r\na\\ b\\:c : ONE # TWO\r\n")
    assert [unit.id for unit in kit.units(walk, text)] == ["a b:c", "d", "f"]


def test_only_a_file_that_was_utf8_is_written_without_escapes():
    assert kit.rewritten(walk, "a=door", lambda _: "Tür") == "a=T\\u00FCr"
    assert kit.rewritten(walk, "# café\na=the café".encode("latin-1")) == b"# caf\\u00E9\na=THE CAF\\u00C9"
    assert kit.rewritten(walk, "a=café") == "a=CAFÉ"


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("the end", "l'THE END"),
        ("end of {0}", "l''END OF {0}"),
        ("it's {0}", "l\\u2019IT\\u2019S {0}"),
        ("see '{0}' in ''{1}''", "l''SEE '{0}' IN ''{1}''"),
        ("got {0,choice,0#none|0<{0} cats}", "{0,choice,0#l\\u2019GOT NONE|0<l\\u2019GOT {0} CATS}"),
    ],
)
def test_apostrophes_are_written_as_the_format_needs(value, expected):
    assert kit.rewritten(walk, f"a={value}", lambda text: f"l'{text.upper()}") == f"a={expected}"


def test_a_broken_escape_is_refused():
    with pytest.raises(InputError, match=r"line 2: a \\u is not followed"):
        kit.units(walk, "a=b\nc=C:\\users")


@settings(derandomize=True, deadline=None, max_examples=100)
@given(kit.HOSTILE)
def test_the_structure_survives_any_model(engine):
    written = javaproperties.loads(kit.rewritten(walk, SAMPLE, engine))
    assert list(written) == list(javaproperties.loads(SAMPLE))
    assert re.findall(r"\{0\}|[{}']", written["greeting"].replace("''", "")) == ["{0}"]
    words = "[^{}#<|']*"
    assert re.fullmatch(
        rf"{words}\{{0,choice,0#{words}\|1#{words}\|1<{words}\{{0\}}{words}\}}\.?", written["loans"]
    )
