"""What the soak was promised, and whether that is what it got. Pure logic."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from soak_engines import REFUSED, speech, translation

from dragoman import Event, Job, Result

# Each account, with its row in the table and its target.
ACCOUNTS = {
    "jobs": ("Jobs", "every acknowledged job ends, once"),
    "items": ("Their items", "each item has exactly one result, and the right one"),
    "files": ("Their files", "each file is right"),
    "notifications": ("Notifications", "each notification arrives, signed, with one id and one body"),
    "requests": ("Synchronous requests", "each request is answered rightly, or fails cleanly"),
    "streams": ("Live streams", "a stream whose server survives loses and doubles nothing"),
    "processes": ("Processes", "no process crashes, logs an error or leaves a child behind"),
}
# A real model's wording cannot be foretold. But a placeholder comes through it, and says whose result it is.
_PLACEHOLDER = re.compile(r"\{n\d+\}")


@dataclass
class Order:
    """`texts` are the inputs, or a file's units. `exact` is false on real models."""

    texts: Sequence[str]
    targets: Sequence[str]
    exact: bool = True
    notify: str = "job"
    results: list[Result] = field(default_factory=list)

    @property
    def failures(self) -> int:
        return sum(REFUSED in text for text in self.texts) * len(self.targets)

    def wrong(self, result: Result) -> str | None:
        text = self.texts[result.index]
        if REFUSED in text:
            right = result.error and result.error.code == "bad_input"
        elif self.exact:
            right = result.text == translation(text, result.target)
        else:
            right = result.text and _PLACEHOLDER.findall(result.text) == _PLACEHOLDER.findall(text)
        return None if right else f"{text!r} in {result.target} came back as {result.error or result.text!r}"

    def misplaced(self, results: Sequence[Result]) -> str | None:
        due = [(index, target) for index in range(len(self.texts)) for target in self.targets]
        got = [(each.index, each.target) for each in results]
        return None if got == due else f"{len(due)} items got {len(got)} results, for {len(set(got))} of them"


class Ledger:
    def __init__(self) -> None:
        self.checked: Counter[str] = Counter()
        self.faults: defaultdict[str, list[str]] = defaultdict(list)
        # What the kills cost, within the promises.
        self.bruises: Counter[str] = Counter()
        self.orders: dict[str, Order] = {}
        self._bodies: dict[str, bytes] = {}
        self._taken: defaultdict[str, dict[str, dict]] = defaultdict(dict)

    def note(self, account: str, *faults: object) -> None:
        """One thing has been checked. Of the `faults`, those that are false were not found."""
        self.checked[account] += 1
        self.faults[account] += [str(each) for each in faults if each][:1]

    def holds(self, account: str) -> bool:
        return bool(self.checked[account]) and not self.faults[account]

    def request(self, order: Order, results: Sequence[Result], passing: Collection[str]) -> None:
        """An item may fail with one of the `passing` codes."""
        failed = [each for each in results if each.error and each.error.code in passing]
        self.bruises.update(f"items of requests that failed as `{each.error.code}`" for each in failed)
        if misplaced := order.misplaced(results):
            self.note("requests", misplaced)
        else:
            self.note("requests", *(order.wrong(each) for each in results if each not in failed))

    def job(self, job: Job, results: list[Result]) -> None:
        order = self.orders[job.id]
        order.results, total = results, len(order.texts) * len(order.targets)
        counts = job.total, job.done, job.failed
        due = total, total - order.failures, order.failures
        self.note("jobs", counts != due and f"{job.id} counts {counts}, and not {due}")
        if misplaced := order.misplaced(results):
            self.note("items", f"{job.id}: {misplaced}")
        else:
            for result in results:
                self.note("items", (wrong := order.wrong(result)) and f"{job.id}: {wrong}")

    def listing(self, listed: Collection[str], deleted: Collection[str]) -> None:
        """All the jobs that the servers have in the end."""
        for job in set(listed) ^ (self.orders.keys() - set(deleted)):
            self.note("jobs", f"{job} {'should not be there' if job in listed else 'has vanished'}")

    def notification(self, name: str, body: bytes, *, taken: bool) -> None:
        """One attempt to deliver it, which the endpoint may have refused."""
        if self._bodies.setdefault(name, body) != body:
            self.note("notifications", f"{name} has had two bodies")
        event = json.loads(body)
        own = self._taken[event["data"]["job"]]
        if taken and name in own:
            self.bruises["notifications that came again"] += 1
        elif taken:
            own[name] = event

    def untold(self, job: str) -> bool:
        return bool(self._due(job) - self._told(job))

    def close_notifications(self) -> None:
        """A job that never ended has been noted already, and nothing can be said of its notifications."""
        unended = {job for job, order in self.orders.items() if not order.results}
        for job in (self.orders.keys() | self._taken.keys()) - unended:
            due, told = self._due(job) if job in self.orders else Counter(), self._told(job)
            for each in due | told:
                wrong = told[each] != due[each]
                self.note(
                    "notifications", wrong and f"{job}: {each} came {told[each]} times, not {due[each]}"
                )

    def stream(self, events: Sequence[Event], targets: Sequence[str], said: Sequence[str] | None) -> None:
        """One that ran to its end, and spoke its first target. `said` is None on real models."""
        finals = [each for each in events if each.final and each.text]
        heard = [each for each in finals if each.type == "transcript"]
        segments, texts = [each.segment for each in heard], [each.text for each in heard]
        faults = [each.error for each in events if each.error]
        if not heard or any(one >= other for one, other in pairwise(segments)):
            faults.append(f"its segments were {segments}")
        if said and texts != list(said):
            faults.append(f"{said} was heard as {texts}")
        for target in targets:
            own = [each for each in finals if each.type == "translation" and each.target == target]
            if [each.segment for each in own] != segments:
                faults.append(f"of the segments {segments}, {target} has {[each.segment for each in own]}")
            elif said and [each.text for each in own] != [translation(text, target) for text in said]:
                faults.append(f"{said} in {target} became {[each.text for each in own]}")
        sounds: dict[int, bytes] = {}
        for each in events:
            if each.type == "restart":
                self.bruises["live segments whose speech started over"] += 1
                sounds.pop(each.segment, None)
            elif each.audio:
                sounds[each.segment] = sounds.get(each.segment, b"") + each.audio.pcm
        spoken = {each.segment: speech(translation(each.text, targets[0])) for each in heard}
        if sounds != spoken if said else sounds.keys() != spoken.keys():
            faults.append(f"the speech of the segments {segments} is not theirs, once each")
        self.note("streams", *faults)

    def _due(self, job: str) -> Counter[tuple]:
        order = self.orders[job]
        if order.notify == "item":
            kinds = {False: "item.done", True: "item.failed"}
            return Counter((kinds[bool(r.error)], r.index, r.target, r.text) for r in order.results)
        counts = len(order.texts) * len(order.targets) - order.failures, order.failures
        return Counter(
            (kind, *counts) for kind, n in zip(("job.done", "job.failed"), counts, strict=True) if n
        )

    def _told(self, job: str) -> Counter[tuple]:
        fields = {"item": ("index", "target", "text"), "job": ("done", "failed")}
        return Counter(
            (event["type"], *map(event["data"].get, fields[event["type"].partition(".")[0]]))
            for event in self._taken[job].values()
        )
