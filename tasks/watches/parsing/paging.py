"""How listings count their items and number their pages."""

import re

from nightcrawl.tasks.watches.parsing.values import count
from nightcrawl.tasks.web.urls.normalize import identity

_N = r"(?<![\d.,])(\d{1,3}(?:[,.'\u00a0\u202f]\d{3})+|\d{1,3} \d{3}|\d+)(?![\d])"
_THINGS = (
    r"(?:(?:products?|items?|results?|listings?|posts?|articles?|artikel|produkte|ergebnisse"
    r"|produits?|résultats?|productos?|resultados?|produtos?|prodotti|producten|товар\w*)\b"
    r"|개의?\s*(?:상품|제품|결과|게시|글)|건의|件|个商品)"
)
_NOT_A_TOTAL = r"(?!\s*(?:per|a page|/|pro |par |por |left|in (?:your |the )?(?:cart|bag|basket)))"
# Strongest first.
_TOTALS = (
    re.compile(rf"\d\s*(?:[-–—~]|to|bis|à)\s*[\d,.]+\s+(?:\w+ )?(?:of|von|sur|de|di) {_N}", re.I),
    re.compile(rf"(?:총|전체|全|共)\s*{_N}\s*(?:개|건|件|个)"),
    re.compile(rf"{_N}\s*{_THINGS}{_NOT_A_TOTAL}", re.I),
    re.compile(rf"\btotal(?: \w+)?\s*:\s*{_N}(?![.,]\d|\s?[€£$원])", re.I),
)
_PAGE = re.compile(
    r"([?&](?:\w*page(?:_?(?:no|num|number|index))?|paged|p|pg|offset|start)=|[/_-]page[/_-]?)(\d+)",
    re.I,
)


def advertised(text: str) -> int | None:
    """The number of items that a listing's text states.

    >>> advertised("Showing 1–24 of 4,053 products"), advertised("총 4,053개의 상품")
    (4053, 4053)
    """
    for pattern in _TOTALS:
        if totals := [count(number) or 0 for number in pattern.findall(text)]:
            return max(totals)
    return None


def total_in(value: object) -> int | None:
    """The total in what a `total` selector matched: a phrase, or else its last number."""
    text = str(value)
    if (total := advertised(text)) is not None:
        return total
    return count((re.findall(_N, text) or [None])[-1])


def family(url: str) -> str:
    """The URL without its page number, which is the same for all pages of one listing."""
    return re.sub(r"[/?&]|(?:index)?\.html?$", "", _PAGE.sub("", identity(url)))


def later_page_url(url: str, pages: int, per_page: int) -> str | None:
    """Guess the URL that is `pages` pages after `url`, if `url` has a page number or an offset."""
    if not (numbers := list(_PAGE.finditer(url))):
        return None
    found = numbers[-1]
    step = per_page if re.search("offset|start", found[1], re.I) else 1
    return f"{url[: found.start(2)]}{int(found[2][:9]) + pages * step}{url[found.end(2) :]}"
