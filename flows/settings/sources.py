"""Where settings come from: a flag or flow parameter, NIGHTCRAWL_*, nightcrawl.toml, a default.

Commands that only read need no more than the store's place, so this imports no settings model
until it is asked for one.
"""

import os
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from nightcrawl.storage.errors import InputError

if TYPE_CHECKING:
    from nightcrawl.flows.settings.model import Settings

DEFAULT_CONFIG = "nightcrawl.toml"
PREFIX = "NIGHTCRAWL_"
_PATHS = ("store", "ca_bundle", "signing_key", "traffic", "shard_batches", "cookies")


def load_settings(given: Mapping[str, Any], config: str | None = None) -> "Settings":
    """`given` holds flags or flow parameters, where None means that one was left out."""
    from nightcrawl.flows.settings.validation import from_text, validate

    path = config_path(config)
    layers = {
        str(path): read_config(path) if path else {},
        "the environment": {
            name: from_text(name, text) for name, text in _environment().items() if name != "config"
        },
        "the command": {name: value for name, value in given.items() if value is not None},
    }
    return validate(layers)


def store_location(given: str | None, config: str | None) -> str:
    return given or unchecked("store", config) or "crawl"


def unchecked(name: str, config: str | None) -> str | None:
    """One setting, from the environment or the file, though the others may be wrong."""
    if value := _environment().get(name):
        return value
    values = read_config(path) if (path := config_path(config)) else {}
    return str(values[name]) if name in values else None


def config_path(config: str | None) -> Path | None:
    if named := config or _environment().get("config"):
        return Path(named).expanduser().absolute()
    return Path(DEFAULT_CONFIG).absolute() if Path(DEFAULT_CONFIG).exists() else None


def read_config(path: Path) -> dict[str, Any]:
    """Relative paths in the file, the default store among them, are relative to the file."""
    from nightcrawl.tasks.web.text_files import read_text

    try:
        text = read_text(path.read_bytes(), str(path), "save it from a text editor.")
        values = {"store": "crawl"} | tomllib.loads(text)
    except OSError as error:
        raise InputError(f"Cannot read the config file {path}: {error.strerror}.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(f"{path} is not valid TOML: {error}. {_hint(text, error)}") from None
    sites = values.get("site")
    for table in (values, *(sites if isinstance(sites, list) else [sites])):
        for name in _PATHS if isinstance(table, dict) else ():
            if isinstance(value := table.get(name), str) and value and "://" not in value:
                table[name] = str(path.parent / Path(value).expanduser())
    return values


def _environment() -> dict[str, str]:
    return {
        name.removeprefix(PREFIX).lower(): text
        for name, text in os.environ.items()
        if name.startswith(PREFIX) and text
    }


def _hint(text: str, error: tomllib.TOMLDecodeError) -> str:
    """The line itself is not shown, since it may hold a credential."""
    place = re.search(r"line (\d+)", str(error))
    line = "".join(text.splitlines()[int(place[1]) - 1 : int(place[1])]) if place else ""
    if re.search("[“”‘’]", line):
        return "Replace the curly quotes there with straight ones."
    if "\\" in line:
        return "Put text that has backslashes in 'single quotes'."
    if not line.isascii():
        return "Look there for an unusual space or other character outside quotes."
    return 'Write each setting once, as name = value, with text in "quotes".'
