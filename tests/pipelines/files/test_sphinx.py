import os

import pytest

from dragoman.pipelines.files.sphinx import SphinxProjects
from tests.documents.markup.sphinx_projects import CONF, PAGES, PREFIXED, built, project

PRICES = "guide/prices.rst"


@pytest.fixture
def translate(faked, engine):
    engine.answer = lambda text: text if text == "Tools" else f"{text} too"

    def translate(folder, output):
        return dict(faked.translate_folder(folder, "de", source="en", profile="fake", output=output))

    return translate


@pytest.mark.parametrize(
    ("conf", "references", "links"),
    [
        (
            f"{PREFIXED}autosectionlabel_maxdepth = 2\n",
            ":ref:`guide/prices:Prices`, :ref:`the\nhours <guide/prices:opening\nHours>`, "
            ":any:`guide/prices:Note: the *till*`, :ref:`guide/prices:2024`, :ref:`works:Tools`, "
            ":ref:`index:The shop`",
            [*(("guide/prices", number) for number in (0, 1, 2, 6)), ("works", 1), ("index", 0)],
        ),
        (
            f"{CONF}autosectionlabel_maxdepth = 2\n",
            ":ref:`Returns`, :ref:`The shop`",
            [("guide/prices", 4), ("index", 0)],
        ),
        (f"{CONF}suppress_warnings = ['autosectionlabel.*']\n", ":ref:`Returns`", [("works", 2)]),
    ],
    ids=["with prefixes", "to a depth", "the later page wins"],
)
def test_references_to_titles_lead_where_they_did(translate, tmp_path, conf, references, links):
    folder = project(tmp_path / "en", conf, references)
    translate(folder, tmp_path / "de")
    assert "Prices too" in (tmp_path / "de" / PRICES).read_text()
    assert built(folder, conf) == built(tmp_path / "de", conf) == (links, [])


@pytest.mark.parametrize(
    ("conf", "label"),
    [("", "Prices"), ('# "sphinx.ext.autosectionlabel"\n', "Prices"), (PREFIXED, "Prices"), (CONF, "Other")],
)
def test_a_label_that_sphinx_does_not_make_is_not_made(translate, tmp_path, conf, label):
    translate(project(tmp_path / "en", conf, f":ref:`{label}`"), tmp_path / "de")
    assert ".. _" not in (tmp_path / "de" / PRICES).read_text()


def test_one_page_keeps_its_labels_too_and_again_beside_its_translation(faked, translate, tmp_path):
    page = project(tmp_path, PREFIXED, ":ref:`guide/prices:Prices`") / PRICES
    for output in ("a.rst", "b.rst"):
        faked.translate_file(page, "de", source="en", profile="fake", output=tmp_path / output)
        assert (tmp_path / output).read_text().startswith(".. _guide/prices\\:prices:\n\n====")


def test_a_label_that_the_page_has_is_not_written_twice(translate, tmp_path):
    folder = project(tmp_path / "en", CONF, ":ref:`Prices`")
    (folder / PRICES).write_text(f".. _prices:\n\n{PAGES[PRICES]}")
    translate(folder, tmp_path / "de")
    assert (tmp_path / "de" / PRICES).read_text().count(".. _") == 1


@pytest.mark.parametrize("saved_as", ["utf-8-sig", "utf-16"])
def test_references_are_found_however_they_were_saved_and_whatever_lies_beside_them(tmp_path, saved_as):
    folder = project(tmp_path, f"raise SystemExit\n{CONF}rst_epilog = ':ref:`Unused`'", "")
    (folder / PRICES).write_text(PAGES[PRICES], saved_as, newline="\r\n")
    (folder / "news.md").write_text("See {ref}`these <Prices>`.", saved_as)
    (folder / "damaged.rst").write_bytes(bytes(range(256)))
    (folder / "gone.rst").symlink_to("nowhere")
    os.mkfifo(folder / "pipe.rst")
    assert SphinxProjects().labels_of(folder / PRICES) == ["prices", "unused"]
