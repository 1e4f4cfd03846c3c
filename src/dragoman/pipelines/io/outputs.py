"""Output files. Each appears whole, when all the work has succeeded, or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, BinaryIO, Literal, cast

from dragoman.audio.captions import subtitles
from dragoman.audio.encode import SPEECH_FORMATS, VIDEO_FORMATS, SpeechWriter
from dragoman.errors import DragomanError, InputError, os_errors_as
from dragoman.flow import Audio
from dragoman.flow.meta import Passage

OutputKind = Literal["speech", "subtitles", "text"]
OutputName = str | os.PathLike[str] | None
# Or else each target's own.
Destination = OutputName | Mapping[str, Path]

KINDS: dict[str, OutputKind] = {
    **dict.fromkeys(SPEECH_FORMATS, "speech"),
    "srt": "subtitles",
    "vtt": "subtitles",
    "txt": "text",
}
# The extensions of files that have a JSON value on each line.
JSON_LINES = ("ndjson", "jsonl")


class OutputFile:
    """Writes speech, subtitles or text to an open file. Of what it is given, it keeps its own `kind`."""

    def __init__(self, file: IO[bytes], name: str | Path, kind: OutputKind) -> None:
        self.kind, self.extension = kind, extension_of(name)
        self.file, self.failure = file, f"cannot write {name}"
        self._speech = SpeechWriter(cast(BinaryIO, file), self.extension) if kind == "speech" else None

    def add_speech(self, audio: Audio) -> None:
        if self._speech:
            with os_errors_as(DragomanError, self.failure):
                self._speech.write(audio)

    def set_passages(self, passages: Sequence[Passage]) -> None:
        """All that a recording says. As text, it is a passage a line."""
        self.set_text("".join(f"{passage.text}\n" for passage in passages), passages)

    def set_text(self, text: str, passages: Sequence[Passage] = ()) -> None:
        if self.kind == "subtitles":
            text = subtitles.render(passages, "srt" if self.extension == "srt" else "vtt")
        if not self._speech:
            self.write(text.encode(errors="replace"))

    def write(self, data: bytes) -> None:
        with os_errors_as(DragomanError, self.failure):
            self.file.write(data)

    def copy(self, file: IO[bytes]) -> None:
        with os_errors_as(DragomanError, self.failure):
            shutil.copyfileobj(file, self.file)

    def draft(self) -> Path:
        """Where what has been written lies until it is published."""
        self.finish()
        return Path(self.file.name)

    def finish(self) -> None:
        with os_errors_as(DragomanError, self.failure):
            if self._speech:
                self._speech.close()
            self.file.flush()


@contextmanager
def writing(
    template: Destination,
    targets: Sequence[str],
    possible: Sequence[OutputKind],
    original: Path | None = None,
    own: Sequence[str] = (),
) -> Iterator[dict[str, OutputFile]]:
    """A file for each target, named by a `template` in which `{target}` stands for its language.

    The extension must be one of a document's `own`, or that of a `possible` kind. Enter this before the work,
    so that a bad name fails at once. The `original` input is never overwritten.
    """
    outputs: dict[str, OutputFile] = {}
    with ExitStack() as drafts:
        for target, path in paths_of(template, targets).items():
            kind = kind_of(path, possible, original, own)
            outputs[target] = drafts.enter_context(drafting(path, kind, original))
        yield outputs
        for output in outputs.values():  # All are finished before any is published.
            output.finish()


@contextmanager
def drafting(path: Path, kind: OutputKind = "text", original: Path | None = None) -> Iterator[OutputFile]:
    """One output file, published when the block ends. Any bytes may be written to one of text."""
    with _hidden_file(path, original) as file:
        output, draft, final = OutputFile(file, path, kind), Path(file.name), path.resolve()
        try:
            yield output
            output.finish()
            with os_errors_as(DragomanError, f"cannot write {path}"):
                file.close()
                if final.exists():
                    draft.chmod(final.stat().st_mode)
                draft.replace(final)
        finally:
            with suppress(Exception):  # Whatever made the caller give up is the error worth seeing.
                output.finish()


def check_writable(path: Path, original: Path | None) -> None:
    with _hidden_file(path, original):
        pass


def paths_of(destination: Destination, targets: Sequence[str]) -> Mapping[str, Path]:
    if destination is None:
        return {}
    return destination if isinstance(destination, Mapping) else names(destination, targets)


def names(template: str | os.PathLike[str], targets: Sequence[str]) -> dict[str, Path]:
    name = os.fspath(template)
    if len(targets) > 1 and "{target}" not in name:
        example = f"out.{{target}}{Path(name).suffix}"
        raise InputError(f"with several targets the output's name needs {{target}}, as in {example}")
    return {target: Path(name.replace("{target}", target)) for target in targets}


def speaks(outputs: Mapping[str, OutputFile]) -> bool:
    return any(output.kind == "speech" for output in outputs.values())


def kind_of(
    path: Path, possible: Sequence[OutputKind], original: Path | None, own: Sequence[str]
) -> OutputKind:
    if extension_of(path) in own:
        return "text"
    kind = KINDS.get(extension_of(path))
    if kind and kind in possible:
        return kind
    # Only a recording can become subtitles. Any other input is text, and may keep its extension.
    if original and "subtitles" not in possible and extension_of(original) == extension_of(path):
        return "text"
    others = [extension for extension, kind in KINDS.items() if kind in possible]
    if own and own[0] != "txt":
        others.insert(0, own[0])
    others += ["xlf"] if "xlf" in own else []
    others += VIDEO_FORMATS if {"speech", "subtitles"} <= set(possible) else []
    choices = ", ".join(f".{extension}" for extension in dict.fromkeys(others))
    raise InputError(f"cannot make {path} from this input; the name must end in one of {choices}")


@contextmanager
def _hidden_file(path: Path, original: Path | None) -> Iterator[IO[bytes]]:
    """A new file that can take the place of `path`. It is removed, unless it has been renamed."""
    if os.path.exists(path):  # noqa: PTH110 - unlike Path.exists, it never raises
        if not path.is_file():
            raise InputError(f"cannot write {path}: it is not an ordinary file; choose another name")
        if original and original.exists() and path.samefile(original):
            raise InputError(f"{path} is the input; choose another name for the output")
    draft = path.resolve().with_name(f".dragoman-{secrets.token_hex(6)}.part")
    try:
        file = draft.open("xb")
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; check its folder") from None
    try:
        yield file
    finally:
        with suppress(OSError):
            file.close()  # First, since Windows deletes no file that is open.
        draft.unlink(missing_ok=True)


def extension_of(name: str | Path) -> str:
    return Path(name).suffix.lower().removeprefix(".")
