"""The Python API's search. It reads a server's own database, as the tenant `default`."""

from collections.abc import AsyncGenerator
from typing import Unpack

from dragoman.pipelines.runtime import Runtime
from dragoman.pipelines.search.hits import Hit, SearchOptions, check_options
from dragoman.pipelines.training.status import LOCAL_TENANT

_PAGE = 50


class SearchMethods:
    _runtime: Runtime

    async def search(self, words: str, **options: Unpack[SearchOptions]) -> AsyncGenerator[Hit]:
        """The kept lines that have all these words in one language, by their stems. The newest is first."""
        from dragoman.pipelines.search import searching

        check_options(options)
        database, only, after = self._runtime.database, searching.filter_of(options, is_local=True), None
        while True:
            hits, after = await database.call(searching.page, LOCAL_TENANT, words, only, _PAGE, after)
            for hit in hits:
                yield hit
            if after is None:
                return
