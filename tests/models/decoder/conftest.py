from contextlib import closing

import pytest

from dragoman import settings
from dragoman.engines.engines import Engines
from dragoman.models import Need
from dragoman.models.families.firefox import Firefox
from dragoman.models.families.marian import Marian
from tests.models import samples


@pytest.fixture(scope="package")
def models(_settings, tmp_path_factory):
    """A real model of each architecture, from English into German."""
    need, folder = Need.translator("en", "de"), tmp_path_factory.mktemp("decoder")
    with closing(Engines(settings.load().models)) as engines:
        return {
            "t5": engines.library.get(need, "google-t5/t5-small"),
            "gated t5": engines.library.get(need, "google/flan-t5-base"),
            "marian": Marian("marian", samples.write(folder / "marian", samples.ready()), need),
            "firefox": Firefox("firefox", samples.write(folder / "firefox", samples.firefox()), need),
        }
