"""Many small requests at once, in any build's process."""

import asyncio

from dragoman import Dragoman

AT_ONCE = 48


class Requests:
    """Translates sentences into German, each with its own glossary, and with no cache."""

    def __init__(self) -> None:
        self._runner, self._dragoman = asyncio.Runner(), Dragoman(settings={"server": {"cache": 0}})
        self._runner.run(self._dragoman.__aenter__())

    def translate(self, sentences: list[tuple[str, dict | None]]) -> list[str]:
        async def one(text: str, glossary: dict | None, places: asyncio.Semaphore) -> str:
            async with places:
                [result] = await self._dragoman.translate(text, "de", source="en", glossary=glossary)
            return result.text

        async def every() -> list[str]:
            places = asyncio.Semaphore(AT_ONCE)
            return await asyncio.gather(*(one(*each, places) for each in sentences))

        return self._runner.run(every())

    def close(self) -> None:
        self._runner.run(self._dragoman.__aexit__(None, None, None))
