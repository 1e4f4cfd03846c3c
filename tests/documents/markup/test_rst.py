from collections import Counter

import pytest
from docutils import core, nodes
from docutils.parsers.rst import directives, roles

from dragoman.documents.rst import checking, walk
from dragoman.errors import TooLarge
from tests.documents import kit
from tests.documents.markup.kit import check, hostile, source_of, warnings
from tests.support.paths import SAMPLES

BLOCKS = """\
:Author: Ann Lee
:Purpose: ⟦to sell roses⟧

⟦the shop⟧
========

⟦one⟧ *⟦red⟧* ⟦and one⟧ **⟦white⟧** ⟦rose⟧, ``rose --all``, |name| ⟦and⟧ https://example.org/a_b. [1]_

- ⟦first⟧

  1. ⟦inner⟧
  2. ⟦other⟧

⟦the door⟧
    ⟦is red⟧

size : int
    ⟦how many⟧

-a, --all  ⟦every rose⟧
--to=NAME  ⟦for whom⟧

| ⟦roses are red⟧
|     ⟦violets are blue⟧

⟦he said⟧

    ⟦so it goes⟧

    -- Ann Lee

⟦like this⟧::

    print("the door")

⟦or this⟧ ::

> quoted code

>>> print("the door")
the door

.. a comment
   that goes on

.. note:: ⟦mind the step⟧

.. admonition:: ⟦by the way⟧
   :class: small

   ⟦it is steep⟧

.. figure:: the door.png
   :alt: ⟦a red door⟧
   :width: 200px

   ⟦the caption⟧

.. list-table:: ⟦prices⟧

   * - ⟦a rose⟧
     - 3

.. code:: text

   the door

.. |name| replace:: ⟦the corner shop⟧
.. [1] ⟦a note⟧
"""
SPHINX = """\
.. toctree::
   :caption: ⟦first steps⟧

   install
   ⟦the way in⟧ <guide/door>

⟦see⟧ :ref:`⟦the door⟧ <the-door>`, :ref:`the-key`, :func:`open`, :guilabel:`⟦save⟧` ⟦and⟧ :math:`a <b>`.

.. py:function:: open(door, key)

   ⟦opens it⟧

   :param door: ⟦which one⟧
   :type door: list of str

.. versionadded:: 2.0 ⟦the key⟧

.. code-block:: python
   :caption: ⟦an example⟧

   print("the door")

.. glossary::

   door
      ⟦a way in⟧

.. unknown:: the door

   draw the door
"""
TABLES = """\
+--------+--------+------+
| the day         | rose |
+========+========+======+
| monday | - one  | red  |
|        | - two  +------+
|        |        | blue |
+--------+--------+------+

======  =====  ====
the day        rose
-------------  ----
when    count  kind
======  =====  ====
monday  one    red
        more   ones
..      two    blue
======  =====  ====

.. csv-table::
   :header: "day", "rose"

   monday, "red, white"
"""
LINKS = """\
Opening hours
=============

Read `the rules <https://example.org/rules>`_, `Opening hours`_, Prices_ and `this one`__.

Prices
======

See `the rules`_ again, and H\\ :sub:`2`\\ O. [#]_

__ https://example.org/one
.. [#] Or ask.
"""
SIGNS = [
    *'*`|_\\-+:#>=/<("猫',
    "**",
    "``",
    "..",
    ".. raw::",
    "::",
    "1.",
    "a_",
    "|x|",
    ":a:",
    " : ",
    "[1]_",
    ">>>",
]


def tree(text):
    settings = {"report_level": 5, "file_insertion_enabled": False, "_disable_config": True}
    return core.publish_doctree(text, settings_overrides=settings)


def structure(text):
    """The blocks in order, the links' targets, and docutils' complaints."""
    elements = list((parsed := tree(text)).findall(nodes.Element))
    blocks = [
        (each.tagname, each.get("morecols"), each.get("morerows"))
        for each in elements
        if not isinstance(each, nodes.Inline | nodes.system_message)
        and not isinstance(each.parent, nodes.system_message)
    ]
    links = Counter(
        each.get("refuri", "within") for each in parsed.findall(nodes.reference) if "name" in each
    )
    messages = [*parsed.findall(nodes.system_message), *parsed.transform_messages]
    return blocks, links, [each.astext() for each in messages if each["level"] > 1]


@pytest.mark.parametrize("example", [BLOCKS, SPHINX], ids=["docutils", "sphinx"])
def test_only_what_readers_see_is_translated(example):
    check(walk, example)


@pytest.mark.parametrize("text", [TABLES, LINKS, "\ufeffa\ttab  \r\n\r\n\tand more\rno end"])
def test_an_engine_that_changes_nothing_gives_the_same_bytes(text):
    assert kit.rewritten(walk, text, str) == text


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("text", [source_of(BLOCKS), TABLES, LINKS], ids=["blocks", "tables", "links"])
def test_what_an_engine_writes_stays_text(text, seed):
    engine = hostile(seed, SIGNS)
    assert structure(kit.rewritten(walk, text, engine)) == structure(text)
    assert warnings(walk, text, engine) == []


def test_rules_are_as_wide_as_their_title():
    text = "=======\n Roses\n=======\n\nRed roses\n---------\n"
    assert kit.rewritten(walk, text, lambda _: "赤いバラ") == (
        "==========\n 赤いバラ\n==========\n\n赤いバラ\n--------\n"
    )


