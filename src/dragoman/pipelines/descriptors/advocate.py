"""Advocate's XML descriptor, whose services run one after another."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NoReturn
from xml.parsers import expat

from dragoman.errors import suggestion
from dragoman.flow import Graph, Node
from dragoman.pipelines.descriptors.descriptor import Descriptor, Places

CLASSES = {"SpeechRecognition": "recognizer", "MachineTranslation": "translator", "TextToSpeech": "voice"}

_ATTRIBUTES = {
    "advocate": (),
    "content": ("inputData", "outputData"),
    "service": ("destinationClass", "returnContent", "returnMetadata"),
}
_TRUTH = {**dict.fromkeys(("true", "yes", "1"), True), **dict.fromkeys(("false", "no", "0"), False)}
_RETURNS: dict[tuple[bool, bool], bool | Literal["metadata", "content"]] = {
    (True, True): True,
    (True, False): "content",
    (False, True): "metadata",
    (False, False): False,
}


@dataclass(frozen=True, slots=True)
class _Element:
    name: str
    attributes: Mapping[str, str]
    line: int


def read(text: str, file: Path) -> Descriptor:
    lines: dict[str, int] = {}
    places = Places(file, lines)
    elements = _parse(text, places)
    contents = [each for each in elements if each.name == "content"]
    if len(contents) > 1:
        raise places.error("there is a second <content>; keep one", contents[1].line)
    services = [each for each in elements if each.name == "service"]
    if not services:
        raise places.error('there is no service; add one such as <service destinationClass="TextToSpeech"/>')
    nodes: list[Node] = []
    seen: Counter[str] = Counter()
    for element in services:
        if not (service := element.attributes.get("destinationClass")):
            message = f"<service> needs a destinationClass, such as {', '.join(CLASSES)}"
            raise places.error(message, element.line)
        seen[service] += 1
        name = service if seen[service] == 1 else f"{service} {seen[service]}"
        content = _flag(element, "returnContent", places, default=element is services[-1])
        returns = _RETURNS[content, _flag(element, "returnMetadata", places, default=False)]
        nodes.append(Node(name, service, after=(nodes[-1].name,) if nodes else (), returns=returns))
        lines[name] = element.line
    ends = contents[0].attributes if contents else {}
    given, output = places.path(ends.get("inputData")), places.path(ends.get("outputData"))
    return Descriptor(Graph(*nodes), places, input=given, output=output)


def _flag(element: _Element, name: str, places: Places, *, default: bool) -> bool:
    if name not in element.attributes:
        return default
    if (value := element.attributes[name].lower()) not in _TRUTH:
        raise places.error(f'{name} is "{value[:40]}"{suggestion(value, ["true", "false"])}', element.line)
    return _TRUTH[value]


def _parse(text: str, places: Places) -> list[_Element]:
    body = text.lstrip()
    skipped = text.count("\n", 0, len(text) - len(body))
    parser = expat.ParserCreate()
    elements: list[_Element] = []
    open_now: list[str] = []

    def refuse(message: str) -> NoReturn:
        raise places.error(message, skipped + parser.CurrentLineNumber)

    def start(tag: str, given: dict[str, str]) -> None:
        name = tag.rpartition(":")[2].lower()
        allowed = {0: ["advocate"], 1: ["content", "service"]}.get(len(open_now), [])
        if name not in allowed:
            hint = suggestion(name, allowed) or f"; end the <{open_now[-1]}> before it with />"
            refuse(f"<{tag}> cannot stand here{hint}")
        known, attributes = {each.lower(): each for each in _ATTRIBUTES[name]}, {}
        for key, value in given.items():
            if key.lower() in known:
                attributes[known[key.lower()]] = value.strip()
            elif key != "xmlns" and ":" not in key:
                refuse(f"<{tag}> has no attribute {key}{suggestion(key, known.values()) or '; remove it'}")
        open_now.append(name)
        elements.append(_Element(name, attributes, skipped + parser.CurrentLineNumber))

    def doctype(name: str, system: str | None, public: str | None, declares: bool) -> None:
        if declares or system:
            refuse("entities are not expanded, and no DTD is read; remove the DOCTYPE")

    def characters(data: str) -> None:
        if data.strip():
            refuse("there is text outside any tag; a < may be missing, or make it a <!-- comment -->")

    parser.StartElementHandler = start
    parser.EndElementHandler = lambda _: open_now.pop()
    parser.StartDoctypeDeclHandler = doctype
    parser.CharacterDataHandler = characters
    try:
        parser.Parse(body, True)
    except expat.ExpatError as error:
        hint = "check its quotes and brackets, and write & as &amp;"
        if any(mark in body for mark in "“”„‘’"):
            hint = 'use straight quotation marks (")'
        where = f"column {error.offset + 1}: {expat.ErrorString(error.code)}"
        raise places.error(f"this is not well-formed XML ({where}); {hint}", skipped + error.lineno) from None
    return elements
