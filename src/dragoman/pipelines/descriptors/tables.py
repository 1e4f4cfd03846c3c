"""The TOML descriptor: any graph, with a table for each node."""

import re
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, ValidationError

from dragoman import languages
from dragoman.engines.services.python import imported
from dragoman.errors import GraphError, SettingsError, suggestion
from dragoman.flow import Graph, Node, Router
from dragoman.pipelines.descriptors.descriptor import Descriptor, Places, SplitMode
from dragoman.settings import ServiceSettings
from dragoman.settings.files import culprit, explain, parse_toml
from dragoman.settings.services import DEFINING
from dragoman.settings.values import Count, Names, Seconds, Section

_KNOWN_META = ("language", "source", "target", "chosen")
_DEEPEST_KEY = 8
_HEADER = re.compile(r"\s*\[\[?([^\]]*)\]")
_KEY = re.compile(r"""\s*((?:[\w.-]|"[^"]*"|'[^']*')+)\s*=""")


class _Routes(Section):
    """A routing table: the nodes `to` send a result, by its value of the metadata `by`, or `otherwise`."""

    by: str
    to: dict[str, Names]
    otherwise: Names = []


class _Node(Section):
    model_config = ConfigDict(extra="allow")

    service: str | None = None
    after: Names = []
    returns: Annotated[bool | Literal["metadata", "content"] | None, Field(union_mode="left_to_right")] = None
    optional: bool = False
    deadline: Seconds | None = None
    router: Any = None


def _by_name(nodes: object) -> object:
    if isinstance(nodes, list):
        raise ValueError("give each node a table of its own, as in [nodes.NAME]")
    return nodes


class _File(Section):
    input: str | None = None
    output: str | None = None
    source: str | None = None
    target: Names = []
    split: SplitMode = "auto"
    window: Annotated[Count, Field(le=4096)] = 16
    services: dict[str, ServiceSettings] = {}
    nodes: Annotated[dict[str, _Node], BeforeValidator(_by_name)] = {}


def read(text: str, file: Path) -> Descriptor:
    lines = _lines(text)
    places = Places(file, {key.removeprefix("nodes."): line for key, line in lines.items()})
    try:
        parsed = _File.model_validate(parse_toml(text, file))
    except SettingsError as error:
        raise GraphError(str(error)) from None
    except ValidationError as error:
        path = ".".join(map(str, culprit(error)["loc"])) + "."
        within = [key for key in lines if path.startswith(f"{key}.")]
        line = lines.get(max(within, key=len, default=""))
        raise places.error(explain(error, _File, "key"), line) from None
    if not parsed.nodes:
        raise places.error(
            'there is no node; add a table such as [nodes.translate] with service = "translator"'
        )
    nodes, readers = [], defaultdict[str, list[str]](list)
    for name, node in parsed.nodes.items():
        for before in dict.fromkeys(node.after):
            readers[before].append(name)
    for name, node in parsed.nodes.items():
        with places.blaming(name):
            nodes.append(_node(name, node, readers[name], file))
    with places.blaming():
        graph = Graph(*nodes, window=parsed.window)
    ends = places.path(parsed.input), places.path(parsed.output)
    return Descriptor(
        graph, places, parsed.services, *ends, parsed.source, ",".join(parsed.target) or None, parsed.split
    )


def _node(name: str, node: _Node, readers: Collection[str], file: Path) -> Node:
    options = node.model_extra or {}
    for key in options:
        hint = suggestion(key, _Node.model_fields, 0.8)
        if key not in ServiceSettings.model_fields and hint.endswith("?"):
            raise GraphError(f"unknown key {key}{hint}", f"{name}.{key}")
    if node.service and options.keys() & set(DEFINING):
        raise GraphError(f"give only one of service, {', '.join(DEFINING)}")
    return Node(
        name,
        node.service or name,
        after=node.after,
        returns=node.returns,
        router=None if node.router is None else _router(node.router, readers, file),
        optional=node.optional,
        deadline=node.deadline,
        options=options,
    )


def _router(given: object, readers: Collection[str], file: Path) -> Router:
    if isinstance(given, str):
        if not callable(found := imported(given, file.absolute().parent)):
            raise GraphError(f"the router {given} is not a function")
        router: Router = found
        return router
    try:
        routes = _Routes.model_validate(given)
    except ValidationError as error:
        example = 'write it as { by = "language", to = { es = "NODE" } }, or as "module:function"'
        raise GraphError(f"router: {explain(error, _Routes, 'key').replace(';', ',')}; {example}") from None
    named = {name for names in (*routes.to.values(), routes.otherwise) for name in names}
    if strangers := named - set(readers):
        hint = suggestion(min(strangers), readers) or "; name this node in its after"
        raise GraphError(f"the router names {min(strangers)}, which does not read this node{hint}")
    if routes.by not in _KNOWN_META and (hint := suggestion(routes.by, _KNOWN_META, 0.85)).endswith("?"):
        raise GraphError(f"no result has the metadata {routes.by}{hint}")
    spell = languages.normalize if routes.by in ("language", "source", "target") else str
    to = {spell(value): names for value, names in routes.to.items()}
    return TableRouter(routes.by, to, routes.otherwise, [each for each in readers if each not in named])


@dataclass(frozen=True, slots=True)
class TableRouter:
    """A router that looks up one key of the metadata. Readers that it does not name `always` get a result."""

    by: str
    to: Mapping[str, list[str]]
    otherwise: list[str]
    always: list[str]

    def __call__(self, meta: Mapping[str, Any]) -> list[str]:
        value = meta.get(self.by)
        spelt = str(value).lower() if isinstance(value, bool) else str(value)
        return [*self.to.get(spelt, self.otherwise), *self.always]


def _lines(text: str) -> dict[str, int]:
    """Where each dotted key first stands, near enough for a message. The parser keeps no positions."""
    lines: dict[str, int] = {}
    table: list[str] = []
    for number, line in enumerate(text.split("\n"), 1):
        if found := _HEADER.match(line) or _KEY.match(line):
            own = [part.strip(" \"'") for part in found[1].split(".")]
            table, path = (own, own) if found.re is _HEADER else (table, table + own)
            for depth in range(min(len(path), _DEEPEST_KEY)):
                lines.setdefault(".".join(path[: depth + 1]), number)
    return lines
