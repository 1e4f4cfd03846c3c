"""The `dragoman` command. Start at `app.py`, the table of commands."""

import os
import signal
import sys
from typing import NoReturn

import typer

from dragoman.cli.app import app
from dragoman.errors import DragomanError, InputError


def main() -> NoReturn:
    """Exit with 0 on success, 2 for bad input or usage, and 1 for any other failure."""
    for name in ("SIGTERM", "SIGHUP"):
        # Ended like Ctrl-C, a command removes its unfinished output. A signal that nohup ignores stays so.
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _interrupt)
    sys.stdout.reconfigure(encoding="utf-8", newline="")  # type: ignore[union-attr]
    try:
        status = app(sys.argv[1:] or ["--help"], prog_name="dragoman", standalone_mode=False)
        sys.stdout.flush()
    except typer.TyperException as error:
        _fail(f"{error.format_message().rstrip('.')}; see --help", 2)
    except DragomanError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except OSError as error:
        # Python would try to flush standard output again on its way out, and complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        _fail(str(error), 1)
    sys.exit(status or 0)


def _interrupt(number: int, frame: object) -> None:
    """Handle a signal as if it were Ctrl-C."""
    import asyncio

    if callable(handler := signal.getsignal(signal.SIGINT)):
        handler(signal.SIGINT, None)
        return
    # A shell's background job ignores Ctrl-C. Raised between two tasks, this lets all of them be cancelled.
    try:
        loop = asyncio.get_running_loop()
    except RuntimeError:
        raise KeyboardInterrupt from None
    loop.call_soon_threadsafe(signal.default_int_handler, signal.SIGINT, None)


def _fail(message: str, status: int) -> NoReturn:
    print("dragoman:", " ".join(message.split()), file=sys.stderr)
    sys.exit(status)
