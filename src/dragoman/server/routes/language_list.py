"""The languages that this server offers."""

from cachetools.func import ttl_cache

from dragoman import languages
from dragoman.models import Need
from dragoman.models.routes import routes
from dragoman.server.http import schemas
from dragoman.server.state import ServerState


# It takes over 10 ms, and every listener of a talk asks.
@ttl_cache(4, 10)
def offered(state: ServerState) -> list[schemas.Language]:
    pairs = state.engines.library.pairs()
    codes = sorted(state.engines.offered or {code for pair in pairs for code in pair})

    def is_served(source: str, target: str) -> bool:
        return any((each.source, each.target) in pairs for each in Need.translator(source, target).widened())

    def targets(source: str) -> list[str]:
        return [target for target in codes if target != source and routes(source, target, is_served)]

    return [language(state, code, targets(code)) for code in codes]


def language(state: ServerState, code: str, targets: list[str]) -> schemas.Language:
    voice = state.engines.library.covers(Need.voice(code))
    return schemas.Language(code=code, name=languages.name(code), targets=targets, voice=voice)
