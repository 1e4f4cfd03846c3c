"""Outputs that people go on to edit, which are strings and bilingual files: updating them, and guarding them.

An output is published before its sources file. So a run that ends between the two repeats some work the next
time, but never takes an old translation for a new one.
"""

import asyncio
import os
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from dragoman.documents import rendering
from dragoman.documents.document import Document
from dragoman.documents.formats import Format
from dragoman.documents.updating import authorship, sources
from dragoman.documents.updating.revision import Revision
from dragoman.documents.updating.sources import SourceRecord
from dragoman.documents.updating.versions import VersionReader
from dragoman.errors import Conflict, InputError, os_errors_as
from dragoman.pipelines.files import documents
from dragoman.pipelines.io.outputs import check_writable, drafting, extension_of
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Result, Translation, Update

# What is done about an output that exists. To `guard` is to replace it unless people have changed it.
Replacing = Literal["guard", "overwrite", "update", "check"]


def replacing(*, update: bool, check: bool, overwrite: bool) -> Replacing:
    if overwrite and (update or check):
        raise InputError("--overwrite replaces what --update and --check would keep; give only one of them")
    return "check" if check else "update" if update else "overwrite" if overwrite else "guard"


def unsuited(name: str, kind: str) -> InputError:
    return InputError(
        f"{name} is {kind}, and --update is for strings and bilingual files (JSON, YAML, properties, "
        "Android, RESX, PO, XLIFF, TMX); to keep corrections to other files, give them as --memory"
    )


def _is_editable(found: Format) -> bool:
    return found.has("strings") or found.has("bilingual")


class _Output:
    """A target's file and its sources file. Its methods block."""

    def __init__(self, found: Format, document: Document, target: str, path: Path) -> None:
        self.path, self.reader = path, VersionReader(found, document, target)
        self._document, self._sources = document, sources.beside(path)
        self.data = b""

    def revision(self) -> Revision:
        self.data = _read(self.path)
        return Revision(self.reader, str(self.path), self.data, self._record())

    def require_untouched(self) -> None:
        self.data = _read(self.path)
        is_copy = self.data == self._document.data()
        if is_copy or authorship.is_untouched(self.reader, self.data, self._record()):
            return
        raise Conflict(
            f"{self.path} may hold people's work, since it is not as Dragoman wrote it; "
            "give --update to keep that work, or --overwrite to replace it"
        )

    def require_unchanged(self) -> None:
        if _read(self.path) != self.data:
            raise Conflict(f"{self.path} was changed during its translation, and is left as it is; try again")

    def publish(self, data: bytes, record: SourceRecord) -> None:
        self.require_unchanged()
        recorded = record.encoded()
        with ExitStack() as drafts:  # The last to be entered is published first.
            if recorded != _read(self._sources).replace(b"\r\n", b"\n"):
                drafts.enter_context(drafting(self._sources)).write(recorded)
            if data != self.data or not self.path.exists():
                drafts.enter_context(drafting(self.path)).write(data)

    def record_whole(self) -> None:
        self.data = _read(self.path)
        self.publish(self.data, authorship.record_of(self.reader, self.data))

    def _record(self) -> SourceRecord:
        return sources.parsed(_read(self._sources) if self.data else b"", str(self._sources))


class OutputGuard:
    """Watches over the editable files among the outputs of a run that writes them whole."""

    def __init__(
        self, plan: Plan, found: Format, document: Document, paths: Mapping[str, Path], *, overwrite: bool
    ) -> None:
        self._on_thread = plan.engines.threads.bulk
        self._outputs = [
            _Output(found, document, target, path)
            for target, path in paths.items()
            if _is_editable(found) and _has_format(found, document, path)
        ]
        self._guarded = [] if overwrite else self._outputs

    async def require_untouched(self) -> None:
        for output in self._guarded:
            await self._on_thread(output.require_untouched)

    async def require_unchanged(self) -> None:
        """Call this just before they are published, since people may have been at work meanwhile."""
        for output in self._guarded:
            await self._on_thread(output.require_unchanged)

    async def record(self) -> None:
        for output in self._outputs:
            await self._on_thread(output.record_whole)


async def update(
    plan: Plan,
    found: Format,
    document: Document,
    paths: Mapping[str, Path],
    original: Path | None,
    *,
    check: bool,
) -> Translation:
    """Every target is compared before any is translated, and each is written as soon as it is done."""
    if not _is_editable(found):
        raise unsuited(document.name, found.name)
    on_thread, work = plan.engines.threads.bulk, list[tuple[_Output, Revision]]()
    for target, path in paths.items():
        await asyncio.to_thread(_require_usable, found, document, path, original, check=check)
        output = _Output(found, document, target, path)
        work.append((output, await on_thread(output.revision)))
    source = plan.source
    if not (source or check):  # The few entries that are new may be too short to show it.
        source, _ = await on_thread(partial(documents.read, found, document, plan.engines.offered))
    results, updates = [], []
    for output, revision in work:
        target = output.reader.target
        result = Result(source=source, target=target, text=None, engine="none")
        warnings = [*document.warnings, *revision.lost_edits()]
        if check:
            warnings += revision.unknown_sources()
        else:
            if draft := await on_thread(revision.draft):
                narrowed = replace(plan, source=source, targets=(target,))
                [result] = await documents.translate(narrowed, found, replace(draft, source=source), {})
            data, record = await on_thread(partial(revision.finish, result.text))
            await on_thread(partial(output.publish, data, record))
            result = replace(result, text=data.decode("utf-8-sig", "replace"))
        results.append(replace(result, warnings=tuple(dict.fromkeys([*warnings, *result.warnings]))))
        updates.append(_counted(output, revision))
    return Translation(source=source, transcript=None, translations=tuple(results), updates=tuple(updates))


def _counted(output: _Output, revision: Revision) -> Update:
    return Update(
        target=output.reader.target,
        output=str(output.path),
        new=len(revision.new),
        changed=len(revision.changed),
        moved=len(revision.moved),
        removed=len(revision.removed),
        kept=len(revision.kept),
    )


def _has_format(found: Format, document: Document, path: Path) -> bool:
    """Whether an output is in the input's format, and is not its bare text or speech."""
    extension = extension_of(path)
    is_own = extension in rendering.extensions(found, document.name) or extension == extension_of(
        document.name
    )
    return is_own and not rendering.conversion(found, document.name, extension)


def _require_usable(
    found: Format, document: Document, path: Path, original: Path | None, *, check: bool
) -> None:
    if not _has_format(found, document, path):
        extension = rendering.extensions(found, document.name)[0]
        raise InputError(f"cannot update {path} from this input; the name must end in .{extension}")
    # A bilingual file is its own source, so it may be updated where it is.
    if not found.has("bilingual") and original and path.exists() and path.samefile(original):
        raise InputError(f"{path} is the input; choose another name for the output")
    if not check:
        check_writable(path, None)


def _read(path: Path) -> bytes:
    """A file's content, which is empty if there is no such file."""
    with os_errors_as(InputError, f"cannot read {path}"):
        return path.read_bytes() if os.path.isfile(path) else b""  # noqa: PTH113 - it never raises
