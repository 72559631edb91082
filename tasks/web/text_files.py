"""A user's own file as text, in whatever encoding it was saved."""

import re

import chardet

from nightcrawl.storage.errors import InputError

# Hundreds of plain URLs would outvote the few words that tell one encoding from another.
_LONG_ASCII = re.compile(rb"(?<=[\t-~]{16})[\t-~]+(?=[\t-~]{16})|\x1a\Z")


def read_text(data: bytes, name: str, remedy: str) -> str:
    """Every line of the result ends in a line feed alone. `remedy` is told of a binary file."""
    found = chardet.detect(
        _LONG_ASCII.sub(b"", data),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
    )
    if found["encoding"] is None:
        raise InputError(f"{name} is not plain text but {found['mime_type']}; {remedy}")
    text = data.decode(found["encoding"], "replace")
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
