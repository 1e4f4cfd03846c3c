"""What the operator can set, and where it is read from."""

from dragoman.settings.sections import (
    ChannelSettings,
    ClientSettings,
    ClusterSettings,
    LimitSettings,
    LiveSettings,
    ModelSettings,
    ProfileSettings,
    QueueSettings,
    ServerSettings,
    Settings,
    WebhookSettings,
)
from dragoman.settings.services import Role, ServiceSettings
from dragoman.settings.sources import home_folder, load, models_folder
from dragoman.settings.values import Quality, seconds_in

__all__ = [
    "ChannelSettings",
    "ClientSettings",
    "ClusterSettings",
    "LimitSettings",
    "LiveSettings",
    "ModelSettings",
    "ProfileSettings",
    "Quality",
    "QueueSettings",
    "Role",
    "ServerSettings",
    "ServiceSettings",
    "Settings",
    "WebhookSettings",
    "home_folder",
    "load",
    "models_folder",
    "seconds_in",
]
