"""Parse a price: among other numbers, split over elements, or beside a crossed-out price."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from price_parser import Price
from turbohtml import Element, Text

from nightcrawl.tasks.web.dom import joined_text

SIGN = (
    r"(?:\b(?:US|AU|CA|NZ|HK|NT|[ACRS]))?\$|[€£¥₩₹₽₺₴₪₫฿₱￦￥원円元]|ر\.س|د\.إ"
    r"|(?<![^\W\d])(?:USD|EUR|GBP|CHF|KRW|JPY|CNY|AUD|CAD|NZD|SEK|NOK|DKK|PLN|CZK|HUF|RON|BRL|ARS"
    r"|MXN|INR|AED|SAR|ZAR|RSD|zł|Kč|[kK][rn]|Ft|Rp|Rs|RM|TL|[lL]ei|руб|грн|лв)(?![^\W\d])"
)
_NUMBER = r"\d{1,3}(?:[ .,]\d{3})+(?!\d)(?:[.,]\d\d?)?|\d+(?:[.,]\d+)*|[.,]\d\d"
# A currency sign between two numbers belongs to the second one, as in "2 for £5".
SIGNED = re.compile(
    rf"(?:{SIGN})\.? ?(?:{_NUMBER})|(?:{_NUMBER})(?:[.,][-–])? ?(?:{SIGN})(?!\.?\d)"
)
_OTHER_NUMBER = re.compile(r"[-−]?\d+(?:[.,]\d+)?\s*%")
_NOT_THE_PRICE = re.compile(
    r"\b(?:was|rrp|msrp|srp|list|regular|originally|save|you save|saving|statt|uvp|avant|antes"
    r"|shipping|delivery|정가)(?: price)?\W{0,3}$",
    re.I,
)
_NOT_THE_PRICE_AFTER = re.compile(r" ?(?:off\b|shipping|delivery|할인)", re.I)
_CJK_NUMBER = re.compile(r"(?:\d[\d,]*(?:\.\d+)? ?[억億亿만万萬천千백]{1,2} ?)+(?:\d[\d,]*)?")
_UNITS = {"억": 10**8, "億": 10**8, "亿": 10**8, "만": 10**4, "万": 10**4, "萬": 10**4}
_SMALL_UNITS = {"천": 1000, "千": 1000, "백": 100}
_STRUCK = re.compile(
    r"strike|line-?through|crossed|(?:^|[\s_-])(?:old|was|compare|rrp|msrp)(?:$|[\s_-]|price)"
    r"|price-?(?:old|was|before)",
    re.I,
)
_CENTS = re.compile(r"cents|fraction|decimal|pence|penny", re.I)
_FOOTNOTE = re.compile(r"\s*\d\)?\s*")
_UNSHOWN = ("script", "style", "template")


def money(value: object, separator: str | None = None) -> tuple[Decimal | None, str | None]:
    """An amount and its currency sign.

    >>> money("2 left at 1.299,00 €")
    (Decimal('1299.00'), '€')
    """
    if value is None or isinstance(value, bool | dict | list):
        return None, None
    if isinstance(value, str):
        text = _the_price(value)
        # U+2396 marks where the cents were joined on. It overrides the shop's own separator.
        separator = "." if "\u2396" in text else separator
        text = re.sub(r"[., ](?=[\d., ]*\u2396)", "", text).replace("\u2396", ".")
        price = Price.fromstring(text, value[:200], separator)
        amount, sign = price.amount, price.currency
    else:
        amount, sign = Decimal(str(value)), None
    if amount is None or not amount.is_finite() or not 0 <= amount < 10**13:
        return None, None
    return amount, sign


def price_text(node: Element) -> str:
    """The element's text without crossed-out parts. U+2396 precedes cents that were set apart."""
    if node.tag == "meta":
        return node.attr("content") or ""
    text = ""
    for piece, is_cents in _pieces(node, 0):
        if is_cents and (whole := re.search(rf"\d(?:[.,]| ?({SIGN}))? ?$", text)):
            text = f"{text[: whole.start() + 1]}\u2396{piece.strip(' .,')}{whole[1] or ''}"
        else:
            text += piece
    return " ".join(text.split())


def is_struck(node: Element) -> bool:
    marks = f"{node.attr('class')} {node.attr('style')}"
    return node.tag in ("del", "s", "strike") or bool(_STRUCK.search(marks))


def _pieces(node: Element, depth: int) -> Iterator[tuple[str, bool]]:
    for child in node:
        if isinstance(child, Text):
            yield re.sub(r"\s+", " ", child.data), False
        elif not isinstance(child, Element) or child.tag in _UNSHOWN or depth > 50:
            continue
        elif is_struck(child) or (child.tag == "sup" and _FOOTNOTE.fullmatch(child.text)):
            yield " ", False
        elif _is_cents(child):
            yield joined_text(child), True
        else:
            gap = " " * (child.tag in ("div", "p", "br", "li", "td", "ins"))
            yield from ((gap, False), *_pieces(child, depth + 1), (gap, False))


def _is_cents(node: Element) -> bool:
    marked = node.tag in ("sup", "small") or _CENTS.search(node.attr("class") or "")
    return bool(marked and re.fullmatch(rf"[.,]?\d\d ?(?:{SIGN})?", joined_text(node)))


def _the_price(written: str) -> str:
    """Select the first amount that has a currency sign and no label such as "was" or "save"."""
    text = re.sub(r"(?<=\d)([⁰¹²³⁴-⁹]{2})", "\u2396\\1", written[:300])
    text = _OTHER_NUMBER.sub(" ", " ".join(unicodedata.normalize("NFKC", text).split()))
    text = _CJK_NUMBER.sub(_in_digits, re.sub(r"(?<=\d)[’'](?=\d{3})", "", text))
    text = re.sub(r"(?<=\d)€(\d\d)\b", "\u2396\\1€", text)  # 19€99
    found = list(SIGNED.finditer(text.replace("\u2396", ",")))
    plain = [
        one
        for one in found
        if not _NOT_THE_PRICE.search(text[: one.start()])
        and not _NOT_THE_PRICE_AFTER.match(text, one.end())
    ]
    return text[slice(*(plain or found)[0].span())] if found else text


def _in_digits(found: re.Match[str]) -> str:
    total = part = Decimal(0)
    for digits, unit in re.findall(r"([\d.]*) ?(\D?)", found[0].replace(",", "")):
        number = Decimal(digits or 0)
        if unit in _UNITS:
            total, part = total + (part + number) * _UNITS[unit], Decimal(0)
        else:
            part += number * _SMALL_UNITS.get(unit, 1)
    return f"{total + part:.0f}"
