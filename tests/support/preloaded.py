"""What is loaded once, in the process from which the tests' commands are forked.

None of it may start a thread, or read a variable that a test sets, as gRPC and the hub's client do.
"""

from importlib import import_module

from dragoman.startup import importing

with importing():
    from dragoman.cli.app import COMMANDS
    from dragoman.documents.formats import FORMATS
    from dragoman.text.detect import detect
    from dragoman.text.encoding import is_text

    for name in (
        *(f"dragoman.cli.commands.{place.partition(':')[0]}" for place, _ in COMMANDS.values()),
        *(f"dragoman.documents.{each.module}" for each in FORMATS.values() if not each.has("isolated")),
        *("dragoman.client", "dragoman.pipelines.api", "dragoman.store.postgres"),
        *("dragoman.server.processes.server", "dragoman.server.processes.worker"),
        *("alembic.command", "alembic.config", "httpcore2", "numpy.ma"),
        "tests.support.forking",
        "pytest",  # multiprocessing imports the parent's main script in each child.
    ):
        import_module(name)
    detect("This loads the detector's models.")
    is_text(b"And this loads chardet's.")
