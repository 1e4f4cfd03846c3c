"""Reading the operator's files, and saying what is wrong in them."""

import os
import tomllib
from pathlib import Path
from typing import Any, get_args, get_origin

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from dragoman.errors import SettingsError, suggestion
from dragoman.settings.values import file_or_name


def read_toml(path: Path) -> dict[str, Any]:
    """Read a file of settings, which is UTF-8 with or without a byte order mark."""
    try:
        return parse_toml(path.read_text(encoding="utf-8-sig"), path)
    except OSError as error:
        raise SettingsError(f"cannot read the settings in {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8; save it as UTF-8") from None


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    """Parse settings or a descriptor. The paths in it count from the file's own folder."""
    try:
        values = tomllib.loads(text)
    except ValueError as error:
        raise SettingsError(f"{path} is not valid TOML: {error}") from None
    except RecursionError:
        raise SettingsError(f"{path} is nested too deeply") from None
    for table in (*_tables(values, "services"), *_tables(values, "nodes")):
        if table.keys() & {"command", "python", "folder", "order"}:
            table["folder"] = beside(path, table.get("folder", "."))
    for table in _tables(values, "profiles"):
        table |= {key: beside(path, table[key]) for key in table.keys() & {"graph", "vocabulary"}}
        for key in table.keys() & {"glossary", "memory"}:
            listed = table[key] if isinstance(table[key], list) else [table[key]]
            table[key] = [
                beside(path, each) if isinstance(file_or_name(str(each)), Path) else each for each in listed
            ]
    if isinstance(cluster := values.get("cluster"), dict) and "credentials" in cluster:
        cluster["credentials"] = beside(path, cluster["credentials"])
    if isinstance(server := values.get("server"), dict):
        server |= {key: beside(path, server[key]) for key in server.keys() & {"certificate", "private_key"}}
    return values


def beside(file: Path, name: Any) -> Any:
    """A path that is named in `file`, from that file's folder. What is no string is left for validation."""
    return file.absolute().parent / os.path.expanduser(name) if isinstance(name, str) else name  # noqa: PTH111


def keys_at(shape: type[BaseModel], path: list[str]) -> list[str]:
    """The keys that the section at `path` takes."""
    section: Any = shape
    for key in path:
        if get_origin(section) is dict:
            section = get_args(section)[1]
        elif field := getattr(section, "model_fields", {}).get(key):
            section = field.annotation
        else:
            return []
    return list(getattr(section, "model_fields", ()))


def culprit(errors: ValidationError) -> ErrorDetails:
    """The first error, unless a later one is a misspelt key, which is the likely cause of the rest."""
    return min(errors.errors(), key=lambda each: each["type"] != "extra_forbidden")


def explain(errors: ValidationError, shape: type[BaseModel], noun: str = "setting") -> str:
    """A validation error as one line, which names the key and the cause and never quotes the value."""
    error = culprit(errors)
    path = [str(key) for key in error["loc"]]
    if error["type"] == "extra_forbidden":
        return f"unknown {noun} {'.'.join(path)}{suggestion(path[-1], keys_at(shape, path[:-1]))}"
    return ": ".join(filter(None, [".".join(path), error["msg"].removeprefix("Value error, ")]))


def _tables(values: dict[str, Any], section: str) -> list[dict[str, Any]]:
    tables = values.get(section)
    return [each for each in tables.values() if isinstance(each, dict)] if isinstance(tables, dict) else []
