"""The Python API for programs that have no event loop."""

import os
from collections.abc import Mapping
from typing import Any

from dragoman.flow.blocking import Blocking, blocking, iterating
from dragoman.models import Progress
from dragoman.pipelines.api import Dragoman


class BlockingDragoman(Blocking):
    """`Dragoman`'s methods, as calls that wait. Any number of threads may call at once, and share batches."""

    translate = blocking(Dragoman.translate)
    translate_file = blocking(Dragoman.translate_file)
    translate_folder = iterating(Dragoman.translate_folder)
    transcribe = blocking(Dragoman.transcribe)
    speak = blocking(Dragoman.speak)
    evaluate = blocking(Dragoman.evaluate)
    run = blocking(Dragoman.run)
    live = iterating(Dragoman.live)
    search = iterating(Dragoman.search)
    train = blocking(Dragoman.train)
    engines = blocking(Dragoman.engines)
    engine = blocking(Dragoman.engine)
    engine_report = blocking(Dragoman.engine_report)
    promote = blocking(Dragoman.promote)
    rollback = blocking(Dragoman.rollback)
    cancel_training = blocking(Dragoman.cancel_training)
    set_retraining = blocking(Dragoman.set_retraining)
    delete_engine = blocking(Dragoman.delete_engine)
    export_engine = blocking(Dragoman.export_engine)
    import_engine = blocking(Dragoman.import_engine)

    def __init__(
        self,
        config: str | os.PathLike[str] | None = None,
        *,
        settings: Mapping[str, Any] | None = None,
        progress: Progress | None = None,
    ) -> None:
        super().__init__(Dragoman(config, settings=settings, progress=progress))
