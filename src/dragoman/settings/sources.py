"""Settings, from the strongest source to the weakest: flags, variables, the file, defaults."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs
from pydantic import ValidationError

from dragoman.errors import SettingsError
from dragoman.settings.files import explain, keys_at, parse_toml, read_text
from dragoman.settings.sections import Settings


def home_folder() -> Path:
    chosen = os.environ.get("DRAGOMAN_HOME")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("dragoman")


def models_folder() -> Path:
    chosen = os.environ.get("DRAGOMAN_MODELS")
    return Path(chosen).expanduser() if chosen else platformdirs.user_data_path("dragoman-models")


def load(file: str | os.PathLike[str] | None = None, flags: Mapping[str, Any] | None = None) -> Settings:
    """Read the settings. The current folder is never searched, since settings can name code to run."""
    named = file or os.environ.get("DRAGOMAN_CONFIG")
    path = Path(named).expanduser() if named else platformdirs.user_config_path("dragoman") / "config.toml"
    in_file = parse_toml(read_text(path, "the settings"), path) if named or path.exists() else {}
    sources = {
        str(path): in_file,
        **_from_variables(in_file),
        "the given settings": flags or {},
    }
    merged: dict[str, Any] = {}
    for origin, values in sources.items():
        merged = _merge(merged, values)
        try:
            settings = Settings.model_validate(merged)
        except ValidationError as error:
            raise SettingsError(f"{origin}: {explain(error, Settings)}") from None
    return settings


def _from_variables(in_file: Mapping[str, Any]) -> dict[str, Any]:
    """Read `DRAGOMAN_SECTION__KEY`, with a name too where there is a table. Ignore unknown ones."""
    values: dict[str, Any] = {}
    for variable, text in os.environ.items():
        path = variable.removeprefix("DRAGOMAN_").lower().split("__")
        known = any(path[depth] in keys_at(Settings, path[:depth]) for depth in range(1, len(path)))
        if variable.startswith("DRAGOMAN_") and text and known:
            # A variable's name has no small letters or hyphens, and a profile's may.
            names = {name.lower().replace("-", "_"): name for name in in_file.get(path[0], ()) if path[2:]}
            path[1] = names.get(path[1], path[1])
            value: Any = text
            for key in reversed(path):
                value = {key: value}
            values[variable] = value
    return values


def _merge(weak: Mapping[str, Any], strong: Mapping[str, Any]) -> dict[str, Any]:
    merged = dict(weak)
    for key, value in strong.items():
        both_tables = isinstance(value, Mapping) and isinstance(merged.get(key), Mapping)
        merged[key] = _merge(merged[key], value) if both_tables else value
    return merged
