"""The language by which InDesign hyphenates and checks text, and the direction in which it sets it."""

from collections.abc import Sequence

from lxml import etree

from dragoman.documents.office import proofing
from dragoman.documents.xml import Element
from dragoman.text import direction

_NONE = "$ID/[No Language]"
# InDesign's own names. Text in any other language gets none, so that it is not hyphenated by the wrong rules.
_NAMES = {
    "ar": "Arabic", "bg": "Bulgarian", "ca": "Catalan", "cs": "Czech", "da": "Danish", "de": "de_DE_2006",
    "de-CH": "de_CH_2006", "el": "Greek", "en": "English: USA", "en-CA": "English: Canadian",
    "en-GB": "English: UK", "es": "Spanish: Castilian", "et": "Estonian", "fi": "Finnish", "fr": "French",
    "fr-CA": "French: Canadian", "he": "Hebrew", "hr": "Croatian", "hu": "Hungarian", "it": "Italian",
    "ja": "Japanese", "lt": "Lithuanian", "lv": "Latvian", "nb": "Norwegian: Bokmal", "nl": "nl_NL_2005",
    "nn": "Norwegian: Nynorsk", "pl": "Polish", "pt": "Portuguese", "pt-BR": "Portuguese: Brazilian",
    "ro": "Romanian", "ru": "Russian", "sk": "Slovak", "sl": "Slovenian", "sv": "Swedish", "tr": "Turkish",
    "uk": "Ukrainian",
}  # fmt: skip
# Only the World-Ready composer joins and reorders letters.
_COMPOSER = "HL Composer Optyca"
_MIRRORED = {
    f"{side}{kind}": f"{other}{kind}"
    for side, other in (("Left", "Right"), ("Right", "Left"))
    for kind in ("Align", "Justified")
}


def apply(code: str, design: Element, parts: Sequence[Element]) -> None:
    """Give a language to the stories, the styles and the defaults among the `parts`."""
    locale = proofing.locale(code)
    own = _NAMES.get(locale.tag) or _NAMES.get(locale.language)
    name = f"$ID/{own}" if own else _NONE
    _declare(name, design)
    for part in parts:
        for element in part.iterfind(".//*[@AppliedLanguage]"):
            if element.get("AppliedLanguage") != _NONE:
                element.set("AppliedLanguage", name)
        for paragraphs in part.iter("ParagraphStyleRange") if locale.script == "complex" else ():
            paragraphs.set("Composer", _COMPOSER)
    _turn("RightToLeftDirection" if direction.is_right_to_left(code) else "LeftToRightDirection", parts)


def _declare(name: str, design: Element) -> None:
    known = design.findall("Language")
    if any(each.get("Name") == name for each in known):
        return
    primary, _, variant = name.partition(": ")
    added = etree.Element("Language", Self=f"Language/{name.replace(':', '%3a')}", Name=name)
    added.attrib.update({"PrimaryLanguageName": primary, "SublanguageName": f"$ID/{variant}"})
    design.insert(design.index(known[-1]) + 1 if known else 0, added)


def _turn(way: str, parts: Sequence[Element]) -> None:
    stories = [each for part in parts for each in part.iterfind("Story/StoryPreference")]
    if 2 * sum(each.get("StoryDirection", "LeftToRightDirection") != way for each in stories) <= len(stories):
        return
    for element in (each for part in parts for each in part.iter(etree.Element)):
        if element.tag == "StoryPreference":
            element.set("StoryDirection", way)
        elif element.tag == "Table":
            element.set("TableDirection", way)
        elif element.tag == "ParagraphStyleRange" or "ParagraphDirection" in element.attrib:
            element.set("ParagraphDirection", way)
        if mirrored := _MIRRORED.get(element.get("Justification", "")):
            element.set("Justification", mirrored)
