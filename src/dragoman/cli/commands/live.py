"""`live`: from a microphone, a file or a URL, through Dragoman here or on a server, to the terminal."""

import asyncio
import signal
from collections.abc import AsyncGenerator, AsyncIterator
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
from dragoman.pipelines.broadcasts.addresses import is_url
from dragoman.pipelines.broadcasts.listening import tuned
from dragoman.pipelines.io.inputs import InputFile
from dragoman.pipelines.io.outputs import paths_of
from dragoman.pipelines.speech.pacing import in_real_time
from dragoman.pipelines.speech.recorder import TRANSCRIPT, Recorder
from dragoman.settings import Settings


def live(
    to: options.Targets = None,
    source: options.SourceOption = None,
    file: Annotated[
        str | None,
        typer.Option(
            "--input",
            metavar="FILE|URL",
            help="A file to play in real time, or an HTTP, Icecast or HLS stream, and no microphone.",
        ),
    ] = None,
    track: options.TrackOption = None,
    vocabulary: options.VocabularyOption = None,
    speakers: Annotated[bool, typer.Option("--speakers", hidden=True)] = False,
    speaker_count: Annotated[int | None, typer.Option(hidden=True)] = None,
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
    if speakers or speaker_count is not None:
        raise InputError(
            "live cannot tell speakers apart, since a label is sure only once all of a recording is heard; "
            "record it, and give --speakers to transcribe or translate"
        )
    if track is not None and file is None:
        raise InputError("--track chooses a sound track of a file, so give one with --input")
    if quality and server:
        raise InputError("a server has its own quality; give --quality to `dragoman serve`")
    flags = options.given(models={"quality": quality})

    async def interpret(stack: AsyncExitStack, terminal: Terminal) -> None:
        chosen = settings.load(config)
        broadcast = None
        if file and is_url(file):
            broadcast = await stack.enter_async_context(tuned(file, chosen.live, source, track))
        sound, rate = (broadcast.sound(), RATE) if broadcast else await _sound(file, track, stack, terminal)
        service: Client | dragoman.Dragoman
        if server:
            service = await stack.enter_async_context(Client(server, chosen.client.key or ""))
        else:
            service = await stack.enter_async_context(
                dragoman.Dragoman(config, settings=flags, progress=terminal)
            )
        targets = languages.locales(to) if to else []
        if (
            output and not to and (profile or engine)
        ):  # The outputs are checked before the stream says what its targets are.
            targets = await _targets_of(profile or "", service, chosen)
            targets = targets or ([(await service.engine(engine.partition("@")[0])).target] if engine else [])
        original = Path(file) if file and not broadcast else None
        recorder = stack.enter_context(closing(Recorder(paths_of(output, targets or [TRANSCRIPT]), original)))
        played = speak and (languages.nearest(languages.locale(speak), targets) or languages.locale(speak))
        loudspeaker = stack.enter_context(closing(Loudspeaker())) if played else None
        player = stack.enter_context(ThreadPoolExecutor(1))
        spoken = list(recorder.spoken)
        if played:
            spoken.append(played)
        captions = Captions(terminal)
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
            vocabulary=vocabulary,
        )
        events = broadcast.events(events) if broadcast else events
        lost, delivered = None, False
        async for event in await stack.enter_async_context(aclosing(events)):
            if event.type == "ready":
                terminal.notice("Listening. Ctrl-C finishes")
            show(event)
            if event.audio and loudspeaker and languages.includes(played or "", event.target):
                player.submit(loudspeaker.play, event.audio)
            if output:
                await asyncio.to_thread(recorder.take, event)
            lost = event.error or lost
            delivered |= bool(event.final and event.text and (event.target or not (to or profile or engine)))
        if lost and not delivered:
            raise DragomanError(f"every segment was lost: {lost.message}")
        recorder.finish()

    async def main() -> None:
        async with AsyncExitStack() as stack:
            await interpret(stack, stack.enter_context(Terminal()))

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
