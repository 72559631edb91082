"""A user's own file as text, in whatever encoding it was saved."""

import re

import chardet

from nightcrawl.storage.errors import InputError

# chardet gets the file without its long ASCII runs, which would outweigh the few other words.
_LONG_ASCII = re.compile(rb"(?<=[\t-~]{16})[\t-~]+(?=[\t-~]{16})|\x1a\Z")


def read_text(data: bytes, name: str, remedy: str) -> str:
    """Decode a file, with line feeds as line ends. `remedy` ends the error for a binary file."""
    found = chardet.detect(
        _LONG_ASCII.sub(b"", data),
        encoding_era=chardet.EncodingEra.MODERN_WEB,
        prefer_superset=True,
    )
    if found["encoding"] is None:
        raise InputError(f"{name} is not plain text but {found['mime_type']}; {remedy}")
    text = data.decode(found["encoding"], "replace")
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff"))
