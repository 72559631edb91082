"""Compare a page before and after rendering, and group pages by the scripts that they run."""

import json
import re
from collections.abc import Iterable
from contextlib import suppress
from itertools import pairwise
from zlib import crc32

from nightcrawl.tasks.web.dom import parse_html
from nightcrawl.tasks.web.markup import main_text
from nightcrawl.tasks.web.text.prices import PRICE, STOCK
from nightcrawl.tasks.web.text.similarity import words_of

SHELL, SLOT, SCRIPTED = "shell", "slot", "scripted"  # likeliest to need rendering first
_CODE = re.compile(r"|module|(?:text|application)/(?:java|ecma)script", re.I)
_LITERALS = re.compile(r"\"[^\"]*\"|'[^']*'|`[^`]*`|\d+")
_VERSIONS = re.compile(r"\?.*|\d+|^(?:\.\./)+")
_SLOTS = ":is(main, div, section, article, ul, tbody, span, p)[id]:empty, template[shadowrootmode]"
_FILLS = re.compile(r"innerHTML|textContent|innerText|append|insertAdjacent|\.(?:html|text)\(")
_BANNER = re.compile(r"cookie|consent", re.I)
SHELL_TEXT = 200  # characters
_NEW_PHRASES = 5
MAX_SIZE = 2**21
# Chromium's error messages, which are the same in every language.
_SCRIPT_ERROR = re.compile(
    r"Failed to fetch|Cannot read propert|is not (?:a function|iterable|valid JSON)"
    r"|\bundefined\b|\[object Object\]"
)


def script_signature(markup: str) -> str:
    """A signature of the page's scripts and empty containers. Empty if it has no scripts."""
    tree = parse_html(markup[:MAX_SIZE])
    sources, inline = set[str](), ""
    for script in tree.select("script"):
        if _CODE.fullmatch(script.attr("type") or ""):
            code = script.text
            inline += code
            source = _VERSIONS.sub("", script.attr("src") or "")
            sources.add(source or _LITERALS.sub("", code[:2000])[:200])
    if not sources:
        return ""
    empty = [slot for slot in tree.select(_SLOTS) if not slot.text]  # `:empty` allows white space
    slots = {slot.attr("id") or "" for slot in empty}
    named = any(slot in inline for slot in slots) and _FILLS.search(inline)
    is_loaded = any(slot.matches(":is(main, article, [role=main]) :not(span)") for slot in empty)
    kind = SLOT if named or is_loaded else SCRIPTED
    kind = SHELL if len(main_text(tree)) < SHELL_TEXT else kind
    features = sorted(sources | {_VERSIONS.sub("", slot) for slot in slots if kind == SLOT})
    return f"{kind} {crc32(repr(features).encode(errors='replace')):x}"


def main_text_of(markup: str) -> str:
    return main_text(parse_html(markup[:MAX_SIZE]))


def adds_text(plain: str, rendered: str) -> bool:
    """Whether rendering added main text. New buttons, menus and banners do not count."""
    before, after = main_text_of(plain), main_text_of(rendered)
    after = "\n".join(line for line in after.splitlines() if not _BANNER.search(line))
    new = _phrases(after) - _phrases(before)
    offers = (len(p.findall(after)) > len(p.findall(before)) for p in (PRICE, STOCK))
    return len(new) >= (1 if len(before) < SHELL_TEXT else _NEW_PHRASES) or any(offers)


def _phrases(text: str) -> set[tuple[str, str]]:
    """Pairs of words within lines, so that a table of contents or another order adds none."""
    return {pair for line in text.splitlines() for pair in pairwise(["", *words_of(line)])}


class PageText:
    """The main text of a DOM, and the part of it that scripts have added to the plain markup."""

    def __init__(self, plain: str, rendered: str) -> None:
        before, after = main_text_of(plain), main_text_of(rendered)
        known = set(before.splitlines())
        self.length = len(after)
        self.added = "\n".join(line for line in after.splitlines() if line not in known)

    @property
    def is_blank(self) -> bool:
        """Whether it has no text at all, or a script has failed in place of giving it some."""
        return not self.length or bool(_SCRIPT_ERROR.search(self.added))

    def is_lacking(self, answers: Iterable[bytes], errors: Iterable[bytes]) -> bool:
        """Whether scripts gave it no text, judged by the bodies of its good and failed requests."""
        is_short = len(self.added) < SHELL_TEXT
        if is_short and self._comes_from(answers):
            return False
        if self._comes_from(errors):
            return is_short or not self._comes_from(answers)
        return is_short and (self.length < SHELL_TEXT or bool(_SCRIPT_ERROR.search(self.added)))

    def _comes_from(self, bodies: Iterable[bytes]) -> bool:
        known = {word for body in bodies for word in words_of(_decoded(body))}
        words = words_of(self.added)
        return 2 * sum(word in known for word in words) > len(words)


def _decoded(body: bytes) -> str:
    text = body[:MAX_SIZE].decode(errors="replace")
    with suppress(ValueError, RecursionError):
        return json.dumps(json.loads(text), ensure_ascii=False)
    return text
