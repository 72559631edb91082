"""Whether two answers are one parking page, whatever it has filled in for each request."""

import re
from collections.abc import Sequence
from urllib.parse import unquote, urlsplit

import numpy as np

from nightcrawl.tasks.web.similarity import SKETCH_BYTES, shingles, similarity, sketch_of

HEAD = 4000  # characters of a text that are compared
_ALIKE = 0.5
# Times, request ids, paths and host names.
_FILLED_IN = re.compile(r"(?<![!-~])(?=[!-~]*(?:[0-9/]|[a-z]\.[a-z]))[!-~]+")


def likeness(text: str, url: str) -> bytes:
    text = _FILLED_IN.sub(" ", text[:HEAD].lower())
    if name := unquote(urlsplit(url).path).strip("/").lower():
        text = " ".join(word for word in text.split() if word.strip(".,:'\"") != name)
    return sketch_of(shingles(text) or {"blank"})


def alike(sketch: bytes, others: Sequence[bytes]) -> list[bool]:
    rows = np.frombuffer(b"".join(others), np.uint8).reshape(-1, SKETCH_BYTES)
    return list(similarity(np.frombuffer(sketch, np.uint8), rows) >= _ALIKE)


def destination(url: str, location: str) -> str:
    """Where a redirect leads, without a query that only says where the visitor came from."""
    source, (target, _, query) = urlsplit(url), location.partition("?")
    origin = (source.netloc, unquote(source.path))
    return target if any(part in unquote(query) for part in origin) else location
