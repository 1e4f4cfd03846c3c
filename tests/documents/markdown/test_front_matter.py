import tomllib

import pytest

from dragoman.documents.markdown.blocks import walk
from tests.documents.kit import rewritten
from tests.documents.markdown.kit import check


@pytest.mark.parametrize(
    "example",
    [
        "---\nid: intro\ntitle: «Start here»\nsidebar_label: «Start»\ntags: [first steps]\n---\n«Text»\n",
        '\n---\nlinkTitle: "«Start»"\nlayout: wide page\n---\n',
        "---\ntitle: «Beds»\nparent: «The garden»\n---\n",
        "---\nparent: garden\n---\n",
        '+++\n# title = "Old"\ntitle = "«Start»"\nslug = "start here"\n[params]\nsummary = "«All»"\n+++\n',
        '{\n  "title": "«Start»",\n  "tags": ["title", "first steps"]\n}\n\n«Text»\n',
    ],
)
def test_only_settings_that_are_shown_are_translated(example):
    check(example)


@pytest.mark.parametrize("string", ["'Text'", '"""\nText"""', "'''Text'''"])
def test_toml_holds_any_answer(string):
    said = 'l\'eau "x" C:\\Users'
    written = rewritten(walk, f"+++\ntitle = {string}\n+++\n", lambda _: said)
    assert tomllib.loads(written.strip("+\n")) == {"title": said}
