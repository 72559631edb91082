"""lxml parses a reference such as `&#1;`, but refuses that character when text is put back."""

import re

_REFUSED = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def storable(text: str | None) -> str:
    """Text from one place in a tree, fit to be set in another."""
    return _REFUSED.sub(" ", text) if text else ""
