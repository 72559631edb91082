"""Patterns that spot a price or a stock status in text. Watches parse the values."""

import re

PRICE = re.compile(
    r"(?:[$£€¥₹₩]|\b(?:USD|EUR|GBP|CHF|Rs\.?)) ?\d|\d ?(?:[€₽円원]|kr|zł|Kč|USD|EUR)"
)
STOCK = re.compile(r"sold out|(?:in|out of) stock|unavailable", re.I)
