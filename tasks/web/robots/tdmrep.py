"""The W3C's TDM Reservation Protocol, by which a site reserves its text from data mining."""

import json

from nightcrawl.tasks.web.robots.robots_txt import Robots

PATH = "/.well-known/tdmrep.json"
_MAX_RULES = 1000


def reservation(value: object) -> bool | None:
    """A `tdm-reservation` is 1 or 0. Anything else counts as unset."""
    return {"1": True, "0": False}.get(str(value).strip())


class Reservations:
    """A tdmrep.json. Its locations are written as robots.txt's are, but the first match decides."""

    def __init__(self, body: bytes) -> None:
        try:
            listed = json.loads(body)
        except (ValueError, RecursionError):
            listed = []
        self.rules = [
            (location, _matcher(location), reserved)
            for rule in (listed[:_MAX_RULES] if isinstance(listed, list) else ())
            if isinstance(rule, dict) and isinstance(location := rule.get("location"), str)
            if (reserved := reservation(rule.get("tdm-reservation"))) is not None
        ]

    def covering(self, url: str) -> str | None:
        """The location that reserves a URL, if one does."""
        for location, matcher, reserved in self.rules:
            if matcher.refusal(url):
                return location if reserved else None
        return None


def _matcher(location: str) -> Robots:
    return Robots(
        f"User-agent: *\nDisallow: {'%20'.join(location.split())}".encode(errors="replace")
    )
