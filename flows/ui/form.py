"""The fields of the ad-hoc form. One that is left empty follows nightcrawl.toml.

The server checks types and ranges before it creates a run. The run checks the text, since the
server could only show a regular expression as its error message.
"""

import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, get_args

from pydantic import Field

from nightcrawl.flows.settings.model import Settings
from nightcrawl.flows.settings.validation import validate
from nightcrawl.storage.errors import InputError
from nightcrawl.tasks import settings
from nightcrawl.tasks.frontier.seeds.files import parse_seed
from nightcrawl.tasks.frontier.settings import ScopeKind


def _field(title: str, description: str, **limits: Any) -> Any:
    # Prefect replaces a plain `title` with the parameter's name.
    return Field(description=description, json_schema_extra={"title": title}, **limits)


_Configured = Annotated[None, Field(title="As configured")]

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
Scope = Annotated[
    Annotated[ScopeKind, Field(title="Choose")] | _Configured,
    _field(
        "Scope",
        "How far to go: the seed's folder (prefix), its host, its whole domain, or "
        "any site. Usually host.",
    ),
]
MaxDepth = Annotated[
    Annotated[int, Field(title="Set", ge=0)] | _Configured,
    _field("Depth limit", "The most links from a seed; 0 is the seeds alone."),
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
    Annotated[float, Field(title="Set", ge=0, le=86400)] | _Configured,
    _field("Delay", "Seconds between requests to a host. Usually 1."),
]
Render = Annotated[
    Annotated[settings.Render, Field(title="Choose")] | _Configured,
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


def check(given: Mapping[str, Any]) -> None:
    """Validate the values. An error names the field by its title in the form."""
    try:
        validate({"the form": {name: value for name, value in given.items() if value is not None}})
    except InputError as error:
        titled = re.sub(r"(?m)^In the form, (\w+)", lambda name: _TITLES[name[1]], str(error))
        raise InputError(titled) from None


def without_flags(advice: str) -> str:
    """Advice that names a flag, for someone who has only the form and nightcrawl.toml."""

    def reword(flag: re.Match[str]) -> str:
        verb, name = "set " if flag[1] else "", flag[2].replace("-", "_")
        if name in _TITLES:
            return f"{verb}“{_TITLES[name]}” in the ad-hoc form"
        return f"{verb}{name} in nightcrawl.toml" if name in Settings.model_fields else flag[0]

    return re.sub(r"(?<!\S)(pass )?--([a-z-]+)", reword, advice)
