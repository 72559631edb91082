"""Commit a few rows, whether or not a crawl is holding the store."""

import time

from nightcrawl.storage.ids import new_id
from nightcrawl.storage.scratch import Scratch
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.writer import Rows, Writer

FOLDER = "deliveries"


def deliver(store: Store, rows: Rows) -> None:
    """Return once `rows` are committed together, by this process or by the present writer.

    The tables must have keys: after a crash, a delivery may be committed a second time.
    """
    assert all(table.key for table in rows)
    parcel = Scratch(store.files, FOLDER, new_id())
    for table, data in rows.items():
        parcel.put_table(table.name, data)
    parcel.put("contents", [table.name for table in rows])
    while parcel.has("contents"):
        if writer := Writer.try_open(store):
            with writer:
                accept_deliveries(writer)
        else:
            time.sleep(0.1)


def accept_deliveries(writer: Writer) -> None:
    for parcel in Scratch.all(writer.store.files, FOLDER):
        if (names := parcel.get("contents")) is not None:
            writer.commit({TABLES[name]: parcel.get_table(name) for name in names})
            parcel.delete("contents")
            parcel.clear()
