"""From a URL as a person types it to the one that the store knows."""

from collections.abc import Sequence

from duckdb import DuckDBPyConnection

from nightcrawl.explore.queries import rows
from nightcrawl.storage.errors import InputError
from nightcrawl.storage.export.selection import Selection
from nightcrawl.tasks.frontier.seeds.files import parse_seed
from nightcrawl.tasks.web.urls.normalize import host_of, identity, origin_of, resolve_route

_KNOWN_KEYS = """
SELECT key, url FROM stored.frontier WHERE key IN (SELECT unnest($keys)) ORDER BY key"""


def locate(con: DuckDBPyConnection, text: str) -> str:
    """The URL that `text` means. Without a scheme, that is whichever the store has."""
    try:
        url = parse_seed(text)
        url = resolve_route(f"{url}#{text.partition('#')[2]}") or url
    except InputError as error:
        raise InputError(f"That is not a page's address: {error}.") from None
    if "://" in text.partition("?")[0]:
        return url
    rest = url.partition("://")[2]
    known = rows(con, _KNOWN_KEYS, keys=[identity(f"{s}://{rest}") for s in ("http", "https")])
    return str(known[-1]["url"]) if known else url


def select(sites: Sequence[str], tags: Sequence[str]) -> Selection:
    """A bare name is a host. With a scheme, port or path, it is the start of URLs."""
    hosts, prefixes = [], []
    for site in sites:
        url = parse_seed(site)
        if "/" not in site and origin_of(url).endswith(host_of(url)):
            hosts.append(host_of(url))
        else:
            prefixes.append(url.partition("://")[2])
    return Selection(tuple(hosts), tuple(prefixes), tuple(tags))


def near_misses(con: DuckDBPyConnection, url: str) -> list[str]:
    """Known URLs that differ only by scheme, www, a closing slash or having no query."""
    key = identity(url)
    origin = origin_of(key)
    place = origin.partition("://")[2].removeprefix("www.")
    path, mark, query = key[len(origin) :].partition("?")
    keys = {
        f"{scheme}://{www}{place}{path.rstrip('/')}{slash}{tail}"
        for scheme in ("http", "https")
        for www in ("", "www.")
        for slash in ("", "/")
        for tail in ("", mark + query)
    }
    return [row["url"] for row in rows(con, _KNOWN_KEYS, keys=sorted(keys - {key}))]
