"""DocBook 4 and 5."""

from functools import lru_cache, partial

from dragoman.documents.document import Document, Walk
from dragoman.documents.xml_rules import its
from dragoman.documents.xml_rules.rules import AS_ITS_ELEMENT, UNTRANSLATED, Treatment, names
from dragoman.documents.xml_rules.translation import translate
from dragoman.documents.xml_tree import XmlElement

_NAMESPACE = "http://docbook.org/ns/docbook"

# Only the blocks that may stand beside text need be known.
_BLOCKS = names(
    """address bibliolist blockquote bridgehead calloutlist caution classsynopsis cmdsynopsis
    constructorsynopsis danger destructorsynopsis epigraph equation example fieldsynopsis figure formalpara
    funcsynopsis glosslist graphic graphicco important info informalequation informalexample informalfigure
    informaltable itemizedlist literallayout mediaobject mediaobjectco methodsynopsis msgset note
    orderedlist para procedure programlisting programlistingco qandaset revhistory sbr screen screenco
    screenshot segmentedlist sidebar simpara simplelist synopsis table task tip title variablelist
    warning"""
)
_NESTED = names("alt anchor annotation beginpage co coref footnote footnoteref indexterm remark")
_CODE = """classname classsynopsis cmdsynopsis code command computeroutput constant constructorsynopsis
    database destructorsynopsis envar errorcode errorname exceptionname fieldsynopsis filename funcsynopsis
    function initializer interfacename keycap keycode keycombo keysym literal markup math mathphrase
    methodname methodsynopsis modifier ooclass ooexception oointerface option package parameter
    productionset programlisting prompt property returnvalue screen sgmltag structfield structname svg
    symbol synopsis systemitem tag token type uri userinput varname"""
_NAMES = """acronym address application authorinitials biblioid citation citebiblioid citerefentry
    collabname corpauthor corpname email firstname foreignphrase givenname holder honorific isbn issn
    lineage manvolnum orgname othername personname productname productnumber publishername refentrytitle
    refmiscinfo refname remark revnumber surname trademark"""
_UNTRANSLATED = names(f"{_CODE} {_NAMES}")
_RAISED = names("superscript footnote footnoteref")
_ATTRIBUTES = ("xreflabel", "sortas", "baseform", "xlink:title")


def walk(document: Document) -> Walk[None]:
    tree = its.parsed(document)
    label = "xml:lang" if tree.root.namespace == _NAMESPACE else "lang"
    yield from translate(document, tree, its.ItsRules(document, tree).over(partial(_treatment, label)))


def _treatment(label: str, element: XmlElement) -> Treatment:
    usual = _usual(element.local, label)
    if _is_source(element):
        usual = usual.overruled_by(UNTRANSLATED)
    if not element.attributes:
        return usual
    own = Treatment(
        placement="inline" if element.local == "simplelist" and element.get("type") == "inline" else None,
        id=element.get("id") or None,
        attributes={name: AS_ITS_ELEMENT for name in _ATTRIBUTES if name in element.attributes},
    )
    return usual.overruled_by(own)


def _is_source(element: XmlElement) -> bool:
    """Whether an element that is usually prose holds a listing, or an equation's TeX."""
    if element.local == "literallayout":
        return element.get("class") == "monospaced"
    return element.local in ("alt", "textobject") and (
        element.get("role") in ("tex", "latex")
        or (element.local == "alt" and element.parent is not None and "equation" in element.parent.local)
    )


@lru_cache(1024)
def _usual(name: str, label: str) -> Treatment:
    return Treatment(
        translate=True if name == "lineannotation" else False if name in _UNTRANSLATED else None,
        placement="nested" if name in _NESTED else "block" if name in _BLOCKS else None,
        preserves_space=name in ("literallayout", "programlisting", "screen", "synopsis", "address") or None,
        role="raised" if name in _RAISED else "lowered" if name == "subscript" else None,
        language_attribute=label,
    )
