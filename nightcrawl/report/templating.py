"""The templates' environment, which the report and `nightcrawl browse` share."""

import re
from urllib.parse import unquote

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from nightcrawl.explore.events import describe_event, money
from nightcrawl.explore.output import terminal
from nightcrawl.explore.status_text import ending


def environment(*packages: str) -> Environment:
    """With the templates of these packages too. Every value is escaped."""
    templates = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "nightcrawl.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=_escape_controls,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "number": "{:,}".format,
        "percent": "{:.0%}".format,
        "day": lambda day: f"{day.day} {day:%b %Y}",
        "relative": terminal.relative,
        "moment": terminal.moment,
        "size": terminal.size,
        "duration": terminal.duration,
        "counted": terminal.counted,
        "ending": ending,
        "event": describe_event,
        "money": money,
        "address": lambda url: unquote(re.sub(r"^https?://", "", url)),
        "href": str,  # where a link to a crawled page leads
    }
    templates.tests["web"] = lambda url: str(url).startswith(("http://", "https://"))
    return templates


def _escape_controls(value: object) -> object:
    """Escape control characters, which HTML escaping keeps. Some would reverse a line of text."""
    is_text = isinstance(value, str) and not hasattr(value, "__html__")  # not a macro's output
    return terminal.plain(value) if is_text else value
