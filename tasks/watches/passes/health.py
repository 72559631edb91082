"""Detect that a watch is broken: its site changed its layout, rather than its items."""

from collections import Counter
from collections.abc import Iterable

from nightcrawl.tasks.watches.parsing.stock import Availability
from nightcrawl.tasks.watches.parsing.values import Values

ANYTHING = "anything"  # stands for all fields, when neither entry nor page gives a value
_REQUIRED = frozenset({ANYTHING, "name", "price"})
_OPTIONAL = frozenset({"list_price", "currency"})


def lost(before: Values | None, now: Values) -> set[str]:
    """The fields that have disappeared, except those that come and go in normal trading."""
    gone = set(before or ()) - set(now) - _OPTIONAL
    sold_out = now.get("availability") == Availability.SOLD_OUT
    return gone - {"price", "quantity"} if sold_out else gone


def unmatched(fields: Values, sample: Iterable[Values]) -> set[str]:
    """The fields that every item should have, but whose selector matches on no item."""
    expected = {name: fields[name] for name in fields.keys() & {"sku", "name", "price"}}
    missing = [lost(expected, facts) for facts in sample]
    return set.intersection(*missing) if missing else set()


def broken_fields(losses: Iterable[set[str]]) -> set[str]:
    """The fields that most of a sample has lost at once."""
    sample = list(losses)
    counts = Counter(name for loss in sample for name in loss)
    return {name for name, count in counts.items() if 2 * count > len(sample)}


def is_trusted(loss: set[str], broken: set[str]) -> bool:
    """Whether to trust a page. A soft 404 has no sold-out icon, and would look in stock."""
    return loss.isdisjoint(_REQUIRED | broken)


def diagnosis(broken: set[str], where: str) -> str:
    if broken == {ANYTHING}:
        return (
            "its items' pages have no schema.org data, and no selector matches; "
            "set detail_fields or listing_fields"
        )
    return f"{', '.join(sorted(broken - {ANYTHING}))} cannot be found {where}; check the selectors"
