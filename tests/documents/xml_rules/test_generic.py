"""Any other XML, by ITS rules or by a list of elements."""

from pathlib import Path

import pytest

from dragoman.documents import sniffing
from dragoman.documents.xml_rules import xpath
from dragoman.documents.xml_rules.generic import walk
from dragoman.errors import InputError, TooLarge
from tests.documents import kit
from tests.documents.xml_rules.kit import rules, translate, warnings

ITS = 'xmlns:its="http://www.w3.org/2005/11/its"'
SHOP = """<shop><item id="rose" label='Red "rose"'><sku>red rose</sku><name>The <b>red</b> rose</name>
<link>https://example.org/rose</link><img alt="A rose" src="a rose"/></item></shop>"""


def test_a_list_of_elements_and_attributes():
    options = {"elements": ("name", "link", "img@alt", "@label", "price")}
    assert kit.rewritten(walk, SHOP, **options) == (
        SHOP.replace("The <b>red</b> rose", "THE <b>RED</b> ROSE")
        .replace("A rose", "A ROSE")
        .replace('Red "rose"', 'RED "ROSE"')
    )
    assert "label='&apos;&lt;&amp;\"'" in kit.rewritten(walk, SHOP, lambda _: "'<&\"", **options)
    assert warnings(walk, SHOP, **options) == ["nothing in the file is named price"]


@pytest.mark.parametrize(
    ("entry", "message"),
    [("nome", "named nome; choose from sku, name, b, link"), ("//name", "names no element")],
)
def test_a_wrong_list_is_refused(entry, message):
    with pytest.raises(InputError, match=message):
        kit.units(walk, SHOP, elements=(entry,))


def test_html_within_an_element_is_html():
    source = "<a><d><![CDATA[<p class='x'>One <code>ls</code></p>]]></d><d>&lt;b&gt;Two&lt;/b&gt;</d></a>"
    assert kit.rewritten(walk, source, elements=("d",)) == source.replace("One", "ONE").replace("Two", "TWO")


def test_only_the_main_language_is_translated():
    given = '<a><n>Tea</n><n xml:lang="fr">Du thé au lait</n></a>'
    assert kit.texts(walk, given, elements=("n",)) == ["Tea"]
    labelled = '<a><sku>a very long code</sku><n xml:lang="en">Tea</n></a>'
    assert kit.rewritten(walk, labelled, elements=("n",)) == labelled.replace('"en">Tea', '"de">TEA')


def test_which_rule_wins():
    own = rules(translate("//b | //c", "yes"), translate("//d/@x", "yes"))
    source = f"""<r {ITS}>{own}<a>No</a><b>Inner <e>inherited</e></b><c its:translate="no">Local</c>
    <d x="Attribute" y="Other">No</d><f t="Not inherited">Later</f></r>"""
    given = rules(translate("/r | //b | //f", "no"), translate("//f", "yes"))
    assert kit.texts(walk, source, its=given) == ["Inner inherited", "Attribute", "Later"]


def test_elements_within_text_space_ids_params_and_prefixes():
    given = rules(
        '<its:param name="kind">code</its:param>',
        '<its:withinTextRule selector="//n:b" withinText="yes"/>',
        '<its:withinTextRule selector="//n:fn" withinText="nested"/>',
        '<its:preserveSpaceRule selector="//n:poem" space="preserve"/>',
        """<its:idValueRule selector="//n:p" idValue="concat(../@name, '.', @n)"/>""",
        '<its:idValueRule selector="//@t" idValue="../@n"/>',
        '<its:langRule selector="/*" langPointer="@locale"/>',
        translate("//*[@kind = $kind]", "no"),
        translate("//@t", "yes"),
        attributes='xmlns:n="urn:notes"',
    )
    source = """<r xmlns="urn:notes" name="r" locale="en">
    <p xmlns:o="urn:o" n="1" t="Tip">A <b>big</b><fn>Note</fn>
    <b kind="code">ls</b> cat<other>Apart</other></p>
    <poem>One\r\n two</poem><poem xml:space="default">A\n b</poem></r>"""
    assert [(unit.text, unit.id) for unit in kit.units(walk, source, its=given)] == [
        ("Tip", "1"),
        ("A big [X1X] cat", "r.1"),
        ("Note", None),
        ("Apart", None),
        ("One\n two", None),
        ("A b", None),
    ]
    assert 'locale="de"' in kit.rewritten(walk, source, its=given)


