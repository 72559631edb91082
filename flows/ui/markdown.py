"""Markdown for artifacts, in which crawled text stays text, and nothing is wider than the page.

The Prefect UI breaks lines only at spaces and hyphens, so a URL would push its table under the side
panel. So a long word is cut by `<br>`. A pasted URL works with that, unlike a zero-width space.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

# In characters, in a window of 1280 px.
_LINE = 60
_TABLE = 80
_PADDING = 4  # of a column and of a code span in it
_NARROWEST = 12


class Linked(NamedTuple):
    """A cell that is a link. `target` must be percent-encoded."""

    text: object
    target: str | None

    def __str__(self) -> str:
        return str(self.text or "")


def as_code(value: object, widest: int = 200, *, line: int = _LINE) -> str:
    """Text goes in a code span, the one place where Markdown makes no link of `www.example.com`.

    Nothing can be escaped in there, so what would end the span or the cell becomes a lookalike.
    """
    if isinstance(value, int):
        return f"{value:,}"
    text = " ".join(str(value or "").split())
    text = text if len(text) <= widest else text[: widest - 1] + "…"
    text = "".join(c for c in text if c.isprintable()).replace("`", "ˋ").replace("|", "∣")
    return "<br>".join(f"`{part}`" for part in _cut(text, line) if part)


def as_prose(value: object, *, line: int = _LINE) -> str:
    parts = _cut(" ".join(str(value).split()), line)
    return "<br>".join(re.sub(r"[\\`*_\[\]<>|&~!#:]", r"\\\g<0>", part) for part in parts)


def table(
    columns: Sequence[str], rows: Iterable[Iterable[object]], write: Callable[..., str] = as_code
) -> str:
    """`write` is `as_code` or `as_prose`. A list is a cell of several lines."""
    cells = [[cell if isinstance(cell, list) else [cell] for cell in row] for row in rows]
    needs = [
        max(map(_longest_word, [name, *(value for row in cells for value in row[n])]))
        for n, name in enumerate(columns)
    ]
    line = _LINE
    while line > _NARROWEST and sum(min(need, line) + _PADDING for need in needs) > _TABLE:
        line -= 1

    def written(value: object) -> str:
        text, target = value if isinstance(value, Linked) else (value, None)
        shown = write(text, line=line)
        return f"[{shown}]({target})" if shown and target else shown

    body = (["<br>".join(filter(None, map(written, cell))) for cell in row] for row in cells)
    return "\n".join(f"| {' | '.join(row)} |" for row in (columns, ["---"] * len(columns), *body))


def _longest_word(value: object) -> int:
    text = f"{value:,}" if isinstance(value, int) else str(value or "")
    return max(map(len, re.split(r"\s|(?<=-)", text)))


def _cut(text: str, line: int) -> list[str]:
    """Cut the text within each word that is longer than a line, after a slash if one is near."""
    parts = []
    while word := re.search(rf"[^\s-]{{{line + 1}}}", text):
        end = word.start() + (word[0].rfind("/", line // 2, line) + 1 or line)
        parts.append(text[:end])
        text = text[end:]
    return [*parts, text]
