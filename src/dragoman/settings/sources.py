"""Settings, from the strongest source to the weakest: flags, variables, the file, defaults."""

import os
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import ValidationError

from dragoman.errors import SettingsError
from dragoman.settings.files import explain, keys_at, read_toml
from dragoman.settings.sections import Settings


def home_folder() -> Path:
    """Where a server keeps its data."""
    chosen = os.environ.get("DRAGOMAN_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("dragoman")


def models_folder() -> Path:
    """Where models are installed."""
    chosen = os.environ.get("DRAGOMAN_MODELS")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("dragoman-models")


def load(file: str | os.PathLike[str] | None = None, flags: Mapping[str, Any] | None = None) -> Settings:
    """Read the settings. The current folder is never searched, since settings can name code to run."""
    # Late, because a child process that needs only the types should not pay for it.
    from pydantic_settings import BaseSettings, EnvSettingsSource, InitSettingsSource

    named = file or os.environ.get("DRAGOMAN_CONFIG")
    path = Path(named).expanduser() if named else platformdirs.user_config_path("dragoman") / "config.toml"
    in_file = read_toml(path) if named or path.exists() else {}

    class Merged(  # type: ignore[misc]  # Each base has its own type of `model_config`.
        BaseSettings,
        Settings,
        env_prefix="dragoman_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        case_sensitive=True,
        enable_decoding=False,
    ):
        @classmethod
        def settings_customise_sources(cls, *_: Any, **__: Any) -> tuple[Any, ...]:
            variables = EnvSettingsSource(cls)
            variables.env_vars = _known(variables.env_vars)
            return InitSettingsSource(cls, dict(flags or {})), variables, InitSettingsSource(cls, in_file)

    try:
        return Settings.model_construct(**dict(Merged()))
    except ValidationError as error:
        where = f" (from {path}, a variable or a flag)" if in_file else ""
        raise SettingsError(explain(error, Settings) + where) from None


def _known(variables: Mapping[str, str | None]) -> dict[str, str | None]:
    """The variables that name a setting, in small letters. A name in a service's `env` keeps its case."""
    known = {}
    for variable, value in variables.items():
        folded = re.sub(r"^DRAGOMAN_(?:SERVICES__.+?__ENV__|.*)", lambda found: found[0].lower(), variable)
        path = folded.removeprefix("dragoman_").split("__")
        if any(path[depth] in keys_at(Settings, path[:depth]) for depth in range(1, len(path))):
            known[folded] = value
    return known
