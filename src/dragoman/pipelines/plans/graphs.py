"""The built-in graphs, and the names of the nodes that return results from them."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial

from dragoman.engines.translation.translator import pivot_service
from dragoman.errors import DragomanError
from dragoman.flow import Audio, Graph, Node, Service
from dragoman.languages import normalize
from dragoman.models.routes import PIVOT
from dragoman.pipelines.plans import lexicon_nodes, regions, speaker_nodes, vocabulary_nodes
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.plans.speech_translation import SpeechTranslation, blaming_detection
from dragoman.text.lexicons.spoken import rare_terms
from dragoman.text.vocabulary import MOST_ENTRIES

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
    fallback: SpeechTranslation | None = None,
    *,
    recognizer: Service[Audio, str] | None = None,
) -> Graph:
    """Sound in. One recogniser gives the `TRANSCRIPT`, and feeds each target's translator and voice.

    It is the plan's, unless another is given.
    """

    async def hearing(name: str) -> list[Node]:
        return [Node(name, recognizer, returns=True)] if recognizer else await recognising(plan, name)

    fallback = fallback or SpeechTranslation(plan, plan.targets)
    # Either way, a pair with no model fails here, before any work is done.
    if await fallback.may_be_needed():
        *inner, last = await hearing(f"heard/{TRANSCRIPT}")
        nodes = [*inner, *fallback.after(last, TRANSCRIPT)]
    else:
        await unreachable(plan, plan.source, raising=True)
        nodes = await hearing(TRANSCRIPT)
    return Graph(*nodes, *_translating(plan, (TRANSCRIPT,), speak), segmenter=segmenter, window=window)


def voice_of(target: str) -> str:
    return f"{target} voice"


def target_of(node: str) -> str | None:
    """The target whose translation or speech a returning node gives."""
    return None if node == TRANSCRIPT else node.removesuffix(voice_of(""))


def speaking(plan: Plan, language: str, after: tuple[str, ...]) -> list[Node]:
    return plan.voice.nodes(voice_of(language), after, language, language)


async def unreachable(plan: Plan, source: str | None, *, raising: bool) -> dict[str, DragomanError]:
    """Get the translator's models, and say by target why any cannot be had."""
    if not (source and (translator := plan.translator.component)):
        return {}  # A profile's graph finds its own way for each segment.
    errors = {}
    for target in plan.targets:
        try:
            with blaming_detection(source, detected=plan.source is None):
                await translator.route(source, normalize(target))
        except DragomanError as error:
            if raising:
                raise
            errors[target] = error
    return errors


async def recognising(plan: Plan, name: str) -> list[Node]:
    """The plan's own vocabulary goes before the names in its glossaries."""
    entries, threads = plan.vocabulary, plan.engines.threads
    if plan.lexicon and plan.lexicon.glossaries:
        names = await threads.apart(partial(rare_terms, plan.lexicon.glossaries, plan.source))
        entries = tuple(dict.fromkeys((*entries, *names)))
    hearing = partial(plan.recognizer.nodes, source=plan.source, target=None)
    nodes = partial(vocabulary_nodes.around, entries[:MOST_ENTRIES], threads, recognising=hearing)
    return speaker_nodes.after(nodes, threads, name) if plan.speakers else nodes(name)


def _translating(plan: Plan, after: Sequence[str], speak: Collection[str]) -> list[Node]:
    nodes = []
    translator = plan.translator.component
    # With a lexicon, each target's translator is given another text, and there is no English to share.
    may_share = len(plan.languages) > 1 and plan.source != PIVOT and not (plan.lexicon or plan.trained)
    if may_share and translator and (translator.finds_models or translator.languages):
        nodes.append(Node("pivot", pivot_service(translator, plan.engines, plan.languages), after=after))
        after = ("pivot",)
    for group in regions.sharing(plan):
        language = normalize(group[0])
        into = partial(plan.translator.nodes, source=plan.source, target=language)
        if plan.lexicon:
            *inner, last = lexicon_nodes.around(plan.lexicon, plan.engines.threads, group[0], after, into)
        else:
            *inner, last = into(group[0], after)
        if group == [language]:
            nodes += [*inner, last]
        else:
            nodes += [*inner, shared := replace(last, name=f"{group[0]}/shared", returns=False)]
            nodes += (regions.node(plan, target, shared.name) for target in group)
    for target in plan.targets:
        if target in speak:
            nodes += speaking(plan, target, (target,))
    return nodes
