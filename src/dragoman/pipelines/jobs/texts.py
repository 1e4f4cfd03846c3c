"""Running a job's items that are written: texts, pages and documents' units."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from dragoman.documents import extraction
from dragoman.errors import Problem
from dragoman.pipelines import serialize
from dragoman.pipelines.jobs import tasks
from dragoman.pipelines.jobs.tasks import ClaimedInput, ItemGroup
from dragoman.pipelines.text import texts
from dragoman.pipelines.text.plain import Lane
from dragoman.queues.outcomes import Done, Down, Failed, Outcome


async def run(read: Callable[[bytes], Any], form: str | None, group: ItemGroup) -> list[Outcome]:
    """`read` turns an input's content into a string in this `form`, or into a unit."""
    plan, on_thread = group.plan, group.plan.engines.threads.bulk

    def original_of(given: ClaimedInput) -> Any:
        """A unit gets its id back, which is its context in a memory."""
        original = read(given.content)
        return original if isinstance(original, str) else replace(original, id=given.label.get("id"))

    valid = await on_thread(lambda: [original_of(each) for each in group.inputs if "error" not in each.label])
    found = zip(valid, await texts.translate(plan, valid, form, Lane(True, group.progress)), strict=True)

    def outcome(given: ClaimedInput) -> Outcome:
        if "error" in given.label:
            return Failed(Problem(**given.label["error"]), lasting=True)
        original, translated = next(found)
        if translated.error:
            verdict = tasks.verdict(translated.error)
            if isinstance(verdict, Down) and not plan.source and plan.translator.finds_models:
                # Only the model for its own language is down, and the job's other languages need not wait.
                needed = tasks.engine_name(group.task, translated.source, translated.target)
                return Down(verdict.problem, needed)
            return verdict
        fields = serialize.fields_of(translated.result(given.place, given.label.get("id")))
        if "warnings" in given.label:
            fields["warnings"] = [*given.label["warnings"], *fields["warnings"]]
        attachment = extraction.encoded(translated.marked).encode() if translated.marked else None
        characters = len(original if isinstance(original, str) else original.text)
        return Done(serialize.encoded(fields), attachment, 0 if "free" in given.label else characters)

    return await on_thread(lambda: list(map(outcome, group.inputs)))
