"""A graph in a profile. It is cut into the stages that hear, translate and speak, each of which takes the
place of that engine in the built-in graphs. So text enters after the hearing, and each target is translated.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from dragoman.engines.passages import merged
from dragoman.engines.runtime.lanes import Engine
from dragoman.engines.services.component import Component
from dragoman.engines.translation.combiners import left_out
from dragoman.errors import DragomanError, GraphError, LanguageError
from dragoman.flow import Audio, Emit, Graph, Inbox, Message, Node, Router, Service
from dragoman.flow.service import Call
from dragoman.flow.step import chosen_by
from dragoman.languages import normalize
from dragoman.pipelines.descriptors.binding import ResolvedNode, assemble, bind
from dragoman.settings import Role
from dragoman.text.detect import language_of

_INPUT = "(input)"


@dataclass(frozen=True, slots=True)
class Stage:
    """What fills one role in a plan: one service, or the part of a profile's graph that ends in `exits`.

    Those `members` that read the stage's input know it as the node `entry`, whose `router` they still obey.
    """

    role: Role
    members: Sequence[ResolvedNode]
    exits: Sequence[str] = ()
    entry: str = _INPUT
    router: Router | None = None

    @property
    def component(self) -> Component | None:
        """Its one service, unless it is a graph."""
        return None if self.exits else self.members[0].deployment.component

    @property
    def finds_models(self) -> bool:
        return bool(self.component and self.component.finds_models)

    @property
    def is_trainable(self) -> bool:
        """Whether a trained engine can take the place of any of its members' models."""
        return any(each.deployment.is_trainable for each in self.members)

    async def prepare(self, source: str | None, target: str | None) -> list[Engine[Any, Any]]:
        """The engines that it will use. A graph may do without a member; if not, each segment will say so."""
        source, target = _without_regions(source, target)
        engines = []
        for each in bind(self.members, source, target):
            try:
                engines += await each.prepare()
            except DragomanError:
                if not self.exits:
                    raise
        return engines

    def nodes(self, name: str, after: Sequence[str], source: str | None, target: str | None) -> list[Node]:
        """The last of them is called `name`, and returns the stage's results."""
        source, target = _without_regions(source, target)
        inner = [each.runnable() for each in bind(self.members, source, target)]
        if not self.exits:
            return [Node(name, inner[0].service, after=after, returns=True)]

        def within(names: Sequence[str]) -> list[str]:
            return [f"{name}/{each}" for each in names]

        entering = Service(partial(_enter, target), plumbing=True)
        nodes = [Node(f"{name}/{self.entry}", entering, after=after, router=self.router)]
        for node in inner:
            reads = within(node.after or [self.entry])
            nodes.append(replace(node, name=f"{name}/{node.name}", after=reads, returns=False))
        leave: Call = {
            "recognizer": partial(_first_text, partial(_as_transcript, source)),
            "translator": partial(_first_text, partial(_as_translation, target)),
            "voice": partial(_first_speech, target),
        }[self.role]
        return [*nodes, Node(name, Service(leave, plumbing=True), after=within(self.exits), returns=True)]


def _without_regions(*locales: str | None) -> list[str | None]:
    """A service is bound to languages, whichever of their regions the caller wants."""
    return [each and normalize(each) for each in locales]


def stages(like: Graph, found: Sequence[ResolvedNode]) -> dict[Role, Stage]:
    graph = assemble(like, bind(found, None, "en"))
    gives = _kinds(graph)
    if bytes in (graph.takes, *(gives[name] for name in graph.ends)):
        raise GraphError("a profile's graph takes and gives text or audio, not bytes; use dragoman run")
    transcript = _transcript(graph, gives) if graph.takes is Audio else None
    hearing = {transcript, *_before(graph, transcript)} if transcript else set()
    speaking = {
        name
        for name in graph.nodes.keys() - hearing
        if any(gives[each] is Audio for each in {name, *_before(graph, name)} - hearing)
    }
    translating = graph.nodes.keys() - hearing - speaking
    texts = _exits(graph, translating)
    if not texts and hearing:  # All that follows the transcript is on the side.
        hearing, translating = hearing | translating, set()
    spoken = {each for name in speaking for each in graph.nodes[name].after} - speaking
    if len(spoken) > 1 or not spoken <= set(texts or [transcript or ""]):
        raise GraphError("in a profile, the voices must read the one translation; join the translators first")

    def stage(role: Role, names: set[str], exits: Sequence[str], entry: str | None) -> Stage:
        chosen = [each for each in found if each.node.name in names]
        for each in chosen:
            if each.role not in (None, role):
                raise GraphError(
                    f"in a profile, the {each.role} cannot stand among the {role}s", each.node.name
                )
        if not exits:
            raise GraphError(
                f"the {role} gives no result; remove returns = false or optional from its last node"
            )
        chosen = [replace(each, node=_within(names, each.node, graph)) for each in chosen]
        router = _within(names, graph.nodes[entry], graph).router if entry else None
        return Stage(role, chosen, exits, entry or _INPUT, router)

    parts: dict[Role, tuple[set[str], Sequence[str], str | None]] = {
        "recognizer": (hearing, [transcript or ""], None),
        "translator": (translating, texts, transcript),
        "voice": (speaking, _exits(graph, speaking), min(spoken, default=None)),
    }
    return {role: stage(role, *part) for role, part in parts.items() if part[0]}


