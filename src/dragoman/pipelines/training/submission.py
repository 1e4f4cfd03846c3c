"""Taking a training on. All that can be known to be wrong with it is said here, before the long work."""

import asyncio
import hashlib
import io
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from sqlalchemy import Row

from dragoman import languages
from dragoman.engines.engines import Engines
from dragoman.errors import (
    Conflict,
    InputError,
    LanguageError,
    LimitError,
    ModelError,
    NotFound,
    StorageFull,
    problem_of,
)
from dragoman.models import Need
from dragoman.models.training import bases
from dragoman.pipelines.arguments import StoredNames, lexicons_in
from dragoman.pipelines.io.subprocesses import FileProcesses
from dragoman.pipelines.lexicons.editing import merged
from dragoman.pipelines.training import data, extra, process
from dragoman.pipelines.training.data import PackedPairs
from dragoman.pipelines.training.files import EngineFiles
from dragoman.pipelines.training.status import MINUTES, checked_name
from dragoman.settings import Settings
from dragoman.store import disk, lexicon_parts, lexicons, storage
from dragoman.store.engines import trainings, versions
from dragoman.store.engines.trainings import Following, TrainingLease, TrainingTask

MOST_FILES = 32


@dataclass(frozen=True, slots=True, kw_only=True)
class TrainingRequest:
    """`files` are open, each with its name. An engine that exists has its languages and base already."""

    tenant: str
    name: str
    files: Sequence[tuple[str, IO[bytes]]] = ()
    source: str | None = None
    target: str | None = None
    memory: StoredNames = None
    base: str | None = None
    minutes: float = MINUTES
    retrain_after: int | None = None
    on_success: str | None = None
    on_failure: str | None = None
    automatic: bool = False

    @property
    def memories(self) -> list[str]:
        return lexicons_in(self.memory)

    @property
    def only_memory(self) -> str | None:
        """The stored memory that is all of its data, if one is."""
        return self.memories[0] if len(self.memories) == 1 and not self.files else None


