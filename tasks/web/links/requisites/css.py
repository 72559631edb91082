"""The images, fonts and further stylesheets that CSS names."""

import re
from collections.abc import Iterator

_STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
# Each branch consumes all that it looks at, so the cost is linear.
_TOKEN = re.compile(
    rf"""/\*.*?(?:\*/|\Z)|\\.
    |(?:url\(|@import(?=\s*+["']))\s*+(?P<address>{_STRING}|(?:[^\s)\\]|\\.)*+)
    |(?P<set>image-set\()|(?P<string>{_STRING})""",
    re.I | re.S | re.X,
)
_PARENTHESIS = re.compile(r"[()]")
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,6})\s?|\n|(.))", re.S)


def references(css: str) -> Iterator[str]:
    """A string is an address in `url()`, after `@import`, and directly inside `image-set()`."""
    depth = done = 0  # the parentheses that are open, from that of an image-set on
    for token in _TOKEN.finditer(css):
        if depth:
            depth = _depth_after(depth, css[done : token.start()])
        done, kind = token.end(), token.lastgroup
        if kind == "address" or (kind == "string" and depth == 1):
            yield _unquoted(token[kind])
        if kind == "set" or (kind == "address" and depth):
            depth += 1


def _depth_after(depth: int, css: str) -> int:
    for mark in _PARENTHESIS.findall(css):
        if not (depth := depth + (1 if mark == "(" else -1)):
            break
    return depth


def _unquoted(written: str) -> str:
    if written.startswith(("'", '"')):
        written = written[1:].removesuffix(written[0])
    return _ESCAPE.sub(_unescaped, written)


def _unescaped(escape: re.Match[str]) -> str:
    return chr(min(int(escape[1], 16), 0x10FFFF)) if escape[1] else escape[2] or ""
