"""What `live` does: from a microphone or a file, through Dragoman here or on a server, to the terminal."""

import asyncio
import signal
from collections.abc import AsyncGenerator, AsyncIterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, aclosing, closing
from dataclasses import dataclass
from pathlib import Path

import dragoman
from dragoman import languages, settings
from dragoman.audio.decoding.recording import RATE
from dragoman.audio.devices import Loudspeaker, Microphone
from dragoman.cli.commands.translate import open_input
from dragoman.cli.display.captions import Captions
from dragoman.cli.display.terminal import Terminal
from dragoman.cli.remote import lent
from dragoman.client import Client
from dragoman.errors import DragomanError
from dragoman.flow import first_of
from dragoman.flow.meta import Passage
from dragoman.pipelines.io.inputs import InputFile
from dragoman.pipelines.io.outputs import OutputFile, speaks, writing
from dragoman.pipelines.results import Event
from dragoman.pipelines.speech.pacing import in_real_time


@dataclass(frozen=True)
class Session:
    """One run of `live`, with the command's options."""

    to: list[str] | None
    source: str | None
    profile: str | None
    file: str | None
    output: str | None
    speak: str | None
    server: str | None
    as_json: bool
    config: Path | None
    glossary: str | None
    memory: str | None

    async def run(self) -> None:
        async with AsyncExitStack() as stack:
            terminal = stack.enter_context(Terminal())
            failure = await self._interpret(stack, terminal)
        if failure:
            raise failure

    async def _interpret(self, stack: AsyncExitStack, terminal: Terminal) -> DragomanError | None:
        """Run the stream. If it breaks off, its error is returned, so that what was heard is still saved."""
        chosen = settings.load(self.config)
        sound, rate = await self._sound(stack)
        service: Client | dragoman.Dragoman
        if self.server:
            service = await stack.enter_async_context(Client(self.server, chosen.client.key or ""))
        else:
            service = await stack.enter_async_context(dragoman.Dragoman(self.config, progress=terminal))
        targets = await self._targets(service, chosen)
        original = Path(self.file) if self.file else None
        outputs = stack.enter_context(
            writing(self.output, targets, ("speech", "subtitles", "text"), original)
        )
        played = languages.normalize(self.speak) if self.speak else None
        loudspeaker = stack.enter_context(closing(Loudspeaker())) if played else None
        player = stack.enter_context(ThreadPoolExecutor(1))
        spoken = list(outputs) if speaks(outputs) else []
        if played:
            spoken.append(played)
        captions, recorder = Captions(terminal), _Recorder(outputs)
        stack.callback(captions.erase_drafts)
        show = terminal.json if self.as_json else captions.show

        own = {"glossary": self.glossary, "memory": self.memory}
        if isinstance(service, Client):
            own = await stack.enter_async_context(lent(service, own))
        events = service.live(
            until_interrupted(sound),
            self.to,
            source=self.source,
            profile=self.profile,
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
                if event.audio and loudspeaker and event.target == played:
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

    async def _sound(self, stack: AsyncExitStack) -> tuple[AsyncGenerator[bytes], int]:
        if self.file is None:
            microphone = Microphone()
            return microphone.sound(), microphone.rate
        given = stack.enter_context(closing(InputFile(open_input(self.file))))
        return in_real_time(await stack.enter_async_context(given.sound())), RATE

    async def _targets(self, service: "Client | dragoman.Dragoman", chosen: settings.Settings) -> list[str]:
        """The target languages. A profile's are looked up, since the outputs are opened before the stream."""
        if self.to or not self.output:
            return languages.normalize_all(self.to) if self.to else []
        named = {name: profile.target for name, profile in chosen.profiles.items()}
        if isinstance(service, Client):
            named = {profile["name"]: profile["target"] for profile in await service.profiles()}
        pair = languages.pair(self.profile or "")
        targets = named.get(self.profile or "", pair[1:] if pair else None)
        return languages.normalize_all(targets) if targets else []


class _Recorder:
    """Writes a stream to its output files. Speech is held until its segment can no longer start over."""

    def __init__(self, outputs: Mapping[str, OutputFile]) -> None:
        self.passages: dict[str, list[Passage]] = {target: [] for target in outputs}
        self._outputs = outputs
        self._held: dict[str, list[Event]] = {target: [] for target in outputs}

    def take(self, event: Event) -> None:
        if event.target is None or event.target not in self._outputs:
            return
        if event.final and event.text:
            self.passages[event.target].append(Passage(event.start or 0, event.end or 0, event.text))
        if event.type in ("audio", "restart"):
            held = self._held[event.target]
            if held and held[0].segment != event.segment:
                self._write_speech(event.target)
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