def test_tables_are_drawn_to_fit():
    written = kit.rewritten(walk, TABLES, lambda text: "月曜日です" if text == "monday" else text)
    assert "| 月曜日です | - one  | red  |\n|            | - two  +------+\n" in written
    assert "==========  =====  ====\n月曜日です  one    red\n            more   ones\n" in written
    assert '   "月曜日です", "red, white"\n' in written
    assert structure(written) == structure(TABLES)


def test_links_to_titles_and_to_other_links_still_resolve():
    written = kit.rewritten(walk, LINKS, lambda text: text.upper().replace("S", "Z"))
    parsed = tree(written)
    targets = {link.astext(): link.get("refuri") or link["refid"] for link in parsed.findall(nodes.reference)}
    assert targets == {
        "THE RULEZ": "https://example.org/rules",
        "OPENING HOURZ": "opening-hours",
        "PRICEZ": "prices",
        "THIZ ONE": "https://example.org/one",
    }
    assert structure(written) == structure(LINKS)


def test_a_name_is_kept_wherever_it_is_used():
    text = ".. contents:: Pages\n\nDoors\n=====\n\n.. image:: a.png\n   :target: Doors_\n\nSee pages_.\n"
    assert structure(kit.rewritten(walk, text, lambda text: f"{text} too")) == structure(text)


def test_a_link_that_shares_a_titles_name_still_leads_to_its_address():
    text = "Doors\n=====\n\nSee `Doors <https://example.org/>`_, and again Doors_.\n"
    written = kit.rewritten(walk, text, lambda text: f"{text} too")
    assert [link.get("refuri") for link in tree(written).findall(nodes.reference)] == [
        "https://example.org/"
    ] * 2


def test_a_title_within_a_directive_keeps_its_name():
    text = "See Doors_.\n\n.. only:: html\n\n   Doors\n   =====\n"
    assert "\n\n   .. _doors:\n\n   Doors too\n" in kit.rewritten(walk, text, lambda text: f"{text} too")


def test_a_sign_before_a_literal_block_stays_text():
    assert kit.rewritten(walk, "a::\n\n  b\n", lambda _: "c * :") == "c \\*::\n\n  b\n"


def test_a_term_keeps_its_target():
    assert kit.rewritten(walk, "a :term:`door`\n") == "A :term:`DOOR <door>`\n"


def test_a_glossary_has_each_term_in_both_languages_and_none_twice():
    text = ".. glossary::\n\n   door : D\n      shut\n\n   gate\n      shut\n"
    written = kit.rewritten(walk, text, lambda text: "zu" if text == "shut" else "Tür")
    assert written == ".. glossary::\n\n   Tür\n   door : D\n      zu\n\n   gate\n      zu\n"


def test_docutils_reads_only_so_much_of_a_page_that_is_all_markup(monkeypatch):
    read, parsed = [], checking._parsed
    monkeypatch.setattr(checking, "_FREE_STEPS", 0)
    monkeypatch.setattr("dragoman.documents.rst.blocks._CHECKED_AT_ONCE", 10)
    monkeypatch.setattr(checking, "_parsed", lambda lines: read.extend(lines) or parsed(lines))
    assert kit.rewritten(walk, "* *a\n" * 300) == "* \\*A\n" * 300
    assert 0 < len(read) < 300


def test_markup_may_touch_a_word():
    written = kit.rewritten(walk, "Run ``ls`` now\n", lambda _: "今[X1X]を実行")
    assert written == "今\\ ``ls``\\ を実行\n"
    assert tree(written).astext() == "今lsを実行"


def test_anonymous_links_never_change_places():
    text = "`alpha`__ before `omega`__\n\n__ https://a.example\n__ https://b.example\n"
    assert kit.rewritten(walk, text, kit.backwards) == text
    assert "anonymous links" in warnings(walk, text, kit.backwards)[0]


def test_a_wrapped_paragraph_is_wrapped_again_under_its_marker():
    written = kit.rewritten(walk, "- the red\n  door\n", lambda _: " ".join(["word"] * 20))
    assert written == f"- {' '.join(['word'] * 12)}\n  {' '.join(['word'] * 8)}\n"


def test_a_block_that_docutils_reads_otherwise_stays(monkeypatch):
    monkeypatch.setattr("dragoman.documents.rst.prose.written", lambda _: "- *broken")
    text = ".. image:: a.png\n   :alt: a key\n\na door\n"
    assert kit.rewritten(walk, text) == text.replace("a key", "A KEY")
    assert "another structure (line 4)" in warnings(walk, text)[0]


@pytest.mark.parametrize(
    "directive",
    [
        ".. include:: a.txt",
        ".. raw::\u2028   :file: a.txt",
        ".. role:: mine",
        ".. |a| image:: b",
        ".. note ::",
    ],
)
def test_the_check_runs_no_directive(monkeypatch, directive):
    monkeypatch.setattr(directives, "directive", lambda *_: pytest.fail("a directive was looked up"))
    lines = ["- a", "", f"  {directive}"]
    assert checking.StructureCheck(0).same_structures([(lines, lines)]) == [True]
    assert "mine" not in roles._roles


def test_prose_in_an_unknown_directive_is_named():
    text = ".. fancy::\n\n   This is a long sentence of prose.\n"
    assert warnings(walk, text) == ["not_translated: the content of the directive fancy was left as it was"]


def test_the_sample_keeps_its_structure():
    text = (SAMPLES / "sample.rst").read_text()
    assert structure(kit.rewritten(walk, text, kit.backwards)) == structure(text)


def test_deep_nesting_is_refused():
    with pytest.raises(TooLarge, match=r"limits\.depth"):
        kit.units(walk, "- " * 5000 + "a")
