"""What a purge erases. Like the blocklist, it makes no difference between http and https."""

import re
from dataclasses import dataclass
from enum import StrEnum

from nightcrawl.tasks.frontier.seeds.files import parse_seed
from nightcrawl.tasks.web.urls.normalize import host_of, identity, origin_of


class Reach(StrEnum):
    PAGE = "page"
    PREFIX = "prefix"
    SITE = "site"


@dataclass(frozen=True, slots=True)
class Target:
    key: str
    reach: Reach

    @classmethod
    def parse(cls, text: str, reach: Reach | None = None) -> "Target":
        """A bare host name is a site. With a port, a site is only what that port serves."""
        key = identity(parse_seed(text))
        reach = reach or (Reach.PAGE if "/" in text else Reach.SITE)
        if reach is not Reach.SITE:
            return cls(key, reach)
        has_port = not origin_of(key).endswith(host_of(key))
        return cls(f"{origin_of(key)}/", Reach.PREFIX if has_port else Reach.SITE)

    @property
    def host_pattern(self) -> str:
        """Matches the URLs on its hosts, however the rest of them is spelled."""
        subdomains = r"([^/:]+\.)?" if self.reach is Reach.SITE else ""
        host = re.escape(host_of(self.key).removesuffix("."))
        return rf"^https?://{subdomains}{host}\.?(:\d+)?/"

    @property
    def key_pattern(self) -> str:
        if self.reach is Reach.SITE:
            return self.host_pattern
        end = "$" if self.reach is Reach.PAGE else ""
        return f"^https?://{re.escape(self.key.partition('://')[2])}{end}"

    @property
    def blocklist_entry(self) -> str:
        return host_of(self.key) if self.reach is Reach.SITE else self.key

    def __str__(self) -> str:
        return {
            Reach.PAGE: self.key,
            Reach.PREFIX: f"every URL that begins with {self.key}",
            Reach.SITE: f"{host_of(self.key)} and its subdomains",
        }[self.reach]
