"""When a key's default profile serves a request that names no profile.

A profile that is named refuses other languages. A default one stands aside for them: its clients offer every
language that the server lists, and cannot say that they want no profile.
"""

from collections.abc import Sequence

from dragoman.errors import LanguageError, SettingsError, UnknownProfile
from dragoman.languages import normalize
from dragoman.pipelines.plans.profiles import Plan, Profiles


def for_translating(
    profiles: Profiles, name: str, source: str | None, target: str | Sequence[str] | None, engine: str | None
) -> str | None:
    """The profile's name if it serves this request, and otherwise None."""
    if not (plan := _opened(profiles, name, source)):
        return None
    if engine and not plan.translator.is_trainable:
        return None
    if not target:
        return name
    targets = profiles.targets(target)
    if plan.source and set(map(normalize, targets)) == {
        plan.source
    }:  # This is the way back, from a language to be detected.
        return None
    served = [each for each in targets if serves(profiles, name, source, each)]
    # One request has one profile, and these targets must not lose their glossary in silence.
    if served and len(served) < len(targets):
        others = ", ".join(each for each in targets if each not in served)
        raise LanguageError(
            f"this key's profile translates into {', '.join(served)} but not {others}; ask for those apart"
        )
    return name if served else None


def for_speaking(profiles: Profiles, name: str, language: str) -> str | None:
    """The profile's name if its voice is meant for this language, and otherwise None."""
    plan = _opened(profiles, name, None)
    return name if plan and (not plan.targets or language in (plan.source, *plan.languages)) else None


def serves(profiles: Profiles, name: str, source: str | None, target: str) -> bool:
    """Whether a profile, and its translator, take this pair."""
    try:
        profiles.plan(target, source, name)
    except LanguageError:
        return False
    return True


def _opened(profiles: Profiles, name: str, source: str | None) -> Plan | None:
    """The profile's plan, or None if it is for another source."""
    try:
        return profiles.open(source, name)
    except LanguageError:
        return None
    except UnknownProfile:
        # To go on without it would lose the client's terms, and might send its text to another translator.
        raise SettingsError(f"this key's profile {name} is not in the server's settings") from None
