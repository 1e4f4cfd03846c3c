"""Mallard, the format of GNOME's help. Its pages have ITS of their own, which is silent about their code."""

from dragoman.documents.xml_rules.rules import Treatment, names
from dragoman.documents.xml_tree import XmlElement

NAMESPACE = "http://projectmallard.org/1.0/"

_UNTRANSLATED = names("cmd code comment credit file input output screen sys")


def treatment(element: XmlElement) -> Treatment:
    return Treatment(
        translate=False if element.local in _UNTRANSLATED else None,
        preserves_space=True if element.local in ("code", "screen") else None,
        placement="nested" if element.local == "media" else None,
    )
