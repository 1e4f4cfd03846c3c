"""A command as a service, with a pool of its processes in each lane."""

import asyncio
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from dragoman.engines.programs import protocols
from dragoman.engines.programs.media import SUFFIXES, TYPES, Media
from dragoman.engines.programs.process import Process
from dragoman.engines.programs.warden import Warden
from dragoman.errors import LanguageError, SettingsError, suggestion
from dragoman.flow import Content, Emit, Inbox, Message, Turnstile, Urgency, urgency_of
from dragoman.settings import ServiceSettings
from dragoman.text import languages

_SLOT = re.compile(r"\{(input|output|source|target)\}")
_ROLES = {"recognizer": ("audio", "text"), "translator": ("text", "text"), "voice": ("text", "audio")}
_KEPT: dict[str, protocols.Exchange] = {"lines": protocols.lines, "jsonl": protocols.json_lines}


@dataclass(slots=True)
class _Lane:
    bulk: bool
    turnstile: Turnstile
    idle: list[Process] = field(default_factory=list)
    busy: int = 0


class Program:
    """With `lanes`, bulk work has processes of its own, at the lowest priority."""

    def __init__(self, name: str, settings: ServiceSettings, warden: Warden, *, lanes: bool) -> None:
        self._name, self._settings, self._warden = name, settings, warden
        self._command = settings.command or []
        self._slots = {slot for word in self._command for slot in _SLOT.findall(word)}
        takes, gives = _ROLES[settings.role or "translator"]
        given = settings.input or takes
        made = settings.output or ("bytes" if given == "bytes" and not settings.role else gives)
        self._media = Media(name, given, made, settings.rate, settings.encoding)
        self.takes, self.gives = TYPES[given], TYPES[made]
        self._protocol = self._choose_protocol()
        # Settings in variables may be keys.
        inherited = {key: value for key, value in os.environ.items() if not re.match("DRAGOMAN_.*__", key)}
        self._env = {"PYTHONUNBUFFERED": "1", **inherited, **settings.env}
        live = _Lane(False, Turnstile(settings.processes))
        self._lanes = live, _Lane(True, Turnstile(settings.processes)) if lanes else live
        self._finishing: set[asyncio.Task[None]] = set()

    def check(self) -> None:
        """Raise unless the program is there to be run."""
        program, folder = self._command[0], self._settings.folder or Path()
        if not folder.is_dir():
            raise SettingsError(f"its folder {folder} does not exist")
        search = self._env.get("PATH", os.defpath)
        if shutil.which(folder / program if os.sep in program else program, path=search):
            return
        if (folder / program).is_file():
            hint = "make it executable (chmod +x)" if os.sep in program else f'did you mean "./{program}"?'
            raise SettingsError(f"cannot run {program}; {hint}")
        known = [
            each.name for place in search.split(os.pathsep) for each in Path(place).glob(f"{program[:1]}*")
        ]
        hint = suggestion(program, known)
        hint = hint if hint.endswith("?") else "; install it, or give its full path"
        raise SettingsError(f"the program {program} was not found{hint}")

    async def __call__(self, inbox: Inbox[Any], emit: Emit[Any]) -> None:
        async for message in inbox:
            lane = self._lanes[urgency_of(message) is Urgency.BULK]
            await (self._once if self._protocol == "once" else self._kept)(lane, message, emit)

    def close(self) -> None:
        """The warden ends those that are busy."""
        for lane in self._lanes:
            while lane.idle:
                lane.idle.pop().end(wait=True)

    def _choose_protocol(self) -> str:
        files, plain = self._slots & {"input", "output"}, self.takes is self.gives is str
        protocol = self._settings.protocol or ("lines" if plain and not files else "once")
        if files and protocol != "once":
            raise SettingsError(f'{{{min(files)}}} is a file for one segment, so it needs protocol = "once"')
        if protocol == "lines" and not plain:
            raise SettingsError('the protocol lines carries only text; use "once" or "jsonl"')
        if _SLOT.search(self._command[0]):
            raise SettingsError("the program itself cannot be named by a placeholder")
        return protocol

    async def _once(self, lane: _Lane, message: Message[Any], emit: Emit[Any]) -> None:
        media, content = self._media, message.content
        async with lane.turnstile.turn(urgency_of(message), message.meta.get("tenant", "")):
            data = media.encode(content + "\n" if isinstance(content, str) else content)
            with tempfile.TemporaryDirectory(prefix="dragoman-", ignore_cleanup_errors=True) as folder:
                read = Path(folder, f"input{SUFFIXES[media.input]}")
                written = Path(folder, f"output{SUFFIXES[media.output]}")
                if "input" in self._slots:
                    read.write_bytes(data)  # noqa: ASYNC240
                process = self._start(lane, self._words(message.meta, input=read, output=written))
                try:
                    process.begin(self._settings.timeout)
                    piped = b"" if "input" in self._slots else data
                    await protocols.once(
                        process, media, piped, written if "output" in self._slots else None, emit
                    )
                finally:
                    process.end()

    async def _kept(self, lane: _Lane, message: Message[Any], emit: Emit[Any]) -> None:
        """An exchange outlasts a cancelled caller, which saves starting the program again."""
        words, begun, wanted = self._words(message.meta), False, True

        async def heeded(content: Content, /, *, final: bool | None = None, **meta: Any) -> None:
            if wanted:
                await emit(content, final=final, **meta)

        async def exchange() -> None:
            nonlocal begun
            async with lane.turnstile.turn(urgency_of(message), message.meta.get("tenant", "")):
                begun = True
                await self._exchange(lane, words, message, heeded)

        task = asyncio.create_task(exchange())
        self._finishing.add(task)
        task.add_done_callback(self._finishing.discard)
        task.add_done_callback(lambda _: task.cancelled() or task.exception())  # Nobody may be left to ask.
        try:
            await asyncio.wait([task])
        finally:
            wanted = False
            if not begun:
                task.cancel()
        task.result()

    async def _exchange(self, lane: _Lane, words: list[str], message: Message[Any], emit: Emit[Any]) -> None:
        process = self._take(lane, words)
        lane.busy += 1
        try:
            process.begin(self._settings.timeout)
            await _KEPT[self._protocol](process, self._media, message, emit)
        except protocols.Declined:
            lane.idle.append(process)
            raise
        except BaseException:
            process.end()
            raise
        else:
            lane.idle.append(process)
        finally:
            lane.busy -= 1

    def _take(self, lane: _Lane, words: list[str]) -> Process:
        for process in [each for each in reversed(lane.idle) if each.words == words]:
            lane.idle.remove(process)
            if process.is_ready():
                return process
            process.end()
        if lane.idle and len(lane.idle) + lane.busy >= self._settings.processes:
            lane.idle.pop(0).end()  # It was started for other languages.
        return self._start(lane, words)

    def _start(self, lane: _Lane, words: Sequence[str]) -> Process:
        return Process(self._name, words, self._settings.folder, self._env, self._warden, bulk=lane.bulk)

    def _words(self, meta: Mapping[str, Any], **files: Path) -> list[str]:
        values = {slot: str(path) for slot, path in files.items()}
        for slot in self._slots & {"source", "target"}:
            if not meta.get(slot):
                raise LanguageError(f"{self._name} needs to be given its {slot} language")
            values[slot] = languages.normalize(meta[slot])
        return [_SLOT.sub(lambda slot: values[slot[1]], word) for word in self._command]
