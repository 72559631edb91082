"""Hashes that tell whether two responses are one page, at whichever URLs, and hold no text."""

import json
from collections.abc import Iterable
from typing import NamedTuple, Self
from urllib.parse import unquote

from xxhash import xxh3_64_hexdigest

from nightcrawl.tasks.web.text.similarity import shingles, sketch_of, words_of
from nightcrawl.tasks.web.urls.names import names_of
from nightcrawl.tasks.web.urls.normalize import origin_of

HEAD = 4000  # characters of a text that are compared
NO_BODY = ""  # in place of the hashes, for a 304
_LABEL = 150  # characters of a title or heading that are compared
_FIRST_LINES = 20


class BodyHashes(NamedTuple):
    """All that is kept of a body that may not be archived."""

    digest: str
    size: int  # characters
    title: str  # as `label_digest` gives it
    first_lines: list[str]  # likewise; its heading is among them
    likeness: str  # in hexadecimal
    headline: str
    wording: str

    @classmethod
    def of(cls, key: str, title: str, text: str, anchors: Iterable[str]) -> Self:
        """`text` is all that is visible. Without its links, that is close to the main text."""
        menus = {title, *anchors}
        lines = [line for line in text.splitlines() if line not in menus]
        text = "\n".join(lines)
        return cls(
            digest=digest_of(f"{title} {text}"),
            size=len(text),
            title=label_digest(title),
            first_lines=list(map(label_digest, lines[:_FIRST_LINES])),
            likeness=likeness_of(text[:HEAD], key).hex(),
            headline=digest_of(without_url(title, key)),
            wording=digest_of(without_url(f"{title} {text[:HEAD]}", key)),
        )

    @classmethod
    def load(cls, dumped: str) -> Self:
        return cls(**json.loads(dumped))

    def dump(self) -> str:
        return json.dumps(self._asdict())


def digest_of(words: str) -> str:
    return xxh3_64_hexdigest(words.encode(errors="replace"))


def label_digest(line: str) -> str:
    return digest_of(" ".join(words_of(line[:_LABEL])))


def likeness_of(text: str, key: str) -> bytes:
    """For similarity. Words with a digit are left out: they may be a time or a request id."""
    words = without_url(text, key).split()
    return sketch_of(shingles(" ".join(w for w in words if min(w) > "9")) or {"blank"})


def without_url(text: str, key: str) -> str:
    """Its words, without those that repeat the URL's path or name."""
    path, words = key.removeprefix(origin_of(key)), f" {' '.join(words_of(text))} "
    for echo in filter(None, map(words_of, (path, unquote(path), *sorted(names_of(key))))):
        words = words.replace(f" {' '.join(echo)} ", " ")
    return words.strip()
