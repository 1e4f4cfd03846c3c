"""What goes wrong with a broadcast. No message has a URL, since any part of one may be a credential."""

from dragoman.errors import DragomanError


class BroadcastError(DragomanError):
    """`status` is that of the HTTP answer, if one is the cause."""

    code = "stream_failed"

    def __init__(self, message: str, status: int | None = None) -> None:
        super().__init__(message)
        self.status = status


class Interrupted(BroadcastError):
    """A connection that had begun to bring sound ended, broke or hung."""


class Undecodable(BroadcastError):
    pass
