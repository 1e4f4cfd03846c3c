"""The two ways in which a model cannot be had. Only the first justifies remembering a fallback.

Each message is a clause that reads well after the model's name and a colon.
"""

from dragoman.errors import ModelError

OFFLINE = "offline mode is on (models.offline, or HF_HUB_OFFLINE)"
CONNECT = "connect to the network, or bring the model with `dragoman models import`"


class Unusable(ModelError):
    """Trying again would end the same way: the hub refuses the model, or we cannot run its files."""


class HubUnreachable(ModelError):
    """The hub or the mirror gave no verdict: there is no network, it is in trouble, or we may not ask."""
