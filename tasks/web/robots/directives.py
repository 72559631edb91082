"""What a page asks of robots, in a meta tag or an X-Robots-Tag header."""

import re
from collections.abc import Sequence

AGENT = "nightcrawl"

_MEANINGS = {
    "noindex": {"noindex"},
    "nofollow": {"nofollow"},
    "noarchive": {"noarchive"},
    "noai": {"noai"},
    "none": {"noindex", "nofollow"},
}
# These are followed by a colon, as an agent's name is.
_WITH_VALUE = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
_PREFIX = re.compile(r"\s*([a-z*][\w.*/-]*)\s*:")


def meta_directives(content: str) -> frozenset[str]:
    """The directives in a list such as "noindex, follow"."""
    # The "none" in "max-image-preview: none" is a value, not a directive.
    words = re.split(r"[\s,;]+", re.sub(r":\s*[^\s,;]*", " ", content.lower()))
    return frozenset(meaning for word in words for meaning in _MEANINGS.get(word, ()))


def header_directives(values: Sequence[str]) -> frozenset[str]:
    """The directives meant for us. An agent's name governs the rest of its header."""
    found: set[str] = set()
    for value in values:
        ours = True
        for part in value.lower().split(","):
            prefix = _PREFIX.match(part)
            if prefix and prefix[1] not in _WITH_VALUE:
                ours = prefix[1] in (AGENT, "*", "robots")
                part = part[prefix.end() :]
            if ours:
                found |= meta_directives(part)
    return frozenset(found)
