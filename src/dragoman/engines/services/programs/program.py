"""A command as a service, with a pool of its processes in each lane."""

import asyncio
import os
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import aclosing
from dataclasses import dataclass, field
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

from dragoman import languages, system
from dragoman.engines.services.programs import protocols
from dragoman.engines.services.programs.process import Process, Warden
from dragoman.engines.services.programs.protocols import SUFFIXES, TYPES, Media
from dragoman.engines.services.roles import ROLES
from dragoman.errors import LanguageError, SettingsError, suggestion
from dragoman.flow import Emit, Inbox, Message, Turnstile, Urgency, urgency_of
from dragoman.flow.service import kind
from dragoman.settings import ServiceSettings

_SLOT = re.compile(r"\{(input|output|source|target)\}")
_KEPT = {"lines": protocols.lines, "jsonl": protocols.json_lines}
_MOST_OUTPUTS = 10_000
# A command with a language in it is kept running for this many.
_LANGUAGES_KEPT = 8


@dataclass(slots=True)
class _Lane:
    """A pool of processes, for live or for bulk work."""

    bulk: bool
    turnstile: Turnstile
    idle: list[Process] = field(default_factory=list)


class Program:
    """A service that runs a command. With `lanes`, bulk work has processes of the lowest priority."""

    def __init__(self, name: str, settings: ServiceSettings, warden: Warden, *, lanes: bool) -> None:
        self._name, self._settings, self._warden = name, settings, warden
        self._command = settings.command or []
        _check_words(self._command)
        self._slots = {slot for word in self._command for slot in _SLOT.findall(word)}
        takes, gives = map(kind, ROLES[settings.role or "translator"])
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
        self._exchanges: set[asyncio.Task[None]] = set()
        self._check_program()

    def _check_program(self) -> None:
        """Raise unless the program is there to be run."""
        program, folder = self._command[0], self._settings.folder or Path()
        if not folder.is_dir():
            raise SettingsError(f"its folder {folder} does not exist")
        search = self._env.get("PATH", os.defpath)
        is_path = Path(program).name != program
        if found := shutil.which(str((folder / program).absolute()) if is_path else program, path=search):
            if not system.POSIX:  # Windows would look in Dragoman's own folder and PATH, not the program's.
                self._command = [found, *self._command[1:]]
            return
        if (folder / program).is_file():
            hint = "make it executable (chmod +x)" if is_path else f'did you mean "./{program}"?'
            raise SettingsError(f"cannot run {program}; {hint}")
        known = [
            each.name for place in search.split(os.pathsep) for each in Path(place).glob(f"{program[:1]}*")
        ]
        hint = suggestion(program, known)
        hint = hint if hint.endswith("?") else "; install it, or give its full path"
        raise SettingsError(f"the program {program} was not found{hint}")

    async def __call__(self, inbox: Inbox[Any], emit: Emit[Any]) -> None:
        async for message in inbox:
            await self._answer(message, emit)

    def close(self) -> None:
        """End the idle processes. The warden ends those that are busy."""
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
        return protocol

    async def _answer(self, message: Message[Any], emit: Emit[Any]) -> None:
        """Put one message to the program, in a task of its own, so that a slow reader holds no process.

        If the program is kept running, the task outlasts a cancelled caller. That keeps its answers in step
        with its questions, without a restart.
        """
        lane, begun = self._lanes[urgency_of(message) is Urgency.BULK], False
        said: asyncio.Queue[Message[Any] | None] = asyncio.Queue()

        async def exchange() -> None:
            nonlocal begun
            async with lane.turnstile.turn(message):
                begun = True
                ask = self._ask_new_process if self._protocol == "once" else self._ask_kept_process
                await ask(lane, message, said.put_nowait)

        def ended(_: object) -> None:
            self._exchanges.discard(task)
            said.put_nowait(None)
            if not task.cancelled():
                task.exception()  # Nobody may be left to ask for it.

        task = asyncio.create_task(exchange())
        self._exchanges.add(task)
        task.add_done_callback(ended)
        try:
            while output := await said.get():
                await emit(output.content, final=output.final and message.final, **output.meta)
            task.result()
        finally:
            if not begun or self._protocol == "once":
                task.cancel()
                await asyncio.wait([task])

    async def _ask_new_process(self, lane: _Lane, message: Message[Any], say: protocols.Say) -> None:
        media, content = self._media, message.content
        data = media.encode(content + "\n" if isinstance(content, str) else content)
        with tempfile.TemporaryDirectory(prefix="dragoman-", ignore_cleanup_errors=True) as folder:
            read = Path(folder, f"input{SUFFIXES[media.input]}")
            written = Path(folder, f"output{SUFFIXES[media.output]}")
            if "input" in self._slots:
                read.write_bytes(data)  # noqa: ASYNC240
                data = b""
            protocol = partial(protocols.once, data, written if "output" in self._slots else None)
            process = self._start(lane, self._words(message.meta, input=read, output=written))
            try:
                await self._converse(process, message, protocol, say)
            finally:
                process.end()

    async def _ask_kept_process(self, lane: _Lane, message: Message[Any], say: protocols.Say) -> None:
        process = self._take(lane, self._words(message.meta))
        try:
            await self._converse(process, message, partial(_KEPT[self._protocol], message), say)
        except protocols.Declined:
            lane.idle.append(process)
            raise
        except BaseException:
            process.end()
            raise
        lane.idle.append(process)

    async def _converse(
        self, process: Process, message: Message[Any], protocol: protocols.Protocol, say: protocols.Say
    ) -> None:
        process.begin(self._settings.timeout, message.known.get("tenant", ""))
        count, silent = 0, True
        async with aclosing(protocol(process, self._media)) as outputs:
            async for output in outputs:
                if (count := count + 1) > _MOST_OUTPUTS:
                    raise process.failure(f"gave over {_MOST_OUTPUTS:,} outputs for one segment")
                silent &= isinstance(output.content, str) and not output.content.strip()
                say(output)
        if silent and message.known.get("answer_required") and any(map(str.isalnum, message.content)):
            raise process.failure("gave an empty answer", protocols.Declined)

    def _take(self, lane: _Lane, words: list[str]) -> Process:
        """An idle process with this command line, or else a new one."""
        for process in [each for each in reversed(lane.idle) if each.words == words]:
            lane.idle.remove(process)
            if process.is_ready():
                return process
            process.end()
        if len(lane.idle) >= _LANGUAGES_KEPT * self._settings.processes:
            lane.idle.pop(0).end()
        return self._start(lane, words)

    def _start(self, lane: _Lane, words: Sequence[str]) -> Process:
        return Process(self._name, words, self._settings.folder, self._env, self._warden, bulk=lane.bulk)

    def _words(self, meta: Mapping[str, Any], **files: Path) -> list[str]:
        """The command line, with its placeholders filled in."""
        values = {slot: str(path) for slot, path in files.items()}
        for slot in self._slots & {"source", "target"}:
            if not meta.get(slot):
                raise LanguageError(f"{self._name} needs to be given its {slot} language")
            values[slot] = languages.normalize(meta[slot])
        return [_SLOT.sub(lambda slot: values[slot[1]], word) for word in self._command]


def _check_words(command: Sequence[str]) -> None:
    """Refuse a command that was written for a shell, or has a wrong placeholder."""
    if _SLOT.search(command[0]):
        raise SettingsError("the program itself cannot be named by a placeholder")
    for word, following in pairwise([*command, ""]):
        # A lone bar may well be a delimiter, as for cut.
        if word in (">>", "&&") or (word == "|" and shutil.which(following)):
            raise SettingsError(
                f"no shell is used, so {word} would be an argument; put the command in a script"
            )
        if word in ("{text}", "{content}"):
            raise SettingsError("text is never put into a command; it comes on standard input, or in {input}")
        for slip in re.findall(r"\{([A-Za-z]{4,8})\}", _SLOT.sub("", word)):
            if (hint := suggestion(slip, ("input", "output", "source", "target"), 0.8)).endswith("?"):
                raise SettingsError(f"{{{slip}}} is no placeholder{hint}")
