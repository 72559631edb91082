"""Probes are URLs that cannot exist. A site's response to one shows its "not found" page."""

import re

from nightcrawl.tasks.web.urls.normalize import identity, origin_of

_NAME, _NUMBER = "nightcrawl-no-such-page", "2140404404"  # the number fits a 32-bit id
PROBE = re.compile(f"[/?&;=](?:{_NAME}|{_NUMBER})(?:[/.&;]|$)")
_FOLDERS = re.compile(r"(?:[^/\d]+/(?=.))*")  # a folder with a digit may be the page's id
_SEGMENT = re.compile(r"(?<![^/])[^/]+?(?=(?:\.[a-z]{2,5})?(?:/|$))")
_VALUE = re.compile(r"[^&;=]+(?=[&;]|$)")


def is_probe(key: str) -> bool:
    return bool(PROBE.search(key))


def probes_near(key: str, seed: str) -> dict[str, str]:
    """Probes by their prefix: one shaped like the page's URL, then one beside its seed."""
    roots = f"{seed}/", seed[: seed.rfind("/") + 1], f"{origin_of(key)}/"
    root = next(root for root in roots if key.startswith(root))
    path, mark, query = key.removeprefix(root).partition("?")
    prefix = root + (path + mark if mark else _FOLDERS.findall(path)[0])
    rest = (_VALUE if query else _SEGMENT).sub(_absent, key.removeprefix(prefix))
    near = {prefix: identity(prefix + rest)} if is_probe(prefix + rest) else {}
    return near if root in near else near | {root: root + _NAME}


def _absent(name: re.Match[str]) -> str:
    return _NUMBER if name[0].isdigit() else _NAME
