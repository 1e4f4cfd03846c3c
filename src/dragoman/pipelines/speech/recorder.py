"""A live stream's output files, which grow as it goes, so that a crash loses nothing that was said."""

from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path

from dragoman import languages
from dragoman.errors import DragomanError, InputError, os_errors_as
from dragoman.flow.meta import Passage
from dragoman.pipelines.io.outputs import OutputFile, check_writable, drafting, kind_of
from dragoman.pipelines.results import Event

# What stands for the target in the name of a file that gets the transcript.
TRANSCRIPT = "transcript"


class Recorder:
    """Takes events into a file for each target, or one for the `TRANSCRIPT`. Every call blocks.

    An existing file stays until there is something to put in its place. Text and subtitles are replaced as a
    whole after each final. Speech is appended once its segment can no longer start over.
    """

    def __init__(self, paths: Mapping[str, Path], original: Path | None) -> None:
        self._paths = paths
        self._kinds = {
            target: kind_of(path, ("speech", "subtitles", "text"), original, ())
            for target, path in paths.items()
        }
        self.spoken = [target for target, kind in self._kinds.items() if kind == "speech"]
        if TRANSCRIPT in self.spoken:
            raise InputError("speech needs a target: give --to, or end the name in .srt, .vtt or .txt")
        for path in paths.values():
            check_writable(path, original)
        self._passages: dict[str, list[Passage]] = {target: [] for target in paths}
        self._held: dict[str, list[Event]] = {target: [] for target in self.spoken}
        self._speech: dict[str, OutputFile] = {}
        self._files = ExitStack()

    def take(self, event: Event) -> None:
        if TRANSCRIPT in self._paths:
            target = TRANSCRIPT if event.type == "transcript" else None
        else:  # A profile may have added its region to the target that was asked for.
            target = event.target and languages.nearest(event.target, self._paths)
        if target and target in self._held:
            self._take_speech(target, event)
        elif target and event.final and event.text:
            self._passages[target].append(Passage(event.start or 0, event.end or 0, event.text))
            self._write_text(target)

    def finish(self) -> None:
        """The stream has ended as it should. A file that has got nothing is written too."""
        for target in self._paths:
            if target in self._held:
                self._file_for(target)
            elif not self._passages[target]:
                self._write_text(target)

    def close(self) -> None:
        with self._files:
            for target in self._held:
                self._write_speech(target)

    def _take_speech(self, target: str, event: Event) -> None:
        if event.type not in ("audio", "restart"):
            return
        held = self._held[target]
        if held and held[0].segment != event.segment:
            self._write_speech(target)
        if event.audio:
            held.append(event)
        else:
            held.clear()

    def _write_text(self, target: str) -> None:
        with drafting(self._paths[target], self._kinds[target]) as output:
            output.set_passages(self._passages[target])

    def _write_speech(self, target: str) -> None:
        while self._held[target]:
            if audio := self._held[target].pop(0).audio:
                self._file_for(target).add_speech(audio)

    def _file_for(self, target: str) -> OutputFile:
        if target not in self._speech:
            path = self._paths[target]
            with os_errors_as(DragomanError, f"cannot write {path}"):
                file = self._files.enter_context(path.open("wb", buffering=0))
            self._speech[target] = OutputFile(file, path, "speech")
            self._files.callback(self._speech[target].finish)
        return self._speech[target]
