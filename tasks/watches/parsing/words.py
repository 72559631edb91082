"""Find the words of shops in a text, in any language of the tables.

`words.toml` has the words that CLDR lacks. `python -m tests.shop_words` writes `cldr.json`.
"""

import json
import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

INFORMAL = Path(__file__).with_suffix(".toml")
CLDR = INFORMAL.with_name("cldr.json")

# These scripts do not put spaces around each word, so each character is a token.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
_TOKEN = re.compile(rf"[{UNSPACED}]|\d+|(?:[^\W\d_{UNSPACED}]|[\u0900-\u0963\u0970-\u0dff])+")
_ACCENTS = re.compile(r"[\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0640\xad]")
_SAME_LETTERS = str.maketrans("ıيك", "iیک")

Tokens = tuple[str, ...]


class Phrase(NamedTuple):
    start: int  # an index of tokens
    end: int
    kind: str  # a key of a language in words.toml
    languages: set[str]


@cache
def informal() -> dict[str, Any]:
    return tomllib.loads(INFORMAL.read_text("utf-8"))


@cache
def cldr() -> dict[str, Any]:
    return dict(json.loads(CLDR.read_bytes()))


@lru_cache(4096)
def tokens(text: str) -> Tokens:
    """The words and numbers of a text, without case and accents."""
    text = text.casefold()
    if not text.isascii():
        bare = _ACCENTS.sub("", unicodedata.normalize("NFKD", text))
        text = unicodedata.normalize("NFC", bare).translate(_SAME_LETTERS)
    return tuple(_TOKEN.findall(text))


def phrases(words: Tokens, *kinds: str) -> list[Phrase]:
    """The longest phrases of these kinds, from left to right. One phrase may have several kinds."""
    table, longest = _table()
    found, start = list[Phrase](), 0
    while start < len(words):
        step = 1
        for length in range(min(longest.get(words[start], 0), len(words) - start), 0, -1):
            known = table.get(words[start : start + length], {})
            if own := [Phrase(start, start + length, k, known[k]) for k in kinds if k in known]:
                found, step = found + own, length
                break
        start += step
    return found


def says(text: str, *kinds: str) -> bool:
    return bool(phrases(tokens(text), *kinds))


def listed(written: str) -> Iterator[str]:
    """The phrases of an entry in words.toml.

    >>> list(listed("sold out, unit(|s)"))
    ['sold out', 'unit', 'units']
    """
    for phrase in written.split(", "):
        choices: Sequence[list[str]] = [part.split("|") for part in re.split("[()]", phrase)]
        yield from map("".join, product(*choices))


@cache
def _table() -> tuple[dict[Tokens, dict[str, set[str]]], dict[str, int]]:
    """The languages of each phrase by kind, and the longest phrase that starts with each token."""
    table: dict[Tokens, dict[str, set[str]]] = defaultdict(dict)
    for language, kinds in informal()["languages"].items():
        for kind, written in kinds.items():
            for phrase in listed(written):
                table[tokens(phrase)].setdefault(kind, set()).add(language)
    for phrase in cldr()["periods"]:
        table[tokens(phrase)].setdefault("period", set())
    return dict(table), {words[0]: len(words) for words in sorted(table, key=len)}
