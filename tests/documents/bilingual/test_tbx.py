import pytest

from dragoman import InputError
from dragoman.documents.bilingual import tbx
from tests.documents import kit

TERMS = [
    ("Laufwerk", "deprecatedTerm-admn-sts"),
    ("Platte", "admittedTerm-admn-sts"),
    ("Festplatte", "preferredTerm"),
]
SECOND = '<!DOCTYPE martif SYSTEM "TBXcoreStructV02.dtd"><martif><text><body>{}</body></text></martif>'
THIRD = '<tbx xmlns="urn:iso:std:iso:30042:ed-2" xmlns:min="urn:min"><text><body>{}</body></text></tbx>'
NOTE = '<termNote type="administrativeStatus">{1}</termNote>'


def entries(content):
    return list(tbx.entries(kit.document(content)))


@pytest.mark.parametrize(
    ("file", "concept", "section", "term"),
    [
        (SECOND, "termEntry", "langSet", f"<tig><term>{{0}}</term>{NOTE}</tig>"),
        (SECOND, "termEntry", "langSet", f"<ntig><termGrp><term>{{0}}</term>{NOTE}</termGrp></ntig>"),
        (THIRD, "conceptEntry", "langSec", f"<termSec><term>{{0}}</term>{NOTE}</termSec>"),
        (
            THIRD,
            "conceptEntry",
            "langSec",
            "<termSec><term>{0}</term><min:administrativeStatus>{1}</min:administrativeStatus></termSec>",
        ),
    ],
)
def test_terms_come_in_the_order_of_preference(file, concept, section, term):
    languages = {"en-US": [("hard\n  <hi>disk</hi>", ""), ("", "")], "DE": TERMS, "x-none": TERMS}
    sections = "".join(
        f'<{section} xml:lang="{language}">{"".join(term.format(*each) for each in terms)}</{section}>'
        for language, terms in languages.items()
    )
    content = file.format(f"<{concept}>{sections}</{concept}><{concept}/>")
    assert entries(content) == [{"en-US": ["hard disk"], "de": ["Festplatte", "Platte", "Laufwerk"]}]


@pytest.mark.parametrize(
    "status", ["supersededTerm-admn-sts", "notRecommended", "not recommended", "obsolete"]
)
def test_a_discouraged_term_comes_last(status):
    terms = f"<tig><term>old</term>{NOTE.format('', status)}</tig><tig><term>new</term></tig>"
    content = SECOND.format(f'<termEntry><langSet xml:lang="en">{terms}</langSet></termEntry>')
    assert entries(content) == [{"en": ["new", "old"]}]


def test_another_kind_of_file_is_refused():
    with pytest.raises(InputError, match="not a TBX file"):
        entries("<tmx/>")
