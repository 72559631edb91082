"""Commit a few rows, whether or not a crawl is holding the store."""

import math
import time

import pyarrow as pa

from nightcrawl.storage.mailbox import Mailbox
from nightcrawl.storage.scratch import pack, unpack
from nightcrawl.storage.store import Store
from nightcrawl.storage.tables.catalogue import TABLES
from nightcrawl.storage.tables.table import TEXT, Table
from nightcrawl.storage.writer import Rows, Writer

FOLDER = "deliveries"
_DELIVERY = Table("delivery", {"table": TEXT, "rows": pa.binary()})


def deliveries(store: Store) -> Mailbox:
    return Mailbox(store.files, FOLDER, _DELIVERY)


def deliver(store: Store, rows: Rows, patience: float = math.inf) -> None:
    """Return once `rows` are committed together, by this process or by the present writer.

    The tables must have keys: after a crash, a delivery may be committed a second time.
    After `patience` seconds this returns anyway, and a later writer commits the rows.
    """
    assert all(table.key for table in rows)
    message = _DELIVERY.rows({"table": table.name, "rows": pack(rows[table])} for table in rows)
    path = deliveries(store).post(message)
    give_up_at = time.monotonic() + patience
    while store.files.exists(path) and time.monotonic() < give_up_at:
        if writer := Writer.try_open(store):
            with writer:
                accept_deliveries(writer)
        else:
            time.sleep(0.1)


def accept_deliveries(writer: Writer) -> None:
    mailbox = deliveries(writer.store)
    for path in mailbox.waiting():
        parts = mailbox.read(path).to_pylist()
        writer.commit({TABLES[part["table"]]: unpack(part["rows"]) for part in parts})
        mailbox.remove(path)
