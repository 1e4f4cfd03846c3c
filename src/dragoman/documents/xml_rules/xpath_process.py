"""The process that evaluates XPath for `xpath.py`. It imports nothing of Dragoman, to start quickly."""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import cache, partial
from typing import Any

from lxml import etree

_SIGN = re.compile(r""""[^"]*+"|'[^']*+'|[\[\]()|]""")
_LONGEST_VALUE = 300


class _NoNodesError(Exception):
    pass


def _alternatives(selector: str) -> Iterator[str]:
    """The parts of a union, which libxml2 would join in quadratic time."""
    depth = start = 0
    for sign in _SIGN.finditer(selector):
        depth += (sign[0] in ("[", "(")) - (sign[0] in ("]", ")"))
        if sign[0] == "|" and not depth:
            yield selector[start : sign.start()]
            start = sign.end()
    yield selector[start:]


def _is_text(node: object) -> bool:
    return isinstance(node, str) and not getattr(node, "is_attribute", False)


@cache
def _attribute_places(element: etree._Element) -> dict[str, int]:
    return {name: place for place, name in enumerate(element.keys())}


def _selected(
    root: etree._Element, selector: str, pointer: str, prefixes: dict[str, str], variables: dict[str, str]
) -> Iterator[tuple[etree._Element, int | None, str]]:
    compiled = partial(etree.XPath, namespaces=prefixes, regexp=False)
    reading = compiled(f"string({pointer})") if pointer else None
    for path in _alternatives(selector):
        nodes = compiled(path)(root, **variables)
        if not isinstance(nodes, list) or (nodes and all(map(_is_text, nodes))):
            raise _NoNodesError
        for node in nodes:
            if isinstance(node, etree._Element) and isinstance(node.tag, str):
                yield node, None, str(reading(node, **variables))[:_LONGEST_VALUE] if reading else ""
            elif getattr(node, "is_attribute", False):
                element, value = node.getparent(), ""
                if pointer:  # Only an expression can start from an attribute.
                    step = f"@*[{_attribute_places(element)[node.attrname] + 1}]"
                    with suppress(etree.XPathError):
                        value = str(compiled(f"string({step}/{pointer})")(element, **variables))
                yield element, _attribute_places(element)[node.attrname], value[:_LONGEST_VALUE]


def _answer(order: dict[str, Any]) -> dict[str, Any]:
    parser = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True, collect_ids=False)
    try:
        root = etree.fromstring(order["text"].encode(errors="replace"), parser)
    except etree.XMLSyntaxError:
        return {"unread": True}
    places = {element: place for place, element in enumerate(root.iter(etree.Element))}
    selections, room = [], order["most"]
    for number, query in enumerate(order["queries"]):
        try:
            rows = [(places[element], *rest) for element, *rest in _selected(root, *query)]
        except _NoNodesError:
            return {"query": number, "fault": "must select elements or attributes"}
        except (etree.XPathError, TypeError, ValueError) as error:
            return {"query": number, "fault": f"has XPath that cannot be used: {str(error)[:60]}"}
        if (room := room - len(rows)) < 0:
            return {"query": number, "fault": "selects what too many others have; join the rules"}
        selections.append(rows)
    return {"selections": selections}


def _main() -> None:
    order = json.load(sys.stdin.buffer)
    if sys.platform != "win32":  # It has no limits, and no server either.
        import resource

        limits = {resource.RLIMIT_CPU: order["seconds"], resource.RLIMIT_DATA: order["memory"]}
        for kind, most in limits.items():
            with suppress(ValueError):  # The parent's own limit is lower.
                resource.setrlimit(kind, (most, most))
    json.dump(_answer(order), sys.stdout)


if __name__ == "__main__":
    _main()
