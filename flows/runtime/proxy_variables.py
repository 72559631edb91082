"""The proxy variables, as Prefect's clients need them in order to reach a server."""

import os
import re
from urllib.request import getproxies_environment

from nightcrawl.storage.errors import InputError

_IPV6_RANGE = re.compile(r"\[?([\da-f]*:[\da-f:]*:[\da-f]*)\]?(/\d+)?", re.IGNORECASE)


def for_prefect(local_host: str | None = None) -> dict[str, str]:
    """The variables to set. `local_host` has our own server, which no proxy can reach."""
    entries = getproxies_environment().get("no", "").replace(",", " ").split()
    if "*" in entries:
        return {"no_proxy": "*"}
    # httpx fails on an IPv6 range unless it is written as a URL. The fetcher reads both forms.
    entries = [_as_url(entry) for entry in entries] + ([local_host] if local_host else [])
    return {"no_proxy": ",".join(entries)} if entries else {}


def check_proxies() -> None:
    """httpx sets up every proxy that the environment names, even those that it will not use."""
    import httpx

    variables = getproxies_environment()
    if "*" in for_prefect().values():
        return
    for scheme in ("http", "https", "all"):
        if (url := variables.get(scheme)) and "://" in url:
            name = next(one for one in os.environ if one.lower() == f"{scheme}_proxy")
            try:
                httpx.HTTPTransport(proxy=url, verify=False).close()
            except ImportError:
                remedy = "It needs socksio. In a clone, run: pip install '.[socks]'"
                raise InputError(f"{name} names a SOCKS proxy. {remedy}") from None
            except (ValueError, httpx.InvalidURL):  # whose message may quote a password
                remedy = "Write it with http://, socks5h:// or socks5://, or unset it"
                raise InputError(f"Prefect's client cannot use {name}. {remedy}.") from None


def _as_url(entry: str) -> str:
    found = _IPV6_RANGE.fullmatch(entry)
    return f"all://[{found[1]}]{found[2] or ''}" if found and entry != found[1] else entry
