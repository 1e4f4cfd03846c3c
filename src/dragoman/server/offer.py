"""The languages that this server offers."""

from cachetools.func import ttl_cache

from dragoman.models import Need
from dragoman.server import shapes
from dragoman.server.state import State
from dragoman.text import languages as names


# It takes over 10 ms, and every listener of a talk asks.
@ttl_cache(4, 10)
def offered(state: State) -> list[shapes.Language]:
    pairs = state.engines.shelf.pairs()
    codes = sorted(state.engines.offered or {code for pair in pairs for code in pair})

    def reaches(source: str, target: str) -> bool:
        return source != target and ((source, target) in pairs or {(source, "en"), ("en", target)} <= pairs)

    return [language(state, code, [target for target in codes if reaches(code, target)]) for code in codes]


def language(state: State, code: str, targets: list[str]) -> shapes.Language:
    voice = state.engines.shelf.covers(Need.voice(code))
    return shapes.Language(code=code, name=names.name(code), targets=targets, voice=voice)
