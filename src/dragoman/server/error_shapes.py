"""The status and the body of an error in each dialect, which is known by the path."""

import re
from typing import Any

LIBRETRANSLATE = re.compile(
    r"/(?:translate(?:_file)?|detect|languages|suggest|frontend/settings|download_file/.*)"
)
_OPENAI = re.compile(r"/v1/(?:audio|models)(?:/.*)?")


def shaped(path: str, status: int, code: str, message: str, *, keyless: bool = False) -> tuple[int, Any]:
    """The status and the body. `keyless` is whether a key was missing, and not wrong."""
    if LIBRETRANSLATE.fullmatch(path):
        statuses = {401: 400 if keyless else 403, 413: 400, 415: 400, 422: 400}
        return statuses.get(status, status), {"error": message}
    if path.startswith("/v2/"):
        return {401: 403, 422: 400}.get(status, status), {"message": message}
    if _OPENAI.fullmatch(path):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        error = {"message": message, "type": kind, "param": None, "code": code}
        if status == 429:
            error["type"] = "rate_limit_error"
        elif status == 401:
            error["code"] = "invalid_api_key"
        return {422: 400}.get(status, status), {"error": error}
    return status, {"error": {"code": code, "message": message}}
