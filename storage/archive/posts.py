"""A POST's body as a query string, which replay tools use to tell POSTs to one URL apart."""

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote_plus, urlencode

_LONGEST = 4096


def as_query(body: bytes, content_type: str) -> str:
    """Follows the IIPC's guideline on indexing POST requests."""
    try:
        if content_type.startswith("application/x-www-form-urlencoded"):
            return unquote_plus(body.decode())[:_LONGEST]
        if content_type.startswith(("application/json", "text/plain")):
            return urlencode(list(_leaves(json.loads(body), "", Counter())))[:_LONGEST]
    except (ValueError, RecursionError):
        pass
    return f"__wb_post_data={b64encode(body).decode()}"[:_LONGEST]


def _leaves(value: object, name: str, seen: Counter[str]) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for own, item in value.items() if isinstance(value, dict) else ((name, v) for v in value):
            yield from _leaves(item, own, seen)
    elif name:
        seen[name] += 1
        text = value if isinstance(value, str) else json.dumps(value)
        yield name if seen[name] == 1 else f"{name}.{seen[name]}_", text
