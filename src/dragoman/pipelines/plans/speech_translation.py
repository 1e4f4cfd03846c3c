"""The node that has the recogniser itself put speech into English, where no text model can be had."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

from dragoman import languages
from dragoman.engines.speech.recognizer import UNCLEAR
from dragoman.errors import LanguageError, ModelError
from dragoman.flow import Audio, Emit, Graph, Inbox, Message, Node, Service
from dragoman.flow.stream import answer_to
from dragoman.models.routes import PIVOT
from dragoman.pipelines.plans import speaker_nodes
from dragoman.pipelines.plans.profiles import Plan

log = logging.getLogger(__name__)


class SpeechTranslation:
    """One stream's fallback. The node names the targets that need it in `via_english`, and adds `english`.

    `downloading` counts the segments that wait for a model.
    """

    def __init__(self, plan: Plan, targets: Sequence[str]) -> None:
        self.downloading = 0
        self._plan = plan
        # Translators know a target by its language, and a glossary's nodes by its locale.
        self._targets = {
            each: languages.normalize(each) for each in (*targets, *map(languages.normalize, targets))
        }
        self._recognizer = plan.recognizer.members[0].deployment.component.engines
        self._translator = plan.translator.members[0].deployment.component.engines
        self._known: dict[str, list[str]] = {}

    async def may_be_needed(self) -> bool:
        plan = self._plan
        if not (self._targets and plan.translator.finds_models and plan.recognizer.finds_models):
            return False
        return bool(await self.targets_without_model(plan.source)) if plan.source else True

    async def targets_without_model(self, source: str) -> list[str]:
        """Those that a language reaches only this way. It raises if one cannot be reached at all."""
        if source not in self._known:
            self.downloading += 1
            try:
                with blaming_detection(source, detected=self._plan.source is None):
                    found = [
                        target
                        for target, its in self._targets.items()
                        if await self._needs_english(source, its)
                    ]
            finally:
                self.downloading -= 1
            if found and source not in self._known:
                log.info(
                    "No text model could be had for %s, so the recogniser translates it",
                    languages.name(source),
                )
            self._known[source] = found
        return self._known[source]

    def after(self, recognizer: Node, name: str) -> list[Node]:
        """The recogniser's node, and one called `name` that reads both its transcript and the sound."""

        async def pass_sound(inbox: Inbox[Audio], emit: Emit[Audio]) -> None:
            async for message in inbox:
                if message.final:
                    await emit(message, heard=None)

        return [
            replace(recognizer, returns=False),
            Node("sound", Service(pass_sound, plumbing=True)),
            Node(
                name,
                Service(self._add_english, gives=str, plumbing=True, needs_all=True),
                after=(recognizer.name, "sound"),
                returns=True,
            ),
        ]

    async def _needs_english(self, source: str, target: str) -> bool:
        try:
            await self._translator.route(source, target)
        except (LanguageError, ModelError):
            if source == PIVOT or not self._plan.recognizer.finds_models:
                raise
            await self._translator.route(PIVOT, target)
            if not (await self._recognizer.recognizer(source, into_english=True)).model.translates:
                raise
            return True
        return False

    async def _add_english(self, inbox: Inbox[Any], emit: Emit[str]) -> None:
        transcripts: list[Message[str]] = []
        async for message in inbox:
            if isinstance(message.content, Audio):  # A join gives it after all the transcripts.
                for each in transcripts:
                    await emit(each, **await self._english(each, message))
            elif message.final:
                transcripts.append(message)
            else:
                # A draft's guess at the language is no reason to download a model.
                source = str(message.known["source"])
                unready = [
                    each for each, its in self._targets.items() if not self._translator.has_route(source, its)
                ]
                await emit(message, via_english=unready)

    async def _english(self, transcript: Message[str], sound: Message[Audio]) -> dict[str, Any]:
        source = str(transcript.known["source"])
        if not (transcript.content and (targets := await self.targets_without_model(source))):
            return {}

        # A graph of its own, so that a worker may do this too, and is sent the sound only when it must.
        plan = self._plan
        nodes = partial(plan.recognizer.nodes, after=(), source=source, target=None)
        graph = Graph(
            *(speaker_nodes.after(nodes, plan.engines.threads, PIVOT) if plan.speakers else nodes(PIVOT))
        )
        said = await answer_to(graph, sound.with_meta(into_english=True))
        nothing = Message("", {"language": PIVOT, "passages": [], "warnings": (UNCLEAR,)})
        return {"via_english": targets, "english": said or nothing}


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
