"""What several commands take from their arguments."""

import argparse
from typing import TYPE_CHECKING

from nightcrawl.flows.settings.sources import store_location

if TYPE_CHECKING:
    from nightcrawl.storage.store import Store


def existing_store(args: argparse.Namespace) -> "Store":
    from nightcrawl.storage.store import Store

    return Store(store_location(args.store, args.config)).require()
