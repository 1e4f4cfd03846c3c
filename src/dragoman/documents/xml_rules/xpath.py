"""What a caller's XPath selects in a tree.

A short expression can take years, and libxml2 cannot be interrupted. So it works in a process of its own,
whose time and memory are in proportion to the file. XPath 1.0 has no function that opens a file.
"""

import json
import re
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dragoman.documents.document import Document
from dragoman.documents.xml_tree import XmlElement, XmlTree
from dragoman.errors import DragomanError, TooLarge, os_errors_as
from dragoman.system import python_environment

# Seconds of a processor and bytes of memory: for any file, and for each million of its characters.
SECONDS, _SECONDS_MORE = 3, 2
_MEMORY, _MEMORY_MORE = 200_000_000, 100_000_000
# A job that was accepted must get its file, on a slower machine too.
_FOR_WRITING = 3
# All rules together may select each element and attribute so many times.
_SELECTIONS = 12
_MOST_QUERIES = 1000
_LONGEST_NAMESPACE = 300
_WORD = re.compile(r"[\w.-]+")

# An element, perhaps one of its attributes, and the value of the query's pointer there.
_Selected = tuple[XmlElement, str, str]


@dataclass(frozen=True, slots=True)
class XPathQuery:
    """A `selector`, and a `pointer` to read at each node. `fault` makes the error for a cause."""

    selector: str
    pointer: str
    prefixes: Mapping[str, str]
    variables: Mapping[str, str]
    fault: Callable[[str], Exception]


def select(document: Document, tree: XmlTree, queries: Sequence[XPathQuery]) -> list[list[_Selected]]:
    if not queries:
        return []
    if len(queries) > _MOST_QUERIES:
        raise TooLarge(f"{document.name}: it may have at most {_MOST_QUERIES:,} ITS rules")
    elements, millions = list(tree.top.descendants()), len(tree.text) / 1e6
    order = {
        "text": tree.inert(),
        "queries": list(map(_packed, queries)),
        "seconds": int(SECONDS + _SECONDS_MORE * millions) * (_FOR_WRITING if document.output else 1),
        "memory": int(_MEMORY + _MEMORY_MORE * millions),
        "most": 10_000 + _SELECTIONS * sum(1 + len(each.attributes) for each in elements),
    }
    with os_errors_as(DragomanError, "cannot start a process for the ITS rules"):
        ended = subprocess.run(
            [sys.executable, "-P", "-S", str(Path(__file__).with_name("xpath_process.py"))],
            input=json.dumps(order).encode(),
            capture_output=True,
            env=python_environment(),
            check=False,
        )
    if ended.returncode > 0 and b"MemoryError" not in ended.stderr:
        raise DragomanError("the process for the ITS rules failed")
    if ended.returncode or not ended.stdout:
        raise TooLarge(
            f"{document.name}: its ITS rules take too much time or memory; simplify their selectors"
        )
    answer = json.loads(ended.stdout)
    if "unread" in answer:
        raise document.refusal("ITS rules need a single root element, and each prefix to be declared")
    if "fault" in answer:
        raise queries[answer["query"]].fault(answer["fault"])
    return [list(_nodes(elements, rows)) for rows in answer["selections"]]


def _packed(query: XPathQuery) -> list[object]:
    """A query with only the prefixes and variables that it may use, since each rule could have thousands."""
    words = set(_WORD.findall(f"{query.selector} {query.pointer}"))
    prefixes = {word: query.prefixes[word] for word in words if query.prefixes.get(word)}
    if any(len(namespace) > _LONGEST_NAMESPACE for namespace in prefixes.values()):
        raise query.fault(f"names a namespace of over {_LONGEST_NAMESPACE} characters")
    variables = {word: query.variables[word] for word in words if word in query.variables}
    return [query.selector, query.pointer, prefixes, variables]


def _nodes(elements: Sequence[XmlElement], rows: list[tuple[int, int | None, str]]) -> Iterator[_Selected]:
    element, names = None, []
    for place, attribute, value in rows:
        if attribute is not None and elements[place] is not element:
            element = elements[place]
            names = [name for name in element.attributes if name.partition(":")[0] != "xmlns"]
        yield elements[place], "" if attribute is None else names[attribute], value
