"""DITA's topics and maps. A specialised element is treated like those that its `class` says it comes from."""

from functools import lru_cache

from dragoman.documents.document import Document, Walk
from dragoman.documents.xml_rules import its, specialisations
from dragoman.documents.xml_rules.rules import AS_ITS_ELEMENT, UNTRANSLATED, Treatment, names, yes_or_no
from dragoman.documents.xml_rules.translation import translate
from dragoman.documents.xml_tree import XmlElement

# Only the blocks that may stand beside text need be known.
_BLOCKS = names(
    """bodydiv codeblock consequence div dl equation-block equation-figure example fig figgroup
    hazardstatement howtoavoid imagemap itemgroup lines linkinfo lq msgblock note object ol p parml pre
    screen section sectiondiv shortdesc simpletable sl syntaxdiagram table title typeofhazard ul"""
)
_NESTED = names(
    """alt data data-about desc draft-comment fn index-base index-see index-see-also index-sort-as indexterm
    indextermref required-cleanup sort-as"""
)
_UNTRANSLATED = names(
    """apiname author authorinformation bookid bookowner brand cmdname codeblock codeph component coords
    copyrholder data data-about draft-comment featnum filepath foreign isbn markupname mathml msgblock msgnum
    msgph numcharref option parameterentity parmname platform pre prodname prognum publisher
    publisherinformation required-cleanup screen series shape svg-container synph syntaxdiagram systemoutput
    textentity tm unknown userinput varname xmlatt xmlelement xmlnsname xmlpi"""
)
# Those of the standard. Another's element may have the same name as one of theirs, and mean something else.
_MODULES = names(
    """bookmap equation-d hazard-d hi-d indexing-d map markup-d mathml-d pr-d svg-d sw-d topic ui-d ut-d xml-d
    xnal-d"""
)
_ATTRIBUTES = ("navtitle", "alt", "title", "spectitle", "specentry", "standby")


def walk(document: Document) -> Walk[None]:
    tree = its.parsed(document)
    rules = its.ItsRules(document, tree).over(_treatment)
    yield from translate(document, tree, specialisations.guarded(document, tree, rules))


def _treatment(element: XmlElement) -> Treatment:
    usual = _usual(element.local, element.get("class")[:1000])
    if not element.attributes:
        return usual
    # What is pulled in from elsewhere replaces an element's own content, and is translated where it is.
    if element.get("conref") or element.get("conkeyref"):
        is_pushed = element.get("conaction") == "pushreplace"
        usual = usual if is_pushed else usual.overruled_by(UNTRANSLATED)
    own = Treatment(
        translate=yes_or_no(element.get("translate")),
        placement="block" if element.get("placement") == "break" else None,
        id=element.get("id") or None,
        attributes={name: AS_ITS_ELEMENT for name in _ATTRIBUTES if name in element.attributes},
    )
    return usual.overruled_by(own)


@lru_cache(1024)
def _usual(name: str, ancestry: str) -> Treatment:
    """`ancestry` is a `class`, such as `+ topic/ph pr-d/codeph`. Most files leave it to their DTD."""
    steps = (each.partition("/") for each in ancestry.split())
    kinds = {kind for module, _, kind in steps if module in _MODULES} or {name}
    return Treatment(
        translate=False if kinds & _UNTRANSLATED else None,
        placement="nested" if kinds & _NESTED else "block" if kinds & _BLOCKS else None,
        preserves_space=True if kinds & {"lines", "pre", "codeblock", "msgblock", "screen"} else None,
        role="raised" if kinds & {"sup", "fn"} else "lowered" if "sub" in kinds else None,
        language_attribute="xml:lang",
    )
