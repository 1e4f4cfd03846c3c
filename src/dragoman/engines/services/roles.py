"""The three places that an engine can have."""

from dragoman.flow import Audio
from dragoman.settings import Role

# For each: its model's task, and what a service in it takes and gives.
ROLES: dict[Role, tuple[str, type, type]] = {
    "recognizer": ("recognize", Audio, str),
    "translator": ("translate", str, str),
    "voice": ("speak", str, Audio),
}


def needs(role: Role | None, source: str | None, target: str | None) -> tuple[str | None, ...]:
    """The languages that a service in a role must serve."""
    return {"recognizer": (source,), "translator": (source, target), "voice": (target,), None: ()}[role]
