"""Write tasks/watches/parsing/cldr.json from CLDR, as Babel carries it.

    python -m tests.shop_words

Loading all of Babel's locales takes seconds, which no parser process should spend.
"""

import json
import re
import unicodedata
from collections import Counter, defaultdict
from datetime import date

from babel import Locale, UnknownLocaleError
from babel.core import get_cldr_version, get_global
from babel.languages import get_official_languages
from babel.numbers import get_currency_precision, get_territory_currencies
from babel.units import format_unit

from nightcrawl.tasks.watches.parsing.words import CLDR, informal

IN_USE = date(2025, 1, 1)
# Beside a number, these are more often a word or a product's name than a currency.
NO_SIGNS = {"ALL", "AMD", "BOB", "CUP", "GEL", "MOP", "PHP", "SOS", "TOP", "den"}


def plain(text):
    return re.sub("[\u200b\u200e\u200f\u061c]", "", unicodedata.normalize("NFKC", text)).strip(" .")


def is_latin(text):
    return any("LATIN" in unicodedata.name(letter, "") for letter in text)


def home_locales():
    """Each currency with each locale of a country that uses it."""
    for territory in sorted(get_global("territory_currencies")):
        for code in get_territory_currencies(territory, IN_USE):
            for language in (*get_official_languages(territory, de_facto=True), "en"):
                for name in (f"{language}_{territory}", language):
                    try:
                        yield code, Locale.parse(name)
                        break
                    except (UnknownLocaleError, ValueError):
                        continue


def signs_of(code, locale, in_use):
    """Its symbol, unless that is a letter or two. In other scripts than Latin, its names too."""
    symbol = plain(locale.currency_symbols.get(code, code))
    if not symbol.isalpha() or len(symbol) > (2 if is_latin(symbol) else 1):
        yield symbol
    plurals = locale._data["currency_names_plural"]

    def names(of):
        return {plain(n) for n in (locale.currencies.get(of, ""), *plurals.get(of, {}).values())}

    own = {name for name in names(code) if len(name) > 1 and not is_latin(name)}
    yield from own
    # The word that a name shares with those of other currencies is its unit: "rial" or "ruble".
    if own:
        words = ({w for name in names(one) for w in name.split()} for one in in_use)
        uses = Counter(word for each in words for word in each)
        for name in own:
            unit = max(name.split(), key=uses.__getitem__)
            if uses[unit] > 1 and len(unit) > 2:
                yield unit


def periods():
    for language in informal()["languages"]:
        for count in (1, 2, 5, 12):
            for length in ("long", "short"):
                written = format_unit(count, "duration-month", length, locale=language)
                word = plain(re.sub(r"\d", "", written))
                if len(word) > (2 if is_latin(word) else 0):
                    yield word


def build():
    codes, homes = defaultdict(set), list(home_locales())
    in_use = {code for code, _ in homes}
    for code, locale in homes:
        for sign in (code, *signs_of(code, locale, in_use)):
            if sign and sign not in NO_SIGNS:
                codes[sign].add(code)
    decimals = {code: get_currency_precision(code) for code in in_use}
    return {
        "cldr": get_cldr_version(),
        "decimals": {code: digits for code, digits in sorted(decimals.items()) if digits != 2},
        "periods": sorted(set(periods())),
        "signs": {sign: "" if len(own) > 1 else min(own) for sign, own in sorted(codes.items())},
    }


if __name__ == "__main__":
    CLDR.write_text(json.dumps(build(), ensure_ascii=False, indent=0) + "\n", "utf-8")
