"""The languages that a file's elements say they are in. Text in another than the main one is left."""

from collections import Counter

from dragoman.documents.document import language_in
from dragoman.documents.xml_rules.rules import RuleSet, Treatment
from dragoman.documents.xml_tree import XmlElement, XmlTree
from dragoman.languages import base


def language_attribute(element: XmlElement, said: Treatment) -> str:
    return "xml:lang" if "xml:lang" in element.attributes else said.language_attribute or "xml:lang"


def language_of(label: str) -> str:
    """What two labels of one language have in common. It is empty for one that names none."""
    label = label.strip().lower()
    return "" if label in ("", "und") else base(language_in(label) or label)


def main_label(tree: XmlTree, rules: RuleSet, by_default: bool, source: str | None) -> str:
    """The root's label, or else the `source` language's, or that of most of the text to translate.

    It is empty if most has none.
    """
    if language_of(label := tree.root.get(language_attribute(tree.root, rules(tree.root)))):
        return label
    lengths, labels = Counter({"": 0}), {"": ""}
    waiting = [(tree.top, "", by_default)] if "lang" in tree.text else []
    while waiting:
        parent, inherited, is_open = waiting.pop()
        first: dict[str, str] = {}
        for child in parent.children:
            said = rules(child)
            label = child.get(language_attribute(child, said))
            labels.setdefault(language := language_of(label) or inherited, label)
            translate = is_open if said.translate is None else said.translate
            length = len(tree.own_text(child).strip())
            # A text that is given again in another language is a translation, however long.
            if first.setdefault(child.name, language) == language or not length:
                lengths[language] += length * translate
                waiting.append((child, language, translate))
    language, length = lengths.most_common(1)[0]
    if 2 * length <= lengths.total() or not language:
        return ""
    return labels.get(language_of(source or "")) or labels[language]
