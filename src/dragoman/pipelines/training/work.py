"""What a training's own process does: prepare, tune, evaluate and pack. It never sees the database."""

import asyncio
import random
import time
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from dragoman.engines.engines import Engines
from dragoman.engines.services.registry import ServiceRegistry
from dragoman.engines.trained import PinnedVersion, VersionInUse
from dragoman.errors import DragomanError, InputError, LanguageError, ModelError
from dragoman.evaluation import report as reports
from dragoman.evaluation.comparison import compare
from dragoman.evaluation.training_record import CurvePoint, TrainingRecord
from dragoman.models import Library, Need, Unusable
from dragoman.models.backends.added_tokens import AddedTokens
from dragoman.models.backends.seq2seq import Example, Seq2SeqModel
from dragoman.models.hardware import cores, release_memory
from dragoman.models.routes import PIVOT
from dragoman.models.training import archive, bases, rehearsal
from dragoman.models.training.examples import examples_of, lacking
from dragoman.pipelines.plans.cluster import Cluster
from dragoman.pipelines.plans.profiles import Profiles
from dragoman.pipelines.text import texts
from dragoman.pipelines.text.plain import Lane
from dragoman.pipelines.training import data
from dragoman.pipelines.training.pacing import Clock
from dragoman.pipelines.training.process import Parent
from dragoman.pipelines.training.verdict import verdict
from dragoman.settings import ClusterSettings, ModelSettings, Settings, models_folder
from dragoman.startup import importing
from dragoman.text.corpus.pairs import Dropped, SentencePair
from dragoman.text.corpus.split import fingerprint, split

if TYPE_CHECKING:
    from dragoman.models.training.tuning import Tuning

PAIRS, CHECKPOINT, ARCHIVE = "pairs", "checkpoint", "archive"

# Parts of the budget: the most for turning pairs into tokens, and the least for tuning.
_FOR_TOKENS, _FOR_TUNING = 0.15, 0.5
# Seconds that are set aside for saving and scoring, beside three times what the first translations took.
_TO_FINISH = 15
# Of the general sentences, so many are not rehearsed, and show how much has been forgotten.
_GENERAL_TEST = 40
# The most that are rehearsed: for each second of the budget, and in all.
_REHEARSED_A_SECOND, _MOST_REHEARSED = 3, 20_000
# More threads than this only wait for each other, on batches so small.
_MOST_THREADS = 16
_EXAMPLES_SHOWN = 5
# In steps. Batches of many shapes leave the heap in pieces, which would add up over a long training.
_RELEASE_EVERY = 30


@dataclass(frozen=True, slots=True)
class TrainingOrder:
    """`engine` is version 0, and `rival` the live version with its folder. `number` is the one being made."""

    engine: PinnedVersion
    rival: tuple[PinnedVersion, Path] | None
    number: int
    seconds: float
    settings: ModelSettings
    yielding: bool

    def __call__(self, parent: Parent) -> None:
        _Run(self, parent).run()


