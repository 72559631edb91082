"""Label text that is empty, very short or keyword spam, whatever its file format."""

import re
from collections import Counter

from nightcrawl.tasks.extract.content import Quality

_THIN_BYTES = 200  # Counted in UTF-8 bytes, so that the limit suits every script about equally.
_SAMPLE = 3000
_SPAM_PHRASES = (
    *("viagra", "cialis", "levitra", "online casino", "casino bonus", "free spins", "slot gacor"),
    *("situs judi", "payday loan", "replica watches", "no prescription", "make money fast"),
    *("카지노사이트", "바카라사이트", "토토사이트"),
)
_SPAM_PHRASE = re.compile(rf"\b(?:{'|'.join(_SPAM_PHRASES)})")
_BAIT = {"buy", "cheap", "cheapest", "best", "free", "discount", "bonus", "win", "click"}


def judge_text(text: str) -> Quality:
    """Return `empty`, `thin`, `spam` or `ok`."""
    sample = text.lstrip()[:_SAMPLE].rstrip()
    if not sample:
        return Quality.EMPTY
    if len(sample.encode()) < _THIN_BYTES:
        return Quality.THIN
    return Quality.SPAM if _is_stuffed(sample.lower()) else Quality.OK


def _is_stuffed(sample: str) -> bool:
    """Whether it is stuffed with spam keywords. Logs repeat words too, so that is not enough."""
    words = sample.split()
    if len(words) < 30:
        return False
    if any(phrase in sample for phrase in _SPAM_PHRASES):
        phrases = Counter(_SPAM_PHRASE.findall(sample))
        if phrases.total() > len(words) / (12 if len(phrases) > 1 else 8):
            return True
    # A shop says "buy" on every line too, but with different products and prices in between.
    few = min(len(words) / 8, 25)
    if len(set(words[:50])) >= few or len(distinct := set(words)) >= few:
        return False
    bait = distinct & _BAIT
    return len(bait) > 1 and sum(map(words.count, bait)) > len(words) / 4