class Submissions:
    """With `readers` this is a server's, whose callers are not trusted with its files or its memory."""

    def __init__(
        self, files: EngineFiles, engines: Engines, settings: Settings, readers: FileProcesses | None
    ) -> None:
        self.files, self._database = files, files.database
        self._engines, self._settings, self._readers = engines, settings, readers

    async def submit(self, asked: TrainingRequest, lease: float | None = None) -> TrainingLease | None:
        """Queue it, or with a `lease`, take it at once."""
        self._check(asked)
        engine, is_training = None, False
        with suppress(NotFound):
            engine, _, training = await self._database.call(versions.find, asked.tenant, asked.name)
            is_training = bool(training and not training.finished)
        if is_training and not lease:
            raise trainings.under_way(asked.name)
        pair = self._pair(asked, engine)
        is_able = extra.can_be_had(self._settings.models)
        if not is_able and (lease or not await self._database.call(trainings.has_trainers)):
            raise extra.NoTrainer("here" if lease else "on this server or any of its consumers")
        pairs, entries = await self._read(asked, pair)
        base = (
            self._named(asked.base, pair) if asked.base else engine.base if engine and engine.latest else None
        )
        await self._check_room(asked.tenant, base, pair, len(pairs.data))
        task = TrainingTask(
            base=base,
            minutes=asked.minutes,
            pairs=pairs.pairs,
            dropped=pairs.dropped,
            fingerprint=hashlib.sha256(repr((pair, base, asked.minutes)).encode() + pairs.data).hexdigest(),
            automatic=asked.automatic,
            on_success=asked.on_success,
            on_failure=asked.on_failure,
        )
        after = engine.retrain_after if engine and asked.retrain_after is None else asked.retrain_after
        following = Following(asked.only_memory, entries, after or None) if asked.only_memory else Following()
        async with self.files.blob(asked.tenant, io.BytesIO(pairs.data)) as blob:
            given = asked.tenant, asked.name, pair, task, blob.id, following, self._settings.limits, lease
            return await self._database.call(trainings.submit, *given)

    async def retrain(self, engine: Row[Any]) -> None:
        """Train an engine as it was last trained. If it cannot be, that counts as a failed training."""
        asked = TrainingRequest(
            tenant=engine.tenant,
            name=engine.name,
            memory=engine.memory,
            automatic=True,
            **{name: engine.task[name] for name in ("minutes", "on_success", "on_failure")},
        )
        try:
            await self.submit(asked)
        except Conflict:
            pass  # Another consumer was quicker, or its tenant has changed it meanwhile.
        except (InputError, LimitError, ModelError, StorageFull) as error:
            with suppress(NotFound):
                await self._database.call(trainings.refuse, engine, problem_of(error))

    def _check(self, asked: TrainingRequest) -> None:
        checked_name(asked.name)
        if not (asked.files or asked.memories):
            raise InputError("give something to train on: files of translations, or a stored memory's name")
        if len(asked.files) > MOST_FILES:
            raise InputError(f"a training takes at most {MOST_FILES} files; join some")
        most = self._settings.limits.minutes
        if not 0 < asked.minutes <= most:
            raise InputError(f"minutes must be above 0, and at most {most:,} (limits.minutes)")
        if asked.retrain_after and (not asked.only_memory or asked.retrain_after < 0):
            raise InputError("retraining needs a number of entries, and a stored memory as the only data")

    def _pair(self, asked: TrainingRequest, engine: Row[Any] | None) -> tuple[str, str]:
        source, target = (
            asked.source or (engine and engine.source),
            asked.target or (engine and engine.target),
        )
        if not (source and target):
            raise InputError("a new engine needs its source and its target language")
        pair = self._engines.language(source), self._engines.language(target)
        if pair[0] == pair[1]:
            raise LanguageError("an engine's source and target must be two languages")
        if engine and engine.latest and pair != (engine.source, engine.target):
            raise versions.other_pair(engine)
        return pair

    def _named(self, base: str, pair: tuple[str, str]) -> str:
        if not self._readers:
            return str(path.resolve()) if (path := Path(base).expanduser()).exists() else base
        if (
            bases.is_listed(base, Need.translator(*pair))
            or base in self._settings.models.translators.values()
        ):
            return base
        raise InputError(
            "on a server, base must be one of the catalogue's models for the pair, or of its settings"
        )

    async def _read(self, asked: TrainingRequest, pair: tuple[str, str]) -> tuple[PackedPairs, int]:
        """The pairs, and the size of the stored memories that are among them."""
        memories, entries = {}, 0
        for memory in asked.memories:
            stored = await self._database.call(lexicons.find, asked.tenant, "memory", memory)
            parts = (await self._database.call(lexicon_parts.snapshot, stored.id)).parts
            memories[memory] = await merged(self._engines.threads, parts)
            entries += stored.entries
        read = partial(data.reading, pair, self._settings.limits, [name for name, _ in asked.files], memories)
        files = [file for _, file in asked.files]
        if not self._readers:
            return await asyncio.to_thread(next, read(*files)), entries
        async with self._readers.running("corpus", read, *files) as step:
            return await step(None), entries

    async def _check_room(self, tenant: str, base: str | None, pair: tuple[str, str], pairs: int) -> None:
        """Get the base, and see that there is memory and room to train it."""
        engines, limits = self._engines.naming(base), self._settings.limits
        if not (base or engines.library.has_pair(*pair)) or len(route := await engines.route(*pair)) != 1:
            named = f"{languages.name(pair[0])} straight into {languages.name(pair[1])}"
            raise LanguageError(f"there is no model from {named} to train; name one as the base")
        model = await asyncio.to_thread(bases.trainable, route[0].model)
        if bases.memory_for(model) > limits.training:
            raise process.too_large(limits.training)
        with self.files.copies.scratch() as folder:
            if (free := disk.room(folder)) < (needed := bases.disk_for(model)):
                raise StorageFull(
                    f"training needs {needed / 1e6:,.0f} MB of disk, and {free / 1e6:,.0f} MB are free"
                )
        # A checkpoint has about half the model's size, and is still there when the version is stored.
        await self._database.call(
            storage.require_room, tenant, pairs + 3 * model.weights // 2, limits.storage
        )
