"""The public surface, which programs are written against. Run this module to record what is new in it."""

import dataclasses
import inspect
import re
import sys
import typing
from pathlib import Path
from types import SimpleNamespace

import typer
from fastapi.routing import iter_route_contexts
from pydantic import BaseModel

import dragoman
from dragoman.cli.app import app
from dragoman.server.app import make_app
from dragoman.settings import Settings

FILE = Path(__file__).with_name("surface.txt")
RECORD = "python -m tests.releases.surface"
HEADING = f"""\
# What programs may rely on. `{RECORD}` adds what is new, and takes nothing away.
# A parameter that can be given by position has its number, and one that may be left out ends in `?`.
"""
# The package's layers use these among themselves, and the manual does not have them.
_INTERNAL = {"bound", "emptied", "rough", "summary"}
_SPECIAL = {"__init__", "__call__", "__enter__", "__aenter__"}


def current():
    """Each entry, with its parts."""
    entries = [*_python(), *_commands(typer.main.get_command(app), "dragoman"), *_routes()]
    return dict(sorted([*entries, *_settings(Settings, "")], key=lambda entry: entry[0]))


def recorded():
    lines = [line.partition(": ") for line in FILE.read_text().splitlines() if not line.startswith("#")]
    return {name: parts.split() for name, _, parts in lines}


def beyond(these, those):
    """What only the first of two surfaces has."""
    entries = [name for name in these if name not in those]
    shared = [name for name in these if name in those]
    return entries + [f"{name}: {part}" for name in shared for part in these[name] if part not in those[name]]


def breaks(before, now):
    """What a program that was written `before` may stumble over."""
    demanded = [
        f"{name}: {part} is new, and cannot be left out"
        for name, parts in now.items()
        if name.endswith("()") and name in before
        for part in parts
        if part not in before[name] and not part.endswith("?")
    ]
    return [f"{each} is gone, or has changed" for each in beyond(before, now)] + demanded


def _python():
    for name in dragoman.__all__:
        thing = getattr(dragoman, name)
        if not inspect.isclass(thing):
            yield _callable(name, thing) if inspect.isfunction(thing) else (f"python {name}", [])
            continue
        fields = [each.name for each in dataclasses.fields(thing)] if dataclasses.is_dataclass(thing) else []
        own = [base for base in thing.__mro__ if base.__module__.startswith("dragoman")]
        for key in {key for base in own for key in vars(base) if _is_public(key)}:
            member = getattr(thing, key)
            if not inspect.isroutine(member):
                fields.append(key)
            elif member.__module__.startswith("dragoman"):
                yield _callable(f"{name}.{key}", member)
        bases = [base.__name__ for base in thing.__mro__[1:] if base.__name__ in dragoman.__all__]
        public = sorted(set(filter(_is_public, fields)))
        yield f"python {name}", [*(f"({base})" for base in bases), *public]


def _is_public(name):
    return name in _SPECIAL or not (name.startswith("_") or name in _INTERNAL)


def _callable(name, function):
    parts = []
    parameters = [each for each in inspect.signature(function).parameters.values() if each.name != "self"]
    for number, each in enumerate(parameters, 1):
        optional = "" if each.default is each.empty else "?"
        if each.kind is each.VAR_KEYWORD and typing.get_origin(each.annotation) is typing.Unpack:
            parts += [f"{key}?" for key in typing.get_args(each.annotation)[0].__annotations__]
        elif each.kind in (each.VAR_KEYWORD, each.VAR_POSITIONAL):
            parts.append("**?" if each.kind is each.VAR_KEYWORD else "*?")
        else:
            parts.append(f"{'' if each.kind is each.KEYWORD_ONLY else f'{number}.'}{each.name}{optional}")
    waits = inspect.iscoroutinefunction(function) or inspect.isasyncgenfunction(function)
    return f"python {name}()", ["async"] * waits + parts


def _commands(command, words):
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    options = [each for each in command.params if each.param_type_name == "option"]
    flags = sorted(flag for each in options for flag in (*each.opts, *each.secondary_opts))
    places = [f"{number}{'' if each.required else '?'}" for number, each in enumerate(arguments, 1)]
    yield f"command {words}", places + flags
    for name, inner in getattr(command, "commands", {}).items():
        yield from _commands(inner, f"{words} {name}")


def _routes():
    """The names of a path's variables are nothing to a client."""
    methods = {}
    for route in iter_route_contexts(make_app(SimpleNamespace(settings=Settings())).routes):
        path = re.sub(r"\{.*?\}", "*", route.path or route.original_route.path)
        methods.setdefault(f"route {path}", set()).update(route.methods or ["WS"])
    return [(name, sorted(own)) for name, own in methods.items()]


def _settings(section, prefix):
    keys = []
    for key, field in section.model_fields.items():
        kinds = field.annotation, *typing.get_args(field.annotation)
        if inner := next(
            (each for each in kinds if inspect.isclass(each) and issubclass(each, BaseModel)), None
        ):
            named = "NAME." if typing.get_origin(field.annotation) is dict else ""
            yield from _settings(inner, f"{prefix}{key}.{named}")
        else:
            keys.append(key)
    if keys:
        yield f"settings [{prefix.rstrip('.')}]", sorted(keys)


def main():
    now = current()
    if broken := breaks(recorded(), now):
        sys.exit("\n".join(["Nothing was recorded, since this would break programs:", *broken]))
    lines = [f"{name}: {' '.join(parts)}" if parts else name for name, parts in now.items()]
    FILE.write_text(HEADING + "".join(f"{line}\n" for line in lines))


if __name__ == "__main__":
    main()
