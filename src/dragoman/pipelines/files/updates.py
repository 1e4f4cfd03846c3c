"""`update` and `check`: bringing the translations of one strings or bilingual file up to date."""

import asyncio
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Literal

from dragoman.documents import rendering
from dragoman.documents.document import Document
from dragoman.documents.formats import BY_EXTENSION, TEXT, Format
from dragoman.documents.updating.catalog_revision import CatalogRevision
from dragoman.documents.updating.revision import Revision
from dragoman.errors import InputError
from dragoman.pipelines.files import documents
from dragoman.pipelines.files.editable import EditableOutput, has_format, is_editable
from dragoman.pipelines.io.outputs import Destination, check_writable, extension_of, paths_of
from dragoman.pipelines.plans.profiles import Plan
from dragoman.pipelines.results import Result, Translation, Update

# What is done about an output that exists. To `guard` is to replace it unless people have changed it.
Replacing = Literal["guard", "overwrite", "update", "check"]


def replacing(*, update: bool, check: bool, overwrite: bool) -> Replacing:
    if overwrite and (update or check):
        raise InputError("--overwrite replaces what --update and --check would keep; give only one of them")
    return "check" if check else "update" if update else "overwrite" if overwrite else "guard"


def destinations(output: Destination, targets: Sequence[str], *, is_update: bool) -> Mapping[str, Path]:
    """Each target's file. A string catalogue has room for them all, and an update adds one after another."""
    if isinstance(output, Mapping) or output is None or "{target}" in os.fspath(output) or len(targets) < 2:
        return paths_of(output, targets)
    if not BY_EXTENSION.get(extension_of(Path(output)), TEXT).has("catalog"):
        return paths_of(output, targets)
    if not is_update:
        raise InputError("to put several languages into one string catalogue, give --update")
    return dict.fromkeys(targets, Path(output))


def unsuited(name: str, kind: str) -> InputError:
    return InputError(
        f"{name} is {kind}, and --update is for strings and bilingual files, such as JSON, Android's, "
        "PO and XLIFF; to keep corrections to other files, give them as --memory"
    )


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
    if not is_editable(found):
        raise unsuited(document.name, found.name)
    on_thread, work = plan.engines.threads.bulk, list[tuple[EditableOutput, Revision | CatalogRevision]]()
    for target, path in paths.items():
        await asyncio.to_thread(_require_usable, found, document, path, original, check=check)
        output = EditableOutput(found, document, target, path)
        work.append((output, await on_thread(partial(_revision, output))))
    source = plan.source
    if not (source or check):  # The few entries that are new may be too short to show it.
        source, _ = await on_thread(partial(documents.read, found, document, plan.engines.offered))
    results, updates, published = [], [], dict[Path, bytes]()
    for output, revision in work:
        target = output.reader.target
        result = Result(source=source, target=target, text=None, engine="none")
        warnings = [*document.warnings, *revision.lost_edits()]
        if check:
            warnings += revision.unknown_sources()
        else:
            if isinstance(revision, CatalogRevision) and output.path in published:
                output.data = published[output.path]
                await on_thread(partial(revision.follow, output.data))
            if draft := await on_thread(revision.draft):
                narrowed = replace(plan, source=source, targets=(target,))
                [result] = await documents.translate(narrowed, found, replace(draft, source=source), {})
            data, record = await on_thread(partial(revision.finish, result.text))
            await on_thread(partial(output.publish, data, record))
            published[output.path] = data
            result = replace(result, text=data.decode("utf-8-sig", "replace"))
        results.append(replace(result, warnings=tuple(dict.fromkeys([*warnings, *result.warnings]))))
        updates.append(_counted(output, revision))
    return Translation(source=source, transcript=None, translations=tuple(results), updates=tuple(updates))


def _revision(output: EditableOutput) -> Revision | CatalogRevision:
    record, kind = output.read(), CatalogRevision if output.reader.format.has("catalog") else Revision
    return kind(output.reader, str(output.path), output.data, record)


def _counted(output: EditableOutput, revision: Revision | CatalogRevision) -> Update:
    return Update(
        target=output.reader.target,
        output=str(output.path),
        new=len(revision.new),
        changed=len(revision.changed),
        moved=len(revision.moved),
        removed=len(revision.removed),
        kept=len(revision.kept),
    )


def _require_usable(
    found: Format, document: Document, path: Path, original: Path | None, *, check: bool
) -> None:
    is_misnamed = BY_EXTENSION.get(extension_of(path), TEXT).has("catalog") and not found.has("catalog")
    if is_misnamed or not has_format(found, document, path):
        extension = rendering.extensions(found, document.name)[0]
        raise InputError(f"cannot update {path} from this input; the name must end in .{extension}")
    # A bilingual file is its own source, so it may be updated where it is.
    if not found.has("bilingual") and original and path.exists() and path.samefile(original):
        raise InputError(f"{path} is the input; choose another name for the output")
    if not check:
        check_writable(path, None)
