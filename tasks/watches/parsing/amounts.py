"""Parse a price: among other numbers, split over elements, or beside a crossed-out price."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from functools import cache, lru_cache
from typing import NamedTuple

from price_parser import Price
from turbohtml import Element, Text

from nightcrawl.tasks.watches.parsing.currencies import decimals_of, sign_after, sign_before
from nightcrawl.tasks.watches.parsing.words import Phrase, informal, listed, phrases, tokens
from nightcrawl.tasks.web.dom import joined_text

POINT = "\u2396"  # stands for a decimal separator that is beyond doubt

_NUMBER = re.compile(
    rf"\d{{1,3}}(?:[ .,]\d{{3}})+(?!\d)(?:[.,]\d\d?(?!\d)|{POINT}\d+)?"
    rf"|\d+(?:[.,{POINT}]\d+)*|[.,]\d\d"
)
_PERCENTAGE = re.compile(r"[-−]?\d+(?:[.,]\d+)?\s*[%٪]")
_DIRECTION_MARKS = re.compile("[\u200b\u200e\u200f\u061c\u202a-\u202e\u2066-\u2069]")
_CJK_NUMBER = re.compile(r"(?:\d[\d,]*(?:\.\d+)? ?[억億亿만万萬천千백]{1,2} ?)+(?:\d[\d,]*)?")
_UNITS = {"억": 10**8, "億": 10**8, "亿": 10**8, "만": 10**4, "万": 10**4, "萬": 10**4}
_SMALL_UNITS = {"천": 1000, "千": 1000, "백": 100}
_TIMES_BEFORE = re.compile(r"\b(?:[2-9]|\d\d) ?[x×х](?: \w{1,3})?\s*$", re.I)  # 12x de R$ 9,90
_TIMES_AFTER = re.compile(r"\s*[x×х] ?(?:[2-9]|\d\d)\b", re.I)
_PER_MEASURE = re.compile(r"\s*(?:/|per|pro) ?\d* ?(?:k?g|m?l|кг|л|(?:fl\.? )?oz|lb|count)\b", re.I)
_STRUCK = re.compile(
    r"strike|line-?through|crossed|(?:^|[\s_-])(?:old|was|compare|rrp|msrp)(?:$|[\s_-]|price)"
    r"|price-?(?:old|was|before)",
    re.I,
)
_CENTS = re.compile(r"cents|fraction|decimal|pence|penny", re.I)
_FOOTNOTE = re.compile(r"\s*\d\)?\s*")
_UNSHOWN = ("script", "style", "template")
_NEAR_WORDS = 6


class Amount(NamedTuple):
    """A number with a currency sign, and the words that belong to it."""

    number: str
    sign: str
    before: str
    after: str


def money(value: object, separator: str | None = None) -> tuple[Decimal | None, str | None]:
    """An amount and its currency sign. Of several amounts, the first that is no aside.

    >>> money("2 left at 1.299,00 €")
    (Decimal('1299.00'), '€')
    """
    if value is None or isinstance(value, bool | dict | list):
        return None, None
    sign: str | None = None
    if not isinstance(value, str):
        amount = _plausible(Decimal(str(value)))
    elif found := amounts_in(value[:300]):
        best = next((one for one in found if not is_aside(one.before, one.after)), found[0])
        amount, sign = value_of(best.number, best.sign, separator), best.sign
    else:
        text = _normalized(value[:300])
        amount, sign = value_of(text, None, separator), Price.fromstring(None, text).currency
    return (None, None) if amount is None else (amount, sign)


def value_of(number: str, sign: str | None, separator: str | None) -> Decimal | None:
    if POINT in number:  # It overrides the shop's own separator.
        number = re.sub(rf"[., ](?=[\d., ]*{POINT})", "", number).replace(POINT, ".")
        separator = "."
    elif separator is None and decimals_of(sign) == 3:
        separator = next((mark for mark in reversed(number) if mark in ".,"), None)
    return _plausible(Price.fromstring(number, None, separator).amount)


def has_amount(text: str) -> bool:
    """A quick test for a number with a currency sign, in a text of any length."""
    text = _multipliers()[0].sub("0", _plain(text))
    numbers = re.finditer(r"\d(?:[\d.,]*\d)?", text)
    return any(sign_before(text, one.start()) or sign_after(text, one.end()) for one in numbers)


@lru_cache(1024)
def amounts_in(written: str) -> tuple[Amount, ...]:
    text, spans, end = _normalized(written), list[tuple[int, int, str, str]](), 0
    for number in _NUMBER.finditer(text):
        before, after = sign_before(text, number.start()), sign_after(text, number.end())
        if before and before[1] >= end:
            end = number.end()
            sign = before[0]
            if after and not text[after[1] :].lstrip()[:1].isdigit():  # $20 CAD
                sign, end = max(sign, after[0], key=len), after[1]
            spans.append((before[1], end, number[0], sign))
        elif after and not _leads_a_number(text, number.end(), after[1]):
            spans.append((number.start(), end := after[1], number[0], after[0]))
    edges = [0, *(edge for span in spans for edge in span[:2]), len(text)]
    gaps = [text[start:stop] for start, stop in zip(edges[::2], edges[1::2], strict=True)]
    # Words between two amounts label the second, unless all labels follow: "10 € HT 12 € TTC".
    labels_follow = not tokens(gaps[0]) and bool(tokens(gaps[-1]))
    found, lead = [], gaps[0]
    for index, (*_, digits, sign) in enumerate(spans, 1):
        gap = gaps[index]
        is_own = index == len(spans) or _is_repeated(gap)
        is_own = is_own or (
            labels_follow and not _is_repeated(gaps[index + 1]) and not re.search(r"\d", gap)
        )
        found.append(Amount(digits, sign, lead, gap if is_own else ""))
        lead = "" if is_own else gap
    return tuple(found)


def is_aside(before: str, after: str) -> bool:
    """Whether these words around an amount make it a saving, an instalment or the like."""
    if _is_repeated(after) or _PER_MEASURE.match(after) or _TIMES_BEFORE.search(before):
        return True
    if before.rstrip().endswith("+"):
        return True
    # The word beside a percentage belongs to that: "25% off £44", "£44 (save 25%)".
    _, percent, rest = before.rpartition("%")
    leading = tokens(rest)
    if percent and (own := phrases(leading, "aside")) and own[0].start == 0:
        leading = leading[own[0].end :]
    labels = phrases(leading[-_NEAR_WORDS:], "aside", "credit", "period", "used", "price")
    if labels and (labels[-1].kind != "price" or _is_qualified(labels)):
        return True
    following = phrases(tokens(after)[:_NEAR_WORDS], "aside")
    is_apart = re.match(r"\s*[-+,.|]|.{0,15}%", after)
    return bool(following) and following[0].start == 0 and not is_apart


def price_text(node: Element) -> str:
    """The element's text without crossed-out parts. `POINT` precedes cents that were set apart."""
    if node.tag == "meta":
        return node.attr("content") or ""
    text = ""
    for piece, is_cents in _pieces(node, 0):
        whole = is_cents and re.search(r"\d(?:[.,]| ?(\D{1,4}?))?? ?$", text)
        if whole and (not whole[1] or not whole[1].strip() or sign_after(text, whole.start() + 1)):
            text = f"{text[: whole.start() + 1]}{POINT}{piece.strip(' .,')}{whole[1] or ''}"
        else:
            text += piece
    return " ".join(text.split())


