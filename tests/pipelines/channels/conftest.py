from tests.pipelines.broadcasts.conftest import station
from tests.pipelines.jobs.conftest import hooks

__all__ = ["hooks", "station"]
