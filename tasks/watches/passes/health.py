"""Tell a site that has changed its layout from items that have changed."""

from collections import Counter
from collections.abc import Iterable

from nightcrawl.tasks.watches.parsing.stock import Availability
from nightcrawl.tasks.watches.parsing.values import Facts

ANYTHING = "anything"  # what is lost when neither the entry nor the page yields a value
_VITAL = frozenset({ANYTHING, "name", "price"})
_PASSING = frozenset({"list_price", "currency"})


def lost(before: Facts | None, now: Facts) -> set[str]:
    """The fields that a source no longer gives, and has no ordinary reason to drop."""
    gone = set(before or ()) - set(now) - _PASSING
    sold_out = now.get("availability") == Availability.SOLD_OUT
    return gone - {"price", "quantity"} if sold_out else gone


def unmatched(fields: Facts, sample: Iterable[Facts]) -> set[str]:
    """The fields that every item should have, and whose selector matches on none."""
    expected = {name: fields[name] for name in fields.keys() & {"sku", "name", "price"}}
    missing = [lost(expected, facts) for facts in sample]
    return set.intersection(*missing) if missing else set()


def broken_fields(losses: Iterable[set[str]]) -> set[str]:
    """The fields that most of a sample has lost at once."""
    sample = list(losses)
    counts = Counter(name for loss in sample for name in loss)
    return {name for name, count in counts.items() if 2 * count > len(sample)}


def is_sound(loss: set[str], broken: set[str]) -> bool:
    """An error page sent as a 200 has no sold-out icon either, so none of it is believed."""
    return loss.isdisjoint(_VITAL | broken)


def diagnosis(broken: set[str], where: str) -> str:
    if broken == {ANYTHING}:
        return (
            "its items' pages have no schema.org data, and no selector matches; "
            "set detail_fields or listing_fields"
        )
    return f"{', '.join(sorted(broken - {ANYTHING}))} cannot be found {where}; check the selectors"
