"""`live`: from a microphone or a file, through Dragoman here or on a server, to the terminal."""

import asyncio
import signal
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, closing
from pathlib import Path
from typing import Annotated

import typer

import dragoman
from dragoman import languages, settings
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.devices import Loudspeaker, Microphone
from dragoman.cli import options
from dragoman.cli.commands.translate import open_input
from dragoman.cli.display.captions import Captions
from dragoman.cli.display.terminal import Terminal
from dragoman.cli.remote import lent
from dragoman.client import Client
from dragoman.errors import DragomanError, InputError
from dragoman.flow import first_of
from dragoman.flow.meta import Passage
from dragoman.pipelines.io.inputs import InputFile
from dragoman.pipelines.io.outputs import OutputFile, speaks, writing
from dragoman.pipelines.results import Event
from dragoman.pipelines.speech.pacing import in_real_time
from dragoman.settings import Settings


def live(
    to: options.Targets = None,
    source: options.SourceOption = None,
    file: Annotated[
        str | None,
        typer.Option(
            "--input", metavar="FILE", help="Play this in real time, instead of using the microphone."
        ),
    ] = None,
    track: options.TrackOption = None,
    profile: options.ProfileOption = None,
    engine: options.EngineOption = None,
    glossary: options.GlossaryOption = None,
    memory: options.MemoryOption = None,
    output: options.OutputOption = None,
    speak: Annotated[
        str | None, typer.Option(metavar="LANGUAGE", help="Play this target on the loudspeaker.")
    ] = None,
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="Use this server, with the key in client.key.")
    ] = None,
    quality: options.QualityOption = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print each event as a line of JSON.")] = False,
    config: options.Config = None,
) -> None:
    options.require_targets(to, profile, engine)
    if track is not None and file is None:
        raise InputError("--track chooses a sound track of a file, so give one with --input")
    if quality and server:
        raise InputError("a server has its own quality; give --quality to `dragoman serve`")
    flags = options.given(models={"quality": quality})

    async def interpret(stack: AsyncExitStack, terminal: Terminal) -> DragomanError | None:
        """Run the stream. If it breaks off, its error is returned, so that what was heard is still saved."""
        chosen = settings.load(config)
        sound, rate = await _sound(file, track, stack, terminal)
        service: Client | dragoman.Dragoman
        if server:
            service = await stack.enter_async_context(Client(server, chosen.client.key or ""))
        else:
            service = await stack.enter_async_context(
                dragoman.Dragoman(config, settings=flags, progress=terminal)
            )
        targets = languages.locales(to) if to else []
        if output and not to:  # The outputs are opened before the stream says what its targets are.
            targets = await _targets_of(profile or "", service, chosen)
            targets = targets or ([(await service.engine(engine.partition("@")[0])).target] if engine else [])
        original = Path(file) if file else None
        outputs = stack.enter_context(writing(output, targets, ("speech", "subtitles", "text"), original))
        played = speak and (languages.nearest(languages.locale(speak), targets) or languages.locale(speak))
        loudspeaker = stack.enter_context(closing(Loudspeaker())) if played else None
        player = stack.enter_context(ThreadPoolExecutor(1))
        spoken = list(outputs) if speaks(outputs) else []
        if played:
            spoken.append(played)
        captions, recorder = Captions(terminal), _Recorder(outputs)
        stack.callback(captions.erase_drafts)
        show = terminal.json if as_json else captions.show

        own = {"glossary": glossary, "memory": memory}
        if isinstance(service, Client):
            own = await stack.enter_async_context(lent(service, own))
        events = service.live(
            until_interrupted(sound),
            to,
            source=source,
            profile=profile,
            engine=engine,
            rate=rate,
            glossary=own["glossary"],
            memory=own["memory"],
            speak=spoken,
        )
        failure, lost, delivered = None, None, False
        try:
            async for event in await stack.enter_async_context(aclosing(events)):
                if event.type == "ready":
                    terminal.notice("Listening. Ctrl-C finishes")
                show(event)
                if event.audio and loudspeaker and languages.includes(played or "", event.target):
                    player.submit(loudspeaker.play, event.audio)
                recorder.take(event)
                lost = event.error or lost
                delivered |= bool(event.target and event.final and event.text)
        except DragomanError as error:
            if not any(recorder.passages.values()):
                raise
            failure = error
        if lost and not delivered:
            raise DragomanError(f"every segment was lost: {lost.message}")
        recorder.finish()
        return failure

    async def main() -> None:
        async with AsyncExitStack() as stack:
            failure = await interpret(stack, stack.enter_context(Terminal()))
        if failure:
            raise failure

    asyncio.run(main())


async def _sound(
    file: str | None, track: int | None, stack: AsyncExitStack, terminal: Terminal
) -> tuple[AsyncGenerator[bytes], int]:
    if file is None:
        microphone = Microphone()
        return microphone.sound(), microphone.rate
    given = stack.enter_context(closing(InputFile(open_input(file), track=track)))
    chunks = await stack.enter_async_context(given.sound())
    # Other tracks are known of at once, and damage only at the end.
    terminal.warn(early := given.warnings)
    stack.callback(lambda: terminal.warn([each for each in given.warnings if each not in early]))
    return in_real_time(chunks), RATE


async def _targets_of(profile: str, service: "Client | dragoman.Dragoman", chosen: Settings) -> list[str]:
    named = {name: each.target for name, each in chosen.profiles.items()}
    if isinstance(service, Client):
        named = {each["name"]: each["target"] for each in await service.profiles()}
    pair = languages.pair(profile)
    targets = named.get(profile, pair[1:] if pair else None)
    return languages.locales(targets) if targets else []


class _Recorder:
    """Writes a stream to its output files. Speech is held until its segment can no longer start over."""

    def __init__(self, outputs: Mapping[str, OutputFile]) -> None:
        self.passages: dict[str, list[Passage]] = {target: [] for target in outputs}
        self._outputs = outputs
        self._held: dict[str, list[Event]] = {target: [] for target in outputs}

    def take(self, event: Event) -> None:
        # A profile may have added its region to the target that was asked for.
        if not (target := event.target and languages.nearest(event.target, self._outputs)):
            return
        if event.final and event.text:
            self.passages[target].append(Passage(event.start or 0, event.end or 0, event.text))
        if event.type in ("audio", "restart"):
            held = self._held[target]
            if held and held[0].segment != event.segment:
                self._write_speech(target)
            if event.audio:
                held.append(event)
            else:
                held.clear()

    def finish(self) -> None:
        for target, passages in self.passages.items():
            self._write_speech(target)
            self._outputs[target].set_text("".join(f"{passage.text}\n" for passage in passages), passages)

    def _write_speech(self, target: str) -> None:
        while self._held[target]:
            if audio := self._held[target].pop(0).audio:
                self._outputs[target].add_speech(audio)


async def until_interrupted(sound: AsyncGenerator[bytes]) -> AsyncIterator[bytes]:
    """The sound until Ctrl-C, so that what was said is still translated. A second Ctrl-C ends the command."""
    interrupted, loop = asyncio.Event(), asyncio.get_running_loop()

    async def read() -> bytes | None:
        return await anext(sound, None)

    async def stop() -> None:
        await interrupted.wait()

    before = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(interrupted.set))
    try:
        async with aclosing(sound):
            while not interrupted.is_set() and (chunk := await first_of(read(), stop())):
                yield chunk
    finally:
        signal.signal(signal.SIGINT, before)
