import pytest

from tests.support.station import broadcasting


@pytest.fixture
def station():
    with broadcasting() as running:
        yield running
