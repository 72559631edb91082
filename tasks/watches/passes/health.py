"""Detect that a watch is broken, as when its site changes its layout, or that it lacks values."""

from collections import Counter
from collections.abc import Iterable, Iterator

from nightcrawl.tasks.watches.parsing.listing import Entry
from nightcrawl.tasks.watches.parsing.stock import Availability
from nightcrawl.tasks.watches.parsing.values import Values
from nightcrawl.tasks.watches.passes.item import Item
from nightcrawl.tasks.watches.settings import Watch

ANYTHING = "anything"  # stands for all fields, when neither entry nor page gives a value
NOTHING_IN_ENTRIES = "its entries give no name or price, and details is false; set listing_fields"
_REQUIRED = frozenset({ANYTHING, "name", "price"})
_OPTIONAL = frozenset({"list_price", "currency"})


def lost(before: Values | None, now: Values) -> set[str]:
    """The fields that have disappeared, except those that come and go in normal trading."""
    gone = set(before or ()) - set(now) - _OPTIONAL
    sold_out = now.get("availability") == Availability.SOLD_OUT
    # A page that says "no longer available" under another name is an error page.
    is_same = (before or {}).get("name") in (None, now.get("name"))
    return gone - {"price", "quantity"} if sold_out and is_same else gone


def missing(watch: Watch, item: Item, entry: Entry) -> Iterator[str]:
    """Yield "price" and "availability" if the item should have them, and no source gives them."""
    given = entry.facts | (item.detailed or {})
    fields = watch.listing_fields.keys() | watch.detail_fields.keys()
    is_sold_out = given.get("availability") == Availability.SOLD_OUT
    is_for_sale = not fields.isdisjoint({"price", "sale_price"}) or (
        fields <= {"sku"} and (entry.priced or "availability" in given or bool(watch.item_url))
    )
    if (is_for_sale or "price" in item.facts) and not is_sold_out and "price" not in given:
        yield "price"
    # A card has words on stock only at times, but one that was sold out may now be restocked.
    last = item.facts.get("availability")
    had_stock = last == Availability.SOLD_OUT or (last and item.detailed is not None)
    if (had_stock or "availability" in fields) and "availability" not in given:
        yield "availability"


def gap(name: str, urls: list[str], total: int, where: str) -> str:
    return (
        f"no {name} could be read for {len(urls):,} of its {total:,} items, such as {urls[0]}; "
        f"give or check its selector in {where}"
    )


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
