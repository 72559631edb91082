"""How fast, and how far, fetching goes."""

from typing import Literal

from pydantic import ByteSize, Field

from nightcrawl.tasks.settings import Seconds
from nightcrawl.tasks.web.http.settings import HttpSettings


class FetchSettings(HttpSettings):
    delay: Seconds = Field(
        default=1,
        description="Seconds from a response's end to the next request to that host. "
        "A longer Crawl-delay or Retry-After always wins.",
    )
    purpose: Literal["general", "ai"] = Field(
        default="general", description="With ai, sites' opt-outs from AI use are obeyed."
    )
    sitemaps: bool = Field(default=True, description="Find URLs in sitemaps and feeds too.")
    attempts: int = Field(
        default=3, ge=1, le=10, description="Tries in one run for a URL whose failure may pass."
    )
    connections: int = Field(
        default=128, ge=1, le=1024, description="Requests at once in each worker, one a host."
    )
    max_per_address: int = Field(
        default=8, ge=1, description="Requests at once to hosts that share an IP address."
    )
    max_redirects: int = Field(default=10, ge=0, description="The longest chain of redirects.")
    max_links: int = Field(default=10_000, ge=1, description="The most links taken from a page.")
    max_robots_size: ByteSize = Field(
        default=ByteSize(500 * 2**10),
        ge=500 * 2**10,  # RFC 9309 2.5
        description="How much of a robots.txt is read.",
    )
    max_sitemap_size: ByteSize = Field(
        default=ByteSize(50 * 2**20), gt=0, description="The largest sitemap or feed, once decoded."
    )
