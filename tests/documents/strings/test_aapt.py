"""Android's own compiler takes what is written, and reads from it what was meant."""

import html
import re
import subprocess
from random import Random

import pytest

from dragoman.documents.strings.android import walk
from tests.documents import kit
from tests.support.paths import SAMPLES

SIGNS = [*"'\"\\@?&<>%#$ \xa0\u2003\u3000\u202f\u200bü猫🎉", "  ", "]]>", "\\u", "\\n", " 5 % ", "word "]


def compiled(text, folder):
    """The plain strings that an app would get, by name."""
    (values := folder / "res/values").mkdir(parents=True)
    (values / "strings.xml").write_bytes(text.encode())
    (folder / "AndroidManifest.xml").write_text('<manifest package="org.example"/>')
    for arguments in (
        "compile --dir res -o res.zip",
        "link --manifest AndroidManifest.xml -o app.apk res.zip",
        "dump resources app.apk",
    ):
        done = subprocess.run(["aapt2", *arguments.split()], cwd=folder, capture_output=True, timeout=60)
        assert (done.returncode, done.stderr.decode()) == (0, "")
    return dict(re.findall(r' string/(\w+)\n +\(\) "(.*)"\n', done.stdout.decode()))


def resources(*contents):
    strings = (f'<string name="s{number}">{each}</string>\n' for number, each in enumerate(contents))
    return f"<resources>\n{''.join(strings)}</resources>"


@pytest.mark.parametrize("to", ["de", "ar"])
def test_the_sample(to, tmp_path):
    written = kit.rewritten(walk, (SAMPLES / "strings.xml").read_text("utf-8"), to=to)
    assert compiled(written, tmp_path)["greeting"] == "WELCOME BACK, %1$s!"


def test_an_app_shows_what_any_model_wrote(tmp_path):
    random = Random(1)
    answers = {f"word {number}": "".join(random.choices(SIGNS, k=5)) + "z" for number in range(300)}
    shapes = ["{}", '"{}"', "<![CDATA[{}]]>"]
    source = resources(*(random.choice(shapes).format(each) for each in answers))
    written = kit.rewritten(walk, source, answers.get)
    shown = compiled(written, tmp_path)
    assert len(shown) == len(answers)
    for unit in kit.units(walk, written):
        assert html.unescape(shown[unit.id]).replace("%%", "%") == html.unescape(unit.plain)


@pytest.mark.parametrize(
    ("source", "answer", "expected"),
    [
        ("five to six percent", "5% bis 6% oder so", "5% bis 6% oder so"),
        ("%d percent", "[X1X] % mehr", "%d %% mehr"),
    ],
)
def test_signs_that_the_compiler_would_refuse_or_change(source, answer, expected, tmp_path):
    assert compiled(kit.rewritten(walk, resources(source), lambda _: answer), tmp_path) == {"s0": expected}
