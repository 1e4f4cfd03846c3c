"""A server's errors, as the exceptions that the same mistakes raise without a server."""

import json
from collections.abc import Mapping

from dragoman.errors import AuthError, DragomanError, InputError, LanguageError, LimitError, ModelError

_BY_CODE: dict[str, type[DragomanError]] = {
    **{kind.code: kind for kind in (AuthError, InputError, LanguageError, LimitError, ModelError)},
    "overloaded": LimitError,
    "slow_reader": LimitError,
    "unknown_profile": InputError,
}


class Unreachable(DragomanError):
    code = "unreachable"


def unreachable(url: str, error: Exception) -> Unreachable:
    """A transport's error, with a remedy for the usual mistakes about TLS."""
    cause = str(error) or type(error).__name__
    if "CERTIFICATE_VERIFY_FAILED" in cause:
        cause = cause.rpartition(": ")[2].partition(" (")[0].rstrip(".")
        cause += "; to trust its certificate's authority, name that file in SSL_CERT_FILE"
    elif "without sending a response" in cause and url.startswith("http:"):
        cause = "it hung up; if it has a certificate, use https://"
    return Unreachable(f"cannot reach the server at {url}: {cause}")


def from_code(code: str, message: str, otherwise: type[DragomanError] = DragomanError) -> DragomanError:
    if code == AuthError.code:
        message = f"{message.partition(',')[0]}; give one as client.key, or in DRAGOMAN_CLIENT__KEY"
    error = _BY_CODE.get(code, otherwise)(message)
    error.code = code
    return error


def from_response(status: int, headers: Mapping[str, str], body: bytes) -> DragomanError:
    try:
        said = json.loads(body)["error"]
        error = from_code(said["code"], said["message"], InputError if 400 <= status < 500 else DragomanError)
    except (ValueError, LookupError, TypeError):
        error = DragomanError(
            f"the server, or a proxy before it, answered with HTTP {status}; check its address"
        )
        error.code = "bad_gateway" if status in (502, 503, 504) else error.code
    if isinstance(error, LimitError) and headers.get("retry-after", "").isdecimal():
        error.retry_after = int(headers["retry-after"])
    return error
