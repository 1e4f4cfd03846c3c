import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt
from mdit_py_plugins.anchors import anchors_plugin

from dragoman.documents.markdown.blocks import walk
from tests.documents.kit import backwards, rewritten

GITHUB = MarkdownIt().use(anchors_plugin, max_level=6)


def translated(source, **options):
    return rewritten(walk, source, lambda _: "Neu", **options)


def anchor(*ids):
    return "".join(f'<span id="{each}"></span>' for each in ids)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("## First step\n", f"## {anchor('first-step')}Neu\n"),
        ("First step\n---\n", f"{anchor('first-step')}Neu\n---\n"),
        ("## Café & more\n", f"## {anchor('café--more', 'cafe-more')}Neu\n"),
        ("## Use\n## Use\n", f"## {anchor('use')}Neu\n## {anchor('use-1', 'use_1')}Neu\n"),
        ("## Use { .wide }\n", f"## {anchor('use')}Neu {{ .wide }}\n"),
        ("!!! note\n    ## Use\n", f"!!! note\n    ## {anchor('use')}Neu\n"),
        ("## Go on\n[1](#Go_on)", f"## {anchor('Go_on', 'go-on')}Neu\n[1](#Go_on)"),
    ],
)
def test_a_heading_keeps_the_anchors_that_sites_gave_it(source, expected):
    assert translated(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        "## Use {#own}\n",
        "## Use {: #own .wide }\n",
        "## Use {/* #own */}\n",
        "## Use\n{: #own }\n",
        '<a name="use"></a>\n\n## Use\n',
        "## `code`\n",
        "# Use\n",
    ],
)
def test_a_heading_that_loses_nothing_gets_no_anchor(source):
    assert translated(source) == source.replace("Use", "Neu")


def test_a_title_that_names_the_page_has_its_anchor_below():
    assert translated("# Use\nText\n") == f"# Neu\n\n{anchor('use')}\n\nNeu\n"
    assert translated("# Use\n[1](#use)") == f"# {anchor('use')}Neu\n[1](#use)"
    assert translated("---\ntitle: A\n---\n# Use\n").endswith(f"# {anchor('use')}Neu\n")


@pytest.mark.parametrize(
    ("opening", "name", "expected"),
    [
        ("+++\ndraft = false\n+++", "a.md", "## Neu {#use}"),
        ("---\nweight: 3\n---", "a.md", "## Neu {#use}"),
        ("---\ntitle: A\ndate: 2020-01-01\n---", "a.md", "## Neu {#use}"),
        ("{{< toc >}}", "a.md", "## Neu {#use}"),
        ("", "_index.md", "## Neu {#use}"),
        ("---\ntitle: A\n---", "a.md", f"## {anchor('use')}Neu {{#use}}"),
        ("---\ntitle: A\n---", "a.mdx", f"## {anchor('use')}Neu"),
        ("---\ntitle: A\nsidebar_position: 1\n---", "a.md", f"## {anchor('use')}Neu"),
        ("---\ntitle: A\n---\n!!! note", "a.md", f"## {anchor('use')}Neu"),
        ("`{{< toc >}}`", "a.md", f"## {anchor('use')}Neu"),
    ],
)
def test_hugo_gets_an_attribute_since_it_drops_html(opening, name, expected):
    assert translated(f"{opening}\n\n## Use\n", name=name).splitlines()[-1] == expected


def test_an_id_joins_a_headings_other_attributes():
    assert translated("## Use {.wide}\n", name="_index.md") == "## Neu {.wide #use}\n"


def test_a_second_translation_keeps_the_first_anchors():
    again = rewritten(walk, translated("## Use\n"), lambda _: "Nouveau")
    assert sorted(re.findall('id="(.*?)"', again)) == ["neu", "use"]


WORDS = st.sampled_from(["Use", "the", "`code`", "*bed*", "2.1", "C++", "Größe", "&", "[link](/u)", "why?"])


@settings(derandomize=True, max_examples=150, deadline=None)
@given(st.lists(st.lists(WORDS, max_size=3), min_size=1, max_size=5), st.sampled_from([backwards, str.upper]))
def test_every_anchor_leads_to_the_same_heading(headings, engine):
    source = "".join(f"## So {' '.join(words)}\n" for words in headings)
    before, after = (GITHUB.render(it).splitlines() for it in (source, rewritten(walk, source, engine)))
    for old, new in zip(before, after, strict=True):
        assert re.search('id=".*?"', old)[0] in new
