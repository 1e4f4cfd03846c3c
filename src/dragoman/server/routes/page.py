"""The web page. Its files are in `web`, and need no key: they hold nothing but code."""

from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

from fastapi import APIRouter, Response

from dragoman.errors import NotFound

router = APIRouter(include_in_schema=False)

_MEDIA = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
        "media-src blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "referrer-policy": "no-referrer",
    "permissions-policy": "microphone=(self), camera=()",
}


@router.api_route("/", methods=["GET", "HEAD"])
async def home() -> Response:
    return await asset("index.html")


@router.get("/docs")
async def docs() -> Response:
    return await asset("docs.html")


@router.get("/web/{name:path}")
async def asset(name: str) -> Response:
    if name not in _assets():
        raise NotFound("the page has no such file")
    return Response(_assets()[name], headers=_HEADERS, media_type=_MEDIA[name.rpartition(".")[2]])


@cache
def _assets() -> dict[str, bytes]:
    return dict(_files_in(files("dragoman.server").joinpath("web")))


def _files_in(folder: Traversable, prefix: str = "") -> Iterator[tuple[str, bytes]]:
    for each in folder.iterdir():
        if each.is_dir():
            yield from _files_in(each, f"{prefix}{each.name}/")
        elif each.name.rpartition(".")[2] in _MEDIA:
            yield prefix + each.name, each.read_bytes()
