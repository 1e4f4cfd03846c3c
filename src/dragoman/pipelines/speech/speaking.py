"""Speaking a text."""

from collections.abc import AsyncIterator, Callable
from typing import Any

from dragoman.errors import explained
from dragoman.flow import Audio, Closed, Graph, Message, Urgency, run
from dragoman.languages import normalize
from dragoman.pipelines.plans import graphs
from dragoman.pipelines.plans.profiles import Plan


async def speak(
    plan: Plan, text: str, language: str, play: Callable[[Audio], None], *, bulk: bool = False
) -> None:
    """Hand `play` the speech a sentence at a time."""

    async def inputs() -> AsyncIterator[Message[str]]:
        urgency = Urgency.BULK if bulk else Urgency.REQUEST
        yield Message(text, {"language": normalize(language), "tenant": plan.tenant, "urgency": urgency})

    async def collect(event: Message[Any] | Closed) -> None:
        if isinstance(event, Message):
            play(event.content)
            plan.engines.report("Speaking", event.known["characters_spoken"], len(text))
        elif event.error:
            raise explained(event.error)

    await run(Graph(*graphs.speaking(plan, language, ())), inputs(), collect)
