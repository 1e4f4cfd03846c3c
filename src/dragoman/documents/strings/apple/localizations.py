"""A catalogue's string in one language: a tree of variations and substitutions, whose leaves are texts."""

from collections.abc import Collection, Iterator, Mapping
from copy import deepcopy
from typing import Any

from dragoman.documents.strings.apple import plurals
from dragoman.documents.strings.keyed import KeyPath
from dragoman.documents.strings.messages import CATEGORIES
from dragoman.documents.strings.singulars import DIRECTIVE

Localization = dict[str, Any]


def plain(text: str) -> Localization:
    return {"stringUnit": {"state": "translated", "value": text}}


def is_valid(node: object) -> bool:
    """Whether it has the shape that the rest of this module relies on."""
    if not isinstance(node, dict):
        return False
    unit, phrases = node.get("stringUnit", {}), node.get("stringSet", {})
    variations, substitutions = node.get("variations", {}), node.get("substitutions", {})
    if not all(isinstance(each, dict) for each in (unit, phrases, variations, substitutions)):
        return False
    groups, values = [*variations.values(), substitutions], phrases.get("values", [])
    return (
        isinstance(values, list)
        and all(isinstance(text, str) for text in (unit.get("value", ""), *values))
        and all(isinstance(group, dict) and all(map(is_valid, group.values())) for group in groups)
    )


def leaves(node: Localization, above: KeyPath = ()) -> Iterator[tuple[KeyPath, dict[str, Any]]]:
    """Each `stringUnit` or `stringSet`, under a path such as `("plural", "one")`."""
    if (leaf := node.get("stringUnit", node.get("stringSet"))) is not None:
        yield above, leaf
    for kind, group in _groups(node):
        for name, child in group.items():
            yield from leaves(child, (*above, kind, name))


def texts_of(node: Localization) -> dict[KeyPath, list[str]]:
    """A leaf has one text, or else is a set of phrases for Siri."""
    return {path: leaf.get("values") or [leaf.get("value", "")] for path, leaf in leaves(node)}


def is_begun(node: Localization) -> bool:
    return any(_is_filled(leaf) for _, leaf in leaves(node))


def gaps(node: Localization, source: Localization) -> dict[KeyPath, KeyPath]:
    """The leaves that wait for a translation, each with the source's leaf that it is to be made from."""
    sources, found = texts_of(source), {}
    whole = [] if "substitutions" in node or "substitutions" in source else [()]
    for path, leaf in leaves(node):
        models = (path, (*path[:-1], "other"), *whole)
        model = next((each for each in models if each in sources), None)
        if not _is_filled(leaf) and model is not None and any(sources[model]):
            found[path] = model
    return found


def outdated(node: Localization) -> Localization:
    """A copy that waits for a translation again."""
    copy = deepcopy(node)
    for _, leaf in leaves(copy):
        leaf["state"] = "new"
    return copy


def cut_like(source: Localization, held: Localization) -> Localization:
    """The source in whole sentences, unless what is `held` has kept its words around its substitution."""
    whole = _in_whole_sentences(source)
    is_whole = not is_begun(held) or not any(map(str.isalpha, DIRECTIVE.sub("", _value(held))))
    return whole if is_whole else source


def _in_whole_sentences(source: Localization) -> Localization:
    """The same string, with the words around its one substitution moved into that."""
    if len(source.get("substitutions", {})) != 1 or "variations" in source:
        return source
    copy = deepcopy(source)
    [(name, variable)] = copy["substitutions"].items()
    position = variable.get("argNum")
    frame = plurals.frame_of(_value(source), position if isinstance(position, int) else None)
    forms = [leaf for _, leaf in leaves(variable)]
    if not (frame and frame.name == name and 0 < len(forms) <= len(CATEGORIES) + 1):
        return source
    if not frame.fits(leaf.get("value", "") for leaf in forms):
        return source
    for leaf in forms:
        leaf["value"] = frame.around(leaf.get("value", ""))
    copy["stringUnit"]["value"] = frame.variable
    return copy


def with_counted(source: Localization, targets: Collection[str]) -> Localization:
    """A copy whose plurals have the form `COUNTED`, if one of the targets has use for it."""

    def add(node: Localization) -> None:
        for kind, group in _groups(node):
            for child in group.values():
                add(child)
            forms = {form: _value(each) for form, each in group.items()}
            if kind == "plural" and (text := plurals.with_counted(forms, targets).get(plurals.COUNTED)):
                group[plurals.COUNTED] = plain(text)

    add(copy := deepcopy(source))
    return copy


def with_forms(source: Localization, language: str) -> tuple[Localization, dict[KeyPath, KeyPath]]:
    """A copy of a source with a language's plural forms, and for each leaf the source's that it repeats."""
    origins: dict[KeyPath, KeyPath] = {}

    def rebuild(node: Localization, path: KeyPath, origin: KeyPath) -> None:
        origins[path] = origin
        for kind, group in _groups(node):
            models = {name: name for name in group}
            if kind == "plural":
                models = plurals.models(language, {form: _value(each) for form, each in group.items()})
            children = {name: deepcopy(group[model]) for name, model in models.items()}
            group.clear()
            group.update(children)
            for name, model in models.items():
                rebuild(group[name], (*path, kind, name), (*origin, kind, model))

    rebuild(copy := deepcopy(source), (), ())
    return copy, {path: origins[path] for path, _ in leaves(copy)}


def _groups(node: Localization) -> Iterator[tuple[str, dict[str, Localization]]]:
    yield from node.get("variations", {}).items()
    if "substitutions" in node:
        yield "substitutions", node["substitutions"]


def _value(node: Localization) -> str:
    return str(node.get("stringUnit", {}).get("value", ""))


def _is_filled(leaf: Mapping[str, Any]) -> bool:
    """An empty text that a person has approved is a translation."""
    state = leaf.get("state")
    return state == "translated" or (state != "new" and bool(leaf.get("value") or leaf.get("values")))
