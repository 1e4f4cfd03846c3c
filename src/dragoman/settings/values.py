"""The kinds of value that settings have."""

import ipaddress
import re
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ByteSize, ConfigDict, Field

# The glossaries that a request or a profile may name, and the memories. Each is asked about every sentence.
MOST_LEXICONS = 16


def _commas(value: object) -> object:
    """Split `a,b` or `["a", "b"]` into a list. The bracket that opens `[::1]:8701` is not a list's."""
    if not isinstance(value, str):
        return value
    items = value.strip()
    if items.startswith("[") and items.endswith("]"):
        items = items[1:-1]
    return [word for item in items.split(",") if (word := item.strip(" \"'"))]


def _has_unit(size: int) -> int:
    if 0 < size < 1_000_000:
        raise ValueError('that is under a megabyte; give a unit, as in "2GB"')
    return size


def seconds_in(duration: object) -> object:
    """A duration in seconds: `90m` is 5,400. The units are s, m, h and d. Any other value is left."""
    if isinstance(duration, str) and (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd])", duration.strip())):
        return float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86_400}[match[2]]
    return duration


def _host_or_network(name: str) -> str:
    try:
        ipaddress.ip_network(name, strict=False)
    except ValueError:
        if not re.fullmatch(r"[\w.-]*[A-Za-z][\w.-]*", name):
            raise ValueError("give an address, a network such as 10.0.0.0/8, or a host's name") from None
    return name.lower()


def _url(url: str) -> str:
    if not re.fullmatch(r"https?://[^/?#\s]+(/[^?#\s]*)?", url):
        raise ValueError("give an address that begins with http:// or https://, and has no query")
    return url


def _mirror(url: str) -> str:
    try:
        return url if url == "none" else _url(url)
    except ValueError as error:
        raise ValueError(f'{error}, or "none"') from None


def file_or_name(given: str | Path) -> str | Path:
    """A path, or else the name of a stored glossary or memory, which has no dot and no slash."""
    return Path(given) if re.search(r"[./\\]", str(given)) else given


def stored_name(name: str) -> str:
    if not re.fullmatch(r"\w[\w -]{0,63}(?<! )", name):
        raise ValueError("a name is up to 64 letters, digits, spaces, hyphens and underscores")
    return name


def _listed(value: object) -> object:
    """A file's name may have a comma."""
    return value if isinstance(value, list | tuple) else [value] if value else []


def check_address(address: str) -> str:
    found = re.fullmatch(r"(?:\[[\da-fA-F:.]+\]|[\w.-]+):(\d{1,5})", address)
    if not found or not 0 < int(found[1]) < 65536:
        raise ValueError("give HOST:PORT, such as 10.0.0.2:8701")
    return address


Address = Annotated[str, AfterValidator(check_address)]
Addresses = Annotated[list[Address], BeforeValidator(_commas)]
FileOrName = Annotated[str | Path, AfterValidator(file_or_name)]
FilesOrNames = Annotated[list[FileOrName], Field(max_length=MOST_LEXICONS), BeforeValidator(_listed)]
StoredName = Annotated[str, AfterValidator(stored_name)]
Port = Annotated[int, Field(ge=0, le=65535)]
Reference = Annotated[str, Field(pattern=r"^[\w.]+:[\w.]+$")]
Url = Annotated[str, AfterValidator(_url)]
Mirror = Annotated[str, AfterValidator(_mirror)]
Quality = Literal["fast", "balanced", "best"]
Names = Annotated[list[str], BeforeValidator(_commas)]
Count = Annotated[int, Field(ge=1)]
Seconds = Annotated[float, Field(gt=0, allow_inf_nan=False), BeforeValidator(seconds_in)]
Durations = Annotated[list[Seconds], BeforeValidator(_commas)]
Hosts = Annotated[list[Annotated[str, AfterValidator(_host_or_network)]], BeforeValidator(_commas)]
Megabytes = Annotated[ByteSize, AfterValidator(_has_unit)]


class Section(BaseModel):
    """A table of settings. It is immutable, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True)
