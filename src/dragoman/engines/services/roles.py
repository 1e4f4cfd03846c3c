"""The three roles that a service can fill in a plan: recogniser, translator and voice."""

from dragoman.flow import Audio
from dragoman.settings import Role

# What a service in each takes and gives.
ROLES: dict[Role, tuple[type, type]] = {
    "recognizer": (Audio, str),
    "translator": (str, str),
    "voice": (str, Audio),
}


def needs(role: Role | None, source: str | None, target: str | None) -> tuple[str | None, ...]:
    """The languages that a service in a role must serve."""
    return {"recognizer": (source,), "translator": (source, target), "voice": (target,), None: ()}[role]
