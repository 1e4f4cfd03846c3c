import pytest

from dragoman.cluster import credentials
from tests.cluster.network import Network
from tests.cluster.running import Fleet
from tests.conftest import SETTINGS


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as running:
        yield running


@pytest.fixture
def network(as_root):
    with Network() as made:
        yield made


@pytest.fixture
def secured(tmp_path):
    """Settings for hosts in namespaces: credentials, real mDNS, and no downloads."""
    credentials.create(tmp_path / "cluster.pem")
    return SETTINGS.replace("discovery = false", 'credentials = "cluster.pem"') + "[models]\noffline = true\n"
