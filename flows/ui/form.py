"""The fields of the ad-hoc form. One that is left empty follows nightcrawl.toml.

The server checks what JSON Schema can say before it creates a run. The run checks the rest.
"""

from typing import Annotated, Any

from pydantic import Field

from nightcrawl.tasks.frontier.settings import ScopeKind


def _field(title: str, description: str, **limits: Any) -> Any:
    # Prefect replaces a plain `title` with the parameter's name.
    return Field(description=description, json_schema_extra={"title": title}, **limits)


_Configured = Annotated[None, Field(title="As configured")]

Seeds = Annotated[
    list[Annotated[str, Field(pattern=r"^\s*(https?://\S.*|[^\s:/]+(:\d+)?(/.*)?)\s*$")]],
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
MaxTime = Annotated[
    str,
    _field(
        "Time budget",
        "Stop after this long, such as 90s, 30m or 2h.",
        pattern=r"^\s*\d+(\.\d+)?(\s*[wdhms]\s*\d+(\.\d+)?)*\s*[wdhms]?\s*$",
    ),
]
Refresh = Annotated[
    bool,
    _field("Refresh", "Fetch known pages again even if they are not due yet."),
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
