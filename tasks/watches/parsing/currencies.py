"""The signs, codes and names of currencies, and which of them stands beside a number."""

import re
import unicodedata
from functools import cache

from nightcrawl.tasks.watches.parsing.words import UNSPACED, cldr, informal, listed

_NO_LETTER = rf"(?![^\W\d_{UNSPACED}])"


def code_of(sign: str) -> str | None:
    """The ISO code, or None if the sign is unknown or several currencies have it, as "$" does."""
    sign = unicodedata.normalize("NFKC", sign).rstrip(".")
    for written in sign, sign.lower():
        if written in _codes():
            return _codes()[written] or None
    return sign.upper() if re.fullmatch("[A-Za-z]{3}", sign) else None


def decimals_of(sign: str | None) -> int:
    """The digits of the currency's minor unit: 0 for the yen, 3 for the Kuwaiti dinar."""
    return int(cldr()["decimals"].get(code_of(sign or ""), 2))


def sign_after(text: str, at: int) -> tuple[str, int] | None:
    """The sign that follows a number which ends `at`, and where that sign ends."""
    found = _patterns()[0].match(text, at)
    return (found[1], found.end()) if found else None


def sign_before(text: str, at: int) -> tuple[str, int] | None:
    """The sign that precedes a number which starts `at`, and where that sign starts."""
    found = _patterns()[1].match(text[max(0, at - 40) : at][::-1])
    return (found[1][::-1], at - found.end()) if found else None


@cache
def _codes() -> dict[str, str]:
    """The code of each sign. It is empty if several currencies have the sign."""
    known = informal()["currencies"].items()
    return dict(cldr()["signs"]) | {sign: code for code, signs in known for sign in listed(signs)}


@cache
def _patterns() -> tuple[re.Pattern[str], re.Pattern[str]]:
    """Patterns for a sign after a number, and for a sign before one in the reversed text."""

    def any_of(signs: list[str]) -> str:
        ordered = sorted(signs, key=len, reverse=True)
        is_word = re.compile(rf"[^\W{UNSPACED}]$").search
        words = "|".join(re.escape(sign) for sign in ordered if is_word(sign))
        others = "|".join(re.escape(sign) for sign in ordered if not is_word(sign))
        return f"((?:{words}){_NO_LETTER}|{others})"

    after = re.compile(rf"(?:[.,:] ?[-–]{{1,2}})? ?{any_of(list(_codes()))}")
    return after, re.compile(rf" ?\.?{any_of([sign[::-1] for sign in _codes()])}")
