"""The steps of an evaluation that are the same here and through a server. It calls no engine."""

import asyncio
import io
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from dragoman.documents.bitext import pairs_of, read_pairs
from dragoman.documents.document import Document
from dragoman.errors import DragomanError, InputError, Problem, os_errors_as
from dragoman.evaluation.comparison import compare
from dragoman.evaluation.page import page
from dragoman.evaluation.report import Report
from dragoman.evaluation.wording import counted
from dragoman.pipelines.arguments import FileNames, SystemNames, paths_of
from dragoman.pipelines.io.outputs import OutputName, check_writable, drafting, extension_of
from dragoman.pipelines.results import Result
from dragoman.settings import LimitSettings
from dragoman.text.corpus import misalignment
from dragoman.text.corpus.language_check import LanguageCheck
from dragoman.text.corpus.pairs import SentencePair
from dragoman.text.lexicons.entry import Entry
from dragoman.text.lexicons.glossary import Glossary
from dragoman.text.lexicons.lexicon import Lexicon

_DEFAULT = "default"
# With fewer pairs, a score says little of other text.
_FEW_PAIRS = 100


class Contender(NamedTuple):
    """A system to be scored. With no profile and no engine, it is the default model."""

    name: str
    profile: str | None = None
    engine: str | None = None


def contenders(profiles: SystemNames, engines: SystemNames) -> list[Contender]:
    """The profiles, and then the engines. The default model goes first, unless there are two to compare."""
    profiles, engines = _distinct(profiles), _distinct(engines)
    chosen = [
        Contender(f"profile {name}" if name in (*engines, _DEFAULT) else name, profile=name)
        for name in profiles
    ]
    chosen += [Contender(f"engine {name}" if name == _DEFAULT else name, engine=name) for name in engines]
    return chosen if len(chosen) > 1 else [Contender(_DEFAULT), *chosen]


@dataclass(frozen=True, slots=True)
class Trial:
    """A test that has been read, and the file that its report's page will go to."""

    pairs: Sequence[SentencePair]
    source: str
    target: str
    title: str
    output: Path | None
    warnings: Sequence[Problem]
    memory: Sequence[SentencePair] = ()
    terms: Sequence[Sequence[str]] = ()

    @property
    def sources(self) -> list[str]:
        return [pair.source for pair in self.pairs]

    def with_memory(self, entries: Sequence[Entry]) -> "Trial":
        return replace(self, memory=list(pairs_of(entries, self.source, self.target, "the memory")))

    def with_glossary(self, entries: Sequence[Entry]) -> "Trial":
        lexicon = Lexicon([Glossary(entries)])
        found = (lexicon.terms(text, self.source, self.target) for text in self.sources)
        return replace(self, terms=[[term.translation for _, _, term in each] for each in found])

    async def report(self, results: Mapping[str, Sequence[Result]]) -> Report:
        """Score each system's results, and write the page."""
        report = await asyncio.to_thread(self._scored, results)
        if self.output:
            with drafting(self.output) as file:
                file.set_text(page(report, self.title))
        return report

    def _scored(self, results: Mapping[str, Sequence[Result]]) -> Report:
        outputs = {name: [each.text or "" for each in own] for name, own in results.items()}
        report = compare(self.pairs, outputs, self.source, self.target, memory=self.memory, terms=self.terms)
        systems = tuple(
            replace(
                system, engine=Counter(each.engine for each in own if not each.error).most_common(1)[0][0]
            )
            for system, own in zip(report.systems, results.values(), strict=True)
        )
        warnings = [*self.warnings, *self._cautions(report)]
        for name, own in results.items():
            warnings += self._problems(name, own)
        return replace(report, systems=systems, warnings=tuple(warnings))

    def _cautions(self, report: Report) -> Iterator[Problem]:
        if report.pairs < _FEW_PAIRS:
            yield Problem(
                "small_test",
                f"the test has only {counted(report.pairs, 'pair')}; scores need some hundreds to be steady",
            )
        if report.bands and (same := report.bands[0].pairs):
            yield Problem(
                "test_in_memory",
                f"the memory has {same:,} of the test's {counted(report.pairs, 'source')} word for word, and "
                "answers those in the model's place; take them out of the test to judge the model",
            )
        if self.terms and not report.terms:
            yield Problem("no_terms", "no term of the glossary is in the test, so there is no term accuracy")

    def _problems(self, name: str, results: Sequence[Result]) -> Iterator[Problem]:
        if failed := [(number, each.error) for number, each in enumerate(results, 1) if each.error]:
            # Only the code, since an error's message may quote the sentence.
            number, error = failed[0]
            yield Problem(
                "sentences_failed",
                f"{name} failed on {counted(len(failed), 'sentence')}, scored as empty; "
                f"the first is pair {number:,} ({error.code})",
            )
        recalled = sum(each.engine == "memory" for each in results)
        if recalled and not self.memory:
            yield Problem(
                "test_in_memory",
                f"{name} took {counted(recalled, 'translation')} from its own memory, and not from a model",
            )


def prepare(files: FileNames, source: str, target: str, limits: LimitSettings, output: OutputName) -> Trial:
    """Read the test, and check its languages, its alignment and that the page can be written. This blocks."""
    paths = paths_of(files)
    if not paths:
        raise InputError("give a test file, with texts and their translations")
    if source == target:
        raise InputError("the source and the target of a test must be different languages")
    check_output(output, paths)
    with ExitStack() as stack:
        documents = [stack.enter_context(opened(path, limits)) for path in paths]
        read = read_pairs(documents, source, target)
    pairs = [pair for pair in read if pair.source.strip() and pair.target.strip()]
    if not pairs:
        raise InputError("the test has no text with a translation")
    LanguageCheck(pairs, source, target)
    misalignment.check(pairs)
    warnings = []
    if halves := len(read) - len(pairs):
        warnings.append(Problem("pairs_skipped", f"skipped {counted(halves, 'pair')} with an empty side"))
    title = f"Evaluation on {', '.join(path.name for path in paths)}"
    return Trial(pairs, source, target, title, Path(output) if output else None, warnings)


def check_output(output: OutputName, inputs: Sequence[Path]) -> None:
    if not output:
        return
    for each in inputs:
        check_writable(Path(output), each)
    if extension_of(Path(output)) not in ("html", "htm"):
        raise InputError(f"cannot make {output}: the report is a page, so its name must end in .html")


def check_answered(contender: Contender, results: Sequence[Result]) -> None:
    """A system that fails on everything is out of order, and a score of 0 would hide that."""
    if all(each.error for each in results) and (error := results[0].error):
        raise DragomanError(f"{contender.name} translated none of the test: {error.message}")


@contextmanager
def opened(path: Path, limits: LimitSettings) -> Iterator[Document]:
    with os_errors_as(InputError, f"cannot read {path}"):
        file = path.open("rb")
    with file:
        seekable = file if file.seekable() else io.BytesIO(file.read(limits.document + 1))
        yield Document(file=seekable, name=str(path), limits=limits)


def _distinct(names: SystemNames) -> list[str]:
    return list(dict.fromkeys([names] if isinstance(names, str) else names))
