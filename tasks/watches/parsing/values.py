"""Normalise an item's values, so that values with the same meaning compare equal."""

import json
import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal

from nightcrawl.tasks.watches.parsing.amounts import money
from nightcrawl.tasks.watches.parsing.currencies import code_of
from nightcrawl.tasks.watches.parsing.stock import Availability, availability_in
from nightcrawl.tasks.watches.settings import Watch

# An item's normalised values by name. Unknown values are absent. The store calls these `facts`.
Values = dict[str, str]

COLUMNS = ("sku", "name", "price", "list_price", "currency", "availability", "quantity", "category")

_LONGEST = 20_000  # characters of one value
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
_COUNT = re.compile(r"\d{1,3}(?:[,.'\s]\d{3})+(?!\d)|\d+")


def normalize_values(raw: Mapping[str, object], watch: Watch) -> Values:
    """`COLUMNS`, `sale_price` and `sold_out` are interpreted. Other names are custom fields."""
    values = {name: value for name, value in raw.items() if value is not None}
    sold_out, stock = values.pop("sold_out", None), values.pop("availability", None)
    (sale, sale_sign), (price, sign), (listed, list_sign) = (
        money(values.pop(name, None), watch.decimal_separator)
        for name in ("sale_price", "price", "list_price")
    )
    if sale:  # an empty or zero sale price means there is no sale
        price, listed = sale, listed or price
    if price is None:
        price = listed
    sign = _text(values.pop("currency", None)) or sale_sign or sign or list_sign
    quantity = count(values.pop("quantity", None))
    known = {
        "price": _canonical(price),
        "list_price": _canonical(listed) if listed and listed != price else None,
        "currency": None if price is None else _currency(sign, watch.currency),
        "quantity": None if quantity is None else str(quantity),
        "availability": _availability(stock, sold_out, quantity),
    }
    texts = {name: _text(value) for name, value in values.items()}
    return {name: str(value) for name, value in (texts | known).items() if value}


def count(value: object) -> int | None:
    """The first whole number: 4053 in "총 4,053개"."""
    found = _COUNT.search(str(value)) if type(value) in (str, int, float) else None
    digits = re.sub(r"\D", "", found[0]) if found else ""
    return int(digits) if 0 < len(digits) < 10 else None


def _canonical(amount: Decimal | None) -> str | None:
    if amount is None:
        return None
    whole, _, fraction = f"{amount:.4f}".rstrip("0").partition(".")
    return f"{whole}.{fraction:0<2}" if fraction else whole


def _currency(sign: str | None, default: str | None) -> str | None:
    """A sign that several currencies have, such as "$", stays as written without a default."""
    return code_of(sign or "") or default or sign


def _availability(said: object, sold_out: object, quantity: int | None) -> Availability | None:
    if sold_out is not None and str(sold_out).lower() not in ("false", "0", "n", "no", "f"):
        return Availability.SOLD_OUT
    words = str(said).strip() if said is not None else ""
    if words.lower() in ("true", "y", "yes", "1", "false", "n", "no", "0"):
        return Availability.IN_STOCK if words[0] in "TtYy1" else Availability.SOLD_OUT
    if availability := availability_in(words[:500]):
        return Availability.SOLD_OUT if quantity == 0 and "left" in words else availability
    if quantity is not None:
        return Availability.IN_STOCK if quantity else Availability.SOLD_OUT
    return None if sold_out is None else Availability.IN_STOCK


def _text(value: object) -> str | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return unicodedata.normalize("NFC", " ".join(_UNSTORABLE.sub("", text).split())[:_LONGEST])