def test_a_locale_filter_gives_the_same_units_for_each_target():
    source = f"""<r {ITS}><p its:localeFilterList="*-CH, it">Swiss</p><p its:localeFilterList="">Draft</p>
    <p its:localeFilterList="de" its:localeFilterType="exclude">
    Abroad <its:span translate="no">Star</its:span></p></r>"""
    targets = {"targets": ("de-CH", "fr")}
    assert kit.rewritten(walk, source, to="de-CH", **targets) == source.replace("Swiss", "SWISS")
    assert kit.rewritten(walk, source, to="fr", **targets) == source.replace("Abroad", "ABROAD")
    assert kit.texts(walk, source, to="de") == []


def test_the_rules_of_gettext():
    [path] = Path("/usr/share").glob("gettext-*/its/gtkbuilder.its")
    source = """<interface><object><property name="id">main window</property>
    <property translatable="yes" context="verb">_Open %s</property></object></interface>"""
    given = path.read_text(encoding="utf-8")
    assert [(unit.plain, unit.id) for unit in kit.units(walk, source, its=given)] == [("Open %s", "verb")]
    assert kit.rewritten(walk, source, its=given) == source.replace("_Open", "_OPEN")


def test_the_default_of_a_setting_stays():
    [path] = Path("/usr/share").glob("gettext-*/its/gsettings.its")
    source = """<schemalist><default l10n="messages">['Home']</default><summary>Name</summary></schemalist>"""
    given = path.read_text(encoding="utf-8")
    assert kit.texts(walk, source, its=given) == ["Name"]
    assert "default values" in warnings(walk, source, its=given)[0]


LINK = 'xmlns:xlink="http://www.w3.org/1999/xlink" xlink:href="more.its"'


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("<rules/>", "the ITS rules: they have no element <rules>"),
        ("<its:rules", "the ITS rules, line 1: not valid XML"),
        (
            rules("\n", translate("//a", "maybe")),
            "line 2: a translateRule must have a selector, and translate as yes",
        ),
        (rules("\n", translate("//a[", "no")), "line 2: a translateRule has XPath that cannot be used"),
        (rules(translate("document('a.xml')//a", "no")), "cannot be used: Unregistered function"),
        (rules(translate("count(//a)", "no")), "must select elements or attributes"),
        (rules(attributes=LINK), "not fetched"),
        (rules(attributes='queryLanguage="css"'), "must be in XPath"),
        (rules('<its:targetPointerRule selector="//a" targetPointer="b"/>'), "is not supported"),
    ],
)
def test_rules_that_cannot_be_followed(given, message):
    with pytest.raises(InputError, match=message):
        kit.units(walk, SHOP, its=given)


def test_linked_rules_must_be_given():
    source = f"<r>{rules(attributes=LINK)}<a>One</a><b>Two</b></r>"
    with pytest.raises(InputError, match="give that file with --its"):
        kit.units(walk, source)
    assert kit.texts(walk, source, its=rules(translate("//a", "no"))) == ["Two"]


def test_a_selector_cannot_take_long_or_select_without_end(monkeypatch):
    monkeypatch.setattr(xpath, "SECONDS", 1)
    source = f"<r>{'<a>One</a>' * 100}</r>"
    with pytest.raises(TooLarge, match="take too much time or memory"):
        kit.units(walk, source, its=rules(translate("//*[count(" * 8 + "//*" + ") > 0]" * 8, "no")))
    with pytest.raises(InputError, match="join the rules"):
        kit.units(walk, source, its=rules(translate("//*", "no") * 200))


