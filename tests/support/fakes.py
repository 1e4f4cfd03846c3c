import pytest

from dragoman import BlockingDragoman


class Engine:
    """Whatever the test makes it."""

    def __init__(self):
        self.answer, self.saw = str.upper, []

    async def __call__(self, inbox, emit):
        async for message in inbox:
            self.saw.append(message.content)
            await emit(self.answer(message.content))


the_engine = Engine()
FAKES = {
    "services": {"fake": {"python": f"{__name__}:the_engine"}},
    "profiles": {"fake": {"translator": "fake"}, "echo": {"translator": "echo"}},
}


@pytest.fixture
def engine():
    the_engine.answer, the_engine.saw = str.upper, []
    return the_engine


@pytest.fixture(scope="session")
def faked(_settings):
    with BlockingDragoman(settings=FAKES) as dragoman:
        yield dragoman
