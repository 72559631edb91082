"""A new URL may be a known item: in another category, or renamed. Its page's code tells."""

from dataclasses import replace

from nightcrawl.tasks.monitor.captures import Capture, Failure
from nightcrawl.tasks.monitor.item import ItemState
from nightcrawl.tasks.monitor.ledger import Ledger
from nightcrawl.tasks.monitor.listing import Entry
from nightcrawl.tasks.monitor.values import Facts

Reading = tuple[Capture, Facts] | Failure  # of an item's own page


def merge_twins(ledger: Ledger, entries: dict[str, Entry], readings: dict[str, Reading]) -> None:
    """Fold each newcomer into the item that has its code. Both mappings are by item id."""
    by_sku = {
        (item.recipe, item.facts["sku"]): (item.item_id, item.facts.get("name"))
        for item in ledger.items.values()
        if "sku" in item.facts and item.state != ItemState.DROPPED
    }
    for item_id, reading in list(readings.items()):
        item = ledger.items[item_id]
        if item.state != ItemState.PENDING or isinstance(reading, Failure):
            continue
        sku, name = reading[1].get("sku"), reading[1].get("name")
        if sku is None:
            continue
        twin_id, twin_name = by_sku.setdefault((item.recipe, sku), (item_id, name))
        # Some shops give every item one code, so two that are both listed need one name too.
        if twin_id == item_id or (twin_id in entries and twin_name != name):
            continue
        twin, entry = ledger.items[twin_id], entries.pop(item_id)
        if twin_id not in entries:
            entries[twin_id], readings[twin_id] = entry, reading
            twin = replace(twin, url=item.url)
        ledger.put(replace(twin, codes=[*twin.codes, *item.codes]))
        ledger.put(replace(item, state=ItemState.MERGED, codes=[]))
