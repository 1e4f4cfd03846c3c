"""What a reviewer's text makes of a job's result, and of a memory."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import IO

from dragoman import languages
from dragoman.audio.encode import SPEECH_FORMATS
from dragoman.documents import extraction
from dragoman.documents.document import Document
from dragoman.documents.extraction import BareUnit
from dragoman.documents.formats import FORMATS
from dragoman.documents.review import corrections, reading, tagging
from dragoman.documents.review.codes import InlineCodes
from dragoman.documents.review.reading import ReviewFile, ReviewMatcher
from dragoman.engines.speakers.attribution import shared_out
from dragoman.errors import InputError, Problem
from dragoman.flow.meta import Passage
from dragoman.pipelines import serialize
from dragoman.pipelines.files import reviews
from dragoman.pipelines.jobs import dubs
from dragoman.pipelines.jobs.recordings import attachment_of, passages_in
from dragoman.pipelines.jobs.segments import BilingualItem
from dragoman.pipelines.results import REVIEWED, UNREVIEWED
from dragoman.pipelines.speech.recordings import segments_of
from dragoman.settings import LimitSettings
from dragoman.store.jobs.corrections import Replacement, StoredSegment
from dragoman.store.jobs.lookup import StoredJob
from dragoman.text import access_keys, sentences
from dragoman.text.lexicons.entry import Entry, in_context, key_for


class OtherDocument(InputError):
    code = "other_document"


@dataclass(frozen=True, slots=True)
class Correction:
    """A result's `replacement`, and the `entries` that it gives a memory."""

    replacement: Replacement
    entries: Sequence[Entry] = ()
    is_reviewed: bool = False


def check_correctable(job: StoredJob) -> None:
    if job.task["output"] in SPEECH_FORMATS and job.task["kind"] != "dub":
        raise InputError("this job's file is speech, which a correction cannot change; make it as subtitles")


def of_text(job: StoredJob, stored: StoredSegment, text: str, *, tagged: bool) -> Correction:
    """Text that is not `tagged` gets the formatting of the result that it replaces, on the same words."""
    item, found = BilingualItem.of(job.task["kind"], stored), FORMATS.get(job.task.get("format", ""))
    if not text.strip():
        raise InputError("text is empty, and a translation cannot be")
    if "\r\n" in item.source.text and "\r" not in text:  # A browser's field gives only line feeds.
        text = text.replace("\n", "\r\n")
    codes = InlineCodes(item.source)
    if tagged:
        pieces = tagging.parsed(codes, text)
    else:
        earlier = item.translation or item.source
        pieces = corrections.with_codes_of(codes, earlier, [("text", text.strip())], item.fields["target"])
    translation = codes.unit(pieces)
    if corrections.has_programs_strings(found) and not corrections.has_each_pair_once(codes, pieces):
        raise InputError("a program's string must keep each of its tags, once; put back what is missing")
    corrections.check_placeholders(item.source, translation, found)
    return _correction(job, item, translation, REVIEWED, [])


def of_review_file(
    job: StoredJob, limits: LimitSettings, name: str, file: IO[bytes]
) -> Generator[int | None, list[StoredSegment] | None, tuple[list[Correction], list[Problem]]]:
    """Yield the slot of the file's target. Then be sent its items a page at a time, and None at their end."""
    if not reading.is_review(file.read(reading.HEAD)):
        raise InputError(f"{name} is not a review file; one is made by downloading a document's job as .xlf")
    review = ReviewFile(Document(file=file, name=name, limits=limits))
    slots = [slot for slot, target in enumerate(job.targets) if reviews.serves(review, str(target))]
    if not slots:
        raise InputError(f"{name} is a review in {review.target}, which is not a target of this job")
    slot = job.targets.index(review.target) if review.target in job.targets else slots[0]
    items: list[BilingualItem] = []
    while (page := (yield slot)) is not None:
        items += (BilingualItem.of("document", each) for each in page)
    matcher = ReviewMatcher(review, FORMATS[job.task["format"]], str(job.targets[slot]))
    matcher.survey(item.source for item in items)
    if not matcher.is_of_document:
        raise OtherDocument(f"{name} is the review of another document: this job lacks most of its sources")
    made, overtaken = [], []
    for item in items:
        if not (returned := matcher.translation_of(item.source)):
            continue
        codes, segment = InlineCodes(item.source), returned.segment
        is_same = item.translation and codes.pieces(item.translation) == codes.pieces(returned.translation)
        # Only an edit takes the place of a correction that was made while the file was away.
        if item.is_reviewed and not is_same and (segment.is_unchanged or not segment.is_reviewed):
            overtaken += [segment] if segment.is_reviewed else []
        elif segment.is_reviewed or not is_same or (segment.is_approved and not item.is_approved):
            engine = REVIEWED if segment.is_approved else UNREVIEWED
            correction = _correction(job, item, returned.translation, engine, returned.warnings)
            made.append(correction if segment.is_reviewed else Correction(correction.replacement))
    warnings = matcher.warnings()
    if overtaken:
        message = f"{name}: some segments are as they went out, and keep the job's later corrections"
        warnings.append(Problem("correction_kept", f"{message}: {reading.labels_of(overtaken)}"))
    return made, warnings


