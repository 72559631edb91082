"""What a page's markup says of its scripts, and whether running them has added anything."""

import re
from itertools import pairwise
from zlib import crc32

from selectolax.lexbor import LexborHTMLParser

from nightcrawl.tasks.web.markup import main_text
from nightcrawl.tasks.web.text.prices import PRICE, STOCK
from nightcrawl.tasks.web.text.similarity import words_of

SHELL, SLOT, SCRIPTED = "shell", "slot", "scripted"  # from the likeliest to need its scripts
_CODE = re.compile(r"|module|(?:text|application)/(?:java|ecma)script", re.I)
_LITERALS = re.compile(r"\"[^\"]*\"|'[^']*'|`[^`]*`|\d+")
_VERSIONS = re.compile(r"\?.*|\d+|^(?:\.\./)+")
_SLOTS = ":is(main, div, section, article, ul, tbody, span, p)[id]:empty, template[shadowrootmode]"
_FILLS = re.compile(r"innerHTML|textContent|innerText|append|insertAdjacent|\.(?:html|text)\(")
_BANNER = re.compile(r"cookie|consent", re.I)
SHELL_TEXT = 200  # characters
_NEW_PHRASES = 5
MAX_SIZE = 2**21


def scripts_of(markup: str) -> str:
    """Equal for pages that run the same code on the same empty places, and empty for no code."""
    tree = LexborHTMLParser(markup[:MAX_SIZE])
    sources, inline = set[str](), ""
    for script in tree.css("script"):
        if _CODE.fullmatch(script.attributes.get("type") or ""):
            code = script.text()
            inline += code
            source = _VERSIONS.sub("", script.attributes.get("src") or "")
            sources.add(source or _LITERALS.sub("", code[:2000])[:200])
    if not sources:
        return ""
    slots = {slot.id or "" for slot in tree.css(_SLOTS)}
    named = any(slot in inline for slot in slots) and _FILLS.search(inline)
    is_loaded = tree.css_first("main, article, [role=main]") and tree.css_first(
        f":is(main, article, [role=main]) :is({_SLOTS}):not(span)"
    )
    kind = SLOT if named or is_loaded else SCRIPTED
    kind = SHELL if len(main_text(tree)) < SHELL_TEXT else kind
    features = sorted(sources | {_VERSIONS.sub("", slot) for slot in slots if kind == SLOT})
    return f"{kind} {crc32(repr(features).encode(errors='replace')):x}"


def main_text_of(markup: str) -> str:
    return main_text(LexborHTMLParser(markup[:MAX_SIZE]))


def adds_text(plain: str, rendered: str) -> bool:
    """Buttons, menus and banners that scripts put around a page's text are no gain."""
    before, after = main_text_of(plain), main_text_of(rendered)
    after = "\n".join(line for line in after.splitlines() if not _BANNER.search(line))
    new = _phrases(after) - _phrases(before)
    offers = (len(p.findall(after)) > len(p.findall(before)) for p in (PRICE, STOCK))
    return len(new) >= (1 if len(before) < SHELL_TEXT else _NEW_PHRASES) or any(offers)


def _phrases(text: str) -> set[tuple[str, str]]:
    """Pairs of words within lines, so that a table of contents or another order adds none."""
    return {pair for line in text.splitlines() for pair in pairwise(["", *words_of(line)])}
