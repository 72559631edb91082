"""What several commands take from their arguments."""

import argparse
from typing import TYPE_CHECKING

from flows.sources import store_location

if TYPE_CHECKING:
    from storage.store import Store


def existing_store(args: argparse.Namespace) -> "Store":
    from storage.store import Store

    return Store(store_location(args.store, args.config)).require()