class _Run:
    def __init__(self, order: TrainingOrder, parent: Parent) -> None:
        self._order, self._parent = order, parent
        self._pair = order.engine.source, order.engine.target
        self._threads = min(order.settings.threads or cores(), _MOST_THREADS)
        self._clock = Clock(self._threads, yielding=order.yielding)

    def run(self) -> None:
        with importing():
            from dragoman.models.training import tuning as loop

        order, parent = self._order, self._parent
        device = loop.prepare(order.settings.device, self._threads)
        base = bases.trainable(
            Library(models_folder(), order.settings).get(Need.translator(*self._pair), order.engine.base)
        )
        cleaned = data.unpacked((parent.folder / PAIRS).read_bytes())
        sets = split(cleaned.pairs, archive.seen_in(order.rival[1]) if order.rival else ())

        general = self._general_sentences()
        tested, began = [each.source for each in sets.test], self._clock.now()
        written = self._translated([*tested, *general[:_GENERAL_TEST]], order.engine)
        outputs, general_pairs = (
            {"base": written[: len(tested)]},
            [*map(SentencePair, general, written[len(tested) :])],
        )
        translating = self._clock.now() - began
        if order.rival:
            outputs[order.rival[0].label] = self._translated(tested, *order.rival)

        added = lacking(base, sets.training)
        model = self._extended(base, added)
        examples, used, left_out = self._examples(model, sets.training)
        rehearsed, unrehearsed = self._rehearsal(model, general, len(examples))
        tuning = loop.Tuning(
            model.transformer(),
            (len(added.source), len(added.target)),
            base.learning_rate or 0,
            device,
            training=examples,
            tuning=_required([each for pair in sets.tuning for each in examples_of(model, pair)]),
            general=rehearsed,
            unrehearsed=unrehearsed,
        )
        afterwards = _TO_FINISH + 3 * translating
        tuning.course.budget = max(
            order.seconds - self._clock.now() - afterwards, _FOR_TUNING * order.seconds
        )
        self._tune(tuning, base, afterwards)

        curve, stopped = _curve(tuning), str(tuning.course.ending)
        parent.tell(
            stage="evaluating", progress=0.97, eta_seconds=round(afterwards), curve=[*map(asdict, curve)]
        )
        (folder := parent.folder / "trained").mkdir()
        weights, kept_change = tuning.learnt()
        model.save(folder, weights, AddedTokens())
        model.save_shortlist(folder, examples)
        del tuning, weights
        release_memory()
        archive.describe(folder, base, (fingerprint(each.source) for each in (*sets.training, *sets.tuning)))
        new = replace(order.engine, number=order.number, digest="new")
        written = self._translated([*tested, *general[:_GENERAL_TEST]], new, folder)
        outputs[new.label] = written[: len(tested)]
        report = compare(sets.test, outputs, *self._pair, memory=sets.training)
        wins, why = verdict(report)
        kept = compare(general_pairs, {"": written[len(tested) :]}, *self._pair) if general else None
        record = TrainingRecord(
            base=base.name,
            device=device,
            read=cleaned.read,
            dropped=(
                *cleaned.dropped,
                *_near_held_out(cleaned.pairs, sets.training, sets.tuning, sets.test),
                *left_out,
            ),
            training=used,
            tuning=len(sets.tuning),
            test=len(sets.test),
            characters=tuple({**added.source, **added.target}),
            curve=curve,
            stopped=stopped,
            general=kept.systems[0].chrf if kept else None,
            change_kept=kept_change,
            verdict=why,
        )
        archive.pack(folder, reports.to_json(replace(report, training=record)), parent.folder / ARCHIVE)
        parent.tell(wins=wins)

    def _tune(self, tuning: "Tuning", base: Seq2SeqModel, afterwards: float) -> None:
        parent, clock, checkpoint = self._parent, self._clock, self._parent.folder / CHECKPOINT
        # Another consumer may have another model under the same need.
        made_from = f"{base.name} {base.weights}"
        if not (checkpoint.exists() and tuning.resume(checkpoint, made_from)):
            tuning.check()
        course = tuning.course
        done, saved, began = course.done, course.seconds, time.monotonic()
        while not course.ending:
            with clock.step(parent.share) as seconds:
                tuning.step()
                course.seconds += seconds()
                if course.is_check_due or course.ending:
                    before = seconds()
                    tuning.check()
                    course.seconds += seconds() - before
            if course.step % _RELEASE_EVERY == 0:
                release_memory()
            if course.seconds - saved >= min(course.budget / 10, 120):
                saved = course.seconds
                tuning.save(draft := checkpoint.with_suffix(".part"), made_from)
                draft.replace(checkpoint)
                parent.tell(checkpoint=True)
            left = (time.monotonic() - began) / (course.done - done) * (1 - course.done) + afterwards
            progress = round(0.02 + 0.95 * course.done, 3)
            parent.tell(
                stage="training",
                progress=progress,
                eta_seconds=round(left),
                curve=[*map(asdict, _curve(tuning))],
            )

    def _extended(self, base: Seq2SeqModel, added: AddedTokens) -> Seq2SeqModel:
        """The base with its new tokens, which change how texts are masked and split."""
        (folder := self._parent.folder / "extended").mkdir()
        base.save(folder, added.extended(base.transformer()), added)
        base.save_shortlist(folder, [])
        return replace(base, path=folder)

    def _examples(
        self, model: Seq2SeqModel, pairs: Sequence[SentencePair]
    ) -> tuple[list[Example], int, list[Dropped]]:
        """The examples, the number of pairs that gave them, and the pairs that gave none."""
        shuffled = random.Random(0).sample(pairs, len(pairs))
        until = self._clock.now() + max(_FOR_TOKENS * self._order.seconds, 30)
        examples: list[Example] = []
        unusable: list[SentencePair] = []
        while shuffled and self._clock.now() < until:
            own = list(examples_of(model, pair := shuffled.pop()))
            examples += own
            if not own:
                unusable.append(pair)
        dropped = [
            *_dropped("unusable", "the model cannot be shown it, as when its placeholders differ", unusable),
            *_dropped("no_time", "there was no time for it; allow more minutes", shuffled),
        ]
        return _required(examples), len(pairs) - len(unusable) - len(shuffled), dropped

    def _general_sentences(self) -> list[str]:
        """They are written in English. For another source they are translated, if a model can be had."""
        english = rehearsal.english()
        if self._pair[0] == PIVOT:
            return english
        with suppress(LanguageError, ModelError):
            return self._translated(english, PinnedVersion("", 0, PIVOT, self._pair[0]))
        return []

    def _rehearsal(
        self, model: Seq2SeqModel, general: Sequence[str], examples: int
    ) -> tuple[list[Example], list[Example]]:
        """General sentences to rehearse, and others by which to measure what is forgotten all the same."""
        count = min(examples // 2, round(_REHEARSED_A_SECOND * self._order.seconds), _MOST_REHEARSED)
        to_rehearse = rehearsal.varied(model, general[_GENERAL_TEST:], count)
        to_measure = rehearsal.varied(model, general[:_GENERAL_TEST], 3 * _GENERAL_TEST)
        translate = rehearsal.Teacher(model, self._threads)
        return translate(to_rehearse), translate(to_measure)

    def _translated(
        self, sentences: Sequence[str], version: PinnedVersion, folder: Path = Path()
    ) -> list[str]:
        """Through the whole pipeline, as a request would be. The model is unloaded afterwards."""

        async def at_hand() -> Path:
            return folder

        async def translate() -> list[str]:
            services = ServiceRegistry(engines, {}, Cluster(ClusterSettings(discovery=False), engines))
            plan = Profiles(Settings(), services).plan(version.target, version.source)
            plan = plan.using(VersionInUse(version, at_hand))
            return [each.text or "" for each in await texts.translate(plan, sentences, "text", Lane(True))]

        with closing(Engines(self._order.settings.model_copy(update={"languages": []}))) as engines:
            return asyncio.run(translate())


def _required(examples: list[Example]) -> list[Example]:
    if not examples:
        raise InputError("the base model can read or write none of these pairs; choose another base")
    return examples


def _curve(tuning: "Tuning") -> tuple[CurvePoint, ...]:
    return tuple(CurvePoint(**asdict(check)) for check in tuning.course.checks)


def _near_held_out(pairs: Sequence[SentencePair], *sets: Sequence[SentencePair]) -> list[Dropped]:
    used = {pair for each in sets for pair in each}
    why = "it is nearly the same as a pair that was held out"
    return _dropped("near_held_out", why, [pair for pair in pairs if pair not in used])


def _dropped(reason: str, why: str, pairs: Sequence[SentencePair]) -> list[Dropped]:
    return [Dropped(reason, why, len(pairs), tuple(pairs[:_EXAMPLES_SHOWN]))] if pairs else []


@dataclass(frozen=True, slots=True)
class ImportOrder:
    """Tries an archive from elsewhere, so that one that would crash a server never reaches it."""

    settings: ModelSettings
    most: int

    def __call__(self, parent: Parent) -> None:
        (folder := parent.folder / "unpacked").mkdir()
        try:
            archive.unpack(parent.folder / ARCHIVE, folder, self.most)
            bases.try_out(archive.model_in(folder, self.settings))
            archive.seen_in(folder)
            if not reports.from_json(archive.report_in(parent.folder / ARCHIVE)).training:
                raise Unusable("its report is not a training's")
        except DragomanError as error:
            raise InputError(f"cannot import the engine: {error.public}") from None
        except OSError:
            raise
        except Exception:
            raise InputError("cannot import the engine: its files are damaged") from None
        index = archive.index_in(folder)
        parent.tell(source=index.source, target=index.target, base=index.base)
