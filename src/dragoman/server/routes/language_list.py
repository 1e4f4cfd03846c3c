"""The languages that this server offers."""

from cachetools.func import ttl_cache

from dragoman import languages as names
from dragoman.models import Need
from dragoman.server.http import schemas
from dragoman.server.state import ServerState


# It takes over 10 ms, and every listener of a talk asks.
@ttl_cache(4, 10)
def offered(state: ServerState) -> list[schemas.Language]:
    pairs = state.engines.library.pairs()
    codes = sorted(state.engines.offered or {code for pair in pairs for code in pair})

    def reaches(source: str, target: str) -> bool:
        return source != target and ((source, target) in pairs or {(source, "en"), ("en", target)} <= pairs)

    return [language(state, code, [target for target in codes if reaches(code, target)]) for code in codes]


def language(state: ServerState, code: str, targets: list[str]) -> schemas.Language:
    voice = state.engines.library.covers(Need.voice(code))
    return schemas.Language(code=code, name=names.name(code), targets=targets, voice=voice)
