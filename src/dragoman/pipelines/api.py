"""The Python API."""

import asyncio
import os
from collections import deque
from collections.abc import AsyncGenerator, AsyncIterator, Mapping, Sequence
from contextlib import aclosing, closing
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from cachetools import LRUCache

from dragoman import settings as configuration
from dragoman.documents.review.reading import ReviewFile
from dragoman.errors import DragomanError
from dragoman.evaluation.report import Report
from dragoman.flow import Audio, Closed, Graph, Message
from dragoman.flow.tasks import cancel_all
from dragoman.models import Progress
from dragoman.pipelines.applications.application import Application, Handler
from dragoman.pipelines.applications.feeds import Items
from dragoman.pipelines.arguments import (
    FileNames,
    GivenVocabulary,
    Sound,
    SpeakersFrom,
    SystemNames,
    Texts,
    chunks,
    elements_in,
    its_in,
    lexicon_files,
    lexicons_in,
    speaker_options,
    texts_and_ids,
    vocabulary_in,
)
from dragoman.pipelines.broadcasts import listening
from dragoman.pipelines.descriptors import reading
from dragoman.pipelines.descriptors.descriptor import Descriptor
from dragoman.pipelines.dubbing.files import Dubbing
from dragoman.pipelines.engine_api import EngineMethods
from dragoman.pipelines.files import dispatch, reviews, updates
from dragoman.pipelines.files.folders import Folder
from dragoman.pipelines.files.sphinx import SphinxProjects
from dragoman.pipelines.io.inputs import File, InputFile
from dragoman.pipelines.io.outputs import OutputName, check_writable, writing
from dragoman.pipelines.lexicons.loading import Given
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Event, Result, Transcript, Translation
from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.search.methods import SearchMethods
from dragoman.pipelines.speech import recordings, speaking
from dragoman.pipelines.speech.lag import Load
from dragoman.pipelines.speech.live import Interpreter
from dragoman.pipelines.speech.recordings import OnSegment
from dragoman.pipelines.text import texts

# A live stream takes no more sound while its caller has left this many events unread.
_UNREAD = 256
# Files of a folder that are under way at once, so that small ones share batches.
_FILES = 4


