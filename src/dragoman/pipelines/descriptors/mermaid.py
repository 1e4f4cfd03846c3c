"""A graph as a Mermaid flowchart."""

import re

from dragoman.flow import Graph, Node
from dragoman.flow.service import kind
from dragoman.pipelines.descriptors.tables import TableRouter


def chart(written: Graph, bound: Graph) -> str:
    """Dotted edges are chosen by a router, or lead to an optional branch."""
    ids = {name: f"n{number}" for number, name in enumerate(bound.nodes)}
    lines = ['input(["input"])', *(f'{ids[name]}["{_title(written.nodes[name])}"]' for name in ids)]
    for name, node in bound.nodes.items():
        if not node.after:
            lines.append(f"input {_arrow(kind(bound.takes), dotted=node.optional)} {ids[name]}")
        for source in map(bound.nodes.__getitem__, node.after):
            condition = _condition(source, name)
            arrow = _arrow(condition or kind(source.bound.gives), dotted=bool(condition) or node.optional)
            lines.append(f"{ids[source.name]} {arrow} {ids[name]}")
    if bound.returned:
        lines.append('output(["output"])')
    for name in bound.returned:
        node = bound.nodes[name]
        only = node.returns == "metadata"
        lines.append(
            f"{ids[name]} {_arrow('metadata' if only else kind(node.bound.gives), dotted=only)} output"
        )
    return "\n    ".join(["flowchart LR", *lines])


def _title(node: Node) -> str:
    options = node.options
    service = options["command"][0] if "command" in options else options.get("use") or options.get("python")
    service = service or (node.service if isinstance(node.service, str) else node.name)
    return "<br>".join(map(_escaped, dict.fromkeys([node.name, str(service)])))


def _condition(source: Node, reader: str) -> str:
    router = source.router
    if not isinstance(router, TableRouter):
        return "routed" if router else ""
    values = [value for value, names in router.to.items() if reader in names]
    if reader in router.otherwise:
        values.append("any other")
    return f"{router.by}: {', '.join(values)}" if values else ""


def _arrow(text: str, *, dotted: bool) -> str:
    return ("-.->" if dotted else "-->") + (f'|"{_escaped(text)}"|' if text else "")


def _escaped(text: str) -> str:
    return re.sub(r"[^\w .,:/-]", lambda found: f"#{ord(found[0])};", text)