def is_struck(node: Element) -> bool:
    marks = f"{node.attr('class')} {node.attr('style')} {node.attr('data-testid')}"
    marks += " strike" * any(name.endswith("strike") for name in node.attrs)
    return node.tag in ("del", "s", "strike") or bool(_STRUCK.search(marks))


def _plausible(amount: Decimal | None) -> Decimal | None:
    return amount if amount is not None and amount.is_finite() and 0 <= amount < 10**13 else None


def _is_qualified(labels: list[Phrase]) -> bool:
    """Whether the last label belongs to the one right before it, as in "shipping price"."""
    return len(labels) > 1 and labels[-2].kind != "price" and labels[-2].end >= labels[-1].start


def _is_repeated(after: str) -> bool:
    """Whether the words after an amount say that it is paid several times."""
    clause = re.split(r"[,;|+\d]", after.replace("/1", "/"))[0]
    words = tokens(clause)[:_NEAR_WORDS]
    return bool(_TIMES_AFTER.match(after)) or any(
        one.start <= 1 or "/" in clause for one in phrases(words, "period")
    )


def _leads_a_number(text: str, number_end: int, sign_end: int) -> bool:
    """A sign between two numbers belongs to the second if it touches it, as in "2 £5"."""
    return text[number_end] == " " and bool(re.match(r"\.?\d", text[sign_end : sign_end + 2]))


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
            # A price may be written twice: for screen readers, and then for the eye.
            is_copy = child.attr("aria-hidden") == "true" and has_amount(child.text)
            gap = " " if is_copy else gap
            yield from ((gap, False), *_pieces(child, depth + 1), (gap, False))


def _is_cents(node: Element) -> bool:
    if node.tag not in ("sup", "small") and not _CENTS.search(node.attr("class") or ""):
        return False
    if not (digits := re.match(r"[.,]?\d\d", text := joined_text(node))):
        return False
    _, end = sign_after(text, digits.end()) or ("", digits.end())
    return end == len(text)


def _plain(text: str) -> str:
    return text if text.isascii() else _DIRECTION_MARKS.sub("", unicodedata.normalize("NFKC", text))


def _normalized(text: str) -> str:
    """The text with its numbers in ASCII digits, and a bare "%" for each percentage."""
    if not text.isascii():
        text = re.sub(r"(?<=\d)([⁰¹²³⁴-⁹]{2})", rf"{POINT}\1", text)
        text = _plain(text).replace("٬", ",").replace("،", ",").replace("٫", POINT)
        text = re.sub(r"(?![0-9])\d", lambda digit: str(int(digit[0])), text)
        text = _CJK_NUMBER.sub(_in_digits, text)
        text = re.sub(r"(?<=\d)€(\d\d)\b(?![.,]\d)", rf"{POINT}\1€", text)  # 19€99
    text = re.sub(r"(?<=\d)[’'](?=\d{3})", "", " ".join(_PERCENTAGE.sub(" % ", text).split()))
    pattern, factors = _multipliers()
    return pattern.sub(
        lambda found: f"{Decimal(found[1].replace(',', '.')) * factors[found[2]]:.0f}", text
    )


@cache
def _multipliers() -> tuple[re.Pattern[str], dict[str, int]]:
    known = informal()["multipliers"].items()
    factors = {word: int(factor) for factor, words in known for word in listed(words)}
    return re.compile(rf"(\d{{1,4}}(?:[.,]\d\d?)?) ?({'|'.join(factors)})(?!\w)\.?"), factors


def _in_digits(found: re.Match[str]) -> str:
    total = part = Decimal(0)
    for digits, unit in re.findall(r"([\d.]*) ?(\D?)", found[0].replace(",", "")):
        number = Decimal(digits or 0)
        if unit in _UNITS:
            total, part = total + (part + number) * _UNITS[unit], Decimal(0)
        else:
            part += number * _SMALL_UNITS.get(unit, 1)
    return f"{total + part:.0f}"
