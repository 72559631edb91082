"""A watch's event in a few words."""

from decimal import Decimal

from nightcrawl.explore.queries import Row


def describe_event(event: Row) -> str:
    kind, old, new = event["kind"], event["old_price"], event["new_price"]
    if kind == "price" and old and new is not None and old != new:
        move = f"{'fell' if new < old else 'rose'} {abs(new - old) / old:.0%}"
        return f"price {move}, from {money(old)} to {money(new, event['currency'])}"
    if kind in ("price", "quantity", "detail"):
        before, after = ((event[side] or "nothing")[:80] for side in ("old", "new"))
        return f"{event['field'] or kind} went from {before} to {after}"
    return str(kind).replace("_", " ")


def money(amount: Decimal, currency: str | None = None) -> str:
    """12,900 and 27.90: a whole amount has no decimals, and any other at least two."""
    whole, _, fraction = f"{amount:,f}".partition(".")
    digits = fraction.rstrip("0")
    return " ".join(filter(None, [f"{whole}.{digits:0<2}" if digits else whole, currency]))
