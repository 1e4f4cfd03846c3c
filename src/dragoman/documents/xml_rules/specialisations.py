"""DITA's elements that say nothing of their kind: a specialisation may leave its `class` to a DTD.

No DTD is read, and such an element may hold code. So its text is translated only if it reads like prose.
"""

import re

from dragoman.documents.document import Document
from dragoman.documents.xml_rules.rules import UNTRANSLATED, RuleSet, names
from dragoman.documents.xml_tree import XmlElement, XmlTree

# The elements of DITA 1.2, 1.3 and 2.0 that hold text. Those for learning begin with `lc` or `lom`.
_STANDARD = names(
    """abstract addressdetails administrativearea alt b bodydiv booklibrary booknumber bookpartno
    booktitlealt category change-completed change-item change-organization change-person change-request-id
    change-request-system change-revisionid change-started change-summary chdesc chdeschd choice choption
    choptionhd cite cmd consequence contactnumber context country day dd ddhd desc div dt dthd edition em
    emailaddress entry equation-block equation-inline equation-number esttime example fallback firstname fn
    generationidentifier glossAbbreviation glossAcronym glossProperty glossScopeNote glossShortForm
    glossSurfaceForm glossSynonym glossUsage glossdef glossterm honorific howtoavoid i index-base index-see
    index-see-also index-sort-as indexterm info itemgroup keytext keyword lastname li line-through lines
    linkinfo linktext linktitle locality localityname lq mainbooktitle middlename month navtitle note
    organization organizationname otherinfo overline p pd perscat perskill person personnel ph postalcode
    postreq prereq printlocation propdesc propdeschd proptype proptypehd propvalue propvaluehd pt q refsyn
    reqcond reqcontp responsibleParty result revisionid safecond searchtitle section sectiondiv shortcut
    shortdesc sli sort-as source spare stentry stepresult steps-informal stepsection steptroubleshooting
    stepxmp strong sub subtitle summary sup supequi supply tasktroubleshooting term text thoroughfare title
    titlealt titlehint tt tutorialinfo typeofhazard u uicontrol url volume wintitle xref year"""
)
_LEARNING = re.compile("l(?:c|om)[A-Z]")
_CODE = re.compile(r"\A[a-z]|\A\S++\Z(?<![.?!:])(?<=[\x00-\x7f])|[{}=\\|]|\w[_(]\w|\(\)|\s--?[a-z]")
_MOST_NAMED = 10


def guarded(document: Document, tree: XmlTree, rules: RuleSet) -> RuleSet:
    """The `rules`, with unknown elements left as they are unless they read like prose. That is a warning."""
    left: dict[XmlElement, str] = {}
    waiting = [tree.top] if any(_may_be_code(tree, each) for each in tree.top.descendants()) else []
    while waiting:
        for element in waiting.pop().children:
            translate = rules(element).translate
            if translate is None and _may_be_code(tree, element):
                left[element] = f"<{element.name[:40]}>"
            elif translate is not False:
                waiting.append(element)
    if not left:
        return rules
    listed = ", ".join(sorted(set(left.values()))[:_MOST_NAMED])
    document.warn(
        "not_translated",
        f"text that may be code was left as it is in {listed}, which DITA does not define; "
        "say what it is with a class or with ITS rules",
    )
    return lambda element: rules(element).overruled_by(UNTRANSLATED) if element in left else rules(element)


def _may_be_code(tree: XmlTree, element: XmlElement) -> bool:
    if element.local in _STANDARD or _LEARNING.match(element.local) or "class" in element.attributes:
        return False
    text = tree.own_text(element).strip()
    return any(map(str.isalpha, text)) and _CODE.search(text) is not None