def _correction(
    job: StoredJob, item: BilingualItem, translation: BareUnit, engine: str, warnings: Sequence[Problem]
) -> Correction:
    fields = {name: value for name, value in item.fields.items() if name != "error"}
    fields |= {"text": translation.plain, "engine": engine, "warnings": [*item.file_warnings, *warnings]}
    fields |= {"confidence": 1.0 if engine == REVIEWED else None, "match": None}
    if others := fields.get("alternatives"):
        fields["alternatives"] = [each for each in others if each != translation.plain]
    attachment = None
    if job.task["kind"] in ("recording", "dub"):
        passages = _passages(item, translation.text, is_dub=job.task["kind"] == "dub")
        attachment = attachment_of(passages)
        if "speakers" in job.task:
            fields["segments"] = segments_of(passages, fields["source"], fields["target"])
    elif job.task["kind"] == "document":
        attachment = extraction.encoded(replace(translation, is_approved=engine == REVIEWED)).encode()
    replacement = Replacement(item.stored.place, serialize.encoded(fields), attachment)
    if engine != REVIEWED:
        return Correction(replacement)
    return Correction(replacement, list(_entries(job, item, translation)), is_reviewed=True)


def _passages(item: BilingualItem, text: str, *, is_dub: bool) -> list[Passage]:
    """A stretch's new words at the old ones' times: sentence for sentence if they are as many."""
    stored, read = item.stored.attachment, dubs.passages_in if is_dub else passages_in
    old = (read(stored) if stored else []) or [Passage(item.fields["start"], item.fields["end"], "")]
    text = " ".join(text.split())
    language = languages.normalize(item.fields["target"] or item.fields["source"] or "en")
    if len({each.speaker for each in old}) > 1:
        return shared_out(text, old, sentences.separator(language))
    new = sentences.split(text, language).sentences
    if len(new) == len(old):
        return [replace(each, text=own) for each, own in zip(old, new, strict=True)]
    if is_dub and len(old) > 1:  # As one line, it would be said long before its time.
        return shared_out(text, old, sentences.separator(language))
    words = [word for each in old for word in each.words]
    return [Passage(old[0].start, old[-1].end, text, words, old[0].speaker)]


def _entries(job: StoredJob, item: BilingualItem, translation: BareUnit) -> Iterator[Entry]:
    """The whole text, and then its sentences."""
    if not (item.fields["source"] and item.fields["target"]):
        return
    source, target = key_for(item.fields["source"]), key_for(item.fields["target"])
    original, text = item.source.plain.strip(), translation.plain.strip()
    if not (original and text) or source == target or job.task["kind"] == "html":
        return
    codes = InlineCodes(item.source)
    whole = {source: [original], target: [text]}
    if corrections.has_each_pair_once(codes, codes.pieces(translation)):
        whole = {
            source: [tagging.for_memory(codes, item.source)],
            target: [tagging.for_memory(codes, translation)],
        }
    if item.source.access_key:  # Or an older entry that has the key would be preferred.
        whole[source] = [access_keys.with_key(whole[source][0], item.source.access_key, at_word=True)]
    yield whole
    if item.source.id and corrections.has_programs_strings(FORMATS.get(job.task.get("format", ""))):
        yield in_context(whole, item.source.id)
    yield from corrections.by_sentence({source: [original], target: [text]})