class Dragoman(EngineMethods, SearchMethods):
    """Translates, transcribes and speaks. Models load on first use, and concurrent calls share their batches.

    `config` is a settings file, and `settings` overrides it in the same shape: `{"models": {"beam": 4}}`.
    `progress` is told of long work as `(label, done, total)`, from any thread. Use an instance on one event
    loop at a time.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> None:
        self._settings = configuration.load(config, settings)
        self._runtime = Runtime(self._settings, progress)
        self._profiles = self._runtime.profiles
        self._load = Load(self._settings.limits.streams, self._settings.live.lag)
        self._checked: LRUCache[tuple[Graph, str | None, str | None], Application] = LRUCache(64)

    async def translate(
        self,
        text: Texts,
        target: str | Sequence[str] | None = None,
        *,
        source: str | None = None,
        profile: str | None = None,
        engine: str | None = None,
        format: str = "text",  # noqa: A002
        glossary: Given = None,
        memory: Given = None,
        context: str | None = None,
        alternatives: int = 0,
    ) -> list[Result]:
        """A result for each text in each target, in that order. Without `source`, each text's is detected.

        Of several texts, one that cannot be translated has an `error` and the rest go on. A lone text raises.
        The `format` may be "html". A `glossary` or a `memory` is a file, or texts with their translations,
        or a list of those in which the earlier wins. A `context` chooses among a memory's entries.
        Each result has up to so many `alternatives`. A trained `engine` is `NAME` or `NAME@VERSION`.
        """
        plan = self._profiles.plan(target, source, profile, engine=engine, alternatives=alternatives)
        plan = await self._runtime.equip(replace(plan, context=context), glossary, memory)
        given = texts_and_ids(text)
        strings, ids = [each for each, _ in given], [name for _, name in given]
        lane = texts.lane_for(plan, strings, format, strict=isinstance(text, str))
        return texts.results(plan, await texts.translate(plan, strings, format, lane), ids)

    async def translate_file(
        self,
        file: File,
        target: str | Sequence[str] | None = None,
        *,
        source: str | None = None,
        profile: str | None = None,
        engine: str | None = None,
        output: OutputName = None,
        on_segment: OnSegment | None = None,
        format: str | None = None,  # noqa: A002
        columns: Sequence[str] = (),
        id_column: str | None = None,
        its: str | os.PathLike[str] | None = None,
        elements: Sequence[str] = (),
        track: int | None = None,
        vocabulary: GivenVocabulary = None,
        speakers: bool = False,
        speaker_count: int | None = None,
        speakers_from: SpeakersFrom | None = None,
        glossary: Given = None,
        memory: Given = None,
        context: str | None = None,
        alternatives: int = 0,
        update: bool = False,
        check: bool = False,
        overwrite: bool = False,
        timed: bool = False,
        dub: bool = True,
        recording: File | None = None,
    ) -> Translation:
        """Translate audio, video or a document, given as a path or a binary file.

        The extension of `output` picks speech, subtitles, text or the document's own format; `{target}` in it
        stands for the language. For a recording, `on_segment` gets each sentence of the transcript and its
        translations as they come. Of a table, only the `columns` are translated, if any are named.
        XML is read by the rules in the file `its`, or by a list of the `elements` that hold its text.
        `track` is the number of a sound track, from 1. A `vocabulary` has names that may be said.
        `speakers` and its two options are as in `transcribe`.
        A document's `alternatives` are whole texts, like its `text`. `context` is for its units with no id.

        A video `output` is dubbed, or without `dub` only subtitled. `timed` dubs an `output` of sound.
        Subtitles can be dubbed too, over the `recording` that they belong to.

        An `output` of strings, or a bilingual one, is refused if people have changed it. `update` keeps their
        work and translates what is new or changed, `check` only counts that, and `overwrite` replaces it.
        """
        replacing = updates.replacing(update=update, check=check, overwrite=overwrite)
        plan = self._profiles.plan(target, source, profile, engine=engine, alternatives=alternatives)
        plan = replace(plan, context=context).expecting(vocabulary_in(vocabulary))
        plan = replace(plan, speakers=speaker_options(speakers, speaker_count, speakers_from))
        plan, returned = await self._equipped(plan, glossary, memory, check=check)
        if output and not check:
            for own in lexicon_files(glossary, memory):
                for path in updates.destinations(output, plan.targets, is_update=update).values():
                    check_writable(path, own)
        labels = await asyncio.to_thread(SphinxProjects().labels_of, file)
        reading = dispatch.Reading(
            format, columns, id_column, track, its_in(its), elements_in(elements), labels, reviews=returned
        )
        return await dispatch.translate(
            plan, file, reading, output, on_segment, replacing, Dubbing(timed, dub, recording)
        )

    async def translate_folder(
        self,
        folder: str | os.PathLike[str],
        target: str | Sequence[str] | None = None,
        *,
        output: str | os.PathLike[str],
        source: str | None = None,
        profile: str | None = None,
        engine: str | None = None,
        format: str | None = None,  # noqa: A002
        columns: Sequence[str] = (),
        id_column: str | None = None,
        its: str | os.PathLike[str] | None = None,
        elements: Sequence[str] = (),
        track: int | None = None,
        vocabulary: GivenVocabulary = None,
        speakers: bool = False,
        speaker_count: int | None = None,
        speakers_from: SpeakersFrom | None = None,
        glossary: Given = None,
        memory: Given = None,
        update: bool = False,
        check: bool = False,
        overwrite: bool = False,
    ) -> AsyncGenerator[tuple[Path, Translation | DragomanError]]:
        """Translate every file in a folder and below it into the folder `output`, under the same names.

        It gives each file's path with its translation, or with the error that stopped that file alone.
        """
        replacing = updates.replacing(update=update, check=check, overwrite=overwrite)
        plan = self._profiles.plan(target, source, profile, engine=engine).expecting(
            vocabulary_in(vocabulary)
        )
        plan = replace(plan, speakers=speaker_options(speakers, speaker_count, speakers_from))
        plan, returned = await self._equipped(plan, glossary, memory, check=check)
        listing = await asyncio.to_thread(Folder, folder, output, plan.targets)
        reading = dispatch.Reading(
            format,
            columns,
            id_column,
            track,
            its_in(its),
            elements_in(elements),
            in_folder=True,
            reviews=returned,
        )
        if not (update or check):  # Those may need no model.
            await graphs.unreachable(plan, plan.source, raising=True)
        projects = SphinxProjects()

        async def outcome(path: Path, own: dispatch.Reading) -> tuple[Path, Translation | DragomanError]:
            try:
                paths = listing.destinations(path, making=not check)
                return path, await dispatch.translate(plan, path, own, paths, replacing=replacing)
            except DragomanError as error:
                return path, error

        work: deque[asyncio.Task[tuple[Path, Translation | DragomanError]]] = deque()
        try:
            for path in listing.files:
                labels = await asyncio.to_thread(projects.labels_of, path)
                work.append(asyncio.create_task(outcome(path, replace(reading, labels=labels))))
                if len(work) == _FILES:
                    yield await work.popleft()
            while work:
                yield await work.popleft()
        finally:
            await cancel_all(work)
            listing.tidy()

    async def _equipped(
        self, plan: Plan, glossary: Given, memory: Given, *, check: bool
    ) -> tuple[Plan, list[ReviewFile]]:
        """The plan for a file, and the review files among its memories.

        A check translates nothing. It needs a trained engine only if that is to name the target.
        """
        if check and plan.targets:
            return plan, []
        returned, rest = await asyncio.to_thread(
            reviews.among, lexicons_in(memory), plan.targets, plan.limits
        )
        return await self._runtime.equip(plan, glossary, rest), returned

    async def transcribe(
        self,
        file: File,
        *,
        source: str | None = None,
        output: OutputName = None,
        on_segment: OnSegment | None = None,
        track: int | None = None,
        vocabulary: GivenVocabulary = None,
        speakers: bool = False,
        speaker_count: int | None = None,
        speakers_from: SpeakersFrom | None = None,
    ) -> Transcript:
        """Write down the speech in audio or video. `output` may be subtitles or text. Tracks count from 1.

        With `speakers`, each segment has a label. `speaker_count` says how many there are, and
        `speakers_from` that each of the "tracks" or "channels" is one. Either asks for speakers too.
        """
        plan = self._profiles.open(source).expecting(vocabulary_in(vocabulary))
        plan = replace(plan, speakers=speaker_options(speakers, speaker_count, speakers_from))
        with (
            closing(InputFile(file, track=track)) as given,
            writing(output, [graphs.TRANSCRIPT], ("subtitles", "text"), given.path) as outputs,
        ):
            transcript, _ = await recordings.listen(plan, given, outputs, on_segment)
        return transcript

    async def speak(self, text: str, language: str, *, output: OutputName = None) -> Audio:
        """Say a text. It is also written to `output`, if given. With nothing to say, the audio is empty."""
        language = self._runtime.engines.language(language)
        parts: list[Audio] = []
        with writing(output, [language], ("speech",)) as outputs:
            await speaking.speak(self._profiles.open(), text, language, parts.append)
            audio = Audio(b"".join(part.pcm for part in parts), parts[0].rate if parts else 16_000)
            if outputs:
                await asyncio.to_thread(outputs[language].add_speech, audio)
        return audio

    async def evaluate(
        self,
        files: FileNames,
        target: str,
        *,
        source: str,
        engines: SystemNames = (),
        profiles: SystemNames = (),
        glossary: Given = None,
        memory: Given = None,
        output: OutputName = None,
    ) -> Report:
        """Score `profiles` and then `engines` against the translations in `files`. The first is the baseline.

        Unless two are named, the default model goes first. `output` is a file for the report as HTML.
        """
        from dragoman.pipelines.evaluating import local, trial

        systems = trial.contenders(profiles, engines)
        return await local.evaluate(self._runtime, files, source, target, systems, glossary, memory, output)

    async def live(
        self,
        sound: Sound | str,
        target: str | Sequence[str] | None = None,
        *,
        source: str | None = None,
        profile: str | None = None,
        engine: str | None = None,
        rate: int = 16_000,
        speak: str | Sequence[str] | None = None,
        glossary: Given = None,
        memory: Given = None,
        vocabulary: GivenVocabulary = None,
    ) -> AsyncGenerator[Event]:
        """Interpret `sound` as it comes: chunks of mono 16-bit PCM, cut anywhere. It is read after `ready`.

        Or it is the URL of a file, an Icecast stream or HLS, which is followed until it ends.
        The targets in `speak` also come as audio. With no target there is only the transcript.
        """
        plan = await self._runtime.equip(
            self._profiles.plan(target, source, profile, engine=engine, needs_target=False), glossary, memory
        )
        interpret = partial(self._interpreted, plan.expecting(vocabulary_in(vocabulary)), rate, speak)
        if isinstance(sound, str):
            events = listening.followed(sound, interpret, self._settings.live, plan.source, rate)
        else:
            events = interpret(sound)
        async with aclosing(events):
            async for event in events:
                yield event

    async def _interpreted(
        self, plan: Plan, rate: int, speak: str | Sequence[str] | None, sound: Sound
    ) -> AsyncGenerator[Event]:
        events: asyncio.Queue[Event | None] = asyncio.Queue()
        read = asyncio.Event()

        async def heeded() -> AsyncIterator[bytes]:
            async for chunk in chunks(sound):
                while events.qsize() > _UNREAD:
                    read.clear()
                    await read.wait()
                yield chunk

        interpreter = Interpreter(plan, self._settings.live, events.put_nowait, rate=rate, speak=speak)
        with self._load.admit() as pace:
            # Not a task group, which would cancel whatever the caller does between two events.
            work = asyncio.create_task(interpreter.run(heeded(), self._load, pace))
            work.add_done_callback(lambda _: events.put_nowait(None))
            try:
                while event := await events.get():
                    read.set()
                    yield event
                await work
            finally:
                await cancel_all([work])
        yield Event(type="done")

    async def run(
        self,
        graph: Graph | str | os.PathLike[str],
        inputs: File | Items | None = None,
        handler: Handler | None = None,
        *,
        source: str | None = None,
        target: str | None = None,
        output: OutputName = None,
    ) -> list[Message[Any]]:
        """Run a graph, or the descriptor in a file, on a file or on an iterable of segments.

        `handler` gets each returned `Message` as it comes, and a `Closed` after each segment's last. Without
        one, the final messages are returned, and the first segment that fails raises.
        """
        finals: list[Message[Any]] = []

        def keep(event: Message[Any] | Closed) -> None:
            if isinstance(event, Message):
                if event.final:
                    finals.append(event)
            elif event.outcome == "restart":
                restarted = event.node, event.segment
                finals[:] = [each for each in finals if (each.node, each.segment) != restarted]
            elif event.error and event.node not in descriptor.graph.optional:
                raise event.error

        application = await self._application(graph, source, target)
        descriptor = application.descriptor
        await application.run(inputs, handler or keep, os.fspath(output) if output else descriptor.output)
        return finals

    async def _application(
        self, graph: Graph | str | os.PathLike[str], source: str | None, target: str | None
    ) -> Application:
        """A graph's application is cached. A file is read each time, since it may have changed."""
        given = self._runtime.services, self._settings.live, source, target
        if not isinstance(graph, Graph):
            return await Application.of(reading.read(graph), *given)
        if (graph, source, target) not in self._checked:
            self._checked[graph, source, target] = await Application.of(Descriptor(graph), *given)
        return self._checked[graph, source, target]

    async def close(self) -> None:
        """Stop any download, and unload the models."""
        await self._runtime.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *exception: object) -> None:
        await self.close()
