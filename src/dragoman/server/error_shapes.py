"""Each dialect's shape for an error, chosen by the path."""

import re
from typing import Any

LIBRETRANSLATE = re.compile(
    r"/(?:translate(?:_file)?|detect|languages|suggest|frontend/settings|download_file/.*)"
)
_OPENAI = re.compile(r"/v1/(?:audio|models)(?:/.*)?")


def shaped(path: str, status: int, code: str, message: str, *, keyless: bool = False) -> tuple[int, Any]:
    """The status and the body. `keyless` is whether a key was missing, and not wrong."""
    if LIBRETRANSLATE.fullmatch(path):
        return {401: 400 if keyless else 403, 413: 400, 415: 400, 422: 400}.get(status, status), {
            "error": message
        }
    if path.startswith("/v2/"):
        return {401: 403, 422: 400}.get(status, status), {"message": message}
    if _OPENAI.fullmatch(path):
        kind = (
            "server_error"
            if status >= 500
            else "rate_limit_error"
            if status == 429
            else "invalid_request_error"
        )
        code = "invalid_api_key" if status == 401 else code
        return {422: 400}.get(status, status), {
            "error": {"message": message, "type": kind, "param": None, "code": code}
        }
    return status, {"error": {"code": code, "message": message}}
