import os

import pytest

from dragoman.pipelines.files.sphinx import SphinxProjects
from tests.documents.markup.sphinx_projects import CONF, PAGES, PREFIXED, built, project

PRICES = "guide/prices.rst"
QUIET = "suppress_warnings = ['autosectionlabel.*']\n"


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
        (CONF + QUIET, ":ref:`Returns`", [("works", 2)]),
        (PREFIXED + QUIET, ":ref:`works:The <b> sign`, :ref:`works:In print`", [("works", 3), ("works", 4)]),
    ],
    ids=["with prefixes", "to a depth", "the later page wins", "a sign and a condition"],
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


def test_pages_that_are_not_the_projects_take_no_label_away(tmp_path):
    conf = f"{CONF}exclude_patterns = [\n    '_build',\n    'old',\n]\n"
    project(tmp_path, conf, ":ref:`Prices`")
    project(tmp_path / "translated", conf, "")
    for other in ("old/more", "venv"):
        (tmp_path / other).mkdir(parents=True)
        (tmp_path / other / "prices.rst").write_text(PAGES[PRICES])
    (tmp_path / "venv/pyvenv.cfg").touch()
    (tmp_path / "guide/conf.py").write_text("DEBUG = True")
    assert SphinxProjects().labels_of(tmp_path / PRICES) == ["prices"]


@pytest.mark.parametrize(
    "link", [".. _Prices: https://example.org/", "See `Prices <https://example.org/>`_, and again Prices_."]
)
def test_a_title_stays_if_its_label_would_be_an_addresses_name(translate, tmp_path, link):
    folder = project(tmp_path / "en", CONF + QUIET, ":ref:`Prices`")
    (folder / PRICES).write_text(f"{PAGES[PRICES]}\n{link}\n")
    warnings = translate(folder, tmp_path / "de")[folder / PRICES].translations[0].warnings
    assert any("a link has the same name (line 2)" in each.message for each in warnings)
    assert built(tmp_path / "de", CONF + QUIET) == ([("guide/prices", 0)], [])
