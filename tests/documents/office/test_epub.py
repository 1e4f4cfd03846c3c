from collections import Counter
from xml.etree import ElementTree

import pytest
from hypothesis import given, settings

from dragoman.documents.office.epub import walk
from dragoman.errors import InputError
from tests.documents import kit
from tests.documents.office.libreoffice import members, zipped


def page(body):
    return f'<html xmlns="http://www.w3.org/1999/xhtml" xml:lang="en"><body>{body}</body></html>'


def locked(algorithm):
    return {
        "META-INF/encryption.xml": f'<encryption><EncryptionMethod Algorithm="{algorithm}"/></encryption>'
    }


PARTS = {
    "mimetype": "application/epub+zip",
    "META-INF/container.xml": '<container><rootfile full-path="book/all.opf"/></container>',
    "book/all.opf": """<package xmlns="http://www.idpf.org/2007/opf" xmlns:dc="http://purl.org/dc/elements/1.1/">
        <metadata>
            <dc:title>The
                museum</dc:title><dc:creator>The city</dc:creator><dc:language>en-GB</dc:language>
            <dc:description>&lt;p&gt;A &lt;b&gt;short&lt;/b&gt; guide&lt;/p&gt;</dc:description>
        </metadata>
        <manifest>
            <item id="ncx" href="toc.ncx" media-type="application/x-dtbncx+xml"/>
            <item id="two" href="two.xhtml" media-type="application/xhtml+xml"/>
            <item id="one" href="../first%20page.xhtml" media-type="application/xhtml+xml"/>
        </manifest>
        <spine><itemref idref="one"/><itemref idref="two"/></spine>
    </package>""",
    "book/toc.ncx": """<ncx><docAuthor><text>The city</text></docAuthor>
        <navMap><navPoint><navLabel><text>Your visit</text></navLabel></navPoint></navMap>
        <pageList><pageTarget><navLabel><text>iv</text></navLabel></pageTarget></pageList></ncx>""",
    "first page.xhtml": page('<p>Open the <a id="x"/><em>red</em> door &amp; wait.</p>').encode("utf-16"),
    "book/two.xhtml": page("<p><b>One <i>two<br/>three</i> four</b> five <u>six<br/>seven</u></p>"),
}
BOOK = zipped(PARTS)


def test_a_book_is_read_in_its_order():
    assert kit.texts(walk, BOOK) == [
        *["The museum", "A short guide", "Open the red door & wait."],
        *["One two\nthree four five six\nseven", "Your visit"],
    ]


def test_it_says_its_language_and_is_given_the_new_one():
    next(walk(document := kit.document(BOOK)))
    assert document.declared == "en"
    written = {name: part.decode() for name, part in members(kit.rewritten(walk, BOOK)).items()}
    assert "<dc:language>de</dc:language>" in written["book/all.opf"]
    assert "&lt;p&gt;A &lt;b&gt;SHORT&lt;/b&gt; GUIDE&lt;/p&gt;" in written["book/all.opf"]
    assert 'xml:lang="de"' in written["first page.xhtml"]
    assert "<text>YOUR VISIT</text>" in written["book/toc.ncx"]


def check_elements(engine):
    def elements(data):
        parts = {name: part for name, part in members(data).items() if name != "mimetype"}
        return {
            name: Counter(each.tag for each in ElementTree.XML(part).iter()) for name, part in parts.items()
        }

    assert elements(kit.rewritten(walk, BOOK, engine)) == elements(BOOK)


def test_elements_that_cross_a_line_break_still_nest_when_the_words_are_reversed():
    check_elements(kit.backwards)


@settings(max_examples=40)
@given(kit.HOSTILE)
def test_every_part_is_well_formed_whatever_comes_back(engine):
    check_elements(engine)


def test_obfuscated_fonts_are_no_obstacle():
    assert kit.texts(walk, zipped(PARTS | locked("http://www.idpf.org/2008/embedding"))) == kit.texts(
        walk, BOOK
    )


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        (locked("http://www.w3.org/2001/04/xmlenc#aes128-cbc"), "encrypted by DRM"),
        ({"book/two.xhtml": None}, "chapters is missing"),
        ({"book/two.xhtml": '<!DOCTYPE html [<!ENTITY a "b">]>' + page("&a;")}, "declares XML entities"),
    ],
)
def test_a_bad_book_is_refused(changes, cause):
    with pytest.raises(InputError, match=cause):
        kit.units(walk, zipped({name: part for name, part in (PARTS | changes).items() if part}))


def styled(css, spine=""):
    package = PARTS["book/all.opf"].replace("<spine>", f"<spine {spine}>")
    package = package.replace("<manifest>", '<manifest><item href="a.css" media-type="text/css"/>')
    return zipped({**PARTS, "book/all.opf": package, "book/a.css": css})


def test_a_book_turns_for_hebrew_and_turns_back():
    hebrew = kit.rewritten(walk, styled("p { text-align: left }"), lambda _: "שלום", to="he")
    english = kit.rewritten(walk, hebrew, lambda _: "Hello", to="en")
    for book, way, side in ((hebrew, "rtl", "right"), (english, "ltr", "left")):
        parts = {name: part.decode() for name, part in members(book).items()}
        assert f'page-progression-direction="{way}"' in parts["book/all.opf"]
        assert ElementTree.XML(parts["book/two.xhtml"]).get("dir") == way
        assert parts["book/a.css"] == f"p {{ text-align: {side} }}"


@pytest.mark.parametrize(
    ("language", "mode", "way"), [("de", "horizontal-tb", "ltr"), ("zh", "vertical-rl", "rtl")]
)
def test_columns_become_lines_unless_the_new_language_has_them_too(language, mode, way):
    book = styled("html { -epub-writing-mode: vertical-rl }", 'page-progression-direction="rtl"')
    parts = members(kit.rewritten(walk, book, to=language))
    assert (mode.encode() in parts["book/a.css"], f'"{way}"'.encode() in parts["book/all.opf"]) == (
        True,
        True,
    )