@pytest.mark.parametrize(
    ("content", "name", "options", "expected"),
    [
        (SHOP, "shop.xsl", {"elements": ("name",)}, "xml"),
        (SHOP, "shop.txt", {"its": rules()}, "xml"),
        (f"<r {ITS} its:version='2.0'/>", "a.page", {}, "xml"),
        (f"<r {ITS}/>", "a.xml", {}, "unknown kind"),
        ("<resources><text>A</text></resources>", "a.xml", {"elements": ("text",)}, "xml"),
        ("<chapter><para>A</para></chapter>", "a.xml", {"its": rules()}, "docbook"),
        ("<chapter><para>A</para></chapter>", "a.xml", {"elements": ("para",)}, "xml"),
        (rules(), "a.xml", {"its": rules()}, "unknown kind"),
        ("<tmx/>", "a.tmx", {"its": rules()}, "tmx, which takes no rules; .* --format xml"),
        ("Some prose.", "a.txt", {"elements": ("p",)}, "txt, which takes no elements$"),
    ],
)
def test_what_takes_rules(content, name, options, expected):
    if expected.isalpha():
        assert sniffing.detect_format(kit.document(content, name, **options)).name == expected
    else:
        with pytest.raises(InputError, match=expected):
            sniffing.detect_format(kit.document(content, name, **options))


@pytest.mark.parametrize(
    ("source", "selector", "message"),
    [
        ("<project><run>make all</run></project>", "/interface", "whose root is <interface>"),
        ('<a xmlns="urn:a"><run>make all</run></a>', "//run", "need a prefix"),
        ('<a xmlns="urn:a"><run>make all</run></a>', "/a", "need a prefix"),
        ("<a><run>make all</run></a>", "//run/text()", "must select elements or attributes"),
    ],
)
def test_rules_that_miss_do_not_have_everything_translated(source, selector, message):
    with pytest.raises(InputError, match=message):
        kit.units(walk, source, its=rules(translate(selector, "no")))


def test_rules_may_be_for_elements_that_a_file_lacks():
    given = "\ufeff" + rules(translate("//n:run | //run", "no"), attributes='xmlns:n="urn:a"')
    assert kit.texts(walk, '<a xmlns="urn:a"><p>One</p></a>', its=given) == ["One"]


def test_line_breaks_that_are_meant_stay():
    source = "<a><d>One.\r\n\r\n  Two.</d><d><![CDATA[Red\r\nBlue]]></d><d>A long\r\n  line</d></a>"
    assert kit.rewritten(walk, source, elements=("d",)) == (
        "<a><d>ONE.\r\n\r\n  TWO.</d><d><![CDATA[RED\r\nBLUE]]></d><d>A LONG LINE</d></a>"
    )


def test_paragraphs_beside_text_and_html_with_no_end_tag():
    source = """<a><d>One<p>Two</p></d><d><![CDATA[Big&nbsp;cat]]></d>
    <d><![CDATA[Look <img src="a cat.png">]]></d></a>"""
    assert kit.texts(walk, source, elements=("d",))[:3] == ["One", "Two", "Big\xa0cat"]
    assert 'LOOK <img src="a cat.png">' in kit.rewritten(walk, source, elements=("d",))


def test_a_message_with_markup_keeps_its_placeholders():
    given = rules(attributes='xmlns:gt="https://www.gnu.org/s/gettext/ns/its/extensions/1.0"')
    assert kit.rewritten(walk, "<a>&lt;b&gt;Save&lt;/b&gt; %s files</a>", its=given) == (
        "<a>&lt;b&gt;SAVE&lt;/b&gt; %s FILES</a>"
    )


def test_the_source_language_chooses_among_parallel_texts():
    source = '<a><n xml:lang="en">Tea</n><n xml:lang="fr">Thé</n></a>'
    assert kit.texts(walk, source, elements=("n",), source="fr") == ["Thé"]


def test_mallard_keeps_its_code():
    source = """<page xmlns="http://projectmallard.org/1.0/"><p>Run <cmd>make all</cmd></p>
    <code>if a:\n  b</code></page>"""
    assert sniffing.detect_format(kit.document(source, "a.page")).name == "xml"
    assert kit.rewritten(walk, source) == source.replace("Run", "RUN")


def test_what_many_units_share_is_not_multiplied(monkeypatch):
    calls = []
    monkeypatch.setattr("dragoman.documents.xml_rules.rules._matches", lambda *each: not calls.append(each))
    source = f"""<a {ITS}><p its:localeFilterList="de" id="{"x" * 5000}">{"One<br/>" * 20}</p></a>"""
    assert [len(unit.id) for unit in kit.units(walk, source, elements=("p",))] == [300] * 20
    assert len(calls) < 10
    with pytest.raises(InputError, match="namespace of over 300"):
        kit.units(walk, SHOP, its=rules(translate("//n:a", "no"), attributes=f'xmlns:n="{"x" * 301}"'))
