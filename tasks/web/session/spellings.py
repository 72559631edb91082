"""Find a value in a page, however it is escaped or encoded there."""

import re
from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from html.entities import html5
from urllib.parse import unquote

_UNESCAPED = re.compile("[A-Za-z0-9]+")
_SHORTEST_BASE64 = 8


def find(value: str, data: bytes) -> Iterator[re.Match[bytes]]:
    for form, sample in _forms(value):
        if sample in data:  # far quicker than compiling the pattern
            yield from _pattern(form).finditer(data)


@lru_cache(maxsize=1024)
def _forms(value: str) -> list[tuple[str, bytes]]:
    """The value and its base64 forms, each with its longest part that no escaping changes."""
    forms = {value, unquote(value)}
    for shift in range(3):  # where it starts within a group of three bytes
        raw = bytes(shift) + value.encode()
        own = b64encode(raw).decode()[(0, 2, 3)[shift] : len(raw) * 4 // 3]
        if len(own) >= _SHORTEST_BASE64:
            forms |= {own, own.replace("+", "-").replace("/", "_")}
    return [(one, max(_UNESCAPED.findall(one), key=len, default="").encode()) for one in forms]


@lru_cache(maxsize=256)
def _pattern(form: str) -> re.Pattern[bytes]:
    return re.compile(b"".join(map(_spellings, form)))


@cache
def _spellings(character: str) -> bytes:
    """A pattern for the character, plain or as URLs, JSON, JavaScript and HTML escape it."""
    if _UNESCAPED.match(character):
        return character.encode()
    code, units = ord(character), character.encode("utf-16-be").hex(" ", 2).split()
    encoded = {character.encode(), character.encode("cp1252", "ignore")} - {b""}
    escapes = [
        *("".join(f"%(?:25)?{byte:02x}" for byte in one) for one in encoded),
        r"\\+".join(f"u{unit}" for unit in units),
        f"x{code:02x}",
        f"&(?:amp;)?(?:{'|'.join([f'#0*{code};', f'#x0*{code:x};', *_entities()[character]])})",
        *[r"\+"] * (character == " "),
    ]
    ways = [f"(?i:{'|'.join(escapes)})".encode(), *map(re.escape, encoded)]
    return rb"\\{0,3}(?:%b)" % b"|".join(ways)


@cache
def _entities() -> dict[str, list[str]]:
    names = defaultdict(list)
    for name, character in html5.items():
        if name.endswith(";"):
            names[character].append(name)
    return names
