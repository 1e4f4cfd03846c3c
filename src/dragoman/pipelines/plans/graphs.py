"""The built-in graphs, and the names of the nodes that return results from them."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from functools import partial

from dragoman import languages
from dragoman.engines.speech.recognizer import recognizer
from dragoman.engines.speech.voice import voice
from dragoman.engines.translation.translator import lacks_route, pivot, translator
from dragoman.errors import DragomanError, LanguageError, ModelError
from dragoman.flow import Audio, Graph, Node, Service
from dragoman.pipelines.plans import lexicon_nodes
from dragoman.pipelines.plans.profiles import Plan

log = logging.getLogger(__name__)

TRANSCRIPT = "transcript"

# Sentences of like length are batched together, and that takes many to choose from.
TEXT_WINDOW = 1024


def text_graph(plan: Plan) -> Graph:
    """Sentences in. For each target, the node named after it gives text."""
    return Graph(
        *_translating(plan, (), speak=()), window=TEXT_WINDOW // min(len(plan.targets), 8), ordered=False
    )


async def speech_graph(
    plan: Plan,
    segmenter: Service[Audio, Audio] | None,
    window: int,
    speak: Collection[str] = (),
    lacking: "Lacking | None" = None,
) -> Graph:
    """Sound in. One recogniser gives the `TRANSCRIPT`, and feeds each target's translator and voice."""
    lacking = None if plan.translator else lacking or Lacking(plan)
    if lacking and plan.source:
        await lacking(plan.source, certain=True)  # A pair with no model fails here, before any work is done.
    if plan.recognizer:
        nodes = plan.recognizer.nodes(TRANSCRIPT, (), plan.source, None)
    else:
        listener = recognizer(plan.engines, plan.source, lacking)
        listener = plan.placed(listener, "recognizer", None, targets=plan.targets if lacking else ())
        nodes = [Node(TRANSCRIPT, listener, returns=True)]
    return Graph(*nodes, *_translating(plan, (TRANSCRIPT,), speak), segmenter=segmenter, window=window)


def voice_of(target: str) -> str:
    return f"{target} voice"


def speaking(plan: Plan, language: str, after: tuple[str, ...]) -> list[Node]:
    if plan.voice:
        return plan.voice.nodes(voice_of(language), after, language, language)
    return [
        Node(voice_of(language), plan.placed(voice(plan.engines, language), "voice", language), after=after)
    ]


@contextmanager
def blaming_detection(source: str, *, detected: bool) -> Iterator[None]:
    """A pair with no model is often a wrong guess at the source, and the message should say so."""
    try:
        yield
    except (LanguageError, ModelError) as error:
        if detected and source != "en":
            hint = f"the input was detected as {languages.name(source)}; give its language if that is wrong"
            raise type(error)(f"{error} ({hint})") from None
        raise


async def find_route(plan: Plan, source: str | None, target: str) -> None:
    """Get the built-in translator's models, if it will need any."""
    if source and not plan.translator:
        with blaming_detection(source, detected=plan.source is None):
            await plan.engines.route(source, target)


async def unreachable(plan: Plan, source: str | None, *, raising: bool) -> dict[str, DragomanError]:
    """By target, why `find_route` failed."""
    errors = {}
    for target in plan.targets:
        try:
            await find_route(plan, source, target)
        except DragomanError as error:
            if raising:
                raise
            errors[target] = error
    return errors


def _translating(plan: Plan, after: tuple[str, ...], speak: Collection[str]) -> list[Node]:
    nodes = []
    # With a lexicon, each target's translator is given another text.
    if len(plan.targets) > 1 and not (plan.translator or plan.lexicon):
        nodes.append(Node("pivot", pivot(plan.engines, plan.targets), after=after))
        after = ("pivot",)
    for target in plan.targets:
        into = partial(_into, plan, target)
        nodes += (
            lexicon_nodes.around(plan.lexicon, target, after, into) if plan.lexicon else into(target, after)
        )
        if target in speak:
            nodes += speaking(plan, target, (target,))
    return nodes


def _into(plan: Plan, target: str, name: str, after: Sequence[str]) -> list[Node]:
    if plan.translator:
        return plan.translator.nodes(name, after, plan.source, target)
    translate = plan.placed(translator(plan.engines, target), "translator", target)
    return [Node(name, translate, after=after, returns=True)]


class Lacking:
    """The targets that speech in a language reaches only through the recogniser's own English."""

    def __init__(self, plan: Plan) -> None:
        self.waiting = 0  # Calls that wait for a download.
        self._plan = plan
        self._known: dict[str, list[str]] = {}

    async def __call__(self, source: str, certain: bool) -> list[str]:
        engines, targets = self._plan.engines, self._plan.targets
        if source not in self._known:
            if not certain:  # A draft's guess at the language is no reason to download a model.
                return [target for target in targets if not engines.has_route(source, target)]
            self.waiting += 1
            try:
                with blaming_detection(source, detected=self._plan.source is None):
                    lacking = [target for target in targets if await lacks_route(engines, source, target)]
            finally:
                self.waiting -= 1
            if lacking and source not in self._known:
                log.info(
                    "No text model could be had for %s, so Whisper translates it", languages.name(source)
                )
            self._known[source] = lacking
        return self._known[source]