def _kinds(graph: Graph) -> dict[str, type]:
    """What each node gives. One that does not say is taken to give what it is given."""
    gives: dict[str, type] = {}
    for name, node in graph.nodes.items():
        given = gives[node.after[0]] if node.after else graph.takes or str
        gives[name] = node.bound.gives or node.bound.takes or given
    return gives


def _transcript(graph: Graph, gives: dict[str, type]) -> str:
    """The node of that name, or else the first text on which all the rest depends."""
    for name in ["transcript"] if "transcript" in graph.nodes else graph.nodes:
        before = _before(graph, name)
        rest = [graph.nodes[each] for each in graph.nodes.keys() - before - {name}]
        if gives[name] is str and all(node.after and not before.intersection(node.after) for node in rest):
            return name
    raise GraphError(
        "in a profile, all the audio must lead to one transcript; join the recognizers with vote"
    )


def _before(graph: Graph, name: str) -> set[str]:
    found = {name}
    for each in reversed(graph.nodes):
        if each in found:
            found.update(graph.nodes[each].after)
    return found - {name}


def _exits(graph: Graph, names: set[str]) -> list[str]:
    def is_side_branch(name: str) -> bool:
        """It only leads to ends that nobody waits for."""
        if name in graph.ends:
            return name not in graph.returned or name in graph.optional
        return graph.nodes[name].returns is not True and all(map(is_side_branch, graph.readers[name]))

    main = [name for name in graph.written if name in names and not is_side_branch(name)]
    return [name for name in main if not set(graph.readers[name]).intersection(main)]


def _within(names: set[str], node: Node, graph: Graph) -> Node:
    """A router's choices in other stages are obeyed at their entries."""
    router, elsewhere = node.router, set(graph.readers[node.name]) - names
    if router is None:
        return node
    return replace(
        node, router=lambda meta: [each for each in chosen_by(router, meta) if each not in elsewhere]
    )


async def _enter(target: str | None, inbox: Inbox[Any], emit: Emit[Any]) -> None:
    async for message in inbox:
        await emit(message.content, target=target)


async def _first_text(
    settle: Callable[[Message[str]], dict[str, Any]], inbox: Inbox[str], emit: Emit[str]
) -> None:
    """The first exit that says anything is the stage's one answer. `settle` gives its metadata."""
    finals: list[Message[str]] = []
    async for message in inbox:
        if not message.final:
            await emit(message.content, **settle(merged([message])))
        elif not finals or message.node == finals[0].node:
            finals.append(message)
    if finals:
        whole = merged(finals)
        warnings = tuple(dict.fromkeys((*whole.known["warnings"], *left_out(whole.known))))
        await emit(Message(whole.content, settle(whole)), warnings=warnings)


async def _first_speech(target: str | None, inbox: Inbox[Audio], emit: Emit[Audio]) -> None:
    speaker = None
    async for message in inbox:
        if message.final and (speaker := speaker or message.node) == message.node:
            spoken = message.known.get("characters_spoken", 0)
            await emit(message.content, target=target, characters_spoken=spoken)


def _as_transcript(source: str | None, message: Message[str]) -> dict[str, Any]:
    told = message.known.get("language") or message.known.get("source") or source
    language = language_of(message.content, told)
    return {**message.meta, "source": language, "language": language}


def _as_translation(target: str | None, message: Message[str]) -> dict[str, Any]:
    if (written := message.known.get("target")) != target:
        raise LanguageError(f"this profile's graph translates into {written}, not {target}")
    return {**message.meta, "language": target}
