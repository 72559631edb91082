"""The fields of the ad-hoc form. One that is left empty follows nightcrawl.toml.

The server checks types and ranges before it creates a run. The run checks the text, since the
server could only show a regular expression as its error message.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Final, Literal, get_args

from pydantic import MISSING, Field
from pydantic.json_schema import SkipJsonSchema

from nightcrawl.flows.settings.model import Settings
from nightcrawl.flows.settings.validation import validate
from nightcrawl.storage.errors import InputError
from nightcrawl.tasks import settings
from nightcrawl.tasks.frontier.seeds.files import parse_seed
from nightcrawl.tasks.frontier.settings import ScopeKind


def _field(title: str, description: str, **limits: Any) -> Any:
    # Prefect replaces a plain `title` with the parameter's name.
    return Field(description=description, json_schema_extra={"title": title}, **limits)


# The UI prints `Property is type "None"` for a schema that allows null, so none of these does.
# It also submits a default of None, which the server then refuses. So a number's is MISSING.
_Empty = SkipJsonSchema[None]
AS_CONFIGURED: Final = "as configured"  # a menu cannot be emptied again, so it has this choice

Seeds = Annotated[
    list[str],
    _field(
        "Seeds",
        "Where to start: URLs, or domains such as example.com.",
        min_length=1,
    ),
]
Remember = Annotated[
    bool,
    _field(
        "Add to the nightly crawl",
        "Keep these seeds fresh from now on. Otherwise they are crawled this once.",
    ),
]
MaxPages = Annotated[int, _field("Page budget", "Stop after this many page requests.", ge=1)]
MaxTime = Annotated[str, _field("Time budget", "Stop after this long, such as 90s, 30m or 2h.")]
Refresh = Annotated[
    bool,
    _field("Refresh", "Fetch every known page again, due or not. The seeds always are."),
]
NightlyRefresh = Annotated[bool, _field("Refresh", "Fetch every known page again, due or not.")]
Scope = Annotated[
    Literal["as configured", ScopeKind] | _Empty,
    _field(
        "Scope",
        "How far to go: the seed's folder (prefix), its host, its whole domain, or "
        "any site. Usually host.",
    ),
]
MaxDepth = Annotated[
    Annotated[int, Field(ge=0)] | _Empty | MISSING,
    _field(
        "Depth limit", "The most links from a seed; 0 is the seeds alone. Empty: as configured."
    ),
]
Include = Annotated[
    list[str],
    _field("Only URLs matching", "Regular expressions, such as /docs/."),
]
Exclude = Annotated[
    list[str],
    _field("Skip URLs matching", "Regular expressions, such as /tag/."),
]
Delay = Annotated[
    Annotated[float, Field(ge=0, le=86400)] | _Empty | MISSING,
    _field("Delay", "Seconds between requests to a host. Empty: as configured, usually 1."),
]
Render = Annotated[
    Literal["as configured", settings.Render] | _Empty,
    _field("Run scripts", "In a browser: never, always, or auto, where that adds text or links."),
]
_FIELDS = {
    "max_pages": MaxPages,
    "max_time": MaxTime,
    "refresh": Refresh,
    "scope": Scope,
    "max_depth": MaxDepth,
    "include": Include,
    "exclude": Exclude,
    "delay": Delay,
    "render": Render,
}
_TITLES = {name: get_args(field)[1].json_schema_extra["title"] for name, field in _FIELDS.items()}


def read_seeds(items: Sequence[str]) -> tuple[str, ...]:
    """Blank items and repeats are dropped."""
    seeds = []
    for number, item in enumerate(items, 1):
        try:
            seeds += [parse_seed(item)] if item.strip() else []
        except InputError as error:
            raise InputError(f"Seeds #{number}: {error}.") from None
    if not seeds:
        raise InputError("Seeds: give a URL, or a domain such as example.com.")
    return tuple(dict.fromkeys(seeds))


def read_settings(fields: Mapping[str, Any]) -> dict[str, Any]:
    """The valid values of the fields that are filled in. An error names a field by its title."""
    empty: tuple[object, ...] = None, MISSING, AS_CONFIGURED, []
    given = {name: value for name, value in fields.items() if value not in empty}
    try:
        validate({"the form": given})
    except InputError as error:
        titled = re.sub(r"(?m)^In the form, (\w+)", lambda name: _TITLES[name[1]], str(error))
        raise InputError(titled) from None
    return given


def without_flags(advice: str) -> str:
    """Advice that names a flag, for someone who has only the form and nightcrawl.toml."""

    def reword(flag: re.Match[str]) -> str:
        verb, name = "set " if flag[1] else "", flag[2].replace("-", "_")
        if name in _TITLES:
            value = f" to{flag[3]}" if flag[3] else ""
            return f"{verb}“{_TITLES[name]}”{value} in the ad-hoc form"
        return f"{verb}{name} in nightcrawl.toml" if name in Settings.model_fields else flag[0]

    return re.sub(r"(?<!\S)(pass )?--([a-z-]+)((?<=render) auto)?", reword, advice)
