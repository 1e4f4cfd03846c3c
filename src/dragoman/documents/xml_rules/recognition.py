"""Which of the formats that are read by rules a file is in, by its beginning."""

import re

NEEDS_RULES = (
    "it is XML of an unknown kind, which is not supported without rules; "
    "name the elements to translate with --element, or give ITS rules with --its"
)

_SIGNATURES = {
    "dita": r"<!DOCTYPE[^>\[]{0,200}DTD (?:LIGHTWEIGHT )?X?DITA|urn:oasis:names:tc:dita:"
    r"""|dita\.oasis-open\.org/arch|\sclass\s*+=\s*+["']-\s++(?:topic/topic|map/map)\s""",
    "docbook": r"(?i:<!DOCTYPE[^>\[]{0,200}docbook)|http://docbook\.org/ns/docbook[\"']",
}
# A file that another includes often names no DTD. Then its root and a typical element must do.
_ROOTS = {
    "dita": (
        "concept|task|reference|topic|dita|map|bookmap",
        "<(?:conbody|taskbody|refbody|topicref|shortdesc)",
    ),
    "docbook": (
        "appendix|article|book|chapter|glossary|legalnotice|part|preface|refentry|reference|refsect[1-3]"
        "|sect[1-5]|section|set|variablelist",
        "<(?:para|simpara|refnamediv)",
    ),
}
_ITS = re.compile(r"""["']http://www\.w3\.org/2005/11/its["']""")
_ITS_MARKUP = re.compile(r"[<:]rules[\s>]|:(?:translate|withinText|localeFilterList|version)\s*+=")


def vocabulary(beginning: str, root: str, opened: int) -> str | None:
    """`dita` or `docbook`, for a file whose `root` element has its name end at `opened`."""
    head = beginning[:opened] + beginning[opened - 1 :].partition(">")[0]
    for name, signature in _SIGNATURES.items():
        if re.search(signature, head) and root not in (
            "stylesheet",
            "transform",
            "rules",
            "grammar",
            "schema",
        ):
            return name
    for name, (roots, typical) in _ROOTS.items():
        if re.fullmatch(roots, root) and "xmlns=" not in head and re.search(rf"{typical}[\s>]", beginning):
            return name
    return None


def holds_text(root: str, beginning: str, has_rules: bool) -> bool:
    """Whether any other XML can be translated: as Mallard, by ITS of its own, or by a caller's rules."""
    if root == "page" and "http://projectmallard.org/1.0/" in beginning:
        return True
    if _ITS.search(beginning) and _ITS_MARKUP.search(beginning):
        return root != "rules"
    return has_rules
