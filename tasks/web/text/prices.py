"""How to tell that a line of a page makes an offer. Reading its value is the job of watches."""

import re

PRICE = re.compile(
    r"(?:[$£€¥₹₩]|\b(?:USD|EUR|GBP|CHF|Rs\.?)) ?\d|\d ?(?:[€₽円원]|kr|zł|Kč|USD|EUR)"
)
STOCK = re.compile(r"sold out|(?:in|out of) stock|unavailable", re.I)
